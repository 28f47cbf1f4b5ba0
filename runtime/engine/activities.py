"""Running an activity: its limits, attempts and time-outs, and the check of its result."""

import asyncio
import inspect
import logging
import os
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any, Final

import anyio

from agentrun.acts.output import CATCHING_KEYS
from agentrun.runtime.context.run_scope import current_scope
from agentrun.runtime.core.effects import RunActivity
from agentrun.runtime.core.program import Program
from agentrun.runtime.engine.iterators import SCALARS, collected, drained, unusable
from agentrun.runtime.engine.rates import ToolGate
from agentrun.runtime.engine.threads import Aftermath, Threads
from agentrun.runtime.journal.writer import JournalWriter
from agentrun.runtime.models.budget import Budget
from agentrun.runtime.support.masking import masked, masked_message
from agentrun.runtime.support.signatures.signature import Described, Signature, signature_of
from agentrun.schemas.activity import ActivityError
from agentrun.schemas.call import Branch, Call
from agentrun.schemas.conversion import text_of, to_plain
from agentrun.schemas.errors import Fatal
from agentrun.schemas.messages import Data
from agentrun.schemas.outcome import Failure, Outcome, back_off
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import Json, JsonObject, replace_at

log = logging.getLogger("agentrun")

_STRAGGLER_SECONDS: Final = 60
_NOTHING: Final = nullcontext()


class _Started:
    """Counts the Calls to one Tool that are inside their function, and still awaited."""

    count = 0

    def __enter__(self) -> None:
        self.count += 1

    def __exit__(self, *_: object) -> None:
        self.count -= 1


class Activities:
    """Performs RunActivity effects."""

    def __init__(self, programs: Mapping[str, Program], budget: Budget) -> None:
        self._programs, self._budget = programs, budget
        self._slots = asyncio.Semaphore(budget.limits.concurrency)
        self._threads = Threads()
        self._gates: dict[tuple[str, str], ToolGate] = {}
        self._started: dict[tuple[str, str], _Started] = {}
        self._signatures: dict[int, Signature | Described] = {}
        """By the activity's id, which stays its own since the value holds on to it."""
        self._serial: dict[str, anyio.Lock] = {}
        self.around: Callable[[Call], AbstractContextManager[object]] = lambda call: _NOTHING
        """What each attempt runs inside, such as its Call's span."""
        self._secret_names = {name for program in programs.values() for name in program.secret_names}

    def tool_of(self, effect: RunActivity) -> Tool:
        return self._programs[effect.plan].tools[effect.call.tool]

    def may_linger(self, effect: RunActivity) -> bool:
        """Whether it may wait for more than a free slot."""
        tool = self.tool_of(effect)
        return bool(effect.retries or tool.rate or tool.concurrency or effect.serial is not None)

    def run(self, effect: RunActivity, journal: JournalWriter | None = None) -> Awaitable[Outcome]:
        """The `journal` is told of a `_once` Call's start, and of a result that comes too late."""
        if effect.serial is None:
            return self._with_retries(effect, journal)
        return self._in_series(effect.serial, effect, journal)

    async def _in_series(self, series: str, effect: RunActivity, journal: JournalWriter | None) -> Outcome:
        lock = self._serial.setdefault(series, anyio.Lock(fast_acquire=True))
        try:
            async with lock:
                return await self._with_retries(effect, journal)
        finally:
            if not lock.locked():
                self._serial.pop(series, None)

    async def _with_retries(self, effect: RunActivity, journal: JournalWriter | None) -> Outcome:
        tool, attempt, started = self.tool_of(effect), 0, 0.0
        while True:
            if tool.rate or tool.concurrency:
                outcome, wait = await self._gated(effect, tool, journal)
            else:
                await self._slots.acquire()
                try:
                    outcome, wait = await self.attempt(effect, journal)
                finally:
                    self._slots.release()
            started = outcome.started = started or outcome.started
            if outcome.error is None or wait is None or attempt == effect.retries:
                return outcome
            log.info("%s (%s) will be tried again: %s", effect.call.id, tool.name, outcome.error["message"])
            await self._budget.sleep(wait or back_off(attempt) * random.uniform(0.75, 1))
            attempt += 1

    async def _gated(
        self, effect: RunActivity, tool: Tool, journal: JournalWriter | None
    ) -> tuple[Outcome, float | None]:
        if (gate := self._gates.get((tool.home, tool.name))) is None:
            gate = self._gates[tool.home, tool.name] = ToolGate(tool, anyio.current_time, self._wait)
            self._started[tool.home, tool.name] = _Started()
        async with gate.admission(self._slots):
            return await self.attempt(effect, journal)

    async def _wait(self, seconds: float) -> None:
        self._budget.allow_more()
        await self._budget.sleep(seconds)

    async def attempt(
        self, effect: RunActivity, journal: JournalWriter | None = None
    ) -> tuple[Outcome, float | None]:
        """The outcome, and if trying again could help, the seconds that it was told to wait (0 if none)."""
        self._budget.allow_more()
        started, tool = time.time(), self.tool_of(effect)
        wait: float | None = None
        try:
            if tool.concurrency or effect.serial is not None:
                await self._wait_for_stragglers(effect, tool)
            with self.around(effect.call), self._started.get((tool.home, tool.name), _NOTHING):
                outcome = self.outcome_of(await self._call(effect, tool, journal), tool)
        except Fatal:
            raise
        except BaseException as raised:
            if _stops_the_run(raised):
                raise
            error = _sole(raised)
            if not self._secret_names:  # A traceback isn't masked.
                log.debug("%s (%s) failed", effect.call.id, tool.name, exc_info=error)
            outcome, wait = Outcome(error=self._described(error)), _wait_after(error)
        outcome.started = started
        return outcome, wait

    async def _call(self, effect: RunActivity, tool: Tool, journal: JournalWriter | None) -> Any:
        program = self._programs[effect.plan]
        signature = self._signature_of(program.registry.activities[tool.activity])
        run = (
            current_scope().context_for(program, tool.supplier, effect.partition)
            if signature.run_annotation
            else None
        )
        call = replace(effect.call, params=_revealed(effect)) if effect.secrets else effect.call
        function = signature.bind(call, tool, effect.scoped, run)
        if effect.once and journal:
            journal.begin(effect)
            await journal.flush()
        if not signature.is_async:
            function = partial(self._in_thread, effect, function, journal)
        if effect.timeout is None:
            return await _result_of(function, signature.is_async)
        with anyio.move_on_after(effect.timeout):
            return await _result_of(function, signature.is_async)
        raise TimeoutError(f"no result within {effect.timeout:g} s")

    def _signature_of(self, activity: Any) -> Signature | Described:
        if (signature := self._signatures.get(id(activity))) is None:
            signature = self._signatures[id(activity)] = signature_of(activity)
        return signature

    async def _wait_for_stragglers(self, effect: RunActivity, tool: Tool) -> None:
        """A function that has timed out still takes up its place under `_serial` and `_concurrency`."""
        started, deadline = (
            self._started.get((tool.home, tool.name)),
            anyio.current_time() + _STRAGGLER_SECONDS,
        )
        while running := self._threads.still_running():
            own = sum((other.plan, other.call.tool) == (tool.home, tool.name) for other in running)
            is_full = started and tool.concurrency and own and own + started.count >= tool.concurrency
            if not is_full and (effect.serial is None or all(o.serial != effect.serial for o in running)):
                break
            if anyio.current_time() > deadline:
                cause = f"it never started, since {running[0].call.id} is still running after its time-out"
                raise Failure("TimeoutError", cause)
            await self._budget.sleep(0.02)

    async def _in_thread(
        self, effect: RunActivity, function: Callable[[], Any], journal: JournalWriter | None
    ) -> Any:
        def take_late(result: object) -> None:
            assert journal
            with suppress(Failure):  # A result that can't be used is as good as none.
                journal.late_outcome(effect.key, self.outcome_of(result, self.tool_of(effect)))

        aftermath = Aftermath(journal.late.expecting, take_late) if journal and journal.late else None
        return await self._threads.run(effect, lambda: _with_iterators_read(function()), aftermath)

    def outcome_of(self, result: object, tool: Tool) -> Outcome:
        """Raises a Failure if the result isn't JSON, or doesn't fit the Tool."""
        if isinstance(result, Data):
            return Outcome(self._plain(result.data), form="data", target=self._plain(result.kind))
        if isinstance(result, Branch):
            outcome = Outcome(self._plain(result.value), form="branch", target=self._plain(str(result.name)))
        else:
            outcome = Outcome(self._plain(result))
        is_an_error = outcome.target and CATCHING_KEYS.intersection(outcome.target.split("."))
        if (
            tool.output
            and not is_an_error
            and (complaint := tool.result_validator.complaint(outcome.value, "the result"))
        ):
            raise Failure("BadResult", complaint)
        return outcome

    def _plain(self, value: object) -> Json:
        try:
            plain = to_plain(value)
        except ValueError as error:
            raise unusable(error) from None
        return masked(plain, self._secret_names) if self._secret_names else plain

    def _described(self, error: BaseException) -> JsonObject:
        failure = error if isinstance(error, Failure) else _failure_for(error)
        return failure.as_json() | {"message": masked_message(failure.message, self._secret_names)}


def _revealed(effect: RunActivity) -> JsonObject:
    """A Call's parameters, with the secrets in place of their names."""
    params = effect.call.params
    for position, name in effect.secrets:
        if name not in os.environ:
            raise Failure("MissingValue", f"†secret.{name} is missing: that environment variable isn't set")
        params = replace_at(params, position, os.environ[name])
    return params


async def _result_of(function: Callable[[], Any], is_async: bool) -> Any:
    """A plain function may give an awaitable too."""
    result = function() if is_async else await function()
    if inspect.isawaitable(result):
        if type(result := await result) in SCALARS:
            return result
        result = _with_iterators_read(result)
    return await collected(result) if isinstance(result, AsyncIterator) else result


def _with_iterators_read(result: Any) -> Any:
    return replace(result, value=drained(result.value)) if isinstance(result, Branch) else drained(result)


def _stops_the_run(error: BaseException) -> bool:
    """Whether it is an interrupt or a cancellation. Anything else that an activity raises fails only its Call."""
    if isinstance(error, BaseExceptionGroup):
        return any(map(_stops_the_run, error.exceptions))
    if isinstance(error, asyncio.CancelledError | GeneratorExit):
        return _is_being_cancelled()
    return isinstance(error, KeyboardInterrupt)


def _is_being_cancelled() -> bool:
    """An activity may also raise CancelledError by itself, as when it awaits a task that it has cancelled."""
    try:
        task = asyncio.current_task()
    except RuntimeError:  # Its loop has gone, and the coroutine is being closed.
        return True
    return task is None or task.cancelling() > 0


def _sole(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    return error


def _failure_for(error: BaseException) -> Failure:
    status = (
        error.status
        if isinstance(error, ActivityError)
        else getattr(getattr(error, "response", None), "status_code", None)
    )
    return Failure(type(error).__name__, text_of(error), status if isinstance(status, int) else None)


def _wait_after(error: BaseException) -> float | None:
    if isinstance(error, ActivityError):
        return (error.retry_after or 0) if error.retryable else None
    return 0 if not isinstance(error, Failure) or error.type == "BadResult" else None
