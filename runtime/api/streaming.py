"""A run's events as an async iterator."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any, TypeVar

import anyio

from agentrun.runtime.launch.options import Listener
from agentrun.schemas.events import Event

Ending = TypeVar("Ending")


async def streamed(
    start: Callable[[Listener], Coroutine[Any, Any, Ending]], also: Listener | None
) -> AsyncGenerator[Event | Ending, None]:
    """The run has a task of its own, so a slow reader never holds it up. Closing the iterator stops it."""
    queue = asyncio.Queue[Event | None]()

    def on_event(event: Event) -> object:
        queue.put_nowait(event)
        return also(event) if also else None

    running = asyncio.create_task(start(on_event))
    running.add_done_callback(lambda _: queue.put_nowait(None))
    try:
        while (event := await queue.get()) is not None:
            yield event
        yield running.result()
    finally:
        running.cancel()
        with anyio.CancelScope(shield=True):  # It must be recorded as interrupted, and let go of its session.
            await asyncio.gather(running, return_exceptions=True)
