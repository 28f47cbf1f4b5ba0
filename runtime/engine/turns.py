"""Taking one turn: compose the Request, ask the model, and report each Call as it arrives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from agentrun.runtime.context.compaction import Composed, Composer
from agentrun.runtime.context.solution import SolutionReader
from agentrun.runtime.core.effects import TakeTurn
from agentrun.runtime.core.program import Program
from agentrun.runtime.core.turn_results import (
    CallProposed,
    HistoryFolded,
    Progress,
    RequestComposed,
    TurnResult,
)
from agentrun.runtime.engine.streaming import AnswerStream
from agentrun.runtime.models.gateway import Gateway
from agentrun.runtime.models.reply import Reply
from agentrun.schemas.model import Finish, ModelError
from agentrun.schemas.outcome import Failure, Outcome
from agentrun.schemas.request import Callback
from agentrun.schemas.values import JsonObject, to_json


@dataclass
class TurnReporter:
    """Where a turn's progress goes, and how far an earlier attempt had got before the run stopped."""

    report: Callable[[Progress], None]
    foresee: Callable[[str, str], None] = lambda text, model: None
    earlier: list[Progress] = field(default_factory=list)
    whole_text: str | None = None
    """A scripted reply, which was recorded before any of it was used."""

    @property
    def earlier_calls(self) -> list[JsonObject]:
        return [progress.call for progress in self.earlier if isinstance(progress, CallProposed)]


class TurnTaker:
    """Performs TakeTurn effects."""

    def __init__(self, programs: Mapping[str, Program], gateway: Gateway) -> None:
        self._programs, self._gateway = programs, gateway
        self.stream: AnswerStream | None = None

    def composer_for(self, effect: TakeTurn) -> Composer:
        return Composer([self._programs[address] for address in effect.plans], effect.model, self._gateway)

    async def take(
        self, effect: TakeTurn, progress: TurnReporter, callbacks: Mapping[str, Callback] | None = None
    ) -> Outcome:
        if self.stream and not effect.parent:
            self.stream.withdraw()  # If the last turn had an answer, it was set aside.
        if progress.earlier_calls and progress.whole_text is None:
            return _broken_off(progress.earlier_calls)
        for fold in (item for item in progress.earlier if isinstance(item, HistoryFolded)):
            effect = replace(effect, opening=effect.data, history=fold.history, memo=fold.memo)
        composer = self.composer_for(effect)
        try:
            composed = await composer.fitted(effect)
            try:
                return await self._answer(composed, effect, progress, callbacks or {})
            except ModelError as error:
                if error.kind != "too_long" or not (smaller := await composer.halved(composed)):
                    raise
            return await self._answer(smaller, composed.effect, progress, callbacks or {})
        except ModelError as error:
            return Outcome.failed("ModelError", str(error))
        except Failure as failure:
            return Outcome(error=failure.as_json())

    async def _answer(
        self, composed: Composed, known: TakeTurn, progress: TurnReporter, callbacks: Mapping[str, Callback]
    ) -> Outcome:
        """`known` is the turn as the Loop has it, which a fold may have changed."""
        effect, request, layout = composed.effect, composed.request, composed.layout
        if effect is not known:
            progress.report(HistoryFolded(effect.history, effect.memo))
        for path, callback in callbacks.items():
            request = request.with_callback(path, callback)
        repeated = iter(progress.earlier_calls)

        def report_if_new(item: CallProposed) -> None:
            if next(repeated, _NEW) is _NEW:
                progress.report(item)

        reader = SolutionReader(request, self._programs[effect.plans[-1]], report_if_new)
        reader.on_whole_text = progress.foresee
        reader.on_draft = self.stream.for_turn(effect, request) if self.stream else None
        unseen, memo = list(map(list, layout.unseen)), None if layout.memo == effect.memo else layout.memo
        progress.report(RequestComposed(reader.rules.references, reader.rules.operators, unseen, memo))
        if progress.whole_text is None:
            calls = (effect.parent,) if effect.parent else ()
            async with self._gateway.slots:
                reply = await self._gateway.ask(request, reader, calls, effect.loop)
        else:
            reply = Reply(finish=Finish())
            await reply.add(progress.whole_text, request, reader)
            await reply.end(request, reader)
        if reply.is_refusal and not reader.has_acted:
            return Outcome.failed("Refused", f"{reply.problem}; {reply.remedy}")
        counted = [composed.estimate, reply.usage.input_tokens]
        result = replace(await reader.conclude(reply), counted=counted if all(counted) else None)
        return Outcome(result.as_json())


_NEW = object()


def _broken_off(calls: list[JsonObject]) -> Outcome:
    problem = "the reply broke off, because the run was stopped"
    solution = {"calls": calls}
    return Outcome(TurnResult(to_json(solution), solution, problem).as_json())
