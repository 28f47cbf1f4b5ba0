"""Combining how well texts match a query by words with how near they are to it in meaning."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Final, TypeVar

from agentrun.runtime.builtin.meaning.words import indexed_words, query_words
from agentrun.runtime.models.embeddings import Vectors

Ranked = TypeVar("Ranked")

UNRELATED: Final = 0.1
"""Below this cosine, only shared words make a text a match."""
_WEIGHT_OF_WORDS: Final = 0.8


def rarity(texts_with_word: int, texts: int) -> float:
    """A word's weight, as BM25 has it."""
    return math.log1p((texts - texts_with_word + 0.5) / (texts_with_word + 0.5))


def combined(cosines: Vectors, coverage: Mapping[int, float]) -> Vectors:
    """A score for each text. `coverage` has, by a text's index, the share of the query's words that it holds.

    Models differ in the range of their cosines, so those are stretched to lie between 0 and 1. Coverage is
    squared: a word or two in common says little, while all of them, as with an error code, outweigh meaning.
    """
    import numpy as np

    scores: Vectors = (cosines - cosines.min()) / max(float(np.ptp(cosines)), 0.1)
    for index, share in coverage.items():
        scores[index] += _WEIGHT_OF_WORDS * share**2
    return scores


def coverage_of(query: str, texts: Sequence[str]) -> dict[int, float]:
    """For a few texts that have no index: the share of the query's words that each holds, weighed by rarity."""
    wanted = set(query_words(query))
    held = [wanted.intersection(indexed_words(text)) for text in texts]
    counts = Counter(word for words in held for word in words)
    weights = {word: rarity(counts[word], len(texts)) for word in wanted}
    whole = math.fsum(weights.values())
    return {at: math.fsum(map(weights.__getitem__, words)) / whole for at, words in enumerate(held) if words}


def interleaved(rankings: Iterable[Sequence[Ranked]]) -> list[Ranked]:
    """The best of each, then the second best of each, and so on."""
    return list(dict.fromkeys(each for alike in zip_longest(*rankings) for each in alike if each is not None))
