"""The stored records of one space."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Final
from zlib import crc32

from agentrun.runtime.builtin.meaning.words import indexed_words, phrase, query_words
from agentrun.runtime.builtin.memory.naming import space_name
from agentrun.runtime.journal.act_data import ActStore
from agentrun.runtime.journal.blobs import checksum
from agentrun.runtime.journal.store import Store
from agentrun.runtime.journal.totals import has_all_authority
from agentrun.schemas.memory import Record, StoredRecord
from agentrun.schemas.run_context import RunContext
from agentrun.schemas.values import to_compact_json

_MOST_WORDS: Final = 64
_MOST_HITS: Final = 5000
"""A search reads this many entries of the index at most, those of its rarest words."""
_WEAKEST_MATCH: Final = 0.15
"""As a share of the best match's score."""
_LISTED: Final = "(SELECT value FROM json_each(?))"


class Space:
    """The stored records under one name, with their index of words."""

    def __init__(self, store: Store, name: str) -> None:
        self.store, self.name = store, name

    def add(self, records: Iterable[StoredRecord], run: str | None = None) -> int:
        """How many were new. A record is never overwritten."""
        added = 0
        with self.store.transaction() as db:
            for record in records:
                text = record.model_dump_json(exclude_defaults=True)
                row = (self.name, record.id, record.by_model, run, record.subject, record.version, text)
                insert = "INSERT OR IGNORE INTO memories VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"
                if (cursor := db.execute(insert, (*row, checksum(text)))).rowcount:
                    _index(db, cursor.lastrowid or 0, self.name, record.by_model, record.text)
                    added += 1
        return added

    def records(self) -> list[StoredRecord]:
        """The oldest first."""
        return self._select("space = ?", self.name)

    def named(self, ids: Collection[str]) -> list[StoredRecord]:
        return self._select(f"space = ? AND id IN {_LISTED}", self.name, to_compact_json(list(ids)))

    def numbered(self, numbers: Sequence[int]) -> list[StoredRecord]:
        """In the order given."""
        query = (
            "SELECT record, checksum FROM json_each(?) CROSS JOIN memories ON number = value WHERE space = ?"
        )
        return self._read(self._rows(query, to_compact_json(numbers), self.name))

    def authority(self, subject: str, version: str) -> list[StoredRecord]:
        with self.store.faults_explained():
            if self.store.has_totals and not has_all_authority(self.store.db, self.name, subject, version):
                raise self.store.damaged(f"authority for {subject} {version} is missing from `{self.name}`")
        query = (
            "SELECT record, checksum FROM memories INDEXED BY memories_by_subject "
            "WHERE space = ? AND subject = ? AND version = ? ORDER BY number DESC"
        )
        return self._read(self._rows(query, self.name, subject, version))

    def subjects(self) -> Iterator[str]:
        query = "SELECT min(subject) FROM memories WHERE space = ? AND subject > ?"
        subject = ""
        while subject := self._rows(query, self.name, subject)[0][0]:
            yield subject

    def newest(self, by_model: bool, but_run: str, limit: int) -> list[int]:
        query = (
            "SELECT number FROM memories WHERE space = ? AND by_model = ? AND run IS NOT ? "
            "ORDER BY number DESC LIMIT ?"
        )
        return [number for (number,) in self._rows(query, self.name, by_model, but_run, limit)]

    def matching(self, text: str, by_model: bool, run: str) -> list[int]:
        """The numbers of the records that share rare words with a text, the best first.

        It stops at the run's own first record, so that what a run writes can't change what it finds.
        """
        first = "SELECT coalesce(min(number), 1 << 62) FROM memories WHERE run = ?"
        last = self._rows(first, run)[0][0] - 1
        hits = "SELECT rowid FROM memory_words WHERE memory_words MATCH ? AND rowid <= ?"
        phrases = [phrase(_mark(self.name, by_model) + word) for word in query_words(text)[:_MOST_WORDS]]
        count = f"SELECT count(*) FROM ({hits} LIMIT {5 * _MOST_HITS // max(len(phrases), 10)})"
        counts = {each: self._rows(count, each, last)[0][0] for each in phrases}
        scores: defaultdict[int, float] = defaultdict(float)
        room = _MOST_HITS
        for each in sorted(filter(counts.get, counts), key=counts.__getitem__):
            if room > 0:
                weight = math.log1p(_MOST_HITS / counts[each])
                for (number,) in self._rows(f"{hits} ORDER BY rowid DESC LIMIT ?", each, last, counts[each]):
                    scores[number] += weight
                room -= counts[each]
        least = _WEAKEST_MATCH * max(scores.values(), default=0)
        best = [number for number, score in scores.items() if score >= least]
        own = self._own(best, by_model)
        return sorted((number for number in best if number in own), key=scores.__getitem__, reverse=True)

    def _own(self, numbers: Sequence[int], by_model: bool) -> set[int]:
        query = f"SELECT number FROM memories WHERE space = ? AND by_model = ? AND number IN {_LISTED}"
        return {number for (number,) in self._rows(query, self.name, by_model, to_compact_json(numbers))}

    def vectors(self, numbers: Sequence[int], model: str) -> dict[int, bytes]:
        query = f"SELECT number, vector FROM memory_vectors WHERE model = ? AND number IN {_LISTED}"
        return dict(self._rows(query, model, to_compact_json(list(numbers))))

    def texts(self, numbers: Sequence[int]) -> dict[int, str]:
        query = f"SELECT number, json_extract(record, '$.text') FROM memories WHERE number IN {_LISTED}"
        return dict(self._rows(query, to_compact_json(list(numbers))))

    def add_vectors(self, vectors: Mapping[int, bytes], model: str) -> None:
        with self.store.transaction() as db:
            db.executemany(
                "INSERT OR IGNORE INTO memory_vectors SELECT number, ?, ? FROM memories WHERE number = ?",
                ((model, vector, number) for number, vector in vectors.items()),
            )

    def note_shown(self, run: str, authority: Iterable[Record]) -> None:
        """It is kept in the store, since a Call may run in another process than the turn that made it."""
        shown = self.shown_to(run)
        new = [(self.name, each.id, each.fingerprint, run) for each in authority if each.id not in shown]
        if new:
            with self.store.transaction() as db:
                db.executemany(
                    "INSERT OR IGNORE INTO authority_shown SELECT id, ?, ?, ? FROM runs WHERE id = ?", new
                )

    def shown_to(self, run: str) -> dict[str, str]:
        """The ids of the authority that a run has been shown, with their fingerprints at the time."""
        query = "SELECT id, fingerprint FROM authority_shown WHERE run = ? AND space = ?"
        return dict(self._rows(query, run, self.name))

    def has_forgotten(self, id: str) -> bool:
        return bool(self._rows("SELECT 1 FROM memories_forgotten WHERE space = ? AND id = ?", self.name, id))

    def _select(self, condition: str, *values: object) -> list[StoredRecord]:
        query = f"SELECT record, checksum FROM memories WHERE {condition} ORDER BY +number"
        return self._read(self._rows(query, *values))

    def _read(self, rows: list[tuple[str, int]]) -> list[StoredRecord]:
        if any(checksum(str(text)) != expected for text, expected in rows):
            raise self.store.damaged(f"a memory record in `{self.name}` has changed")
        return [StoredRecord.model_validate_json(text) for text, _ in rows]

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self.store.faults_explained():
            return self.store.db.execute(query, values).fetchall()


def space_of(run: RunContext, written: str | None) -> Space | None:
    """None if the run has no store. Records have tables of their own there, since they are searched and erased."""
    store = run.store.store if isinstance(run.store, ActStore) else None
    name = space_name(written, run.plan, run.partition)
    return Space(store, name) if store and name else None


def spaces_in(store: Store) -> list[str]:
    with store.faults_explained():
        return [name for (name,) in store.db.execute("SELECT DISTINCT space FROM memories ORDER BY space")]


def rebuild_index(db: sqlite3.Connection) -> None:
    """Deleting from FTS5 only adds a note that the words are gone, and leaves them in its pages."""
    db.execute("INSERT INTO memory_words (memory_words) VALUES ('delete-all')")
    for row in db.execute("SELECT number, space, by_model, json_extract(record, '$.text') FROM memories"):
        _index(db, *row)


def _index(db: sqlite3.Connection, number: int, space: str, by_model: bool, text: str) -> None:
    mark = _mark(space, by_model)
    words = " ".join(mark + word for word in indexed_words(text))
    db.execute("INSERT INTO memory_words (rowid, words) VALUES (?, ?)", (number, words))


def _mark(space: str, by_model: bool) -> str:
    """Put before each word, so that a search skips other spaces' entries. Digits don't disturb stemming.

    It is only for speed, since two spaces can have the same mark.
    """
    return f"{crc32(space.encode()):010}{by_model:d}"
