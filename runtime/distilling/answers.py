"""A latent Tool's questions and answers, from the journal or from labelled rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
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
from agentrun.schemas.errors import PlanError, Problem, some_of, suggest
from agentrun.schemas.memory import FORGOTTEN
from agentrun.schemas.settings import ModelSettings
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


def recorded_answers(path: Path, tool: Tool, bundle: PlanBundle) -> Answers:
    """What one model has said for this very Tool, in any plan's runs. Tests and a classifier's answers don't count.

    That is the model which the plan names, or failing that the one with the most answers. The journal also has
    the answers of models that were only tried, as by `eval` and `tune`.
    """
    by_model, plan, outdated, unsure = defaultdict[str, Answers](Answers), bundle.root.name, 0, 0
    if not path.exists():
        return Answers()
    with refusing_bad_store(), Store(path) as store:
        for info in reversed(list_runs(store)):
            journal = find_run(store, info.id)
            starts = [entry.data for entry in journal.all(STARTED)]
            digests = [
                start["latent_tools"].get(tool.name, []) for start in starts if "latent_tools" in start
            ]
            has_tool = any(digests) or (info.name == plan and not digests)
            if not has_tool or any(start.get("case") for start in starts):
                continue
            if any(each != [tool.digest] for each in digests):
                outdated += info.name == plan
            elif found := dict(_answers_in(journal, tool)):
                _file_by_model(journal, found, by_model)
                unsure += not digests
    answers = _of_one_model(by_model, tool.model or bundle.programs[tool.home].model or bundle.root.model)
    if outdated:
        answers.warnings.append(
            f"`{tool.name}` has changed since {outdated:,} of the runs, so those are left out"
        )
    if unsure:
        cause = f"{unsure:,} of the runs are from a release that didn't record the Tool"
        answers.warnings.append(f"{cause}; if `{tool.name}` meant something else then, prune them")
    return answers


def _of_one_model(by_model: Mapping[str, Answers], planned: ModelSettings | None) -> Answers:
    if not by_model:
        return Answers()
    chosen = max(
        by_model, key=lambda name: (name == (planned and planned.name), len(by_model[name].by_question))
    )
    if others := [name for name in by_model if name != chosen]:
        by_model[chosen].warnings.append(
            f"only the answers of {chosen} are used, and not those of {some_of(others)}"
        )
    return by_model[chosen]


def _answers_in(journal: Journal, tool: Tool) -> Iterator[tuple[str, Answer]]:
    """Each with its Call's id."""
    for _, entries in groupby(journal.entries([CALL, ITEM, OUTCOME], None), lambda entry: entry.part):
        calls: dict[str, JsonObject] = {}
        items: dict[str, JsonObject | None] = {}
        outcomes: dict[str, JsonObject] = {}
        for entry in entries:
            if OUTCOME.of(entry):
                if (label := entry.data.get("of", "")).endswith(f" {tool.name}"):
                    outcomes[label.removesuffix(f" {tool.name}")] = entry.data
            elif ITEM.of(entry):
                items[entry.key] = entry.data
            else:
                calls[entry.key] = calls.get(entry.key, {}) | entry.data
        for id, outcome in outcomes.items():
            call, result = calls.get(id, {}), outcome.get("value")
            # A record has the parameters of its last round only.
            params = items.get(
                id, call.get("params") if call.get("status") == "done" and f"{id}~2" not in items else None
            )
            if (
                params is not None
                and not outcome.keys() & {"error", "form", "via"}
                and _fits(tool, params, result)
            ):
                yield id, Answer(tool.unbound(params), result)


def _fits(tool: Tool, params: Json, result: Json) -> bool:
    complaint = tool.parameter_validator.complaint(params, "it") or tool.result_validator.complaint(
        result, "it"
    )
    return not complaint and FORGOTTEN not in to_compact_json([params, result])


def _file_by_model(journal: Journal, found: Mapping[str, Answer], by_model: Mapping[str, Answers]) -> None:
    """An answer from the cache had no request, and is counted in the run that made it."""
    answerers: dict[str, Answers] = {}
    for request, usage in stored_requests(journal):
        if request["purpose"] == "latent" and (own := found.keys() & request["calls"]) and request["reply"]:
            answers, share = by_model[request["model"]], len(own) / len(request["calls"])
            answerers |= dict.fromkeys(own, answers)
            answers.tokens += share * usage.tokens
            answers.cost = (
                None if answers.cost is None or usage.cost is None else answers.cost + share * usage.cost
            )
    for id in filter(answerers.__contains__, found):
        answerers[id].add(found[id])
        answerers[id].asked += 1
