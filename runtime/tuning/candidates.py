"""The plans that are tried: the user's own, with some keys of its Tools changed."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Final, NamedTuple

from agentrun.runtime.evaluation.variants import Variant, model_name
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.runtime.loading.source import MODELS_IN_FILES
from agentrun.runtime.tuning.tools import Tunable, plans_in_file
from agentrun.schemas.settings import ModelSettings
from agentrun.schemas.values import Json, JsonObject, Position, to_compact_json, value_at

_PACK_SIZES: Final = (1, 5, 10, 20)


class Change(NamedTuple):
    """A new value for one key of one Tool."""

    tool: str
    at: Position
    value: Json
    words: str


@dataclass(frozen=True)
class Candidate:
    """One plan to try. With no changes, it is the plan itself."""

    changes: Mapping[Position, Change] = field(default_factory=dict)

    def changed(self, *changes: Change | None) -> "Candidate":
        return replace(self, changes={**self.changes, **{each.at: each for each in changes if each}})

    @cached_property
    def key(self) -> str:
        return to_compact_json([[list(at), change.value] for at, change in self.changes.items()])

    @property
    def name(self) -> str:
        by_tool: dict[str, list[str]] = {}
        for change in self.changes.values():
            by_tool.setdefault(change.tool, []).append(change.words)
        return "; ".join(f"{tool} with {', '.join(words)}" for tool, words in by_tool.items()) or "the plan"

    @property
    def largest_pack(self) -> int:
        return max((change.value for at, change in self.changes.items() if at[-1] == "_batch"), default=0)


def example_changes(tunable: Tunable, sets: Mapping[str, list[JsonObject]]) -> Iterator[Change]:
    """New examples go after the Tool's own, which are also tried without."""
    at, own = (*tunable.at, "examples"), list(tunable.tool.examples)
    for name, examples in sets.items():
        yield Change(tunable.name, at, [*own, *examples], name)
    if own:
        yield Change(tunable.name, at, [], "no examples")


def model_changes(tunable: Tunable, models: Sequence[ModelSettings], plan: Variant) -> Iterator[Change]:
    """Each keeps those of the Tool's settings that `--model` would, such as its server's address."""
    current, (planned, at) = _model_of(tunable, plan), _planned_model(tunable, plan.bundle)
    written = value_at(plan.bundle.written, at)
    for model in {model.name: model for model in models if model.name != current.name}.values():
        kept = model.in_place_of(planned).model_dump(exclude_none=True, exclude={"name"})
        if isinstance(written, dict):  # A reference to the environment must stay one.
            kept = {key: value for key, value in written.items() if key in kept}
        name = _named_from(plan.bundle.root.folder, model)
        value = {"name": name} | kept if kept else name
        yield Change(tunable.name, (*tunable.at, "_model"), value, model_name(model))


def pack_changes(
    tunable: Tunable, plan: Variant, given: Sequence[int], *, may_grow: bool
) -> Iterator[Change]:
    """`plan` is the best so far. Larger packs save money, and seldom gain accuracy."""
    if tunable.tool.delegate:  # An anonymous delegate's Calls go alone.
        return
    cap = plan.bundle.root.file.limits.batch
    usual = plan.unstarted.models().get(_model_of(tunable, plan)).batch
    current = min(filter(None, (tunable.tool.batch, cap)), default=usual)
    for size in dict.fromkeys(given or [size for size in _PACK_SIZES if may_grow or size < current]):
        if size != current and size <= (cap or size):
            yield Change(tunable.name, (*tunable.at, "_batch"), size, f"packs of {size}")


def _model_of(tunable: Tunable, plan: Variant) -> ModelSettings:
    planned, at = _planned_model(tunable, plan.bundle)
    is_the_plans = at == ("model",)
    return plan.unstarted.models().settings_for(
        plan.spec.model_for(plan.bundle.root) if is_the_plans else planned
    )


def _planned_model(tunable: Tunable, bundle: PlanBundle) -> tuple[ModelSettings | None, Position]:
    """The nearest model that is named around a Tool, and its place."""
    program, places = bundle.programs[tunable.program.address], plans_in_file(bundle)
    if model := program.tools[tunable.name].model:
        return model, (*tunable.at, "_model")
    while program.outer:
        place = places[program.address]
        if model := program.outer.tools[str(place[-2])].model:
            return model, (*place[:-1], "_model")
        if program.model:
            return program.model, (*place, "model")
        program = program.outer
    return program.model, ("model",)


def _named_from(folder: Path, model: ModelSettings) -> str:
    """A model's name as a plan in this folder writes it."""
    if model.provider not in MODELS_IN_FILES or not Path(model.model).is_absolute():
        return model.name
    try:
        return f"{model.provider}:{Path(os.path.relpath(model.model, folder.resolve())).as_posix()}"
    except ValueError:  # On another drive.
        return model.name
