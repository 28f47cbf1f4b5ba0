"""The store's file: opening it, its format, and its faults in plain words."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Final, Self

import anyio

from agentrun.runtime.journal.totals import TOTALS
from agentrun.schemas.errors import Fatal

FORMAT: Final = 4
DEFAULT_PATH: Final = Path(".agentrun", "runs.db")

_APPLICATION_ID: Final = 0x41475254  # "AGRT"
BUSY_SECONDS: Final = 60
BUSY_PAUSE: Final = 0.005

TOKENIZER: Final = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"

_TABLES: Final = f"""
CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    status TEXT NOT NULL,
    created REAL NOT NULL,
    updated REAL NOT NULL,
    origin TEXT,
    meta TEXT
);
CREATE TABLE events (
    sequence INTEGER PRIMARY KEY,
    run INTEGER NOT NULL,
    part INTEGER NOT NULL,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    data TEXT NOT NULL,
    checksum INTEGER NOT NULL
);
CREATE INDEX events_by_part ON events (run, part);
CREATE TABLE blobs (hash TEXT PRIMARY KEY, data TEXT NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE blob_uses (hash TEXT NOT NULL, run INTEGER NOT NULL, PRIMARY KEY (hash, run)) WITHOUT ROWID;
CREATE TABLE memories (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    space TEXT NOT NULL,
    id TEXT NOT NULL,
    by_model INTEGER NOT NULL,
    run TEXT,
    subject TEXT,
    version TEXT,
    record TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    UNIQUE (space, id)
);
CREATE INDEX memories_by_writer ON memories (space, by_model, number, run);
CREATE INDEX memories_by_run ON memories (run) WHERE run IS NOT NULL;
CREATE INDEX memories_by_subject ON memories (space, subject, version) WHERE subject IS NOT NULL;
CREATE VIRTUAL TABLE memory_words USING fts5(words, content = '', columnsize = 0, tokenize = "{TOKENIZER}");
CREATE TABLE memories_forgotten (space TEXT, id TEXT, PRIMARY KEY (space, id)) WITHOUT ROWID;
CREATE TABLE authority_shown (
    run TEXT, space TEXT, id TEXT, fingerprint TEXT, PRIMARY KEY (run, space, id)
) WITHOUT ROWID;
CREATE TRIGGER run_deleted AFTER DELETE ON runs BEGIN DELETE FROM authority_shown WHERE run = old.id; END
"""
_ACT_DATA_AND_CACHE: Final = """
CREATE TABLE IF NOT EXISTS act_data (
    act TEXT, key TEXT, value TEXT NOT NULL, checksum INTEGER NOT NULL, PRIMARY KEY (act, key)
);
CREATE TABLE IF NOT EXISTS cache (
    key TEXT PRIMARY KEY,
    used REAL NOT NULL,
    size INTEGER NOT NULL,
    made REAL NOT NULL,
    run TEXT NOT NULL,
    tool TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    value TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS cache_by_use ON cache (used, size);
CREATE TRIGGER IF NOT EXISTS run_pruned AFTER DELETE ON runs BEGIN DELETE FROM cache WHERE run = old.id; END;
CREATE INDEX IF NOT EXISTS cache_by_run ON cache (run)
"""
_VECTORS_AND_CALLERS: Final = """
CREATE TABLE memory_vectors (number INTEGER, model TEXT, vector BLOB NOT NULL, PRIMARY KEY (number, model));
CREATE TRIGGER memory_deleted AFTER DELETE ON memories
BEGIN DELETE FROM memory_vectors WHERE number = old.number; END;
CREATE INDEX events_by_caller ON events (key) WHERE kind = 'caller';
CREATE UNIQUE INDEX events_by_ticket ON events (key) WHERE kind = 'ticket'
"""
_STEPS: Final = (_TABLES, TOTALS, _ACT_DATA_AND_CACHE, _VECTORS_AND_CALLERS)
"""The statements that bring a store from each format to the next. An empty one has format 0."""

_REMEDIES: Final = {
    "SQLITE_FULL": "the disk is full. Make room and try again: what was recorded is still there",
    "SQLITE_IOERR": "the disk refused a read or a write, as it does when full. What was recorded is still there",
    "SQLITE_READONLY": "it or its folder is read-only. Allow writing, or use --store or --no-store",
    "SQLITE_CANTOPEN": "it can't be opened for writing. Check its folder, or use --store or --no-store",
    "SQLITE_CORRUPT": "it is damaged. Restore it from a copy, or move it aside to start a new one",
    "SQLITE_NOTADB": "it is damaged, or is no store. Restore it from a copy, or choose another with --store",
    "SQLITE_BUSY": f"another process has held it for {BUSY_SECONDS} s. Try again when that has ended",
}


def default_store() -> Path:
    return Path(os.environ.get("AGENTRUN_STORE") or DEFAULT_PATH)


def make_private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.name == DEFAULT_PATH.parent.name and not (ignored := folder / ".gitignore").exists():
        ignored.write_text("*\n", encoding="utf-8")


class StoreError(Fatal):
    pass


class StoreBusy(Exception):
    """Another process is writing, and the caller would rather not block."""


async def until_free(path: str | os.PathLike[str] | None) -> None:
    """Wait until no other process is writing to a store, if there is one, and let other tasks run meanwhile."""
    if path is not None and Path(path).is_file():
        with suppress(sqlite3.Error), closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as db:
            await _until_free(db)


async def _until_free(db: sqlite3.Connection) -> None:
    deadline = time.monotonic() + BUSY_SECONDS
    while not _begin_at_once(db):
        if time.monotonic() > deadline:
            return  # Whoever writes next gives the error.
        await anyio.sleep(BUSY_PAUSE)
    db.execute("ROLLBACK")


def _begin_at_once(db: sqlite3.Connection) -> bool:
    """Begin a transaction, unless another process has one."""
    db.execute("PRAGMA busy_timeout = 0")
    try:
        db.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise
        return False
    finally:
        db.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")
    return True


class Store:
    """An open SQLite file of runs, memory, Acts' data and cached results."""

    def __init__(self, path: str | os.PathLike[str], *, create: bool = True) -> None:
        self.path = Path(path).absolute()
        if not create and not self.path.exists():
            raise StoreError(f"there is no store at {path}: nothing has been run here. Name one with --store")
        with self.faults_explained():
            self._make_file()
            self.db = sqlite3.connect(
                self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare()
            except BaseException:
                self.db.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    @property
    def has_totals(self) -> bool:
        """False only for a store of format 1 that is read-only."""
        return self.format >= 2

    @property
    def has_act_data(self) -> bool:
        """False only for an older store that is read-only."""
        return self.format >= 3

    def damaged(self, detail: str) -> StoreError:
        return StoreError(f"the store {self.path} can't be used: {_REMEDIES['SQLITE_CORRUPT']} ({detail})")

    @contextmanager
    def faults_explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = "_".join((getattr(error, "sqlite_errorname", None) or "SQLITE_CORRUPT").split("_")[:2])
            if str(error).startswith(("no such column", "no such table")):
                raise self.damaged(str(error)) from error
            raise StoreError(f"the store {self.path} can't be used: {_REMEDIES.get(code, error)}") from error
        except UnicodeDecodeError as error:  # SQLite's own message quotes the damaged bytes.
            raise self.damaged("its tables can't be read") from error
        except OSError as error:
            remedy = "Check its folder, or use --store or --no-store"
            raise StoreError(
                f"the store {self.path} can't be used: {error.strerror or error}. {remedy}"
            ) from error

    @contextmanager
    def transaction(self, *, durable: bool = False, waits: bool = True) -> Iterator[sqlite3.Connection]:
        """A `durable` one survives a loss of power. Any other survives a crash of the process.

        If another process is writing, it either `waits` or raises StoreBusy.
        """
        with self.faults_explained():
            if durable:
                self.db.execute("PRAGMA synchronous = FULL")
            try:
                if waits:
                    self.db.execute("BEGIN IMMEDIATE")
                elif not _begin_at_once(self.db):
                    raise StoreBusy
                yield self.db
                self.db.execute("COMMIT")
            finally:
                if self.db.in_transaction:
                    self.db.execute("ROLLBACK")
                if durable:
                    self.db.execute("PRAGMA synchronous = NORMAL")

    async def until_free(self) -> None:
        """Wait until no other process is writing, so that a transaction won't block the event loop."""
        with suppress(sqlite3.Error):
            await _until_free(self.db)

    def too_busy(self) -> StoreError:
        return StoreError(f"the store {self.path} can't be used: {_REMEDIES['SQLITE_BUSY']}")

    def shrink(self) -> None:
        """Give the space of deleted runs back, unless another process is in the way."""
        self.db.execute("PRAGMA busy_timeout = 1000")
        with suppress(sqlite3.OperationalError):
            self.scrub()

    def keep_others_out(self) -> None:
        """Until it is closed. Anyone who has it open may hold a value in memory, and write it again."""
        self.db.execute("PRAGMA busy_timeout = 2000")
        self.db.execute("PRAGMA locking_mode = EXCLUSIVE")
        try:
            self.db.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
            raise StoreError(
                f"another process has the store {self.path} open, so nothing was changed. "
                "Wait for its runs to end, or stop it, and try again"
            ) from None
        self.db.execute("COMMIT")

    def scrub(self) -> None:
        """Leave nothing that was deleted in its free pages or its write-ahead log."""
        self.db.execute("VACUUM")
        self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _make_file(self) -> None:
        if self.path.is_dir():
            raise StoreError(
                f"the store {self.path} is a folder. Name a file, such as {self.path / 'runs.db'}"
            )
        if not self.path.exists():
            make_private_folder(self.path.parent)
            self.path.touch(mode=0o600)

    def _prepare(self) -> None:
        self.format = self._stored_format()
        self._use_write_ahead_log()
        self.db.execute("PRAGMA synchronous = NORMAL")
        # On macOS a plain fsync leaves the data in the drive's cache. This covers checkpoints too.
        self.db.execute("PRAGMA fullfsync = ON")
        self.db.execute("PRAGMA secure_delete = ON")
        if self.format < FORMAT:
            try:
                self._upgrade()
            except StoreError as error:
                # One that can't be written can still be read as it is.
                code = getattr(error.__cause__, "sqlite_errorname", "")
                if not (self.format and code.startswith("SQLITE_READONLY")):
                    raise

    def _upgrade(self) -> None:
        with self.transaction(durable=True):
            if not (format := self._stored_format()):  # Another process may have done some meanwhile.
                self.path.chmod(0o600)
            for step in _STEPS[format:]:
                for statement in step.split(";\n"):
                    self.db.execute(statement)
            self.db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            self.db.execute(f"PRAGMA user_version = {FORMAT}")
        self.format = FORMAT

    def _stored_format(self) -> int:
        tables, owner, version = self.db.execute(
            "SELECT (SELECT count(*) FROM sqlite_master), * FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if version > FORMAT and owner == _APPLICATION_ID:
            raise StoreError(
                f"the store {self.path} has format {version}, which is newer than this agentrun's format {FORMAT}. "
                "Upgrade agentrun, or choose another store with --store"
            )
        if tables and owner != _APPLICATION_ID:
            raise StoreError(
                f"{self.path} is another program's database. Choose a store of its own with --store"
            )
        return max(int(version), 1) if tables else 0

    def _use_write_ahead_log(self) -> None:
        """SQLite doesn't wait its turn to change the mode, so processes that start together must."""
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self.db.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
