"""Reading and deleting stored runs."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from agentrun.runtime.journal.entries import ENDED, STARTED, USAGE
from agentrun.runtime.journal.events import Journal
from agentrun.runtime.journal.locks import hold, is_held
from agentrun.runtime.journal.runs import RunInfo, delete_runs, describe_run, find_run, list_runs
from agentrun.runtime.journal.sessions import find_session, list_sessions, read_stored
from agentrun.runtime.journal.store import Store
from agentrun.runtime.journal.writer import stored_calls
from agentrun.runtime.launch.options import FilePath
from agentrun.runtime.launch.prepared import refusing_bad_store
from agentrun.runtime.launch.questions import waiting_in
from agentrun.schemas.errors import PlanError, Problem
from agentrun.schemas.messages import Meta
from agentrun.schemas.result import CallRecord, Result, RunError, RunStatus, Solution
from agentrun.schemas.session import Exchange, SessionInfo
from agentrun.schemas.settings import Usage

_DAY = 86_400


@contextmanager
def opened_run(store: FilePath, run: str | None) -> Iterator[Journal]:
    """For reading, which needs no hold on it."""
    with refusing_bad_store(), Store(store, create=False) as opened:
        yield find_run(opened, run)


def stored_runs(store: FilePath) -> list[RunInfo]:
    if not Path(store).exists():
        return []
    with refusing_bad_store(), Store(store) as opened:
        return list_runs(opened)


def stored_result(journal: Journal) -> Result[Any]:
    """A run as the journal has it. One that is running, or was killed, shows the Calls that have started."""
    usage = sum((Usage(**entry.data) for entry in journal.all(USAGE)), Usage())
    return result_in(journal, describe_run(journal).status, usage)


def result_in(journal: Journal, status: str, usage: Usage) -> Result[Any]:
    calls, waiting = stored_calls(journal), [item.question for item in waiting_in(journal)]
    result: Result[Any] = Result(journal.id, cast(RunStatus, status), None, usage=usage, waiting=waiting)
    listed = list(calls)
    if ended := journal.latest(ENDED):
        result = replace(
            result,
            state=ended["state"],
            solutions=[Solution.of(solution) for solution in ended["solutions"]],
            votes=ended["votes"],
            meta=Meta.model_validate(ended["meta"]) if ended["meta"] else None,
        )
        if status == ended["status"]:
            errors, listed = [RunError(**error) for error in ended["errors"]], ended["calls"]
            result = replace(result, output=ended["output"], errors=errors)
        else:
            listed = [*ended["calls"], *calls]
    return replace(result, calls=[CallRecord(**calls[id]) for id in dict.fromkeys(listed)])


def stored_sessions(store: FilePath, plan: str | None = None) -> list[SessionInfo]:
    if not Path(store).exists():
        return []
    with refusing_bad_store(), Store(store) as opened:
        return [info for info in list_sessions(opened) if plan in (None, info.plan)]


def stored_exchanges(store: FilePath, plan: str, name: str) -> list[Exchange]:
    """Empty if there is no such session."""
    if not Path(store).exists():
        return []
    with refusing_bad_store(), Store(store) as opened:
        log = read_stored(opened, plan, name)
        return [
            replace(each, status="interrupted")
            if each.status == "running" and not is_held(opened, each.run)
            else each
            for each in (log.exchanges if log else ())
        ]


def delete_session(store: FilePath, plan: str, name: str) -> bool:
    """With its runs, which hold its messages too. False if there was none."""
    if not Path(store).exists():
        return False
    with refusing_bad_store(), Store(store) as opened:
        if (found := find_session(opened, plan, name)) is None:
            return False
        with hold(opened, found[0].id, busy := f"the session `{name}` is answering a message"):
            if (log := read_stored(opened, plan, name)) is None:
                return False
            runs = [
                info
                for info in list_runs(opened)
                if info.id in log.stops or _never_joined(opened, info, log.info)
            ]
            if any(info.status == "running" for info in runs):
                raise PlanError(Problem(busy, "wait for it, or stop it"))
            delete_runs(opened, [find_run(opened, info.id) for info in runs], found[0])
        opened.shrink()
    return True


def _never_joined(store: Store, run: RunInfo, session: SessionInfo) -> bool:
    """Whether it is a message that was stopped or refused before its turn came."""
    if (run.status, run.name) != ("interrupted", session.plan):
        return False
    return (find_run(store, run.id).latest(STARTED) or {}).get("session") == session.name


def prune_runs(store: FilePath, runs: Sequence[str], older_than: float | None) -> list[str]:
    """Delete the runs named, and the finished ones that are older than some days. Gives their ids."""
    if not runs and older_than is None:
        raise PlanError(Problem("nothing was named to prune", "name runs, or give --older-than DAYS"))
    with refusing_bad_store(), Store(store, create=False) as opened:
        limit = None if older_than is None else time.time() - older_than * _DAY
        old = [
            info.id
            for info in list_runs(opened)
            if limit is not None and info.status in ("done", "failed") and info.updated <= limit
        ]
        journals = {journal.id: journal for journal in (find_run(opened, name) for name in [*runs, *old])}
        delete_runs(opened, journals.values())
        opened.shrink()
    return list(journals)
