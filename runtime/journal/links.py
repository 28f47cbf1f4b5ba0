"""Following the links from blob to blob, to know which ones a run needs.

`blob_uses` lists only enough of a run's blobs to reach all the others. Listing them all would make each run
of a long conversation pay again for the whole of it.
"""

import re
import sqlite3
from collections.abc import Iterable, Mapping
from typing import Final

DIGEST: Final = re.compile(r'"([0-9a-f]{32})"')
"""A blob's name in packed text. A user's text that only looks like one at worst keeps a blob for longer."""


def links_in(packed: str) -> list[str]:
    return [] if packed.startswith('{"v":') else DIGEST.findall(packed)


def roots_of(blobs: Mapping[str, str]) -> set[str]:
    """The blobs that none of the others links to."""
    return blobs.keys() - {link for packed in blobs.values() for link in links_in(packed)}


def reached_from(db: sqlite3.Connection, roots: Iterable[str]) -> set[str]:
    """These blobs, and all that they lead to."""
    pending = list(found := set(roots))
    while pending:
        for (packed,) in db.execute("SELECT data FROM blobs WHERE hash = ?", (pending.pop(),)):
            pending += (new := set(links_in(str(packed))) - found)
            found |= new
    return found


def delete_unused(db: sqlite3.Connection) -> None:
    """In a transaction, delete the blobs that no remaining run needs."""
    db.execute("DELETE FROM blob_uses WHERE run NOT IN (SELECT number FROM runs NOT INDEXED)")
    used = reached_from(db, (digest for (digest,) in db.execute("SELECT hash FROM blob_uses")))
    unused = [row for row in db.execute("SELECT hash FROM blobs") if row[0] not in used]
    db.executemany("DELETE FROM blobs WHERE hash = ?", unused)
