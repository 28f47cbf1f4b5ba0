"""Driving a PreparedRun on this machine."""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import anyio

from agentrun.runtime.builtin.std.places import protected, working_folder
from agentrun.runtime.context.run_scope import RunScope
from agentrun.runtime.core.program import Program
from agentrun.runtime.core.run import Run
from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.engine.approvals import Approvals
from agentrun.runtime.engine.driver import LocalDriver
from agentrun.runtime.engine.local import LocalEngine, open_engine
from agentrun.runtime.engine.streaming import AnswerStream
from agentrun.runtime.journal.act_data import ActStore, Notes
from agentrun.runtime.journal.entries import ENDED, SCRIPT, STARTED, USAGE
from agentrun.runtime.journal.events import Journal
from agentrun.runtime.journal.late import LateResults
from agentrun.runtime.journal.replay import Replay
from agentrun.runtime.journal.store import StoreError
from agentrun.runtime.journal.writer import JournalWriter, RequestLog
from agentrun.runtime.launch.caching import cache_for
from agentrun.runtime.launch.listeners import Trace, broadcasting, telemetry
from agentrun.runtime.launch.moving import Move
from agentrun.runtime.launch.options import Listener
from agentrun.runtime.launch.prepared import PreparedRun, refusing_bad_store
from agentrun.runtime.launch.sessions import in_its_turn, record_stop
from agentrun.runtime.models.budget import Budget
from agentrun.schemas.events import RunEnded, RunStarted
from agentrun.schemas.result import Result, RunError
from agentrun.schemas.settings import Usage
from agentrun.schemas.values import JsonObject


@dataclass
class LocalRunner:
    """A PreparedRun with its engine started. It makes one driver for a run, and one for each group of rows."""

    prepared: PreparedRun
    engine: LocalEngine
    is_watched: bool
    late: LateResults | None

    def drive(self, rows: Mapping[str, JsonObject] | None = None, part: int = 0) -> LocalDriver:
        bundle, journal, is_resumed = self.prepared.bundle, self.prepared.journal, self.prepared.is_resumed
        is_watched = self.is_watched or (journal is not None and part == 0)  # For the journal's outline.
        run = Run(bundle.programs, self.prepared.spec, bundle.env(), rows, is_watched=is_watched)
        if journal is None:
            return LocalDriver(run, self.engine)
        with refusing_bad_store():
            log = JournalWriter(journal, part, bundle.digest, is_resumed=is_resumed, late=self.late)
            redos = self.prepared.redos if part else ()
            replay = (
                Replay(journal, part, bundle.digest, self.prepared.is_answering, redos)
                if is_resumed
                else None
            )
            return LocalDriver(run, self.engine, log, replay)

    async def until_free(self) -> None:
        """Wait for the store before `conclude`, even in a run that is being cancelled."""
        if self.prepared.journal:
            with anyio.CancelScope(shield=True):
                await self.prepared.journal.store.until_free()

    def conclude(self, drive: LocalDriver, *, is_interrupted: bool = False) -> Result[Any]:
        """How a LocalDriver's run stands, which is also recorded."""
        run, budget = drive.run, self.engine.budget
        cause = RunError(None, type(budget.stopped).__name__, str(budget.stopped)) if budget.stopped else None
        result = run.result(
            budget.usage, "interrupted" if is_interrupted else "failed" if cause else "waiting", cause
        )
        try:
            if self.prepared.session:  # First, since a resume can make up for the rest.
                record_stop(self.prepared, run, result)
            if drive.log:
                drive.log.end(result, run.questions(), run.conversation())
        except StoreError as error:
            # A result that the store lacks must not pass for one that is safe there.
            errors = dict.fromkeys([*result.errors, RunError(None, "StoreError", str(error))])
            return replace(result, status="failed", output=None, errors=list(errors))
        return result


def listeners_for(prepared: PreparedRun) -> list[Listener]:
    return [
        *recorders_for(prepared.journal, prepared.spec),
        *telemetry(prepared),
        *prepared.options.listeners,
    ]


def recorders_for(journal: Journal | None, spec: RunSpec) -> list[Listener]:
    return [*([RequestLog(journal)] if journal else []), *([Trace(spec.trace)] if spec.trace else [])]


@asynccontextmanager
async def open_runner(prepared: PreparedRun) -> AsyncIterator[LocalRunner]:
    """Leaving it cancels whatever is still running."""
    async with (
        broadcasting(listeners := listeners_for(prepared)) as emit,
        _runner(prepared, emit, listeners) as runner,
    ):
        yield runner


@asynccontextmanager
async def _runner(
    prepared: PreparedRun, emit: Listener, listeners: list[Listener]
) -> AsyncIterator[LocalRunner]:
    bundle, options, journal = prepared.bundle, prepared.options, prepared.journal
    late = LateResults(journal.store, journal.id) if journal else None
    if late and prepared.is_resumed and _may_start_a_call_again(prepared):
        await late.wait()
    spent, used_turns = spent_earlier(journal if prepared.is_resumed else None)
    budget = Budget(prepared.spec.limits_for(bundle.root), spent)
    approvals = Approvals(options.confirm, options.ask, options.yes, options.prompt)
    async with AsyncExitStack() as stack:
        stack.callback(protected.reset, protected.set((journal.store.path,) if journal else ()))
        stack.callback(working_folder.reset, working_folder.set(prepared.spec.working_folder))
        stack.enter_context(_scope_of(prepared).entered())
        await stack.enter_async_context(mcp_servers(bundle.programs))
        engine = await stack.enter_async_context(
            open_engine(bundle.programs, prepared.models(), budget, approvals, emit)
        )
        engine.gateway.used_turns = used_turns
        engine.around.cache = cache_for(bundle, prepared.spec, journal.store if journal else None)
        engine.around.causes.has_pack_size = prepared.spec.caches_by_pack_size
        for listener in listeners:
            engine.activities.around = getattr(listener, "around_activity", engine.activities.around)
        yield LocalRunner(
            prepared, engine, any(not isinstance(each, RequestLog | Trace) for each in listeners), late
        )


def _scope_of(prepared: PreparedRun) -> RunScope:
    journal, spec = prepared.journal, prepared.spec
    with refusing_bad_store():
        notes = Notes.stored_in(journal) if journal and prepared.is_resumed else Notes()
    # A test case neither reads nor changes what real runs have kept.
    store = journal.store if journal and not spec.case else None
    return RunScope(spec.id, prepared.options.given_deps, notes, partial(ActStore, store=store))


def _may_start_a_call_again(prepared: PreparedRun) -> bool:
    """It won't if its last start came to rest, and no failure is to be tried again."""
    assert prepared.journal
    with refusing_bad_store():
        last = prepared.journal.latest(ENDED)
    if last is None or last["status"] not in ("waiting", "done"):
        return True
    return bool(last["errors"]) and not prepared.is_answering


def mcp_servers(programs: Mapping[str, Program]) -> AbstractAsyncContextManager[None]:
    if not any(program.file.mcp for program in programs.values()):
        return nullcontext()
    from agentrun.runtime.builtin.mcp.connections import connections

    return connections(programs)


def spent_earlier(journal: Journal | None) -> tuple[Usage, Counter[str]]:
    """The usage so far, and how many turns of each script are used."""
    usage, turns = Usage(), Counter[str]()
    if journal is None:
        return usage, turns
    with refusing_bad_store():
        starts = (RunSpec.model_validate(entry.data) for entry in journal.all(STARTED))
        moves = [move for spec in starts if (move := Move.of(spec, journal.store.path))]
        for entry in journal.entries([USAGE, SCRIPT], None):
            if USAGE.of(entry):
                usage += Usage(**entry.data)
            else:
                name = entry.data["model"]
                turns[next((new for move in moves if (new := move.model_name(name)) != name), name)] += 1
    return usage, turns


async def carry_out(
    prepared: PreparedRun, on_drive: Callable[[LocalDriver], None] = lambda drive: None
) -> Result[Any]:
    """Drive a run as far as it goes. If that is cancelled, it is recorded and announced as interrupted."""
    drive, is_interrupted = None, True
    async with in_its_turn(prepared) as prepared, broadcasting(listeners := listeners_for(prepared)) as emit:
        stream = AnswerStream(prepared.bundle.programs, emit) if prepared.options.listeners else None
        try:
            async with _runner(prepared, emit, listeners) as runner:
                runner.engine.turns.stream = runner.engine.packer.stream = stream
                on_drive(drive := runner.drive())
                emit(RunStarted(prepared.spec.id, prepared.bundle.root.name))
                await drive.to_rest()
                is_interrupted = False
        finally:
            if drive:
                await runner.until_free()
                result = runner.conclude(drive, is_interrupted=is_interrupted)
                if stream:
                    stream.conclude(result)
                emit(RunEnded(result))
    return result
