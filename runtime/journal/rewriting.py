"""Editing what the journal has stored, and finding the runs that hold a text. Only `forget` does either."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import TypeAlias

from agentrun.runtime.journal.blobs import REWRITTEN, Packing, checksum
from agentrun.runtime.journal.links import DIGEST, links_in, reached_from
from agentrun.runtime.journal.store import Store
from agentrun.runtime.journal.totals import count_edit

Edit: TypeAlias = Callable[[str], str]
"""Takes packed text, and gives it changed or as it was."""


def rewrite(
    store: Store, edit: Edit, edits_by_run: Mapping[int, Edit], spared: Collection[int] = ()
) -> set[int]:
    """In a transaction, edit every run, and some in their own way too. Gives the numbers of those that changed.

    The runs that are `spared` stay as they are, and so does any blob that another run shares with them.
    """
    renamed, changes = _rewrite_blobs(store, edit, edits_by_run, _blobs_of(store, spared)), []
    events = store.db.execute("SELECT sequence, run, part, kind, key, data, checksum FROM events")
    for sequence, run, part, kind, key, data, expected in events:
        edits = [edit, edits_by_run[run]] if run in edits_by_run else [edit]
        if run not in spared and (new := _edited(data, edits, renamed)) != data:
            if checksum(kind, key, data) != expected:
                raise store.damaged(f"event {sequence} has changed")
            changes.append((sequence, run, part, new, checksum(kind, key, new), expected))
    for sequence, run, part, new, after, before in changes:
        store.db.execute(
            "UPDATE events SET data = ?, checksum = ? WHERE sequence = ?", (new, after, sequence)
        )
        count_edit(store.db, run, part, after - before)
    parts, nothing = {(run, part) for _, run, part, *_ in changes}, Packing().pack(None)
    marks = [(*each, REWRITTEN, nothing, checksum(REWRITTEN, "", nothing)) for each in sorted(parts)]
    store.db.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, '', ?, ?)", marks)
    return {run for run, _ in parts}


def runs_holding(store: Store, is_in: Callable[[str], bool]) -> list[str]:
    """The ids of the runs in whose packed text `is_in` finds something."""
    db, blobs = store.db, set[str]()
    for _, digest, data, _ in _blobs_in_order(store):
        if is_in(data) or not blobs.isdisjoint(links_in(data)):
            blobs.add(digest)
    runs = {run for digest, run in db.execute("SELECT hash, run FROM blob_uses") if digest in blobs}
    runs |= {run for run, data in db.execute("SELECT run, data FROM events") if is_in(data)}
    rows = db.execute("SELECT number, id, coalesce(meta, '') FROM runs")
    return [id for number, id, meta in rows if number in runs or is_in(meta)]


def texts_of(store: Store, runs: Collection[int]) -> Iterator[str]:
    """All the packed text of some runs."""
    for run in runs:
        yield from (data for (data,) in store.db.execute("SELECT data FROM events WHERE run = ?", (run,)))
    for digest in _blobs_of(store, runs):
        yield from (data for (data,) in store.db.execute("SELECT data FROM blobs WHERE hash = ?", (digest,)))


def _blobs_of(store: Store, runs: Collection[int]) -> set[str]:
    uses = store.db.execute("SELECT hash, run FROM blob_uses")
    return reached_from(store.db, [digest for digest, run in uses if run in runs])


def _rewrite_blobs(
    store: Store, edit: Edit, edits_by_run: Mapping[int, Edit], spared: Collection[str]
) -> dict[str, str]:
    """An edited blob gets a new name, or a later value with the old hash would be read as the edited one."""
    db, renamed, own = store.db, dict[str, str](), _edits_by_blob(store, edits_by_run)
    for row, digest, data, expected in _blobs_in_order(store):
        if digest not in spared and (new := _edited(data, [edit, *own.get(digest, ())], renamed)) != data:
            if checksum(digest, data) != expected:
                raise store.damaged(f"the value {digest} has changed")
            name = renamed[digest] = secrets.token_hex(16)
            change = "UPDATE blobs SET hash = ?, data = ?, checksum = ? WHERE rowid = ?"
            db.execute(change, (name, new, checksum(name, new), row))
            db.execute("UPDATE blob_uses SET hash = ? WHERE hash = ?", (name, digest))
    return renamed


def _edits_by_blob(store: Store, edits_by_run: Mapping[int, Edit]) -> dict[str, list[Edit]]:
    roots, edits = defaultdict[int, list[str]](list), defaultdict[str, list[Edit]](list)
    for digest, run in store.db.execute("SELECT hash, run FROM blob_uses"):
        if run in edits_by_run:
            roots[run].append(digest)
    for run, own in roots.items():
        for digest in reached_from(store.db, own):
            edits[digest].append(edits_by_run[run])
    return edits


def _blobs_in_order(store: Store) -> Iterator[tuple[int, str, str, int]]:
    """A blob is written after those that it links to, so one pass in this order meets those first."""
    for row in store.db.execute("SELECT rowid FROM blobs ORDER BY rowid").fetchall():
        yield store.db.execute("SELECT rowid, * FROM blobs WHERE rowid = ?", row).fetchone()


def _edited(packed: str, edits: Iterable[Edit], renamed: Mapping[str, str]) -> str:
    for edit in edits:
        packed = edit(packed)
    return DIGEST.sub(lambda match: f'"{renamed.get(match[1], match[1])}"', packed) if renamed else packed
