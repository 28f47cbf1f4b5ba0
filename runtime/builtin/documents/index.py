"""Searching a plan's documents, by words and with an Embedder by meaning too."""

import asyncio
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Final

import anyio.to_thread

from agentrun.runtime.builtin.documents.indexing import Indexer
from agentrun.runtime.builtin.documents.passages import Passage
from agentrun.runtime.builtin.meaning.ranking import UNRELATED, combined, rarity
from agentrun.runtime.builtin.meaning.words import phrase, query_words
from agentrun.runtime.journal.store import DEFAULT_PATH
from agentrun.runtime.models.embeddings import Embedder, Vectors, unpacked

_MOST_WORDS: Final = 48
_MOST_WEIGHED: Final = 600
_SPARE_FOR_TIES: Final = 100
_MOST_BY_WORDS: Final = 200
"""How many of the best matches by words gain from that, in a search by meaning."""


def index_path(folder: Path, entries: Iterable[str]) -> Path:
    """Where the index of these entries of `documents` is kept."""
    name = blake2b("\0".join(entries).encode(errors="replace"), digest_size=8).hexdigest()
    return folder / DEFAULT_PATH.parent / f"documents-{name}.index"


class Index:
    """It is made on first use. Its runs may be on any thread or event loop."""

    def __init__(self, files: Mapping[Path, str], kept: Path) -> None:
        """`files` gives each file the name that its passages are cited by."""
        self._files, self._kept, self._lock = files, kept, threading.Lock()
        self._steps: Iterator[None] | None = None
        self._is_ready = False
        self._vectors: Vectors | None = None
        self._by_words = lru_cache(maxsize=256)(self._match)

    async def search(self, query: str, limit: int, embedder: Embedder | None) -> list[Passage]:
        """The best passages first."""
        if not self._is_ready:
            # Loading a local model takes as long as reading the index, so the two go side by side.
            loading = asyncio.ensure_future(embedder.load()) if embedder else None
            try:
                while not self._is_ready:
                    await anyio.to_thread.run_sync(self._advance, embedder, abandon_on_cancel=True)
            finally:
                if loading:
                    await loading
        is_by_meaning = embedder and self._ids and query.strip()
        vector = (await embedder.embed([query], "query"))[0] if embedder and is_by_meaning else None
        return await anyio.to_thread.run_sync(self._search, query, limit, vector, abandon_on_cancel=True)

    def _advance(self, embedder: Embedder | None) -> None:
        with self._lock:
            if not self._is_ready:
                steps, self._steps = (
                    self._steps or self._build(embedder),
                    None,
                )  # After a fault it starts again.
                next(steps, None)
                self._steps = steps

    def _build(self, embedder: Embedder | None) -> Iterator[None]:
        indexer = Indexer(self._files, self._kept, embedder)
        weakref.finalize(self, indexer.db.close)
        try:
            yield from indexer.steps()
        except Exception:
            indexer.keep()  # What has been embedded was paid for.
            raise
        self._db, self._ids = indexer.db, list(indexer.ids.values())
        self._places = {id: place for place, id in enumerate(self._ids)}
        self._stored = [indexer.vectors[digest] for digest in indexer.ids] if embedder else []
        self._is_ready = True

    def _search(self, query: str, limit: int, vector: "Vectors | None") -> list[Passage]:
        with self._lock:
            best = (
                list(self._by_words(query, limit)) if vector is None else self._nearest(query, vector, limit)
            )
            whole = "SELECT source, line, heading, text FROM passages WHERE id = ?"
            return [Passage(*self._db.execute(whole, (self._ids[place],)).fetchone()) for place in best]

    def _nearest(self, query: str, vector: Vectors, limit: int) -> list[int]:
        if self._vectors is None:
            self._vectors, self._stored = unpacked(self._stored, len(vector)), []
        whole = sum(rarity(self._count(word), len(self._ids)) for word in self._telling_words(query))
        coverage = {
            place: min(score / whole, 1) for place, score in self._by_words(query, _MOST_BY_WORDS).items()
        }
        cosines = self._vectors @ vector
        ranked = map(int, (-combined(cosines, coverage)).argsort(kind="stable")[:limit])
        return [place for place in ranked if cosines[place] >= UNRELATED or place in coverage]

    def _match(self, query: str, limit: int) -> dict[int, float]:
        """The places of the passages that match best, with their BM25 scores. The earlier one wins a tie."""
        if not (words := self._telling_words(query)):
            return {}
        # Ids follow the order in which files were read, which isn't theirs once one has changed.
        best = "SELECT bm25(words, 2, 1) AS score, rowid FROM words WHERE words MATCH ? ORDER BY score, rowid LIMIT ?"
        found = self._db.execute(best, (" OR ".join(map(phrase, words)), limit + _SPARE_FOR_TIES))
        return {
            place: -score for score, place in sorted((score, self._places[id]) for score, id in found)[:limit]
        }

    def _telling_words(self, query: str) -> list[str]:
        """Of a long query, the rarest words that occur at all."""
        if len(words := query_words(query)) <= _MOST_WORDS:
            return words
        counts = {word: self._count(word) for word in words[:_MOST_WEIGHED]}
        return sorted(filter(counts.get, counts), key=counts.__getitem__)[:_MOST_WORDS]

    def _count(self, word: str) -> int:
        count = "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT 1000)"
        return int(self._db.execute(count, (phrase(word),)).fetchone()[0])
