"""Composing a plan's requests with its real handlers, and sending none."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from agentrun.acts import loop as told
from agentrun.acts.loader import LoadConditions, left_out
from agentrun.acts.output import Write
from agentrun.acts.packs import LatentCall
from agentrun.runtime.context.compaction import Composed, Composer
from agentrun.runtime.context.run_scope import RunScope
from agentrun.runtime.core.effects import AskLatent, TakeTurn
from agentrun.runtime.core.program import ROOT, Instance, Program
from agentrun.runtime.core.run import Run
from agentrun.runtime.core.starting_data import starting_data
from agentrun.runtime.engine import packs
from agentrun.runtime.explain.report import RequestReport, lost_cache
from agentrun.runtime.journal.act_data import ActStore
from agentrun.runtime.journal.store import Store
from agentrun.runtime.launch.prepared import PreparedRun, refusing_bad_store
from agentrun.runtime.launch.single_turn import first_turn
from agentrun.runtime.models.budget import Budget
from agentrun.runtime.models.gateway import Gateway
from agentrun.schemas.request import Request
from agentrun.schemas.result import CallRecord
from agentrun.schemas.settings import ModelSettings, Usage
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import JsonObject


class Preview:
    def __init__(self, prepared: PreparedRun) -> None:
        self.prepared, self.programs = prepared, prepared.bundle.programs
        self.gateway = Gateway(
            prepared.models(), Budget(prepared.spec.limits_for(prepared.bundle.root), Usage()), lambda _: None
        )

    def composer(self, effect: TakeTurn) -> Composer:
        return Composer([self.programs[address] for address in effect.plans], effect.model, self.gateway)

    async def latent(
        self, calls: Sequence[LatentCall], programs: Sequence[Program], model: ModelSettings | None
    ) -> Request:
        settings = self.gateway.models.settings_for(model)
        return await packs.request_for(calls, programs, settings, self.gateway.models.get(settings))

    def data_of(self, program: Program) -> dict[Instance, JsonObject]:
        return starting_data(program, self.prepared.spec.data if program.address == ROOT else {})[0]

    def as_written(self, tool: Tool, params: JsonObject, program: Program) -> LatentCall:
        conditions = LoadConditions([self.data_of(program)[None]], ())
        return LatentCall(tool, tool.unbound(params), left_out=left_out(program.context, tool, conditions))

    async def first_request(self) -> RequestReport | None:
        """None if the plan asks no model."""
        bundle, root = self.prepared.bundle, self.prepared.bundle.root
        effects = Run(self.programs, self.prepared.spec, bundle.env()).machine.advance()
        if ready := [effect for effect in effects if isinstance(effect, AskLatent)]:
            return RequestReport.of(await self._first_pack(ready))
        if turn := next((effect for effect in effects if isinstance(effect, TakeTurn)), None):
            return await self._turn(turn)
        if report := await self._first_written_latent_call():
            report.notes.append("This Call waits for others or for input, so it is shown as it is written.")
        elif root.has_loop:
            report = await self._turn(replace(first_turn(self.prepared), is_alone=False))
            if root.calls:
                report.notes.append(
                    "The plan's own Calls run first. Their results will follow the Plan here."
                )
        return report

    async def _first_pack(self, ready: list[AskLatent]) -> Request:
        first = min(ready, key=lambda effect: effect.order)
        model = self.gateway.models.get(self.gateway.models.settings_for(first.model))
        calls: list[LatentCall] = []
        for effect in sorted(ready, key=lambda effect: effect.order):
            call = packs.call_of(effect, self.programs[effect.plans[-1]].tools[effect.call.tool])
            most = min(
                packs.most_calls(each.tool, self.gateway.budget.limits, packs.usual_size(each, model))
                for each in [*calls, call]
            )
            if packs.kind_of(effect) == packs.kind_of(first) and len(calls) < most:
                calls.append(call)
        return await self.latent(calls, [self.programs[address] for address in first.plans], first.model)

    async def _first_written_latent_call(self) -> RequestReport | None:
        seen: set[str] = set()
        for address in self.programs:
            for tool, params, program in self._latent_calls(address, seen):
                latent = self.as_written(tool, params, program)
                return RequestReport.of(await self.latent([latent], [program], model_of(tool, program)))
        return None

    def _latent_calls(self, address: str, seen: set[str]) -> Iterator[tuple[Tool, JsonObject, Program]]:
        """A plan's latent Calls in listed order, with a delegate's in the place of its Call."""
        if address in seen or not (program := self.programs.get(address)):
            return
        seen.add(address)
        for call in program.calls:
            if call.tool and call.tool.is_latent:
                yield call.tool, call.params.value, program
            elif call.tool and call.tool.delegate:
                yield from self._latent_calls(call.tool.delegate, seen)

    async def _turn(self, effect: TakeTurn) -> RequestReport:
        composer = self.composer(effect)
        first = await composer.fitted(effect)
        report = RequestReport.of(first.request)
        if composer.window.cache:
            second = await composer.compose(after_a_turn(first, composer.programs[-1]))
            if why := lost_cache(report, RequestReport.of(second.request)):
                report.lost_cache = f"in the next turn, {why}"
        return report


def model_of(tool: Tool, program: Program) -> ModelSettings | None:
    return tool.model or program.model


def after_a_turn(composed: Composed, program: Program) -> TakeTurn:
    """The next turn, as if this one had made a Call that gave a result, and one that failed."""
    effect, name = composed.effect, next(iter(program.offered), "tool")
    done, failed = (CallRecord(f"c{effect.turn}{letter}", name, status="done") for letter in "ab")
    failed.status = "failed"
    entries = [told.plan_entry(record, None) for record in (done, failed)]
    messages = [
        {"type": "text", "role": "assistant", "text": f"reply {effect.turn}"},
        told.plan_message(entries, [{"_tool": name}] * 2, is_brief=True),
        told.data_message(Write(("result", done.id), "set", effect.turn), done),
        told.error_message({"type": "Error", "message": "it failed"}, failed),
        *([{"type": "meta", "meta": program.meta.model_dump()}] if program.meta else []),
    ]
    history = [*effect.history, *(message | {"_turn": effect.turn} for message in messages)]
    return replace(effect, turn=effect.turn + 1, history=history, memo=composed.layout.memo)


@asynccontextmanager
async def previewing(prepared: PreparedRun, store: Path) -> AsyncIterator[Preview]:
    """Acts can read the store, if there is one, but what they write isn't kept."""
    with ExitStack() as stack:
        with refusing_bad_store():
            opened = stack.enter_context(Store(store)) if store.exists() else None
        stack.enter_context(
            RunScope(prepared.spec.id, open_store=partial(ActStore, store=opened, keeps=False)).entered()
        )
        preview = Preview(prepared)
        try:
            yield preview
        finally:
            await preview.gateway.models.aclose()
