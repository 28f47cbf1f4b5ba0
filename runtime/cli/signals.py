"""Handling signals: Ctrl-C, SIGTERM and a hang-up stop the work cleanly, and a second ends the process at once."""

import asyncio
import logging
import os
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Final, TypeVar

import anyio

from agentrun.runtime.engine.threads import stragglers, wait_for_stragglers
from agentrun.schemas.errors import some_of

Value = TypeVar("Value")

_HANG_UP: Final[int | None] = getattr(signal, "SIGHUP", None)
_GRACE_SECONDS: Final = 5
"""How long a plain function gets to end, so that its result is recorded."""

log = logging.getLogger("agentrun")


def until_stopped(
    work: Awaitable[Value],
    on_signal: Callable[[int], None] | None = None,
    *,
    on_terminate: Callable[[], None] | None = None,
) -> Value | None:
    """Run `work` in a new event loop, and give its result, or None if a signal cancelled it.

    With `on_terminate`, the first SIGTERM only calls that.
    """

    is_stopping = False

    async def watched() -> Value | None:
        loop = asyncio.get_running_loop()

        def stop(number: int, _: object) -> None:
            nonlocal is_stopping, on_terminate
            if number == signal.SIGTERM and on_terminate:
                loop.call_soon_threadsafe(on_terminate)
                on_terminate = None
                return
            if is_stopping and number != _HANG_UP:  # A terminal and its shell each send one of those.
                os._exit(130)
            is_stopping = True
            if on_signal:
                on_signal(number)
            loop.call_soon_threadsafe(scope.cancel)

        with anyio.CancelScope() as scope:
            earlier = {number: signal.signal(number, stop) for number in _stopping_signals()}
            try:
                return await work
            except KeyboardInterrupt:  # An activity has raised it, since a signal raises nothing here.
                return None
            finally:
                for number, handler in earlier.items():
                    signal.signal(number, handler)
        return None

    result = asyncio.run(watched())
    if is_stopping and (running := stragglers()):
        names = some_of(f"{effect.call.id} ({effect.call.tool})" for effect in running)
        log.warning("waiting up to %d s for %s to end. Ctrl-C leaves at once", _GRACE_SECONDS, names)
        with suppress(KeyboardInterrupt):
            wait_for_stragglers(_GRACE_SECONDS)
    return result


def _stopping_signals() -> list[int]:
    """The signals that stop a run. A hang-up that is ignored, as under `nohup`, stays ignored."""
    hears_hang_up = _HANG_UP is not None and signal.getsignal(_HANG_UP) != signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([_HANG_UP] if _HANG_UP and hears_hang_up else [])]
