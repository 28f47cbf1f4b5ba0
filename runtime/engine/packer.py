"""Gathering the latent Calls that are ready into as few requests as will do."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Final, NamedTuple

import anyio
from anyio.abc import TaskGroup
from anyio.lowlevel import checkpoint

from agentrun.acts.packs import LatentCall
from agentrun.runtime.context.layout import window_for
from agentrun.runtime.core.effects import AskLatent
from agentrun.runtime.core.program import Program
from agentrun.runtime.engine import packs
from agentrun.runtime.engine.pack_queue import PackQueue
from agentrun.runtime.engine.streaming import AnswerStream
from agentrun.runtime.models.gateway import Gateway
from agentrun.runtime.support.tokens import count_tokens
from agentrun.schemas.errors import Fatal
from agentrun.schemas.model import ModelError
from agentrun.schemas.outcome import Outcome, back_off
from agentrun.schemas.settings import ModelSettings
from agentrun.schemas.values import to_compact_json

_ATTEMPTS: Final = 3
_LONGEST_LINGER: Final = 2
_SMALL_PACK_TOKENS: Final = 1000
"""Any model has room for this much, so its window needn't be looked up."""


class _Kind(NamedTuple):
    """Calls of one kind can share a request."""

    plans: tuple[str, ...]
    settings: ModelSettings
    timeout: float | None
    left_out: tuple[str, ...]
    instructions: str | None
    partition: tuple[str, ...]
    attempt: int


@dataclass(eq=False)
class WaitingCall:
    """A latent Call in the queue for a pack."""

    effect: AskLatent
    call: LatentCall
    kind: _Kind
    most: int
    """The largest pack that it may be in."""
    size: int
    """In tokens."""
    started: float = 0.0
    ending: Outcome | Fatal | None = None
    ended: anyio.Event = field(default_factory=anyio.Event)
    is_wanted: bool = True

    def end(self, ending: Outcome | Fatal) -> None:
        self.ending = ending
        self.ended.set()


class Packer:
    """Performs AskLatent effects: it makes packs, asks for them, and asks again for what was refused."""

    def __init__(self, programs: Mapping[str, Program], gateway: Gateway, tasks: TaskGroup) -> None:
        self._programs, self._gateway, self._tasks = programs, gateway, tasks
        self.linger = 0.0
        """Seconds that a pack which isn't full may wait for more."""
        self.passed_by = 0
        """How many Calls the cache or a classifier has answered. While that grows, more misses are likely to follow."""
        self.stream: AnswerStream | None = None
        self._arrivals: list[WaitingCall] = []
        self._queues = PackQueue[WaitingCall](self._has_room)
        self._is_dispatching = False

    async def answer(self, effect: AskLatent) -> Outcome:
        attempt = 0
        while (outcome := await self._answer_once(effect)).error and attempt < effect.retries:
            await self._gateway.budget.sleep(back_off(attempt))
            attempt += 1
        return outcome

    async def _answer_once(self, effect: AskLatent) -> Outcome:
        tool = self._programs[effect.plans[-1]].tools[effect.call.tool]
        call = packs.call_of(effect, tool)
        settings = self._gateway.models.settings_for(effect.model)
        usual = packs.usual_size(call, self._gateway.models.get(settings))
        most = packs.most_calls(tool, self._gateway.budget.limits, usual)
        tokens = count_tokens(to_compact_json([call.params, call.scoped]))
        partition = tuple(effect.partition.values())
        self._queue(
            item := WaitingCall(
                effect,
                call,
                _Kind(
                    effect.plans, settings, effect.timeout, effect.left_out, effect.instructions, partition, 1
                ),
                most,
                tokens,
            )
        )
        try:
            await item.ended.wait()
        finally:
            item.is_wanted = False
        if not isinstance(item.ending, Outcome):
            raise item.ending or AssertionError
        item.ending.started = item.started
        return item.ending

    def _queue(self, item: WaitingCall) -> None:
        self._arrivals.append(item)
        if not self._is_dispatching:
            self._is_dispatching = True
            self._tasks.start_soon(self._dispatch)

    async def _dispatch(self) -> None:
        while self._arrivals or self._queues:
            await self._gateway.slots.acquire()
            if not (self.linger and self._queues and self._is_first_pack_full()):
                await self._let_arrivals_in()
            passed_by, deadline = -1, anyio.current_time() + _LONGEST_LINGER
            while self.linger and not self._is_first_pack_full() and passed_by != self.passed_by:
                passed_by = self.passed_by
                await anyio.sleep(self.linger)
                await self._let_arrivals_in()
                if anyio.current_time() > deadline:
                    break
            self._tasks.start_soon(self._send, self._queues.next_pack())
        self._is_dispatching = False

    async def _let_arrivals_in(self) -> None:
        """The Calls that one event makes ready come in tasks of their own, so wait until they stop coming."""
        seen = -1
        while seen != len(self._arrivals):
            seen = len(self._arrivals)
            for _ in range(3):
                await checkpoint()
        self._queues.add(self._arrivals)
        self._arrivals.clear()

    def _is_first_pack_full(self) -> bool:
        return self._queues.would_fill_next_pack() or self._queues.first.kind.attempt > 1

    def _has_room(self, tokens: int, item: WaitingCall) -> bool:
        """Half of the window is left for the shared text and the answers."""
        kind = item.kind
        if window := window_for([self._programs[address] for address in kind.plans], 0).tokens:
            return tokens <= window / 2
        return tokens <= _SMALL_PACK_TOKENS or tokens <= self._gateway.models.get(kind.settings).window / 2

    async def _send(self, pack: list[WaitingCall]) -> None:
        try:
            verdicts = await self._ask(pack) if pack else []
        except Fatal as fatal:
            for item in pack:
                item.end(fatal)
            return
        finally:
            self._gateway.slots.release()
        if (
            self.linger and self._queues
        ):  # The next request goes first, while these rows' work would delay it.
            await anyio.sleep(self.linger)
        for item, verdict in zip(pack, verdicts, strict=True):
            if self.stream and (not isinstance(verdict, Outcome) or verdict.error):
                self.stream.withdraw(item.effect.call.id)
            if isinstance(verdict, Outcome):
                item.end(verdict)
            else:
                self._ask_again(item, verdict, len(pack))

    async def _ask(self, pack: list[WaitingCall]) -> list[Outcome | packs.Refused]:
        kind = pack[0].kind
        programs = [self._programs[address] for address in kind.plans]
        for item in pack:
            item.started = item.started or time.time()
        calls, ids = [item.call for item in pack], tuple(item.effect.call.id for item in pack)
        streaming = (
            partial(self.stream.for_latent, pack[0].effect) if self.stream and len(pack) == 1 else None
        )
        try:
            with anyio.move_on_after(kind.timeout):
                return await packs.ask(calls, ids, programs, kind.settings, self._gateway, streaming)
        except ModelError as error:
            if len(pack) > 1:  # One of them may be to blame.
                return [packs.Refused("ModelError", str(error))] * len(pack)
            message = f"{error}; {packs.CHUNK_IT}" if error.kind == "too_long" else str(error)
            return [Outcome.failed("ModelError", message)]
        return [Outcome.failed("TimeoutError", f"no result within {kind.timeout:g} s") for _ in pack]

    def _ask_again(self, item: WaitingCall, refused: packs.Refused, size: int) -> None:
        """The last attempt is made alone, so that no Call fails for another's sake."""
        if (attempt := item.kind.attempt + 1) > _ATTEMPTS or refused.is_final:
            cause = refused.reason if refused.is_final else f"after {_ATTEMPTS} attempts, {refused.reason}"
            item.end(Outcome.failed(refused.type, "; ".join(filter(None, [cause, refused.remedy]))))
            return
        item.kind, item.most = (
            item.kind._replace(attempt=attempt),
            1 if attempt == _ATTEMPTS else max(size // 2, 1),
        )
        item.call = replace(item.call, complaint=refused.reason if refused.type == "BadResult" else "")
        self._queue(item)
