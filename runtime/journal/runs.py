"""The runs in a store: listing, finding and deleting them."""

import json
import secrets
import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from agentrun.acts.meta import branches_after, version_order
from agentrun.runtime.journal.events import Journal
from agentrun.runtime.journal.links import delete_unused
from agentrun.runtime.journal.locks import hold, is_held, late_name, lock_path
from agentrun.runtime.journal.store import Store
from agentrun.schemas.errors import PlanError, Problem
from agentrun.schemas.messages import Meta
from agentrun.schemas.values import JsonObject

_NO_TEST = "(SELECT kind FROM events WHERE run = number AND part = 0 ORDER BY sequence LIMIT 1) IS NOT 'case'"
"""A test's run begins with its `case`."""
SESSION = "session"
"""The status of a row that is no run, but holds a session's journal."""
_NO_SESSION = f"status != '{SESSION}'"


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


def list_runs(store: Store, caller: str | None = None) -> list[RunInfo]:
    """The latest first. With a `caller`, only those that a server ran for them."""
    theirs = (
        " AND number IN (SELECT run FROM events WHERE kind = 'caller' AND key = :caller)" if caller else ""
    )
    with store.faults_explained():
        rows = store.db.execute(
            "SELECT id, name, status, created, updated, origin, meta FROM runs "
            f"WHERE {_NO_SESSION}{theirs} ORDER BY number DESC",
            {"caller": caller},
        )
        return [_info(store, *row) for row in rows.fetchall()]


def run_with_ticket(store: Store, ticket: str) -> str | None:
    with store.faults_explained():
        query = (
            "SELECT id FROM runs WHERE number = (SELECT run FROM events WHERE kind = 'ticket' AND key = ?)"
        )
        return next((id for (id,) in store.db.execute(query, (ticket,))), None)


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
    return RunInfo(id, name, status, created, updated, origin, _meta_in(store, id, meta) if meta else None)


def _meta_in(store: Store, id: str, text: str) -> JsonObject:
    try:
        return Meta.model_validate(json.loads(text)).model_dump()
    except (TypeError, ValueError):
        raise store.damaged(f"the meta of the run {id} has changed") from None


def find_run(store: Store, name: str | None) -> Journal:
    """By its id, the start of its id, or an `idea://` address. With no name, the latest."""
    with store.faults_explained():
        if name is None:
            rows = store.db.execute(
                f"SELECT number, id FROM runs WHERE {_NO_SESSION} AND {_NO_TEST} ORDER BY number DESC LIMIT 1"
            ).fetchall()
        elif name.startswith("idea://"):
            rows = _highest_version(store, name)
        else:
            starts_with = "?1 != '' AND id BETWEEN ?1 AND ?1 || '~'"
            query = f"SELECT number, id FROM runs WHERE {_NO_SESSION} AND {starts_with} LIMIT 2"
            rows = store.db.execute(query, (name,)).fetchall()
            if len(rows) > 1 and any(found == name or not str(found).startswith(name) for _, found in rows):
                raise store.damaged("its index of runs is out of order")
    if len(rows) == 1:
        return Journal(store, *rows[0])
    cause = "more than one run starts with" if rows else "there is no run"
    raise PlanError(
        Problem(f"{cause} {f'`{name}` ' if name else ''}in {store.path}", "`agentrun runs` lists them")
    )


def _highest_version(store: Store, address: str) -> list[tuple[int, str]]:
    """A branch is a trial, so its runs count only if the address names it."""
    place, _, prefix = unquote(address.removeprefix("idea://")).partition("?")
    domain, _, path = place.partition("/")
    found = []
    for number, id, text in store.db.execute(
        f"SELECT number, id, meta FROM runs WHERE meta IS NOT NULL AND {_NO_TEST}"
    ):
        meta = _meta_in(store, id, text)
        is_under = not prefix or f"{meta['version']}.".startswith(f"{prefix}.")
        if meta["domain"] == domain and meta["path"].strip("/") == path.strip("/") and is_under:
            detours = branches_after(prefix, meta["version"])
            is_trial = any(branch in meta["branches"] for branch in detours)
            found.append(
                (not is_trial, -len(detours), version_order(meta["version"]), number, id, meta["version"])
            )
    if not found:
        return []
    is_on_the_line, _, _, number, id, version = max(found)
    if not is_on_the_line:
        cause = f"`{address}` has runs only on branches in {store.path}"
        raise PlanError(Problem(cause, f"to go on from one, name it: `idea://{place}?{version}`"))
    return [(number, id)]


def delete_runs(store: Store, journals: Iterable[Journal], session: Journal | None = None) -> None:
    """Delete runs, with the values that no other run uses.

    Their `session`, which the caller holds, goes last. Its lock stays, since a message may be waiting for it.
    """
    try:
        for journal in journals:
            with hold(store, journal.id):
                _delete_rows(journal)
            for name in (journal.id, late_name(journal.id)):
                with suppress(OSError):
                    lock_path(store, name).unlink()
        if session:
            _delete_rows(session)
    finally:
        with store.transaction() as db:  # It reads every blob, so it is done once for all.
            delete_unused(db)


def _delete_rows(journal: Journal) -> None:
    with journal.store.transaction() as db:
        db.execute("DELETE FROM events WHERE run = ?", (journal.number,))
        db.execute("DELETE FROM event_totals WHERE run = ?", (journal.number,))
        db.execute("DELETE FROM runs WHERE number = ?", (journal.number,))


def has_run(store: Path, run: str) -> bool:
    """It looks without opening the file as a Store, which might upgrade it."""
    address = f"{store.absolute().as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as db:
        return db.execute("SELECT 1 FROM runs WHERE id = ?", (run,)).fetchone() is not None
    return False
