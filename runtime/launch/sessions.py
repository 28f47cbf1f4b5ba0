"""A run in a session: waiting for its turn, starting from where the session stands, and recording its stop."""

import asyncio
import threading
from collections.abc import AsyncIterator, Hashable
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from typing import Any, Final

from agentrun.acts import session as told
from agentrun.runtime.core.effects import HistoryMessage
from agentrun.runtime.core.run import Run
from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.journal.entries import ENDED, STARTED, Exchanged
from agentrun.runtime.journal.locks import hold_when_free
from agentrun.runtime.journal.runs import find_run
from agentrun.runtime.journal.sessions import OpenSession, SessionLog, new_log, open_stored, session_id
from agentrun.runtime.journal.writer import stored_calls
from agentrun.runtime.launch.prepared import PreparedRun, record_start, refusing_bad_store
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.runtime.support.masking import masked
from agentrun.schemas.errors import PlanError, Problem
from agentrun.schemas.messages import Meta
from agentrun.schemas.result import CallRecord, Result
from agentrun.schemas.session import SAID, Conversation
from agentrun.schemas.values import JsonObject, clone, equal, to_json

_RUNNING: Final = "running"

_in_memory: dict[Hashable, dict[str, SessionLog]] = {}
_queues: dict[Hashable, list[Future[None]]] = {}
_queuing = threading.Lock()


def sessions_in_memory(bundle: PlanBundle) -> dict[str, SessionLog]:
    """A plan's sessions that have no store. They outlast the loaded plan, since `run` loads one each time."""
    return _in_memory.setdefault((bundle.path, bundle.root.name), {})


@asynccontextmanager
async def in_its_turn(prepared: PreparedRun) -> AsyncIterator[PreparedRun]:
    """The run with its session, if it has one, once the messages before it have been answered."""
    spec, journal, plan = prepared.spec, prepared.journal, prepared.spec.session_of or ""
    if (name := spec.session) is None:
        yield prepared
        return
    async with AsyncExitStack() as stack:
        place = journal.store.path if journal else prepared.bundle.path
        await stack.enter_async_context(_first_in_line((place, plan, name)))
        with refusing_bad_store():
            if journal:
                await stack.enter_async_context(hold_when_free(journal.store, session_id(plan, name)))
                await journal.store.until_free()
                session = open_stored(journal.store, plan, name)
                journal.take_over(session.log.chains)
                session.log.chains = journal.packing.chains
                if session.log.latest != spec.id:
                    _close_unstopped(session, prepared)
            else:
                session = OpenSession(
                    sessions_in_memory(prepared.bundle).setdefault(name, new_log(plan, name))
                )
                stack.callback(_close_unstopped, session, prepared)
            prepared = _joined(replace(prepared, session=session), session)
        yield prepared


@asynccontextmanager
async def _first_in_line(key: Hashable) -> AsyncIterator[None]:
    """First come, first served, over all of this process's threads and event loops."""
    turn: Future[None] = Future()
    turn.set_running_or_notify_cancel()  # So that a waiter who gives up can't cancel it.
    with _queuing:
        (queue := _queues.setdefault(key, [])).append(turn)
    try:
        if queue[0] is not turn:
            await asyncio.wrap_future(turn)
        yield
    finally:
        with _queuing:
            was_first = queue[0] is turn
            queue.remove(turn)
            if not queue:
                del _queues[key]
            elif was_first:
                queue[0].set_result(None)


def _joined(prepared: PreparedRun, session: OpenSession) -> PreparedRun:
    """A run that has had a turn before keeps the conversation that it began with, or it couldn't be replayed."""
    spec, log = prepared.spec, session.log
    if spec.session_mark is None:
        _check_same_person(spec, log)
        meta = Meta.model_validate(log.now.meta) if log.now.meta else None
        prepared = replace(prepared, spec=spec.changed(session_mark=log.mark, earlier=log.now, meta=meta))
        if prepared.journal:
            record_start(prepared)
    if spec.id not in log.stops:
        session.record(
            spec.id,
            _exchanged(spec, _RUNNING),
            replace(log.now, partition=log.now.partition | spec.partition),
        )
    return prepared


def _check_same_person(spec: RunSpec, log: SessionLog) -> None:
    """Otherwise what one user's memory has told the model would reach another through the history."""
    if others := [key for key, name in log.now.partition.items() if spec.partition.get(key, name) != name]:
        cause = f"the session `{log.info.name}` was begun with another {' or '.join(others)}"
        raise PlanError(Problem(cause, "give each user sessions of their own"))


def _exchanged(spec: RunSpec, status: str) -> Exchanged:
    input = spec.data["input"]
    return Exchanged(
        time=spec.time,
        input=input,
        status=status,
        output=None,
        turn=0,
        waiting=[],
        state=None,
        keep=0,
        added=[],
    )


def _close_unstopped(session: OpenSession, prepared: PreparedRun) -> None:
    """A run that was killed, or never got going, has left only its input here. Its Calls may have taken effect."""
    log, now = session.log, session.log.now
    if log.latest is None or (last := log.stops[log.latest].exchanged)["status"] != _RUNNING:
        return
    calls, field = [], prepared.spec.message_field
    if prepared.journal:
        with suppress(PlanError):  # It may have been pruned.
            journal = find_run(prepared.journal.store, log.latest)
            calls = [CallRecord(**call) for call in stored_calls(journal).values()]
            field = (journal.latest(STARTED) or {}).get("message_field")
    schema = prepared.bundle.root.schemas.get("input")
    text, fields = told.split(last["input"], field or told.message_field(schema))
    added = [*told.said(text, fields, schema, now), told.unfinished("interrupted", calls, with_done=True)]
    history = [*now.history, *(HistoryMessage(message, _turn=now.turn + 1) for message in added)]
    now = replace(now, history=history, turn=now.turn + 1, fields=fields)
    session.record(log.latest, last | {"status": "interrupted"}, now)


def record_stop(prepared: PreparedRun, run: Run, result: Result[Any]) -> None:
    session = prepared.session
    assert session
    spec, log, own = run.spec, session.log, run.session_now(result)
    own = replace(own, state=clone(own.state), partition=log.now.partition)
    waiting, before = [question.call.id for question in result.waiting], log.stops[spec.id].exchanged
    stopped = _exchanged(spec, result.status) | {
        "output": masked(clone(result.output), prepared.bundle.secret_names),
        "turn": own.turn,
        "waiting": waiting,
    }
    # A run that may go on later must then be able to tell which keys it has changed since.
    stopped["state"] = None if result.status == "done" else own.state
    state_before = _state_at(before, prepared, run, own.state)
    if stopped == before | {"keep": 0, "added": []} and equal(state_before, own.state):
        return  # A resume that had nothing to do.
    if any(stop.mark > (spec.session_mark or 0) for id, stop in log.stops.items() if id != spec.id):
        writes = [write for node in run.root.nodes for write in node.writes]
        state = told.rebased(log.now.state, state_before, own.state, writes)
        own = _as_late_outcome(log.now, replace(own, state=state), spec, before["turn"])
    session.record(spec.id, stopped, own)


def _state_at(stop: Exchanged, prepared: PreparedRun, run: Run, now: JsonObject) -> JsonObject:
    """A run's own state at its last stop. Only `--redo` can change that of one which was done."""
    if stop["status"] != "done":
        return run.starting_state if stop["state"] is None else stop["state"]
    ended = prepared.journal and prepared.journal.latest(ENDED)
    return ended["state"] if ended and ended["status"] == "done" else now


def _as_late_outcome(now: Conversation, own: Conversation, spec: RunSpec, stopped_in: int) -> Conversation:
    assert spec.earlier
    since = max(stopped_in, spec.earlier.turn + 1)
    news = [message for message in own.history if message["_turn"] >= since and SAID not in message]
    about = next((m["text"] for m in reversed(own.history) if SAID in m and "text" in m), None)
    return told.with_late_outcome(now, about or to_json(spec.data["input"]), news, own.state)
