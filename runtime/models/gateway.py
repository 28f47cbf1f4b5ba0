"""Asking a model: one place for retries, fallbacks, shared waits, usage and events."""

import itertools
import logging
import random
from collections.abc import Callable, Mapping
from contextlib import aclosing
from dataclasses import replace
from typing import Final, NamedTuple

import anyio

from agentrun.runtime.models.budget import Budget
from agentrun.runtime.models.choice import Models, config_of, settings_in
from agentrun.runtime.models.chunks import chunks_from
from agentrun.runtime.models.openings import Openings
from agentrun.runtime.models.overload import Overload
from agentrun.runtime.models.reply import Listener, Reply
from agentrun.runtime.models.reservations import Reservations
from agentrun.runtime.models.script import Script
from agentrun.runtime.support.tokens import count_request
from agentrun.schemas.errors import Fatal
from agentrun.schemas.events import Event, RequestEnded, RequestStarted, ThinkingStreamed
from agentrun.schemas.model import Model, ModelError, Thinking
from agentrun.schemas.request import Request
from agentrun.schemas.settings import ModelSettings, Price, Usage
from agentrun.schemas.values import MAX_VALUE_BYTES

_ATTEMPTS: Final = 4
_ATTEMPTS_WHEN_TOLD_TO_WAIT: Final = 10
_LONGEST_WAIT: Final = 300
_OUTAGE: Final = 8
"""After this many requests in a row have used up their attempts, the provider is taken to be down."""

log = logging.getLogger("agentrun")


class ModelUnavailable(Fatal):
    """No request to the model can succeed, so the run stops."""


class Asking(NamedTuple):
    """One request on its way to one model."""

    request: Request
    settings: ModelSettings
    listener: Listener
    announcement: RequestStarted


class Gateway:
    """The one way in which a run asks a model. It retries, falls back, counts usage and emits the events."""

    def __init__(self, models: Models, budget: Budget, emit: Callable[[Event], object]) -> None:
        self.models, self.budget, self._emit = models, budget, emit
        self.slots = anyio.Semaphore(budget.limits.requests, fast_acquire=True)
        """The limit on concurrent requests. Hold a slot around `ask`.

        A pack of latent Calls is made only once it has its slot, so that it can fill up meanwhile.
        """
        self.used_turns: Mapping[str, int] = {}
        """How far each script had got before a resume."""
        self.openings = Openings()
        self._reservations, self._has_freed = Reservations(budget), anyio.Event()
        self._numbers = itertools.count(1)
        self._overloads: dict[tuple[str, str | None], Overload] = {}
        self._exhausted = 0

    async def ask(
        self, request: Request, listener: Listener, calls: tuple[str, ...] = (), loop: str = ""
    ) -> Reply:
        """Send a request, and stream its reply to `listener`.

        Raises ModelError if this request can't be answered, and Fatal if none can.
        """
        first = request = self.openings.marked(request.as_sent())
        announcement = RequestStarted(0, request.purpose, "", calls, request.turn, loop)
        while True:
            settings = settings_in(request.config)
            try:
                reply = await self._ask_with_retries(Asking(request, settings, listener, announcement))
            except ModelError as error:
                if settings.fallback is None:
                    raise self._final(error) from None
                cause = str(error)
            else:
                self._exhausted, reply.is_from_fallback = 0, request is not first
                if not (reply.is_discarded and settings.fallback and listener.can_discard):
                    return reply
                cause = reply.problem or ""
            fallback = ModelSettings.of(settings.fallback)
            log.warning("%s didn't answer, so %s is asked: %s", settings.name, fallback.name, cause)
            request = replace(request, config=config_of(fallback))

    def _final(self, error: ModelError) -> Exception:
        self._exhausted += error.kind == "passing"
        return ModelUnavailable(str(error)) if error.kind == "fatal" or self._exhausted >= _OUTAGE else error

    async def _ask_with_retries(self, asking: Asking) -> Reply:
        """A reply that must be discarded is asked for once more, unless a fallback can do better."""
        _, settings, listener, announcement = asking
        reply = await self._ask_until_answered(asking)
        is_better_split = reply.is_refusal and len(announcement.calls) > 1
        if not (reply.is_worth_resending and listener.can_discard) or settings.fallback or is_better_split:
            return reply
        log.info("%s will be asked again: %s", settings.name, reply.problem)
        return await self._ask_until_answered(asking)

    async def _ask_until_answered(self, asking: Asking) -> Reply:
        settings, listener = asking.settings, asking.listener
        model, overload = self.models.get(settings), self._overload_of(settings)
        failures, answers = 0, overload.answers
        while True:
            await overload.wait_for_turn()
            self.budget.allow_more()
            listener.restart()
            try:
                reply = await self._attempt_within_budget(model, asking)
            except ModelError as error:
                if error.kind in ("rejected", "too_long"):
                    overload.note_answer()
                is_waited_out = error.is_overload and settings.fallback is None
                # An overload counts against a request only if others are being answered.
                failures += not is_waited_out or overload.answers > answers
                answers = overload.answers
                _give_up_if_hopeless(error, failures, is_waited_out)
                log.info("%s will be asked again: %s", settings.name, error)
                overload.hold((error.retry_after or 0) * random.uniform(1, 1.1))
                if is_waited_out:
                    overload.note_refusal(error)
                elif error.retry_after is None:
                    await self.budget.sleep(0.25 * 2**failures * random.uniform(0.5, 1))
            else:
                overload.note_answer()
                return reply

    def _overload_of(self, settings: ModelSettings) -> Overload:
        if (key := (settings.name, settings.base_url)) not in self._overloads:
            self._overloads[key] = Overload(settings.name, self.budget)
        return self._overloads[key]

    async def _attempt_within_budget(self, model: Model, asking: Asking) -> Reply:
        """A request that might pass the `cost` budget waits to see what those in flight come to."""
        if self.budget.limits.cost is None:
            return await self.attempt(model, asking)
        settings, tokens = asking.settings, count_request(asking.request)
        while not self._reservations.has_room(settings.name, tokens):
            await self._has_freed.wait()
        self.budget.allow_more()
        held = self._reservations.hold(settings.name, tokens)
        try:
            reply = await self.attempt(model, asking)
            if reply.finish:
                self._reservations.learn(settings.name, tokens, reply.usage.cost)
            return reply
        finally:
            self._reservations.release(held)
            self._has_freed.set()
            self._has_freed = anyio.Event()

    async def attempt(self, model: Model, asking: Asking) -> Reply:
        """One request on the wire. A subclass may wrap it, to count or limit every one."""
        request, settings, listener, announcement = asking
        number, reply, cause = next(self._numbers), Reply(), "interrupted"
        self._emit(replace(announcement, request=number, model=settings.name))
        try:
            with anyio.move_on_after(settings.timeout) as timer:
                await self._stream(model, request, reply, listener, number)
            if reply.finish is None:
                late = f"{settings.name} didn't finish its reply within {settings.timeout or 0:g} s"
                raise ModelError(late if timer.cancelled_caught else reply.interruption)
            await reply.end(request, listener)
            cause = ""
        except ModelError as error:
            cause = str(error)
            if not listener.has_acted:
                raise
            reply.finish, reply.interruption = None, cause
        finally:
            reply.usage = _priced(reply, settings.price)
            self.budget.usage += reply.usage
            exchange = {
                "purpose": request.purpose,
                "model": settings.name,
                "config": dict(request.config),
                "messages": list(request.messages),
                "schema": request.schema,
                "reply": reply.text,
            }
            self._emit(
                RequestEnded(
                    number,
                    reply.usage,
                    exchange,
                    cause or reply.problem,
                    request.decisions,
                    request.changes,
                    reply.finish,
                )
            )
        return reply

    async def _stream(
        self, model: Model, request: Request, reply: Reply, listener: Listener, number: int
    ) -> None:
        if isinstance(model, Script):
            model.used_turns = max(model.used_turns, self.used_turns.get(model.settings.name, 0))
        async with aclosing(chunks_from(model, request)) as chunks:
            async for chunk in chunks:
                if not reply.length and isinstance(chunk, str | Thinking):
                    self._overload_of(model.settings).note_first_words()
                match chunk:
                    case str():
                        if isinstance(model, Script) and listener.on_whole_text:
                            listener.on_whole_text(chunk, model.settings.name)
                        await reply.add(chunk, request, listener)
                    case Thinking(text):
                        reply.length += len(text)
                        self._emit(ThinkingStreamed(number, text))
                    case _:
                        reply.note(chunk)
                if reply.length > MAX_VALUE_BYTES:
                    cause = f"its reply passed the limit of {MAX_VALUE_BYTES >> 20} MB; set `max_tokens`"
                    raise ModelError(f"{model.settings.name}: {cause}", "rejected")


def _give_up_if_hopeless(error: ModelError, failures: int, is_waited_out: bool) -> None:
    is_told_to_wait = is_waited_out or error.retry_after is not None
    if error.kind != "passing" or failures >= (_ATTEMPTS_WHEN_TOLD_TO_WAIT if is_told_to_wait else _ATTEMPTS):
        raise error
    if (error.retry_after or 0) > _LONGEST_WAIT:
        raise ModelError(f"{error} (it asks for a wait of {error.retry_after:g} s)", "fatal")


def _priced(reply: Reply, price: Price | None) -> Usage:
    """The cost of a whole reply that came with no counts stays unknown."""
    if price is None or (reply.finish and not reply.usage.tokens):
        return reply.usage
    return reply.usage.model_copy(update={"cost": price.of(reply.usage)})
