"""The parts that take the place of an engine's own in a dry run. They count, and make results up."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Final

from agentrun.runtime.builtin.cache import Cache
from agentrun.runtime.core.effects import AskPerson, CallHook, RunActivity, TakeTurn, TurnHook
from agentrun.runtime.core.program import Program
from agentrun.runtime.core.turn_results import TurnResult
from agentrun.runtime.engine import packs
from agentrun.runtime.engine.activities import Activities
from agentrun.runtime.engine.approvals import Approvals
from agentrun.runtime.engine.local import LocalEngine, Notices
from agentrun.runtime.engine.packer import Packer, WaitingCall
from agentrun.runtime.engine.turns import TurnReporter, TurnTaker
from agentrun.runtime.estimate.made_up import LIST_LENGTH, TEXT_LENGTH, Maker
from agentrun.runtime.estimate.reckoning import Reckoning
from agentrun.runtime.journal.writer import JournalWriter
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.registry import is_built_in
from agentrun.schemas.request import Callback
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import to_json

_TURNS: Final = 3
_ABOUT_TURNS: Final = f"The agent {{}} takes {_TURNS} turns as long as its first. Its Calls aren't counted."
_HARMLESS: Final = frozenset(
    {
        "std.chunk",
        "std.fail",
        "std.format",
        "std.group_similar",
        "std.list_files",
        "std.now",
        "std.read_document",
        "std.read_file",
        "std.render",
        "std.set",
        "std.sql",
    }
)
_MADE_UP: Final = (
    f"The results of {{}} are made up from schemas: a text has {TEXT_LENGTH} characters, "
    f"a list has {LIST_LENGTH} items, and choices are made at random. Branches and rounds follow from those."
)


def make_dry(engine: LocalEngine, reckoning: Reckoning, cache: Cache | None) -> None:
    """After this the engine asks no model or person, runs no code of the user's but handlers, and keeps nothing."""
    parts = _Parts(engine, reckoning, Maker())
    linger, engine.packer = engine.packer.linger, _DryPacker(parts)
    engine.packer.linger, engine.skips_sleep = linger, True
    engine.activities, engine.turns, engine.approvals = (
        _DryActivities(parts),
        _DryTurns(parts),
        _DryPeople(parts),
    )
    engine.notices, engine.stand_in_hook = _Unsaid(), _passing_hook
    engine.around.cache, engine.around.has_own = cache, False


@dataclass(frozen=True)
class _Parts:
    engine: LocalEngine
    reckoning: Reckoning
    maker: Maker

    def result_of(self, tool: Tool) -> Any:
        self.note_made_up(tool.name)
        return self.maker.value(tool.result_schema)

    def note_made_up(self, name: str) -> None:
        self.reckoning.assume(_MADE_UP, name)
        self.reckoning.has_made_up = True


class _DryActivities(Activities):
    def __init__(self, parts: _Parts) -> None:
        super().__init__(parts.engine.programs, parts.engine.budget)
        self._parts = parts

    async def _with_retries(self, effect: RunActivity, journal: JournalWriter | None) -> Outcome:
        tool = self.tool_of(effect)
        function = self._programs[effect.plan].registry.activities[tool.activity]
        if tool.activity in _HARMLESS and is_built_in(function):
            return (await self.attempt(effect))[0]
        return Outcome(self._parts.result_of(tool))


class _DryPacker(Packer):
    def __init__(self, parts: _Parts) -> None:
        super().__init__(parts.engine.programs, parts.engine.gateway, parts.engine.tasks)
        self._parts = parts

    async def _ask(self, pack: list[WaitingCall]) -> list[Outcome | packs.Refused]:
        kind, parts = pack[0].kind, self._parts
        model, programs = (
            self._gateway.models.get(kind.settings),
            [self._programs[each] for each in kind.plans],
        )
        request = await packs.request_for([item.call for item in pack], programs, kind.settings, model)
        parts.reckoning.count(request, parts.maker.value(request.as_sent().schema), model)
        outcomes: list[Outcome | packs.Refused] = []
        for call in (item.call for item in pack):
            value = parts.result_of(call.tool)
            path = parts.maker.value({"enum": list(call.alternatives)}) if call.alternatives else None
            outcomes.append(Outcome(value, form="branch", target=path) if path else Outcome(value))
        return outcomes


class _DryTurns(TurnTaker):
    def __init__(self, parts: _Parts) -> None:
        super().__init__(parts.engine.programs, parts.engine.gateway)
        self._parts = parts

    async def take(
        self, effect: TakeTurn, progress: TurnReporter, callbacks: Mapping[str, Callback] | None = None
    ) -> Outcome:
        if effect.turn > 1:
            return Outcome.failed("MadeUp", "a made-up output didn't fit")
        parts, composer, program = self._parts, self.composer_for(effect), self._programs[effect.plans[-1]]
        rows, schema = effect.request.get("rows"), effect.request.get("schema")
        output = {row: parts.maker.value(schema) for row in rows} if rows else parts.maker.value(schema)
        parts.note_made_up(program.name)
        if program.offered:
            parts.reckoning.assume(_ABOUT_TURNS, program.name)
        request, reply = (await composer.compose(effect)).request, {"output": output}
        parts.reckoning.count(request, reply, composer.model, _TURNS if program.offered else 1)
        return Outcome(TurnResult(to_json(reply), reply, is_final=True).as_json())


class _DryPeople(Approvals):
    def __init__(self, parts: _Parts) -> None:
        super().__init__()
        self._parts = parts

    async def answer(self, effect: AskPerson, programs: Mapping[str, Program]) -> Outcome:
        question = effect.question
        self._parts.reckoning.assume("A person approves or answers {}.", question.call.tool)
        self._parts.reckoning.has_made_up |= question.kind == "answer"
        return Outcome(self._parts.maker.value(question.schema) if question.kind == "answer" else None)


class _Unsaid(Notices):
    def give(self, text: str) -> None:
        """A warning about made-up results would mislead."""


def _passing_hook(effect: CallHook | TurnHook) -> Outcome:
    return Outcome({"messages": [], "votes": {}} if isinstance(effect, TurnHook) else None)
