"""Taking one turn: compose the Request, ask the model, and report each Call as it arrives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from agentrun.runtime.core.effects import TakeTurn
from agentrun.runtime.core.program import Program
from agentrun.runtime.engine.compose import blank_request, compose
from agentrun.runtime.engine.solution import SolutionReader
from agentrun.runtime.engine.turn_context import context_for
from agentrun.runtime.models.gateway import Gateway
from agentrun.runtime.models.reply import Reply
from agentrun.schemas.model import Finish, ModelError
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.request import Callback, Request
from agentrun.schemas.values import JsonObject, to_json


@dataclass
class Progress:
    """Where a turn's progress goes, and how far an earlier attempt had got before the run stopped."""

    report: Callable[[JsonObject], None]
    foresee: Callable[[str, str], None] = lambda text, model: None
    earlier: list[JsonObject] = field(default_factory=list)
    whole_text: str | None = None
    """A scripted reply, which was recorded before any of it was used."""

    @property
    def earlier_calls(self) -> list[JsonObject]:
        return [progress["call"] for progress in self.earlier if "call" in progress]


class Turns:
    def __init__(self, programs: Mapping[str, Program], gateway: Gateway) -> None:
        self._programs, self._gateway = programs, gateway

    async def request_for(self, effect: TakeTurn) -> Request:
        programs = [self._programs[address] for address in effect.plans]
        settings = self._gateway.models.settings_for(effect.model)
        context = context_for(effect, programs[-1], is_small=self._gateway.models.get(settings).small)
        data = {message["kind"]: message["data"] for message in effect.data if message["_instance"] is None}
        request = replace(
            blank_request(context, settings, "turn", effect.turn), cache=bool(programs[-1].offered), data=data
        )
        return await compose(request, programs)

    async def take(
        self, effect: TakeTurn, progress: Progress, callbacks: Mapping[str, Callback] | None = None
    ) -> Outcome:
        if progress.earlier_calls and progress.whole_text is None:
            return _broken_off(progress.earlier_calls)
        try:
            request = await self.request_for(effect)
            for path, callback in (callbacks or {}).items():
                request = request.with_callback(path, callback)
            return await self.answer(request, effect, progress)
        except ModelError as error:
            return Outcome.failed("ModelError", str(error))

    async def answer(self, request: Request, effect: TakeTurn, progress: Progress) -> Outcome:
        repeated = iter(progress.earlier_calls)

        def report_if_new(item: JsonObject) -> None:
            if next(repeated, _NEW) is _NEW:
                progress.report(item)

        reader = SolutionReader(request, self._programs[effect.plans[-1]], report_if_new)
        reader.on_whole_text = progress.foresee
        progress.report(
            {"references": reader.voice.references, "operators": reader.voice.operators, "unseen": []}
        )
        if progress.whole_text is None:
            calls = (effect.parent,) if effect.parent else ()
            async with self._gateway.slots:
                reply = await self._gateway.ask(request, reader, calls)
        else:
            reply = Reply(finish=Finish())
            await reply.add(progress.whole_text, request, reader)
        return Outcome(await reader.conclude(reply))


_NEW = object()


def _broken_off(calls: list[JsonObject]) -> Outcome:
    problem = "the reply broke off, because the run was stopped"
    solution = {"calls": calls}
    ending: JsonObject = {"problem": problem, "set_aside": None, "is_final": False, "messages": []}
    return Outcome({"text": to_json(solution), "solution": solution} | ending)
