"""Choosing a few recorded answers that differ from each other as much as they can."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from hashlib import blake2b
from typing import Final, TypeAlias

from agentrun.runtime.builtin.classifier.task import text_of
from agentrun.runtime.distilling.answers import Answer
from agentrun.runtime.models.embeddings import Embedder
from agentrun.schemas.definitions import walk
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import Json, to_compact_json, type_of

USUAL_COUNT: Final = 30
_MOST_COMPARED: Final = 2000
"""Beyond so many answers, only those with a rare trait are looked at. It bounds what is embedded."""
_RARE: Final = 5
_DEEPEST: Final = 4

Traits: TypeAlias = frozenset[str]
"""An answer's labels and its shape: which keys it has, of what types, and whether its lists are empty."""
Distances: TypeAlias = Callable[[int], Sequence[float]]
"""How far each question is from the one at this index."""


async def varied(
    answers: Sequence[Answer], tool: Tool, embedder: Embedder | None, count: int | None
) -> list[Answer]:
    """At most `count` answers, whatever order they come in. With None, enough to show every trait."""
    pool, traits = _candidates(answers, tool)
    texts = [text_of(tool, answer.params) or "" for answer in pool]
    if embedder and len(pool) > (count or USUAL_COUNT):
        vectors = await embedder.embed(texts)
        chosen = _choose(traits, lambda index: (1 - vectors @ vectors[index]).round(4).tolist(), count)
    else:
        chosen = _choose(traits, _by_words(texts), count)
    return [pool[index] for index in chosen]


def _candidates(answers: Sequence[Answer], tool: Tool) -> tuple[list[Answer], list[Traits]]:
    parts = list(walk(tool.result_schema))
    labels = {to_compact_json(label) for part in parts for label in part.get("enum", [part.get("const")])}
    keys = {key for part in parts for key in part.get("properties", ())}
    pool: list[Answer] = []
    traits: list[Traits] = []
    seen: Counter[str] = Counter()
    for answer in sorted(answers, key=_shuffled):
        own = frozenset(_traits(answer.result, (), labels, keys))
        if len(pool) < _MOST_COMPARED or any(seen[trait] < _RARE for trait in own):
            pool.append(answer)
            traits.append(own)
            seen.update(own)
    return pool, traits


def _shuffled(answer: Answer) -> bytes:
    return blake2b(to_compact_json(sorted(answer.params.items())).encode(errors="replace")).digest()


def _traits(value: Json, path: tuple[str, ...], labels: set[str], keys: set[str]) -> Iterator[str]:
    text = to_compact_json(value)
    is_label = text in labels or isinstance(value, bool) or value in ("", [], {})
    yield f"{path} {text if is_label else type_of(value).replace('integer', 'number')}"
    if len(path) == _DEEPEST:
        return
    if isinstance(value, list):
        yield f"{path} of {min(len(value), 2)}"
        for item in value:
            yield from _traits(item, (*path, "[]"), labels, keys)
    elif isinstance(value, dict):
        yield from (f"{path} without {key}" for key in keys - value.keys())
        for key, item in value.items():
            yield from _traits(item, (*path, key if key in keys else "*"), labels, keys)


def _by_words(texts: Sequence[str]) -> Distances:
    """The share of their words that two texts don't have in common, and half as much for their lengths."""
    words = [frozenset(re.findall(r"\w+|[^\w\s]", text.casefold())) for text in texts]

    def distance(one: int, other: int) -> float:
        shorter, longer = sorted([len(texts[one]) + 1, len(texts[other]) + 1])
        unshared = len(words[one] ^ words[other]) / (len(words[one] | words[other]) or 1)
        return unshared + (1 - shorter / longer) / 2

    return lambda index: [distance(index, other) for other in range(len(texts))]


def _choose(traits: Sequence[Traits], distances: Distances, count: int | None) -> list[int]:
    """Each pick has the most new traits, then the least picked kind of result, then the farthest question."""
    chosen: list[int] = []
    unseen = set[str]().union(*traits)
    picked: Counter[Traits] = Counter()
    nearest = dict.fromkeys(range(len(traits)), float("inf"))
    while nearest and (len(chosen) < (count or USUAL_COUNT) or (unseen and count is None)):
        best = max(
            nearest, key=lambda each: (len(traits[each] & unseen), -picked[traits[each]], nearest[each])
        )
        chosen.append(best)
        unseen -= traits[best]
        picked[traits[best]] += 1
        away = distances(best)
        nearest = {each: min(distance, away[each]) for each, distance in nearest.items() if each != best}
    return chosen
