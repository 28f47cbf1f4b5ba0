"""Making a turn's Request, and keeping it within the window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Final

from agentrun.acts.tool import tools_in
from agentrun.runtime.context import folding
from agentrun.runtime.context.compose import blank_request, compose
from agentrun.runtime.context.layout import TurnLayout, lay_out, window_for
from agentrun.runtime.context.summary import summarise
from agentrun.runtime.context.values import calls_that_loaded
from agentrun.runtime.core.effects import TakeTurn
from agentrun.runtime.core.program import Program
from agentrun.runtime.models.gateway import Gateway
from agentrun.runtime.support.tokens import BYTES_PER_TOKEN, corrected, count_request
from agentrun.schemas.loader import Decision
from agentrun.schemas.outcome import Failure
from agentrun.schemas.request import Request
from agentrun.schemas.settings import ModelSettings

EARLIER_TURNS: Final = "the earlier turns"
_FULL: Final = 0.8
_AFTERWARDS: Final = 0.5
_WORTH_FOLDING: Final = 0.1
"""A fold costs the cache, so it must win this share of the window, unless nothing else would fit."""
_STORY: Final = 0.1
_LONGEST_STORY: Final = 1500


@dataclass(frozen=True)
class Composed:
    effect: TakeTurn
    layout: TurnLayout
    request: Request
    estimate: int
    tokens: int
    """The estimate, corrected by the provider's last count."""


class Composer:
    def __init__(self, programs: Sequence[Program], model: ModelSettings | None, gateway: Gateway) -> None:
        self.programs, self.gateway = programs, gateway
        self.settings = gateway.models.settings_for(model)
        self.model = gateway.models.get(self.settings)
        self.window = window_for(programs, self.model.window)
        self.room = self.window.tokens or 0

    async def compose(self, effect: TakeTurn) -> Composed:
        shown = effect if self.window.cache else self._snapshot(effect, self._recited(effect))
        loaded = calls_that_loaded(effect, self.programs[-1]) if self.model.short_form else ()
        layout = await lay_out(shown, self.programs, self.window, self.model, loaded)
        blank = replace(
            blank_request(layout.context, self.settings, "turn", effect.turn, short=self.model.short_form),
            first_turn=effect.said_at or 1,
            cache=self.window.cache and bool(effect.said_at or tools_in(tuple(layout.context))),
            data=layout.data,
            partition=effect.partition,
            decisions=(*self._folds(effect), *layout.decisions),
        )
        request = await compose(blank, self.programs)
        estimate = count_request(request)
        return Composed(effect, layout, request, estimate, corrected(estimate, effect.counted))

    def _folds(self, effect: TakeTurn) -> list[Decision]:
        if not (turn := effect.memo.get("folded")):
            return []
        return [Decision(EARLIER_TURNS, "summary", f"turn {turn} would have come too near the window")]

    async def fitted(self, effect: TakeTurn) -> Composed:
        """Raises a Failure if even what can't be left out doesn't fit."""
        whole = await self.compose(effect)
        if whole.tokens <= _FULL * self.room:
            return whole
        least = await self._least(effect)
        if least.tokens > self.room:
            if whole.tokens <= self.room:
                return whole
            raise Failure("WindowTooSmall", self._overflow(least))
        is_worth_it = whole.tokens > self.room or whole.tokens - least.tokens >= _WORTH_FOLDING * self.room
        return await self._compacted(whole, least, self.room) if is_worth_it else whole

    async def halved(self, refused: Composed) -> Composed | None:
        """For when the provider's window is smaller than was thought. None if nothing can be left out."""
        least = await self._least(refused.effect)
        return (
            await self._compacted(refused, least, refused.tokens - 1)
            if least.tokens < refused.tokens
            else None
        )

    async def _least(self, effect: TakeTurn) -> Composed:
        return await self.compose(folding.squeezed(self._snapshot(effect, ""), len(folding.SQUEEZES) - 1))

    async def _compacted(self, whole: Composed, least: Composed, room: int) -> Composed:
        """The gentlest fold that comes down to half of the room, or failing that the gentlest that fits."""
        story = await self._story(
            whole.effect, room, min(int(_STORY * room), room - least.tokens, _LONGEST_STORY)
        )
        folded, tried = self._snapshot(whole.effect, story), []
        *gentler, last_resort = range(1, len(folding.SQUEEZES))
        for squeeze in gentler:
            tried.append(await self.compose(folding.squeezed(folded, squeeze)))
            if tried[-1].tokens <= _AFTERWARDS * room:
                return tried[-1]
        tried.append(await self.compose(folding.squeezed(folded, last_resort)))
        shares = (_FULL - _WORTH_FOLDING, _FULL, 1)
        return next((each for share in shares for each in tried if each.tokens <= share * room), least)

    async def _story(self, effect: TakeTurn, room: int, tokens: int) -> str:
        """The model's summary. If none is needed or can be had, the latest of the earlier Calls."""
        old, length = folding.split(effect)[0], tokens * (BYTES_PER_TOKEN - 1)
        transcript = "\n".join(folding.recital(old, value_length=self.window.value_tokens * BYTES_PER_TOKEN))
        if len(transcript.encode()) <= length or length <= 0:
            return transcript if length > 0 else ""
        most = int(_FULL * room * room / corrected(room, effect.counted))
        summary = await summarise(
            transcript, length, most, effect, self.programs, self.settings, self.gateway
        )
        return summary or _ending(self._recited(effect), length)

    def _recited(self, effect: TakeTurn) -> str:
        return "\n".join(folding.recital(folding.split(effect)[0]))

    def _snapshot(self, effect: TakeTurn, story: str) -> TakeTurn:
        return folding.snapshot(effect, story, self.room * BYTES_PER_TOKEN // 4)

    def _overflow(self, least: Composed) -> str:
        return (
            "the instructions, input, Tools, current Plan, open errors and people's decisions alone take about "
            f"{least.tokens:,} tokens, which don't fit the window of {self.room:,}; "
            "raise `window.tokens`, use a model with a larger window, or shorten them"
        )


def _ending(text: str, length: int) -> str:
    if len(data := text.encode()) <= length:
        return text
    return "…\n" + data[-length:].decode(errors="ignore").split("\n", 1)[-1]
