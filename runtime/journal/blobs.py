"""Storing values so that a large one is kept once, wherever it occurs.

A stored value is `{"v": value}`, `{"b": hash}` for a blob, or an object `{"o": …}` or array `{"a": …}` of those.
A long list or mapping is `{"j": […]}`, pieces that are to be joined.
"""

import json
from collections.abc import Collection
from hashlib import blake2b
from typing import Final, NamedTuple
from zlib import crc32

from agentrun.runtime.journal.ropes import Rope, joined, slices
from agentrun.runtime.journal.store import Store
from agentrun.schemas.values import Json, JsonObject, to_compact_json

_LARGEST_INLINE: Final = 512
_SMALLEST_MEMBER: Final = 64
"""A container whose members are smaller than this on average isn't worth splitting."""
_MOST_REMEMBERED: Final = 20_000
_MOST_MEMBERS: Final = 16
"""A container with more may be one that grows from run to run, so it is stored as a rope."""
_LARGEST_JOINT: Final = 200

REWRITTEN: Final = "rewritten"
"""The kind of the event that says that the ones before it were edited."""


def checksum(*texts: str) -> int:
    return crc32("\0".join(texts).encode(errors="surrogatepass"))


class Chain(NamedTuple):
    """A stored list, ready to be extended."""

    items: list[Json]
    rope: Rope
    name: str


class Packing:
    """Packs the values of one run. Its new blobs are written with the events that point to them."""

    def __init__(self) -> None:
        self.new_blobs: dict[str, str] = {}
        self._known: dict[str, str] = {}
        self.chains: dict[str, Chain] = {}
        """The latest of each series."""

    def pack(self, value: Json) -> str:
        text = to_compact_json(value)
        if len(text) <= _LARGEST_INLINE:
            return f'{{"v":{text}}}'
        if (packed := self._known.get(digest := _hash(text, b"value"))) is None:
            packed = self._split(value, text)
            if len(packed) > _LARGEST_INLINE:
                self.new_blobs[digest], packed = packed, f'{{"b":"{digest}"}}'
            self._remember(digest, packed)
        return packed

    def _split(self, value: Json, text: str) -> str:
        if isinstance(value, list | dict) and len(value) > _MOST_MEMBERS:
            rope = Rope(self._kept)
            for piece, piece_text in slices(value):
                rope.add(self._by_member(piece, piece_text))
            return rope.packed()
        return self._by_member(value, text)

    def _by_member(self, value: Json, text: str) -> str:
        is_large = isinstance(value, list | dict) and len(text) > _LARGEST_INLINE
        if not is_large or len(text) < _SMALLEST_MEMBER * len(value):
            return f'{{"v":{text}}}'
        if isinstance(value, dict):
            return (
                '{"o":{'
                + ",".join(f"{to_compact_json(key)}:{self.pack(item)}" for key, item in value.items())
                + "}}"
            )
        return '{"a":[' + ",".join(map(self.pack, value)) + "]}"

    def chain(self, items: list[Json], series: str) -> str | None:
        """Store a list in a blob, and give its name. One that extends the last of its `series` is quick to store."""
        if not items:
            return None
        earlier, rope, _ = self.chains.get(series) or ([], Rope(self._kept), "")
        if items[: len(earlier)] != earlier:
            earlier, rope = [], Rope(self._kept)
        for item in items[len(earlier) :]:
            rope.add(f'{{"a":[{self.pack(item)}]}}')
        name = self._in_blob(f'{{"o":{{"items":{rope.packed()}}}}}')
        self.chains[series] = Chain(list(items), rope, name)
        return name

    def take_over(self, series: str, chain: Chain) -> None:
        """Go on from another run's list, whose blobs must stay in the store."""
        chain.rope.keep, self.chains[series] = self._kept, chain

    def _kept(self, packed: str) -> str:
        return packed if len(packed) <= _LARGEST_JOINT else f'{{"b":"{self._in_blob(packed)}"}}'

    def _in_blob(self, packed: str) -> str:
        if (digest := _hash(packed, b"packed")) not in self._known:
            self.new_blobs[digest] = packed
            self._remember(digest, "")
        return digest

    def _remember(self, digest: str, packed: str) -> None:
        if len(self._known) > _MOST_REMEMBERED:
            self._known.clear()
        self._known[digest] = packed


def _hash(text: str, kind: bytes) -> str:
    """A blob's name must settle what it links to, so no name is shared between kinds, or with format 1."""
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16, person=kind).hexdigest()


class Unpacking:
    """Reads values back. A blob that is met twice gives the same object, so don't change what it gives."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._blobs: dict[str, Json] = {}

    def unpack(self, text: str) -> Json:
        return self._value(json.loads(text))

    def without(self, text: str, keys: Collection[str]) -> JsonObject:
        """A mapping less some of its keys, whose blobs are left unread."""
        ((tag, content),) = (packed := json.loads(text)).items()
        if tag == "b":
            return self.without(self._text_of(content), keys)
        if tag == "o":
            return {key: self._value(item) for key, item in content.items() if key not in keys}
        return {key: item for key, item in self._value(packed).items() if key not in keys}

    def chain(self, link: str | None) -> list[Json]:
        if link and isinstance(stored := self._blob(link), dict):
            return list(stored["items"])
        items = []
        while link:  # Format 1 has a blob for each item, with the name of the one before.
            link, item = self._blob(link)
            items.append(item)
        return items[::-1]

    def _value(self, packed: Json) -> Json:
        ((tag, content),) = packed.items()
        if tag == "o":
            return {key: self._value(item) for key, item in content.items()}
        if tag == "a":
            return [self._value(item) for item in content]
        if tag == "j":
            return joined([self._value(piece) for piece in content])
        return self._blob(content) if tag == "b" else content

    def _blob(self, digest: str) -> Json:
        if digest not in self._blobs:
            self._blobs[digest] = self.unpack(self._text_of(digest))
        return self._blobs[digest]

    def _text_of(self, digest: str) -> str:
        with self._store.faults_explained():
            row = self._store.db.execute(
                "SELECT data, checksum FROM blobs WHERE hash = ?", (digest,)
            ).fetchone()
        if row is None or not isinstance(row[0], str) or checksum(digest, row[0]) != row[1]:
            raise self._store.damaged(f"the value {digest} is missing or changed")
        return row[0]
