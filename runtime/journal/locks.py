"""Only one process at a time drives a run."""

import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path
from typing import Final

import anyio

from agentrun.runtime.journal.store import Store
from agentrun.schemas.errors import PlanError, Problem

_PAUSE: Final = 0.02


def lock_path(store: Store, id: str) -> Path:
    path = store.path.resolve()
    return path.with_name(f"{path.name}.locks") / id


def late_name(id: str) -> str:
    """The name of the lock that is held while a function outlives its run."""
    return f"{id}.late"


@contextmanager
def hold(store: Store, id: str, refusal: str | None = None) -> Iterator[None]:
    """Be the one process that drives a run. The system ends the hold when the process dies."""
    with store.faults_explained():
        (path := lock_path(store, id)).parent.mkdir(mode=0o700, exist_ok=True)
        lock = _lock(path, seconds=0.2)
    if lock is None:
        cause = refusal or f"the run {id} is already running in another process"
        raise PlanError(Problem(cause, "wait for it, or stop it"))
    try:
        yield
    finally:
        lock.close()


@asynccontextmanager
async def hold_when_free(store: Store, id: str) -> AsyncIterator[None]:
    """As `hold`, but it waits for whoever has it."""
    with store.faults_explained():
        (path := lock_path(store, id)).parent.mkdir(mode=0o700, exist_ok=True)
        while (lock := _lock(path, seconds=0)) is None:
            await anyio.sleep(_PAUSE)
    with closing(lock):
        yield


def is_held(store: Store, id: str) -> bool:
    if not (path := lock_path(store, id)).exists():
        return False
    if lock := _lock(path, seconds=0):
        lock.close()
    return lock is None


def _lock(path: Path, seconds: float) -> sqlite3.Connection | None:
    """An empty database serves as the lock, since SQLite's locking works alike everywhere."""
    if not path.exists():
        path.touch(mode=0o600)
    connection = sqlite3.connect(path, timeout=seconds, isolation_level=None, check_same_thread=False)
    try:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        connection.close()
        if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise
        return None
    return connection
