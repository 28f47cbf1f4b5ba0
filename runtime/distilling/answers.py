"""A latent Tool's questions and answers, from the journal or from labelled rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from agentrun.runtime.core.program import Program
from agentrun.runtime.journal.entries import CALL, ITEM, OUTCOME, STARTED
from agentrun.runtime.journal.events import Journal
from agentrun.runtime.journal.runs import find_run, list_runs
from agentrun.runtime.journal.store import Store
from agentrun.runtime.journal.writer import stored_requests
from agentrun.runtime.launch.prepared import refusing_bad_store
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.schemas.errors import PlanError, Problem, suggest
from agentrun.schemas.memory import FORGOTTEN
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import Json, JsonObject, to_compact_json


class Answer(NamedTuple):
    params: JsonObject
    result: Json


@dataclass
class Answers:
    """One answer for each different set of parameters: the latest."""

    by_question: dict[str, Answer] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    asked: int = 0
    tokens: float = 0
    cost: float | None = 0
    """With `tokens`, what the Calls that were `asked` of a model took. None if a price is unknown."""

    @property
    def all(self) -> list[Answer]:
        return list(self.by_question.values())

    def add(self, answer: Answer) -> None:
        self.by_question[to_compact_json(dict(sorted(answer.params.items())))] = answer


def latent_tool(bundle: PlanBundle, name: str) -> tuple[Tool, Program]:
    """The Tool, and the plan that defines it, which may be a delegate. Raises PlanError."""
    tools = [
        tool for own in bundle.programs.values() for tool in own.tools.values() if tool.home == own.address
    ]
    latent = [tool for tool in tools if tool.is_latent]
    named = [tool for tool in latent if tool.name == name]
    if len(named) == 1:
        return named[0], bundle.programs[named[0].home]
    if named:
        raise PlanError(
            Problem(f"several of its plans have a Tool named `{name}`", "name the one plan that you mean")
        )
    cause = (
        "isn't latent, so no model answers it"
        if any(tool.name == name for tool in tools)
        else "is no Tool here"
    )
    raise PlanError(
        Problem(f"`{name}` {cause}", suggest(name, [tool.name for tool in latent], "the latent Tools are"))
    )


def recorded_answers(path: Path, tool: Tool, plan: str) -> Answers:
    """What models have said for this very Tool, in any plan's runs. Tests and a classifier's answers don't count."""
    answers, outdated, unsure = Answers(), 0, 0
    if not path.exists():
        return answers
    with refusing_bad_store(), Store(path) as store:
        for info in reversed(list_runs(store)):
            journal = find_run(store, info.id)
            starts = [entry.data for entry in journal.all(STARTED)]
            digests = [
                start["latent_tools"].get(tool.name, []) for start in starts if "latent_tools" in start
            ]
            if any(start.get("case") for start in starts) or not (
                any(digests) or (info.name == plan and not digests)
            ):
                continue
            if any(each != [tool.digest] for each in digests):
                outdated += info.name == plan
                continue
            found = dict(_answers_in(journal, tool))
            for answer in found.values():
                answers.add(answer)
            unsure += bool(found and not digests)
            _count_spending(journal, found, answers)
    if outdated:
        answers.warnings.append(
            f"`{tool.name}` has changed since {outdated:,} of the runs, so those are left out"
        )
    if unsure:
        cause = f"{unsure:,} of the runs are from a release that didn't record the Tool"
        answers.warnings.append(f"{cause}; if `{tool.name}` meant something else then, prune them")
    return answers


def _answers_in(journal: Journal, tool: Tool) -> Iterator[tuple[str, Answer]]:
    """Each with its Call's id."""
    for _, entries in groupby(journal.entries([CALL, ITEM, OUTCOME], None), lambda entry: entry.part):
        calls: dict[str, JsonObject] = {}
        outcomes: dict[str, JsonObject] = {}
        for entry in entries:
            if OUTCOME.of(entry):
                if (label := entry.data.get("of", "")).endswith(f" {tool.name}"):
                    outcomes[label.removesuffix(f" {tool.name}")] = entry.data
            elif ITEM.of(entry):
                calls[entry.key] = {"params": entry.data, "status": "done", "via": "latent"}
            else:
                calls[entry.key] = calls.get(entry.key, {}) | entry.data
        for id, outcome in outcomes.items():
            call, result = calls.get(id, {}), outcome.get("value")
            is_models = (call.get("status"), call.get("via")) == ("done", "latent") and "via" not in outcome
            if is_models and not outcome.keys() & {"error", "form"} and _fits(tool, call["params"], result):
                yield id, Answer(tool.unbound(call["params"]), result)


def _fits(tool: Tool, params: Json, result: Json) -> bool:
    complaint = tool.parameter_validator.complaint(params, "it") or tool.result_validator.complaint(
        result, "it"
    )
    return not complaint and FORGOTTEN not in to_compact_json([params, result])


def _count_spending(journal: Journal, ids: dict[str, Answer], answers: Answers) -> None:
    asked: set[str] = set()
    for request, usage in stored_requests(journal) if ids else ():
        if request["purpose"] == "latent" and (own := ids.keys() & request["calls"]):
            share = len(own) / len(request["calls"])
            asked |= own
            answers.tokens += share * usage.tokens
            answers.cost = (
                None if answers.cost is None or usage.cost is None else answers.cost + share * usage.cost
            )
    answers.asked += len(asked)
