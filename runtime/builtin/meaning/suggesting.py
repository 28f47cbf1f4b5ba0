"""Finding the Tools, skills and notes that an input is about, among those that load on demand."""

import re
from collections.abc import Sequence
from typing import Final

from agentrun.runtime.builtin.meaning.ranking import combined, coverage_of
from agentrun.runtime.models.embeddings import Embedder
from agentrun.schemas.loader import Item

_MOST: Final = 3
"""For each input."""
_LEAST_COSINE: Final = 0.2
_LEAST_COVERAGE: Final = 0.5
_SHARE_OF_BEST: Final = 0.7


async def best_matches(embedder: Embedder, queries: Sequence[str], items: Sequence[Item]) -> list[Item]:
    if not (items and (queries := [query for query in queries if query.strip()])):
        return []
    texts, found = list(map(_about, items)), list[Item]()
    vectors = await embedder.embed(texts)
    for query, vector in zip(queries, await embedder.embed(queries, "query"), strict=True):
        cosines, coverage = vectors @ vector, coverage_of(query, texts)
        scores = combined(cosines, coverage)
        found += [
            items[at]
            for at in (-scores).argsort(kind="stable")[:_MOST]
            if scores[at] >= _SHARE_OF_BEST * scores.max()
            and (cosines[at] >= _LEAST_COSINE or coverage.get(at, 0) >= _LEAST_COVERAGE)
        ]
    return found


def _about(item: Item) -> str:
    name = re.sub(r"[_.-]+|(?<=[a-z])(?=[A-Z])", " ", item.name)
    said = item.content.description or getattr(item.content, "text", "")
    return " ".join([f"{name}:", str(said), *item.content.keywords])
