"""Iterating over something slow without blocking the event loop, or the program's exit."""

import atexit
import threading
from collections.abc import AsyncGenerator, Generator
from contextlib import closing
from queue import SimpleQueue
from typing import TypeVar

from anyio import to_thread

Item = TypeVar("Item")

_working = threading.Lock()
# A thread that returns from native code while Python shuts down aborts the process, so it gets time to stop.
atexit.register(_working.acquire, timeout=2)


async def in_background(items: Generator[Item, None, None]) -> AsyncGenerator[Item, None]:
    """Run a generator on a thread, one at a time. Once this is closed, it stops after its current step."""
    ready: SimpleQueue[Item | BaseException | None] = SimpleQueue()
    abandoned = threading.Event()

    def produce() -> None:
        try:
            with _working, closing(items):
                while not abandoned.is_set() and (item := next(items, None)) is not None:
                    ready.put(item)
        except BaseException as error:
            ready.put(error)
        ready.put(None)

    # One step may take minutes, and Python waits at exit for any of anyio's threads that is busy.
    threading.Thread(target=produce, name="agentrun local model", daemon=True).start()
    try:
        while (item := await to_thread.run_sync(ready.get, abandon_on_cancel=True)) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item
    finally:
        abandoned.set()
        ready.put(None)
