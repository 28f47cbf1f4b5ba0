"""Forgetting records, so that no byte of their text stays in the store."""

import mmap
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from agentrun.acts.memory import lineage
from agentrun.runtime.builtin.memory.erasing import Eraser
from agentrun.runtime.builtin.memory.space import Space, rebuild_index
from agentrun.runtime.journal.rewriting import runs_holding
from agentrun.runtime.journal.store import Store
from agentrun.runtime.journal.totals import uncount_record
from agentrun.schemas.errors import PlanError, Problem, some_of, suggest
from agentrun.schemas.memory import Record


@dataclass(frozen=True, slots=True)
class Forgotten:
    ids: list[str]
    runs: int
    """How many stored runs held a copy."""
    remains: list[Problem]
    """Why a text is still in the store."""
    shared: list[str]
    """The ids of those whose text stays, because it is another user's too."""


def forget(path: Path, name: str, ids: Sequence[str], own: Sequence[Record] = ()) -> Forgotten:
    """`own` are the plan's records, whose copies can go too. Raises StoreError if the store is in use."""
    return _forget(path, [name], lambda space: _with_descendants(space, ids, own))


def forget_all(path: Path, names: Sequence[str]) -> Forgotten:
    """Every stored record of these spaces. Raises StoreError if the store is in use."""
    return _forget(path, names, Space.records)


def _forget(path: Path, names: Sequence[str], choose: Callable[[Space], Sequence[Record]]) -> Forgotten:
    with Store(path, create=False) as store, store.faults_explained():
        store.keep_others_out()
        chosen = {name: choose(Space(store, name)) for name in names}
        with store.transaction(durable=True) as db:
            erasers = [
                Eraser(store, records, _delete(Space(store, name), records), name)
                for name, records in chosen.items()
            ]
            runs = {run for eraser in erasers for run in eraser.erase()}
            rebuild_index(db)
        remains = [problem for eraser in erasers for problem in _remains(store, eraser)]
        shared = [id for eraser in erasers for id in sorted(eraser.shared)]
        store.scrub()
    texts = [
        (id, needle.text) for each in erasers for id, needle in each.needles.items() if id not in each.shared
    ]
    # Only now, since closing a file would end SQLite's locks on it.
    if not remains and (left := [id for id, text in texts if _is_in_files(path, text)]):
        cause = f"the text of {some_of(left)} still occurs in the store, as part of its own structure or of a name"
        remains.append(Problem(cause, "that is no copy; to be rid of it too, delete the store"))
    return Forgotten(
        [record.id for records in chosen.values() for record in records], len(runs), remains, shared
    )


def _with_descendants(space: Space, ids: Sequence[str], own: Sequence[Record]) -> list[Record]:
    """A record that says exactly the same is a copy too."""
    records = [*space.records(), *own]
    known = {record.id: record for record in records}
    for id in ids:
        if id not in known and not space.has_forgotten(id):
            hint = suggest(id, known, "it has") or "`agentrun memory list` shows the spaces"
            raise PlanError(Problem(f"there is no record `{id}` in the space `{space.name}`", hint))
    children: defaultdict[str, list[str]] = defaultdict(list)
    for record in records:
        for parent in record.derived_from:
            children[parent].append(record.id)
    said = {(known[id].text, known[id].subject, known[id].version) for id in ids if id in known}
    twins = [record.id for record in records if (record.text, record.subject, record.version) in said]
    doomed = set(lineage([*ids, *twins], children.__getitem__))
    return [record for record in records if record.id in doomed]


def _delete(space: Space, records: Sequence[Record]) -> dict[str, int]:
    """Gives the numbers of the runs that wrote them."""
    db, writers = space.store.db, dict[str, int]()
    for key in ((space.name, record.id) for record in records):
        query = (
            "SELECT m.id, r.number FROM memories m JOIN runs r ON r.id = m.run WHERE space = ? AND m.id = ?"
        )
        writers.update(db.execute(query, key))
        uncount_record(db, *key)
        db.execute("DELETE FROM memories WHERE space = ? AND id = ?", key)
        db.execute("INSERT OR IGNORE INTO memories_forgotten VALUES (?, ?)", key)
    # What those runs go on to remember still derives from it, and so is never loaded.
    db.execute(
        "UPDATE authority_shown SET fingerprint = '' WHERE (space, id) IN (SELECT * FROM memories_forgotten) "
        "AND (space, id) NOT IN (SELECT space, id FROM memories)"
    )
    return writers


def _remains(store: Store, eraser: Eraser) -> Iterator[Problem]:
    if holders := [(space, id) for space, id, _ in eraser.holders if not eraser.is_another_users(space)]:
        names = some_of(f"`{id}` in `{space}`" for space, id in holders)
        yield Problem(
            f"the text is still in the store, since other records hold it: {names}", "forget those too"
        )
    elif runs := runs_holding(store, eraser.is_left_in):
        cause = (
            f"the text is still in the store, in the runs {some_of(runs)}. "
            "It is too short or too common there to tell a copy from unrelated data"
        )
        yield Problem(cause, "`agentrun prune RUN` deletes a run")


def _is_in_files(path: Path, text: str) -> bool:
    for file in (path, Path(f"{path.resolve()}-wal")):
        if file.exists() and file.stat().st_size:
            with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:
                if content.find(text.encode()) >= 0:
                    return True
    return False
