"""Storing values so that a large one is kept once, wherever it occurs.

A stored value is `{"v": value}`, `{"b": hash}` for a blob, or an object `{"o": …}` or array `{"a": …}` of those.
"""

import json
import re
import secrets
from collections.abc import Callable
from hashlib import blake2b
from typing import Final
from zlib import crc32

from agentrun.runtime.journal.store import Store
from agentrun.schemas.values import Json, to_compact_json

_LARGEST_INLINE: Final = 512
_SMALLEST_MEMBER: Final = 64
"""A container whose members are smaller than this on average isn't worth splitting."""
_MOST_REMEMBERED: Final = 20_000
_DIGEST: Final = re.compile(r'(?<=")[0-9a-f]{32}(?=")')

REWRITTEN: Final = "rewritten"
"""The kind of the event that says that the ones before it were edited."""


def checksum(*texts: str) -> int:
    return crc32("\0".join(texts).encode(errors="surrogatepass"))


class Packing:
    """Packs the values of one run. Its new blobs are written with the events that point to them."""

    def __init__(self) -> None:
        self.new_blobs: dict[str, str] = {}
        self._known: dict[str, str] = {}

    def pack(self, value: Json) -> str:
        text = to_compact_json(value)
        if len(text) <= _LARGEST_INLINE:
            return f'{{"v":{text}}}'
        if (packed := self._known.get(digest := _hash(text))) is None:
            packed = self._split(value, text)
            if len(packed) > _LARGEST_INLINE:
                self.new_blobs[digest], packed = packed, f'{{"b":"{digest}"}}'
            self._remember(digest, packed)
        return packed

    def _split(self, value: Json, text: str) -> str:
        if isinstance(value, str) or len(text) < _SMALLEST_MEMBER * len(value):
            return f'{{"v":{text}}}'
        if isinstance(value, dict):
            return (
                '{"o":{'
                + ",".join(f"{to_compact_json(key)}:{self.pack(item)}" for key, item in value.items())
                + "}}"
            )
        return '{"a":[' + ",".join(map(self.pack, value)) + "]}"

    def chain(self, items: list[Json]) -> str | None:
        """Store a list as links, each pointing to the one before, so that lists with one prefix share it."""
        link = None
        for item in items:
            previous, link = link, _hash(f"{link}:{to_compact_json(item)}")
            if link not in self._known:
                self.new_blobs[link] = f'{{"a":[{{"v":{to_compact_json(previous)}}},{self.pack(item)}]}}'
                self._remember(link, "")
        return link

    def _remember(self, digest: str, packed: str) -> None:
        if len(self._known) > _MOST_REMEMBERED:
            self._known.clear()
        self._known[digest] = packed


def _hash(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


class Unpacking:
    """Reads values back. A blob that is met twice gives the same object, so don't change what it gives."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._blobs: dict[str, Json] = {}

    def unpack(self, text: str) -> Json:
        return self._value(json.loads(text))

    def chain(self, link: str | None) -> list[Json]:
        items = []
        while link:
            link, item = self._blob(link)
            items.append(item)
        return items[::-1]

    def _value(self, packed: Json) -> Json:
        ((tag, content),) = packed.items()
        if tag == "o":
            return {key: self._value(item) for key, item in content.items()}
        if tag == "a":
            return [self._value(item) for item in content]
        return self._blob(content) if tag == "b" else content

    def _blob(self, digest: str) -> Json:
        if digest not in self._blobs:
            with self._store.faults_explained():
                row = self._store.db.execute(
                    "SELECT data, checksum FROM blobs WHERE hash = ?", (digest,)
                ).fetchone()
            if row is None or not isinstance(row[0], str) or checksum(digest, row[0]) != row[1]:
                raise self._store.damaged(f"the value {digest} is missing or changed")
            self._blobs[digest] = self.unpack(row[0])
        return self._blobs[digest]


def rewrite(store: Store, edit: Callable[[str], str], run: int | None = None) -> set[int]:
    """In a transaction, edit the packed text of one run or of all. Gives the numbers of the runs that changed."""
    renamed, changes, parts = _rewrite_blobs(store, edit, run), [], set()
    events = store.db.execute("SELECT sequence, run, part, kind, key, data, checksum FROM events")
    for sequence, owner, part, kind, key, data, expected in events:
        if (new := _relinked(edit(data) if run in (None, owner) else data, renamed)) != data:
            if checksum(kind, key, data) != expected:
                raise store.damaged(f"event {sequence} has changed")
            changes.append((new, checksum(kind, key, new), sequence))
            parts.add((owner, part))
    store.db.executemany("UPDATE events SET data = ?, checksum = ? WHERE sequence = ?", changes)
    nothing = Packing().pack(None)
    marks = [(*each, REWRITTEN, nothing, checksum(REWRITTEN, "", nothing)) for each in sorted(parts)]
    store.db.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, '', ?, ?)", marks)
    return {owner for owner, _ in parts}


def _rewrite_blobs(store: Store, edit: Callable[[str], str], run: int | None) -> dict[str, str]:
    """An edited blob gets a new name, or a later value with the old hash would be read as the edited one."""
    db, renamed = store.db, dict[str, str]()
    own = {digest for (digest,) in db.execute("SELECT hash FROM blob_uses WHERE run = ?", (run,))}
    # A blob is written after those that it points to, so one pass in that order reaches them all.
    for row in db.execute("SELECT rowid FROM blobs ORDER BY rowid").fetchall():
        digest, data, expected = db.execute("SELECT * FROM blobs WHERE rowid = ?", row).fetchone()
        if (new := _relinked(edit(data) if run is None or digest in own else data, renamed)) != data:
            if checksum(digest, data) != expected:
                raise store.damaged(f"the value {digest} has changed")
            name = renamed[digest] = secrets.token_hex(16)
            change = "UPDATE blobs SET hash = ?, data = ?, checksum = ? WHERE rowid = ?"
            db.execute(change, (name, new, checksum(name, new), *row))
            db.execute("UPDATE blob_uses SET hash = ? WHERE hash = ?", (name, digest))
    return renamed


def _relinked(packed: str, renamed: dict[str, str]) -> str:
    return _DIGEST.sub(lambda match: renamed.get(match[0], match[0]), packed) if renamed else packed
