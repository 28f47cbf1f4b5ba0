"""Ctrl-C and SIGTERM stop the work cleanly. A second one ends the process at once."""

import asyncio
import os
import signal
from collections.abc import Awaitable
from typing import TypeVar

import anyio

Value = TypeVar("Value")


def until_stopped(work: Awaitable[Value]) -> Value | None:
    """None if a signal cancelled it."""

    async def watched() -> Value | None:
        loop, is_stopping = asyncio.get_running_loop(), False

        def stop(*_: object) -> None:
            nonlocal is_stopping
            if is_stopping:
                os._exit(130)
            is_stopping = True
            loop.call_soon_threadsafe(scope.cancel)

        with anyio.CancelScope() as scope:
            earlier = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
            try:
                return await work
            except KeyboardInterrupt:  # An activity has raised it, since a signal raises nothing here.
                return None
            finally:
                for number, handler in earlier.items():
                    signal.signal(number, handler)
        return None

    return asyncio.run(watched())
