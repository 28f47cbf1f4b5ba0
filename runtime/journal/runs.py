"""The runs in a store: listing, finding and deleting them."""

import json
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

from agentrun.acts.meta import version_order
from agentrun.runtime.journal.events import Journal
from agentrun.runtime.journal.locks import hold, is_held, lock_path
from agentrun.runtime.journal.store import Store
from agentrun.schemas.errors import PlanError, Problem
from agentrun.schemas.values import JsonObject

_NO_TEST = "NOT EXISTS (SELECT 1 FROM events WHERE run = number AND part = 0 AND kind = 'case')"


@dataclass(frozen=True, slots=True)
class RunInfo:
    id: str
    name: str
    status: str
    """As in a Result, or `running`."""
    created: float
    updated: float
    origin: str | None
    """The run that it went on from."""
    meta: JsonObject | None


def new_run_id() -> str:
    return f"{time.strftime('%y%m%d', time.gmtime())}-{secrets.token_hex(5)}"


def list_runs(store: Store) -> list[RunInfo]:
    """The latest first."""
    with store.faults_explained():
        rows = store.db.execute(
            "SELECT id, name, status, created, updated, origin, meta FROM runs ORDER BY number DESC"
        )
        return [_info(store, *row) for row in rows.fetchall()]


def describe_run(journal: Journal) -> RunInfo:
    with journal.store.faults_explained():
        query = "SELECT id, name, status, created, updated, origin, meta FROM runs WHERE number = ?"
        return _info(journal.store, *journal.store.db.execute(query, (journal.number,)).fetchone())


def _info(
    store: Store,
    id: str,
    name: str,
    status: str,
    created: float,
    updated: float,
    origin: str | None,
    meta: str | None,
) -> RunInfo:
    if status == "running" and not is_held(store, id):
        status = "interrupted"
    return RunInfo(id, name, status, created, updated, origin, json.loads(meta) if meta else None)


def find_run(store: Store, name: str | None) -> Journal:
    """By its id, the start of its id, or an `idea://` address. With no name, the latest."""
    with store.faults_explained():
        if name is None:
            rows = store.db.execute(
                f"SELECT number, id FROM runs WHERE {_NO_TEST} ORDER BY number DESC LIMIT 1"
            ).fetchall()
        elif name.startswith("idea://"):
            rows = _highest_version(store, name)
        else:
            query = "SELECT number, id FROM runs WHERE ?1 != '' AND substr(id, 1, length(?1)) = ?1 LIMIT 2"
            rows = store.db.execute(query, (name,)).fetchall()
    if len(rows) == 1:
        return Journal(store, *rows[0])
    cause = "more than one run starts with" if rows else "there is no run"
    raise PlanError(
        Problem(f"{cause} {f'`{name}` ' if name else ''}in {store.path}", "`agentrun runs` lists them")
    )


def _highest_version(store: Store, address: str) -> list[tuple[int, str]]:
    place, _, prefix = unquote(address.removeprefix("idea://")).partition("?")
    domain, _, path = place.partition("/")
    found = []
    for number, id, text in store.db.execute(
        f"SELECT number, id, meta FROM runs WHERE meta IS NOT NULL AND {_NO_TEST}"
    ):
        meta = json.loads(text)
        is_under = not prefix or f"{meta['version']}.".startswith(f"{prefix}.")
        if meta["domain"] == domain and meta["path"].strip("/") == path.strip("/") and is_under:
            found.append((version_order(meta["version"]), number, id))
    return [max(found)[1:]] if found else []


def delete_run(journal: Journal) -> None:
    """With the values that no other run uses."""
    store, number = journal.store, journal.number
    with hold(store, journal.id), store.transaction() as db:
        db.execute("DELETE FROM events WHERE run = ?", (number,))
        db.execute(
            "DELETE FROM blobs WHERE hash IN "
            "(SELECT hash FROM blob_uses GROUP BY hash HAVING min(run) = ?1 AND max(run) = ?1)",
            (number,),
        )
        db.execute("DELETE FROM blob_uses WHERE run = ?", (number,))
        db.execute("DELETE FROM runs WHERE number = ?", (number,))
    with suppress(OSError):
        lock_path(store, journal.id).unlink()
