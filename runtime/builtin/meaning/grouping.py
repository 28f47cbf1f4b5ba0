"""`std.group_similar`."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Final, TypeAlias
from unicodedata import normalize

import anyio.to_thread
from pydantic import Field

from agentrun.runtime.builtin.meaning.act import embedder_in
from agentrun.runtime.models.embeddings import Vectors
from agentrun.schemas.run_context import RunContext

Link: TypeAlias = tuple[float, int, int]
"""How alike two texts are, and their indexes."""

_LARGEST_GROUP: Final = 20
_MOST_COMPARED: Final = 40
_MOST_SCANNED: Final = 400
"""A text is compared with those that share most of its rarest trigrams, so the time grows with the list."""
_ROWS_AT_ONCE: Final = 512
_LEGAL_FORMS: Final = (
    "ab ag and as bv co company corp corporation gmbh inc incorporated kg kk lda limited llc llp ltd ltda "
    "nv oy plc pte pty pvt sa sarl sas sl spa srl the"
)
"""They say nothing of which firm is meant."""
_UNSPACED_FORMS: Final = re.compile("株式会社|有限会社|股份有限公司|有限公司")


async def group_similar(
    texts: list[str], run: RunContext, threshold: Annotated[float, Field(gt=0, le=1)] = 0.6
) -> list[list[str]]:
    """Put near-duplicate texts together, in small groups. A higher `threshold` asks for a closer likeness."""
    distinct = list(dict.fromkeys(texts))
    embedder = embedder_in(run.messages)
    vectors = await embedder.embed(distinct) if embedder and distinct else None

    def group() -> list[list[str]]:
        links = [
            *_by_spelling(distinct, threshold),
            *(() if vectors is None else _by_meaning(vectors, threshold)),
        ]
        return [[distinct[at] for at in members] for members in _joined(len(distinct), links)]

    return await anyio.to_thread.run_sync(group, abandon_on_cancel=True)


def _by_spelling(texts: Sequence[str], threshold: float) -> Iterator[Link]:
    """The cosine of their sets of trigrams, in which the rare ones weigh more."""
    sets = [_trigrams(text) for text in texts]
    counts = Counter(trigram for each in sets for trigram in each)
    # In a short list, being shared by the very texts that belong together mustn't make a trigram look common.
    weights = {trigram: math.log((len(texts) + 100) / count) ** 2 for trigram, count in counts.items()}
    sizes = [math.sqrt(math.fsum(map(weights.__getitem__, each))) for each in sets]
    earlier: defaultdict[str, list[int]] = defaultdict(list)
    for at, own in enumerate(sets):
        shared, room = Counter[int](), _MOST_SCANNED
        for trigram in sorted(own, key=lambda trigram: (counts[trigram], trigram)):
            if room > 0:
                shared.update(others := earlier[trigram][-room:])
                room -= len(others)
            earlier[trigram].append(at)
        for other, _ in shared.most_common(_MOST_COMPARED):
            common = math.fsum(map(weights.__getitem__, own & sets[other]))
            if (likeness := round(common / (sizes[at] * sizes[other]), 6)) >= threshold:
                yield likeness, other, at


def _trigrams(text: str) -> set[str]:
    plain = "".join(letter for letter in normalize("NFKD", text) if not "\u0300" <= letter <= "\u036f")
    plain = _UNSPACED_FORMS.sub(" ", plain)
    words, forms = re.findall(r"[^\W_]+", plain.replace(".", "").casefold()), _LEGAL_FORMS.split()
    joined = f" {''.join([word for word in words if word not in forms] or words) or text.strip()} "
    return {joined[at : at + 3] for at in range(max(len(joined) - 2, 1))}


def _by_meaning(vectors: Vectors, threshold: float) -> Iterator[Link]:
    """Any two names are somewhat alike in meaning, so a cosine of 0.5 counts as no likeness at all."""
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        end = start + _ROWS_AT_ONCE
        for at, row in enumerate(2 * vectors[start:end] @ vectors[:end].T - 1, start):
            (close,) = (row[:at] >= threshold).nonzero()
            for other in close[(-row[close]).argsort(kind="stable")[:_LARGEST_GROUP]]:
                yield round(float(row[other]), 4), int(other), at


def _joined(count: int, links: Iterable[Link]) -> list[list[int]]:
    """The closest pairs join first, as long as their group stays small."""
    groups = [[at] for at in range(count)]
    for _, one, other in sorted(links, key=lambda link: (-link[0], link[1:])):
        if groups[one] is not groups[other] and len(both := groups[one] + groups[other]) <= _LARGEST_GROUP:
            for member in both:
                groups[member] = both
    return [sorted(members) for at, members in enumerate(groups) if at == min(members)]
