"""A session's log: a journal of its own in the store, or with no store a list in this process.

Each stop of one of its runs adds only what has changed in the history, so the log grows in step with the turns.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from hashlib import blake2b
from typing import Any, Final

from agentrun.runtime.core.effects import HistoryMessage
from agentrun.runtime.journal.blobs import REWRITTEN, Chain
from agentrun.runtime.journal.entries import EXCHANGE, STANDING, Entry, Exchanged
from agentrun.runtime.journal.events import Journal
from agentrun.runtime.journal.runs import SESSION
from agentrun.runtime.journal.store import Store
from agentrun.schemas.session import Conversation, Exchange, SessionInfo
from agentrun.schemas.values import JsonObject, clone, to_compact_json

_MOST_AT_HAND: Final = 256
_STANDING: Final = [each.name for each in fields(Conversation) if each.name != "history"]


@dataclass(frozen=True)
class Stop:
    """The latest entry of one run."""

    exchanged: Exchanged
    mark: int


@dataclass
class SessionLog:
    """What a session's entries come to. By itself it is a session that has no store."""

    info: SessionInfo
    now: Conversation = field(default_factory=Conversation)
    stops: dict[str, Stop] = field(default_factory=dict)
    """By the ids of its runs, in the order in which they began."""
    latest: str | None = None
    """The run whose entry is the last."""
    mark: int = 0
    """That entry's number."""
    chains: dict[str, Chain] = field(default_factory=dict)
    """The lists in the last request that this process has recorded for it."""

    @property
    def exchanges(self) -> list[Exchange]:
        found = ((run, stop.exchanged) for run, stop in self.stops.copy().items())
        return [
            Exchange(run, e["time"], clone(e["input"]), e["status"], clone(e["output"])) for run, e in found
        ]

    def take(self, entry: Entry[Any]) -> None:
        if EXCHANGE.of(entry):
            added = map(HistoryMessage, entry.data["added"])
            self.now = replace(self.now, history=[*self.now.history[: entry.data["keep"]], *added])
            self.stops[entry.key], self.latest = Stop(entry.data, entry.sequence), entry.key
        elif STANDING.of(entry):
            self.now = replace(self.now, **entry.data)
        self.mark = entry.sequence


class OpenSession:
    """A session whose turn this run has, so that nothing else writes to it."""

    def __init__(self, log: SessionLog, journal: Journal | None = None) -> None:
        self.log, self._journal = log, journal

    def record(self, run: str, exchanged: Exchanged, now: Conversation) -> None:
        log, before = self.log, self.log.now
        keep = _shared_length(before.history, now.history)
        exchanged = exchanged | {"keep": keep, "added": now.history[keep:]}
        changed = {
            name: getattr(now, name) for name in _STANDING if getattr(now, name) != getattr(before, name)
        }
        mark = log.mark + 1
        if journal := self._journal:
            journal.append(0, EXCHANGE, run, exchanged)
            journal.append(0, STANDING, run, changed)
            journal.set_status(SESSION)
            journal.commit()
            mark = _last_sequence(journal)
        log.now, log.latest, log.mark = now, run, mark
        log.stops[run], log.info = Stop(exchanged, mark), replace(log.info, updated=time.time())


def _shared_length(old: Sequence[JsonObject], new: Sequence[JsonObject]) -> int:
    if list(new[: len(old)]) == old:
        return len(old)
    return next((at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other), len(new))


def session_id(plan: str, name: str) -> str:
    return (
        "session-"
        + blake2b(to_compact_json([plan, name]).encode(errors="replace"), digest_size=16).hexdigest()
    )


def new_log(plan: str, name: str) -> SessionLog:
    return SessionLog(SessionInfo(name, plan, now := time.time(), now))


_at_hand: dict[tuple[object, ...], SessionLog] = {}
"""The logs that this process has used lately, so that a message needn't read its whole session again."""


def open_stored(store: Store, plan: str, name: str) -> OpenSession:
    """The caller must hold the session's lock."""
    if (found := find_session(store, plan, name)) is None:
        return OpenSession(new_log(plan, name), Journal.create(store, session_id(plan, name), name, plan))
    journal, info = found
    log = _at_hand.pop(key := (store.path, journal.id, info.created), None)
    if (
        log is None
        or log.mark > _last_sequence(journal)
        or list(journal.entries([REWRITTEN], after=log.mark))
    ):
        log = SessionLog(info)
    _at_hand[key] = _caught_up(log, journal)
    for old in list(_at_hand)[:-_MOST_AT_HAND]:
        _at_hand.pop(old, None)
    return OpenSession(log, journal)


def read_stored(store: Store, plan: str, name: str, mark: int | None = None) -> SessionLog | None:
    """As it is now, or as it was at a `mark`."""
    found = find_session(store, plan, name)
    return _caught_up(SessionLog(found[1]), found[0], mark) if found else None


def _caught_up(log: SessionLog, journal: Journal, mark: int | None = None) -> SessionLog:
    for entry in journal.entries([EXCHANGE, STANDING, REWRITTEN], after=log.mark):
        if mark is None or entry.sequence <= mark:
            log.take(entry)
    return log


def _last_sequence(journal: Journal) -> int:
    with journal.store.faults_explained():
        query = "SELECT max(sequence) FROM events WHERE run = ? AND part = 0"
        return int(journal.store.db.execute(query, (journal.number,)).fetchone()[0] or 0)


def find_session(store: Store, plan: str, name: str) -> tuple[Journal, SessionInfo] | None:
    with store.faults_explained():
        query = "SELECT number, id, created, updated FROM runs WHERE id = ?"
        row = store.db.execute(query, (session_id(plan, name),)).fetchone()
    return (Journal(store, *row[:2]), SessionInfo(name, plan, *row[2:])) if row else None


def list_sessions(store: Store) -> list[SessionInfo]:
    """The one that was used last comes first."""
    with store.faults_explained():
        query = "SELECT name, origin, created, updated FROM runs WHERE status = ? ORDER BY updated DESC"
        return [SessionInfo(*row) for row in store.db.execute(query, (SESSION,))]
