"""Storing a long list as a tree of pieces, so that lists which are mostly alike share most of their blobs.

The tree is a treap: each piece has a rank that is made from its content, and is joined with the pieces of
lower rank just before it. A piece added at the end then makes two new joints, however long the list is, and a
change anywhere else makes only those on its way to the root.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Final, NamedTuple
from zlib import crc32

from agentrun.schemas.values import Json, JsonObject, to_compact_json

_PIECE: Final = 256
"""Slices are sized to have between this many characters and four times as many."""


class _Subtree(NamedTuple):
    rank: int
    packed: str
    whole: str
    """It and all that comes before it."""


class Rope:
    """A packed list or mapping that grows at its end. `keep` may put a joint in a blob, and gives its packed form."""

    def __init__(self, keep: Callable[[str], str]) -> None:
        self.keep = keep
        self._edge: list[_Subtree] = []
        self._seen = Counter[int]()

    def add(self, piece: str) -> None:
        # Equal pieces get different ranks, or a list of them would make a tree as deep as it is long.
        self._seen[content := crc32(piece.encode(errors="surrogatepass"))] += 1
        rank, parts = crc32(f"{content} {self._seen[content]}".encode()), [piece]
        while self._edge and self._edge[-1].rank < rank:
            parts.insert(0, self._edge.pop().packed)
        self._edge.append(_Subtree(rank, self._joined(parts), ""))

    def packed(self) -> str:
        whole = ""
        for place, subtree in enumerate(self._edge):
            whole = subtree.whole or self._joined([whole, subtree.packed] if whole else [subtree.packed])
            self._edge[place] = subtree._replace(whole=whole)
        return whole

    def _joined(self, parts: list[str]) -> str:
        return self.keep(parts[0] if len(parts) == 1 else '{"j":[' + ",".join(parts) + "]}")


def slices(value: list[Json] | JsonObject) -> Iterator[tuple[Json, str]]:
    """Each slice with its JSON. A cut depends only on what precedes it, so growth at the end moves none."""
    members = list(value.items()) if isinstance(value, dict) else value
    start, count = 0, 2
    while taken := members[start : start + count]:
        piece = dict(taken) if isinstance(value, dict) else taken
        yield piece, (text := to_compact_json(piece))
        start += count
        if len(text) < _PIECE:
            count *= 2
        elif len(text) > 4 * _PIECE:
            count = max(count // 2, 1)


def joined(pieces: list[Json]) -> Json:
    """The list or mapping that was cut into these."""
    if isinstance(pieces[0], dict):
        return {key: item for piece in pieces for key, item in piece.items()}
    return [item for piece in pieces for item in piece]
