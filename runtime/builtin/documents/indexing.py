"""Bringing an index up to date with its files: only what has changed is read and embedded again."""

import logging
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Final

import anyio

from agentrun.runtime.builtin.documents import snapshot
from agentrun.runtime.builtin.documents.passages import passages_of, passages_of_source
from agentrun.runtime.builtin.meaning.words import indexed_words
from agentrun.runtime.journal.store import TOKENIZER
from agentrun.runtime.models.embeddings import Embedder
from agentrun.schemas.errors import PlanError

log = logging.getLogger("agentrun")

_VERSION: Final = 2
"""Raise it when the tables change, or the way that a file is read or split."""
_TABLES: Final = f"""
CREATE TABLE files (name TEXT PRIMARY KEY, stamp TEXT NOT NULL, warning TEXT);
CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT, digest BLOB, source TEXT, line INTEGER, heading TEXT, text TEXT
);
CREATE INDEX passages_by_file ON passages (file, id, digest);
CREATE VIRTUAL TABLE words USING fts5(title, body, tokenize = "{TOKENIZER}");
CREATE TABLE vectors (model TEXT, digest BLOB, vector BLOB, PRIMARY KEY (model, digest))
"""
_TRY_AGAIN: Final = "an extra is missing"
"""In place of a stamp, since installing one changes no document."""
_AT_ONCE: Final = 96
_SECONDS_UNKEPT: Final = 10
_MANY: Final = 300


class Indexer:
    """Fills a database in memory, starting from the one that was kept."""

    def __init__(self, files: Mapping[Path, str], kept: Path, embedder: Embedder | None) -> None:
        self._files, self._kept, self._embedder = files, kept, embedder
        self.db = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
        if not snapshot.restore(kept, _VERSION, self.db):
            self.db.executescript(_TABLES)
        self.db.execute("PRAGMA secure_delete = ON")
        self.ids: dict[bytes, int] = {}
        """The passages by their digests, in the files' order. Of those that are alike, only the first counts."""
        self.vectors: dict[bytes, bytes] = {}
        self._changes_kept, self._kept_at = self.db.total_changes, time.monotonic()

    def steps(self) -> Iterator[None]:
        """It pauses after each slow piece of work, so that a run can be stopped there and lose little."""
        for work in (self._read_files, self._index_words, self._embed):
            for _ in work():
                if time.monotonic() > self._kept_at + _SECONDS_UNKEPT:
                    self.keep()
                yield
        self.keep()

    def keep(self) -> None:
        if self.db.total_changes != self._changes_kept:
            snapshot.keep(self._kept, _VERSION, self.db)
        self._changes_kept, self._kept_at = self.db.total_changes, time.monotonic()

    def _read_files(self) -> Iterator[None]:
        db = self.db
        known = {name: (stamp, warning) for name, stamp, warning in db.execute("SELECT * FROM files")}
        for name in known.keys() - set(self._files.values()):
            self._drop(name)
        for file, name in self._files.items():
            stamp, warning = known.get(name, (None, None))
            if stamp != (now := _stamp_of(file)):
                warning = self._read(file, name, now)
                yield
            if warning:
                log.warning("the document %s %s", name, warning)
            for digest, id in db.execute(
                "SELECT digest, id FROM passages WHERE file = ? ORDER BY id", (name,)
            ):
                self.ids.setdefault(digest, id)

    def _drop(self, name: str) -> None:
        self.db.execute("DELETE FROM passages WHERE file = ?", (name,))
        self.db.execute("DELETE FROM files WHERE name = ?", (name,))

    def _read(self, file: Path, name: str, stamp: str) -> str | None:
        """Gives the warning to repeat at each start, if it can't all be read."""
        try:
            passages, unread = passages_of(file, name)
            warning = unread and f"is searched only in part: {unread}"
        except PlanError as error:
            first = error.problems[0]
            passages, warning = (
                [],
                f"is left out: {first.message}" + (f" ({first.hint})" if first.hint else ""),
            )
            if isinstance(error.__context__, ImportError):
                stamp = _TRY_AGAIN
                if passages := list(passages_of_source(file, name)):
                    warning = f"is searched as it is written, tags and all: {first.message}"
        self._drop(name)
        self.db.executemany(
            "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (
                (name, _digest(f"{p.heading}\n{p.text}"), p.source, p.line, p.heading, p.text)
                for p in passages
            ),
        )
        self.db.execute("INSERT INTO files VALUES (?, ?, ?)", (name, stamp, warning))
        return warning

    def _index_words(self) -> Iterator[None]:
        db, wanted = self.db, set(self.ids.values())
        indexed = {id for (id,) in db.execute("SELECT id FROM words_docsize")}
        db.execute("BEGIN")
        db.executemany("DELETE FROM words WHERE rowid = ?", zip(indexed - wanted))
        db.executemany(
            "INSERT INTO words (rowid, title, body) VALUES (?, ?, ?)",
            map(self._words, sorted(wanted - indexed)),
        )
        if indexed - wanted:  # Until then, the index still has the words of what was deleted.
            db.execute("INSERT INTO words (words) VALUES ('optimize')")
            db.execute("DELETE FROM vectors WHERE digest NOT IN (SELECT digest FROM passages)")
        db.execute("COMMIT")
        yield

    def _words(self, id: int) -> tuple[int, str, str]:
        file, heading, text = self._row(id)
        return id, " ".join(indexed_words(f"{Path(file).stem} {heading}")), " ".join(indexed_words(text))

    def _row(self, id: int) -> tuple[str, str, str]:
        row: tuple[str, str, str] = self.db.execute(
            "SELECT file, heading, text FROM passages WHERE id = ?", (id,)
        ).fetchone()
        return row

    def _embed(self) -> Iterator[None]:
        if not (embedder := self._embedder):
            return
        self.vectors = dict(
            self.db.execute("SELECT digest, vector FROM vectors WHERE model = ?", (embedder.identity,))
        )
        texts = {
            digest: "\n".join(self._row(id)[1:])
            for digest, id in self.ids.items()
            if digest not in self.vectors
        }
        if len(texts) > _MANY:
            log.warning(
                "embedding %s passages of the documents; later runs use the kept index", f"{len(texts):,}"
            )
        missing = sorted(texts, key=lambda digest: len(texts[digest]))
        for start in range(0, len(missing), _AT_ONCE):
            digests = missing[start : start + _AT_ONCE]
            vectors = anyio.run(embedder.embed, [texts[digest] for digest in digests])
            self.vectors |= (new := dict(zip(digests, (vector.tobytes() for vector in vectors), strict=True)))
            self.db.executemany(
                "INSERT INTO vectors VALUES (?, ?, ?)", ((embedder.identity, *each) for each in new.items())
            )
            yield


def _stamp_of(file: Path) -> str:
    """A copy or an unpacked archive may have the old file's size and time of writing, but not its time of change."""
    with suppress(OSError):
        status = file.stat()
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return ""


def _digest(text: str) -> bytes:
    return blake2b(text.encode(errors="replace"), digest_size=16).digest()
