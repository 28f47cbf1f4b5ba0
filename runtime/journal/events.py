"""Appending to and reading one run's events."""

import asyncio
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from agentrun.runtime.journal.blobs import Chain, Packing, Unpacking, checksum
from agentrun.runtime.journal.entries import CANCELLED, STARTED, Data, Entry, Kind
from agentrun.runtime.journal.links import roots_of
from agentrun.runtime.journal.store import BUSY_PAUSE, BUSY_SECONDS, Store, StoreBusy
from agentrun.runtime.journal.totals import has_all_events
from agentrun.schemas.errors import Fatal
from agentrun.schemas.messages import Meta
from agentrun.schemas.values import to_compact_json


class Journal:
    """One run's events. Part 0 is the run itself, and the others are the rows of a batch."""

    def __init__(self, store: Store, number: int, id: str) -> None:
        self.store, self.number, self.id = store, number, id
        self.packing = Packing()
        self._events: list[tuple[int, str, str, str, int]] = []
        self._is_durable = self._is_due = False
        self._busy_since = 0.0
        self._summary: tuple[str, str | None] | None = None
        self._creation: tuple[str, str, float, str | None] | None = None

    @classmethod
    def create(cls, store: Store, id: str, name: str, origin: str | None) -> "Journal":
        """The run comes to exist with its first commit, so that none is listed without its options."""
        journal = cls(store, 0, id)
        journal._creation = id, name, time.time(), origin
        return journal

    def append(self, part: int, kind: Kind[Data], key: str, data: Data, *, durable: bool = False) -> None:
        packed = self.packing.pack(data)
        self._events.append((part, kind, key, packed, checksum(kind, key, packed)))
        self._is_durable |= durable

    def copy(self, entry: Entry[Any]) -> None:
        """Append an entry of another journal."""
        self.append(entry.part, Kind(entry.kind), entry.key, entry.data)

    def take_over(self, chains: Mapping[str, Chain]) -> None:
        """Share an earlier run's lists, such as its messages, so that this one packs only what it adds."""
        use = "INSERT OR IGNORE INTO blob_uses SELECT hash, ? FROM blobs WHERE hash = ?"
        with self.store.transaction() as db:
            for series, chain in chains.items():
                if db.execute(use, (self.number, chain.name)).rowcount:  # It may have been pruned, or edited.
                    self.packing.take_over(series, chain)

    @property
    def is_cancelled(self) -> bool:
        """Whether a person has cancelled the run since it last started."""
        query = "SELECT kind FROM events WHERE run = ? AND part = 0 AND kind IN (?, ?) ORDER BY sequence DESC LIMIT 1"
        with self.store.faults_explained():
            return (CANCELLED,) in self.store.db.execute(query, (self.number, STARTED, CANCELLED))

    def set_status(self, status: str, meta: Meta | None = None) -> None:
        self._summary = status, to_compact_json(meta.model_dump()) if meta else None

    def try_commit(self) -> bool:
        """Commit, unless another process is writing. Raises StoreError once that has gone on for too long."""
        try:
            self.commit(waits=False)
        except StoreBusy:
            self._busy_since = self._busy_since or time.monotonic()
            if time.monotonic() - self._busy_since > BUSY_SECONDS:
                raise self.store.too_busy() from None
            return False
        self._busy_since = 0.0
        return True

    async def flush(self) -> None:
        """Commit, and let other tasks run while another process is writing."""
        while not self.try_commit():
            await asyncio.sleep(BUSY_PAUSE)

    def commit(self, *, waits: bool = True) -> None:
        """What can't be written stays here, and goes with the next commit."""
        if not self._events and not self._summary:
            return
        with self.store.transaction(durable=self._is_durable, waits=waits) as db:
            if self._creation:
                self.number = (
                    db.execute(
                        "INSERT INTO runs VALUES (NULL, ?, ?, '', ?, 0, ?, NULL)", self._creation
                    ).lastrowid
                    or 0
                )
            if blobs := self.packing.new_blobs:
                rows = [(digest, data, checksum(digest, data)) for digest, data in blobs.items()]
                db.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)", rows)
                db.executemany(
                    "INSERT OR IGNORE INTO blob_uses VALUES (?, ?)",
                    [(digest, self.number) for digest in roots_of(blobs)],
                )
            db.executemany(f"INSERT INTO events VALUES (NULL, {self.number:d}, ?, ?, ?, ?, ?)", self._events)
            if self._summary:
                change = "UPDATE runs SET status = ?, meta = coalesce(?, meta), updated = ? WHERE number = ?"
                db.execute(change, (*self._summary, time.time(), self.number))
        self._events, self.packing.new_blobs = [], {}
        self._is_durable, self._summary, self._creation = False, None, None

    def commit_soon(self, on_fault: Callable[[Fatal], None]) -> None:
        def commit() -> None:
            self._is_due = False
            try:
                self.try_commit()  # If the store is busy, these go with the next commit.
            except Fatal as fatal:
                on_fault(fatal)

        if not self._is_due:
            self._is_due = True
            asyncio.get_running_loop().call_soon(commit)

    def entries(
        self, kinds: Collection[str], part: int | None = 0, *, after: int = 0
    ) -> Iterator[Entry[Any]]:
        """In order within each part. With `part` None, of every part. `after` is a sequence number."""
        own = f"run = {self.number:d}" + ("" if part is None else f" AND part = {part:d}")
        query = f"SELECT sequence, part, kind, key, data, checksum FROM events WHERE {own}"
        query += f" AND sequence > {after:d}" * bool(after) + " ORDER BY part, sequence"
        unpacking, previous = Unpacking(self.store), (part or 0, 0)
        with self.store.faults_explained():
            if self.store.has_totals and not after and not has_all_events(self.store.db, own):
                raise self.store.damaged(f"events of the run {self.id} are missing")
            for sequence, own_part, kind, key, data, expected in self.store.db.execute(query):
                if checksum(str(kind), str(key), str(data)) != expected or (own_part, sequence) <= previous:
                    raise self.store.damaged(f"event {sequence} has changed")
                if own_part != previous[0]:
                    unpacking = Unpacking(self.store)
                previous = own_part, sequence
                if kind in kinds:
                    yield Entry(sequence, own_part, kind, key, unpacking.unpack(data))

    def all(self, kind: Kind[Data], part: int | None = 0) -> Iterator[Entry[Data]]:
        """The entries of one kind."""
        return self.entries([kind], part)

    def last_sequence(self, part: int = 0) -> int:
        """The sequence number of the last entry, or 0."""
        query = "SELECT coalesce(max(sequence), 0) FROM events WHERE run = ? AND part = ?"
        with self.store.faults_explained():
            return int(self.store.db.execute(query, (self.number, part)).fetchone()[0])

    def latest(self, kind: Kind[Data], part: int = 0) -> Data | None:
        """The data of the last entry of a kind."""
        found = list(self.all(kind, part))
        return found[-1].data if found else None
