"""Rows as they arrive. Those that can be read only once are kept in the journal, where a resume finds them."""

import asyncio
import threading
from collections.abc import AsyncGenerator, AsyncIterable, Iterable
from contextlib import aclosing, suppress
from dataclasses import asdict
from itertools import count, islice
from queue import SimpleQueue
from typing import Final, TypeVar

from agentrun.runtime.batch.spec import BatchSpec
from agentrun.runtime.files.tables.row import Row
from agentrun.runtime.journal.entries import INPUT, RECEIVED
from agentrun.runtime.journal.events import Journal
from agentrun.runtime.launch.prepared import PreparedRun
from agentrun.schemas.errors import Fatal

Item = TypeVar("Item")

_MOST_UNREAD: Final = 256


class RowsMissing(Fatal):
    """The rest of a stream was never received, so no resume can finish the batch."""


def arriving(
    prepared: PreparedRun, rows: Iterable[Row] | AsyncIterable[Row] | None
) -> AsyncGenerator[Row, None]:
    """An Iterable with no fingerprint may block. With no rows, they are read from the journal."""
    batching, journal = BatchSpec.of(prepared.spec), prepared.journal
    if rows is None:
        assert journal
        return _Spool(journal).again()
    if isinstance(rows, AsyncIterable):
        return _Spool(journal).passing(rows) if journal else one_by_one(rows)
    rows = islice(rows, batching.head)
    if batching.fingerprint:
        return one_by_one(rows)
    return _Spool(journal).behind(rows) if journal else _flattened(_from_thread(rows))


def keep_rows(rows: Iterable[Row], journal: Journal) -> None:
    """Append all of a batch's rows, to be written with the journal's next commit."""
    number = 0
    for number, row in enumerate(rows, 1):
        journal.append(number, INPUT, "", asdict(row))
    journal.append(0, RECEIVED, "", number)


async def one_by_one(rows: Iterable[Item] | AsyncIterable[Item]) -> AsyncGenerator[Item, None]:
    if isinstance(rows, AsyncIterable):
        async for row in rows:
            yield row
    else:
        for row in rows:
            yield row


async def _flattened(chunks: AsyncGenerator[list[Row], None]) -> AsyncGenerator[Row, None]:
    async with aclosing(chunks):
        async for chunk in chunks:
            for row in chunk:
                yield row


async def _from_thread(rows: Iterable[Row]) -> AsyncGenerator[list[Row], None]:
    """As many at a time as have come. The thread is a daemon, since nothing can interrupt its reading."""
    loop, has_news, room = asyncio.get_running_loop(), asyncio.Event(), threading.Semaphore(_MOST_UNREAD)
    unread: SimpleQueue[Row | Exception | None] = SimpleQueue()
    is_wanted = True

    def hand_over(item: Row | Exception | None) -> None:
        unread.put(item)
        if not has_news.is_set():
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(has_news.set)

    def read() -> None:
        try:
            for row in rows:
                hand_over(row)
                if room.acquire() and not is_wanted:
                    return
            hand_over(None)
        except Exception as error:
            hand_over(error)

    threading.Thread(target=read, daemon=True).start()
    try:
        while await has_news.wait():
            has_news.clear()
            items = [unread.get() for _ in range(unread.qsize())]
            yield [item for item in items if isinstance(item, Row)]
            for item in items:
                if item is None:
                    return
                if isinstance(item, Exception):
                    raise item
                room.release()
    finally:
        is_wanted = False
        room.release()


class _Spool:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._count = journal, 0

    def _add(self, row: Row) -> None:
        self._count += 1
        self._journal.append(self._count, INPUT, "", asdict(row))

    def _close(self) -> None:
        self._journal.append(0, RECEIVED, "", self._count)
        self._journal.commit()

    def _row(self, number: int) -> Row | None:
        stored = self._journal.latest(INPUT, number)
        return Row(**stored) if stored else None

    async def passing(self, rows: AsyncIterable[Row]) -> AsyncGenerator[Row, None]:
        async for row in rows:
            self._add(row)
            yield row
        self._close()

    async def behind(self, rows: Iterable[Row]) -> AsyncGenerator[Row, None]:
        """They are stored as fast as they come, so that a batch which stops early still has them all."""
        has_grown = asyncio.Event()

        async def receive() -> None:
            async with aclosing(_from_thread(rows)) as chunks:
                async for chunk in chunks:
                    for row in chunk:
                        self._add(row)
                    self._journal.commit()
                    has_grown.set()
            self._close()

        receiving = asyncio.create_task(receive())
        receiving.add_done_callback(lambda _: has_grown.set())
        try:
            for number in count(1):
                while number > self._count and not receiving.done():
                    has_grown.clear()
                    await has_grown.wait()
                if (row := self._row(number)) is None:
                    break
                yield row
            receiving.result()
        finally:
            receiving.cancel()

    async def again(self) -> AsyncGenerator[Row, None]:
        while row := self._row(self._count + 1):
            self._count += 1
            yield row
        if self._journal.latest(RECEIVED) is None:
            cause = f"the run was stopped before its input had ended, so it has only {self._count:,} rows"
            raise RowsMissing(f"{cause}. Give the rest to a new run")
