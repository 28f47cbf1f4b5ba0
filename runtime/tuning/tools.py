"""Which of a plan's Tools can be tuned, and whether the plan can safely be run over and over."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

from agentrun.runtime.builtin.memory.act import REMEMBER
from agentrun.runtime.builtin.std.risks import ALWAYS_RISKY
from agentrun.runtime.core.invocation import ASK
from agentrun.runtime.core.program import ROOT, Program
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.schemas.errors import PlanError, Problem, some_of
from agentrun.schemas.registry import is_built_in
from agentrun.schemas.tool import INLINE, Tool
from agentrun.schemas.values import MISSING, Json, Position, value_at

_CHANGE_SOMETHING: Final = ALWAYS_RISKY | {REMEMBER}

log = logging.getLogger("agentrun")


@dataclass(frozen=True)
class Tunable:
    """A latent Tool whose keys can be changed in the plan's file."""

    tool: Tool
    program: Program
    at: Position
    takes_examples: bool
    """An example holds only parameters, so it can't show a Call that has scoped data."""

    @property
    def name(self) -> str:
        return self.tool.name


def tunable_tools(bundle: PlanBundle, name: str) -> list[Tunable]:
    """Warns of the other latent Tools. Raises PlanError if there are only those."""
    places, found, others = plans_in_file(bundle), [], []
    for program, tool in _used(bundle):
        if not tool.is_latent:
            continue
        plan = places.get(program.address)
        at = None if plan is None else _place_of(tool.name, bundle.written, plan)
        if plan is not None and tool.classifier:
            cause = f"`{tool.name}` has a `_classifier`, which would be refused once its `examples` change"
            raise PlanError(Problem(cause, "tune the plan without that key, and then distill it again", name))
        if at is not None and isinstance(value_at(bundle.written, at), dict):
            calls = (call for each in bundle.programs.values() for call in each.calls if call.tool is tool)
            is_scoped = "_scopes" in tool.fixed | tool.choices or any(call.scopes for call in calls)
            found.append(Tunable(tool, program, at, takes_examples=not is_scoped))
        elif plan is None:
            cause = f"`{tool.name}` can't be tuned here, since it is in {program.address.split(INLINE)[0]}"
            others.append(Problem(cause, "tune that plan by itself", name))
        else:
            cause = f"`{tool.name}` can't be tuned, since this file doesn't define it"
            others.append(
                Problem(cause, f"write `{tool.name}: {{}}` under `tools`, to hold its new keys", name)
            )
    if not (found or others):
        hint = "`tune` changes Tools that a model runs. To compare models or prompts, use `agentrun eval`"
        raise PlanError(Problem("the plan calls no latent Tool, so there is nothing to tune", hint, name))
    if not found:
        raise PlanError(*others)
    for problem in others:
        log.warning("%s; %s", problem.message, problem.hint)
    return found


def plans_in_file(bundle: PlanBundle) -> dict[str, Position]:
    """The places of the plan and its inline delegates, by address."""
    places: dict[str, Position] = {ROOT: ()}
    for address, program in bundle.programs.items():
        if program.outer and (outer := places.get(program.outer.address)) is not None:
            at = _place_of(address.rpartition(INLINE)[2], bundle.written, outer)
            if at and isinstance(value_at(bundle.written, (*at, "_delegate")), dict):
                places[address] = (*at, "_delegate")
    return places


def check_repeatable(bundle: PlanBundle, name: str, *, is_approved: bool) -> None:
    """Raises PlanError for Tools that mustn't run again for each candidate, or only if the user says so."""
    used = list(_used(bundle))
    for _, tool in used:
        if tool.once or tool.activity == ASK:
            why = "is `_once`" if tool.once else "asks a person"
            cause = f"`{tool.name}` {why}, and tuning would run it again for every candidate"
            raise PlanError(Problem(cause, "tune a copy of the plan that leaves it out", name))
    if is_approved:
        return
    problems = []
    if acting := [tool.name for program, tool in used if _may_have_effects(tool, program)]:
        cause = f"tuning would run {_listed(acting)} again on the same rows for every candidate, with any side effects"
        problems.append(Problem(cause, "if that does no harm, give --yes", name))
    if asking := [tool.name for _, tool in used if tool.confirm]:
        cause = f"rows would wait for approval of {_listed(asking)}, for every candidate"
        problems.append(Problem(cause, "give --yes to approve every Call", name))
    if problems:
        raise PlanError(*problems)


def _used(bundle: PlanBundle) -> Iterator[tuple[Program, Tool]]:
    """Each Tool that may be called, once, with the plan that defines it."""
    tools = (tool for program in bundle.programs.values() for tool in program.callable_tools)
    homes = {
        id(tool): program for program in reversed(bundle.programs.values()) for tool in program.tools.values()
    }
    return ((homes[key], tool) for key, tool in {id(tool): tool for tool in tools}.items())


def _place_of(tool: str, written: Json, plan: Position) -> Position | None:
    context = value_at(written, (*plan, "context"))
    messages = range(len(context)) if isinstance(context, list) else ()
    places = [(*plan, "tools", tool), *((*plan, "context", index, "tool", tool) for index in messages)]
    return next((at for at in reversed(places) if value_at(written, at) is not MISSING), None)


def _may_have_effects(tool: Tool, program: Program) -> bool:
    if not tool.activity or tool.cache:  # A Tool that may be cached is one whose Calls can be left out.
        return False
    is_ours = tool.activity.startswith("std.") and is_built_in(program.registry.activities.get(tool.activity))
    return tool.activity in _CHANGE_SOMETHING or not is_ours


def _listed(names: list[str]) -> str:
    return some_of(f"`{name}`" for name in dict.fromkeys(names))
