"""How near records are in meaning to a turn's input. A stored record is embedded once, when it is first needed."""

from collections.abc import Sequence
from typing import Final

from agentrun.runtime.builtin.meaning.ranking import combined, coverage_of
from agentrun.runtime.builtin.memory.space import Space
from agentrun.runtime.models.embeddings import Embedder, Vectors, unpacked
from agentrun.schemas.memory import Record

MOST_COMPARED: Final = 5000
"""The newest records that a search by meaning reads. Older ones are still found by their words."""
_AT_ONCE: Final = 256


class Nearness:
    def __init__(self, embedder: Embedder, queries: Sequence[str]) -> None:
        self._embedder, self._queries = embedder, queries
        self._stored: dict[str, Vectors] = {}
        """The vectors of the nominees, by their texts."""

    async def nearest(self, space: Space, numbers: Sequence[int], most: int) -> list[int]:
        """Of these stored records, the nearest first."""
        if not numbers:
            return []
        asked, vectors = await self._vectors(space, numbers)
        return [numbers[at] for at in (-(vectors @ asked.T).max(axis=1)).argsort(kind="stable")[:most]]

    async def note(self, space: Space, numbers: Sequence[int]) -> None:
        """Have the vectors of these stored records at hand."""
        if numbers:
            texts, (_, vectors) = space.texts(numbers), await self._vectors(space, numbers)
            self._stored |= zip(map(texts.__getitem__, numbers), vectors, strict=True)

    async def scores(self, records: Sequence[Record]) -> dict[str, float]:
        """By id, for the query that suits each best."""
        import numpy as np

        if not (texts := [record.text for record in records]):
            return {}
        others = [text for text in texts if text not in self._stored]
        known = self._stored | dict(zip(others, await self._embedder.embed(others), strict=True))
        vectors = np.stack([known[text] for text in texts])
        asked = zip(self._queries, await self._embedder.embed(self._queries, "query"), strict=True)
        scores = np.max(
            [combined(vectors @ vector, coverage_of(query, texts)) for query, vector in asked], axis=0
        )
        return {record.id: float(score) for record, score in zip(records, scores, strict=True)}

    async def _vectors(self, space: Space, numbers: Sequence[int]) -> tuple[Vectors, Vectors]:
        """The queries', and the records'."""
        model = self._embedder.identity
        stored = space.vectors(numbers, model)
        missing = [number for number in numbers if number not in stored]
        for start in range(0, len(missing), _AT_ONCE):
            texts = space.texts(missing[start : start + _AT_ONCE])
            vectors = await self._embedder.embed(list(texts.values()))
            stored |= (
                new := {number: vector.tobytes() for number, vector in zip(texts, vectors, strict=True)}
            )
            await space.store.until_free()
            space.add_vectors(new, model)
        asked = await self._embedder.embed(self._queries, "query")
        return asked, unpacked([stored[number] for number in numbers], asked.shape[1])
