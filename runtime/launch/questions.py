"""Answering a stored run's questions. An answer goes into the journal, where a resume finds it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agentrun.runtime.core.effects import AskPerson
from agentrun.runtime.journal.entries import ANSWER, ENDED
from agentrun.runtime.journal.events import Journal
from agentrun.runtime.journal.replay import label_of
from agentrun.runtime.launch.prepared import refusing_bad_store
from agentrun.schemas.errors import Mistake, PlanError, Problem, some_of
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.result import Question


@dataclass(frozen=True, slots=True)
class Waiting:
    part: int
    key: str
    question: Question

    @property
    def label(self) -> str:
        return f"{self.question.call.id} ({self.question.call.tool})"


def waiting_in(journal: Journal, part: int | None = None) -> list[Waiting]:
    """The questions as they were shown, so that an answer can't reach a Call that has since changed."""
    asked: dict[int, dict[str, Waiting]] = {}
    with refusing_bad_store():
        for entry in () if journal.is_cancelled else journal.entries([ENDED, ANSWER], part):
            if ANSWER.of(entry):
                asked.get(entry.part, {}).pop(entry.key, None)
            elif waiting := entry.data["waiting"]:
                questions = {key: Question.from_json(stored) for key, stored in waiting.items()}
                asked[entry.part] = {key: Waiting(entry.part, key, q) for key, q in questions.items()}
            else:
                asked.pop(entry.part, None)
    return [waiting for of_part in asked.values() for waiting in of_part.values()]


def choose(journal: Journal, calls: Sequence[str], *, every: bool = False, verb: str) -> list[Waiting]:
    """The questions that `approve`, `reject` or `answer` is meant for."""
    if not (waiting := waiting_in(journal)):
        hint = f"if it was stopped or has failed, `agentrun resume {journal.id}` goes on"
        raise PlanError(Problem(f"no Call of the run {journal.id} is waiting", hint))
    listing = f"waiting: {some_of(item.label for item in waiting)}"
    by_id = {item.question.call.id: item for item in waiting}
    for call in calls:
        if call not in by_id:
            raise PlanError(Problem(f"no waiting Call has the id `{call}`", listing))
    if not calls and not every and len(waiting) > 1:
        remedy = "name one" if verb == "answer" else "name some, or give --all"
        raise PlanError(Problem(f"{len(waiting)} Calls are waiting: {remedy}", listing))
    chosen = [by_id[call] for call in dict.fromkeys(calls)] or waiting
    fitting = [item for item in chosen if verb in ("reject", _verb_for(item.question))]
    if not fitting or (calls and len(fitting) < len(chosen)):
        other = next(item for item in chosen if item not in fitting)
        hint = f"use `agentrun {_verb_for(other.question)}`"
        raise PlanError(Problem(f"{other.label} can't be given `{verb}`: {other.question.text}", hint))
    return fitting


def _verb_for(question: Question) -> str:
    return "answer" if question.kind == "answer" else "approve"


def record(journal: Journal, chosen: Sequence[Waiting], decide: Callable[[Question], Outcome]) -> None:
    """All of the answers or none. They are written with the journal's next commit."""
    outcomes = []
    for item in chosen:
        try:
            outcomes.append(decide(item.question))
        except Mistake as mistake:
            raise PlanError(Problem(f"{item.label}: {mistake.message}", mistake.hint)) from None
    for item, outcome in zip(chosen, outcomes, strict=True):
        label = label_of(AskPerson(item.key, "", item.question))
        journal.append(item.part, ANSWER, item.key, outcome.as_json() | {"of": label}, durable=True)
