"""Rows in, and one result for each out, in order. What runs the rows is up to an engine."""

from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Iterable, Mapping
from contextlib import aclosing, closing
from dataclasses import dataclass
from typing import Any, Final, TypeAlias

from anyio.lowlevel import checkpoint

from agentrun.acts.input import accept
from agentrun.runtime.batch.row_results import failed
from agentrun.runtime.batch.sources import RowsMissing, arriving
from agentrun.runtime.batch.spec import BatchSpec, global_input
from agentrun.runtime.batch.spill import SpillBuffer
from agentrun.runtime.batch.tally import Tally
from agentrun.runtime.core.program import Program
from agentrun.runtime.core.starting_data import partition_mistakes
from agentrun.runtime.files.tables.row import Row
from agentrun.runtime.journal.entries import ROW, RowOutcome
from agentrun.runtime.journal.writer import JournalWriter
from agentrun.runtime.launch.prepared import PreparedRun
from agentrun.schemas.errors import Fatal
from agentrun.schemas.result import Result, RunError, RunStatus
from agentrun.schemas.settings import Usage
from agentrun.schemas.values import JsonObject, merge

RunRows: TypeAlias = Callable[["Batch"], Awaitable[None]]
"""An engine: it takes every one of `groups`, and gives each to `finish`. It raises Fatal to stop the batch."""

_ROWS_BETWEEN_PAUSES: Final = 256


@dataclass(frozen=True, slots=True)
class Group:
    """The rows of one Run: a row of a workflow, or those that share an agent's Loop."""

    part: int
    """Of the journal."""
    inputs: dict[str, JsonObject]
    """By instance."""


class Batch:
    def __init__(
        self,
        prepared: PreparedRun,
        rows: Iterable[Row] | AsyncIterable[Row] | None,
        deliver: Callable[[str, Row, RowOutcome], None],
        wait_for_room: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """With no `rows`, they are read from the journal. `wait_for_room` holds the next one back."""
        self.prepared, self.batching = prepared, BatchSpec.of(prepared.spec)
        self.tally = Tally(self.batching.total)
        self.usage: Callable[[], Usage] = Usage
        """The engine replaces this, to tell what has been spent so far."""
        self.on_end: Callable[[int, RowOutcome], None] = lambda number, ending: None
        """A watcher replaces this, to hear of each row as it ends, and not only in its turn."""
        self.fatal: Fatal | None = None
        self._rows, self._deliver, self._wait_for_room = arriving(prepared, rows), deliver, wait_for_room
        self._open: SpillBuffer[tuple[Row, RowOutcome | None]] = SpillBuffer()
        """The rows that the engine has, each with how it ended before a resume."""
        self._early: SpillBuffer[tuple[Row, RowOutcome]] = SpillBuffer()
        """Those that have ended before their turn."""
        self._delivered = 0
        self._shared = global_input(prepared.bundle, prepared.spec)
        self._reading_fault: Exception | None = None

    @property
    def is_whole(self) -> bool:
        """Whether every row that there will be has been delivered."""
        return self._delivered == self.tally.total

    async def carry_out(self, run_rows: RunRows) -> None:
        """However it ends, `result` then says how things stand, and so does the journal."""
        try:
            with closing(self._open), closing(self._early):
                async with aclosing(self._rows):
                    await run_rows(self)
            if self._reading_fault:
                raise self._reading_fault
        except Fatal as fatal:
            self.fatal = fatal
        finally:
            self._record_end()

    async def groups(self) -> AsyncGenerator[Group, None]:
        """The work that is left. A row is read only when its group is asked for."""
        size, number, inputs = self.batching.size, 0, {}
        while row := await self._next_row():
            if self._is_for_a_run(number := number + 1, row):
                inputs[str(number)] = row.input
            if number % size == 0:
                if self._has_work(inputs):
                    yield Group(number - size + 1, inputs)
                inputs = {}
            if number % _ROWS_BETWEEN_PAUSES == 0:
                await checkpoint()
        if self._has_work(inputs):
            yield Group(number - number % size + 1, inputs)
        if self._reading_fault is None or isinstance(self._reading_fault, RowsMissing):
            self.tally.total = number

    def is_open(self, instance: str) -> bool:
        """Whether a row is with the engine, and has no ending yet."""
        return int(instance) in self._open

    def finish(self, endings: Mapping[str, RowOutcome]) -> None:
        """By instance, in any order."""
        for instance, ending in endings.items():
            if (number := int(instance)) in self._open:
                row, earlier = self._open.take(number)
                self._end(number, row, ending, earlier)

    def result(self) -> Result[Any]:
        tally, fatal = self.tally, self.fatal
        status: RunStatus = "failed" if tally.failed else "waiting" if tally.waiting else "done"
        if fatal or not self.is_whole:
            status = "failed" if fatal else "interrupted"
        errors = [RunError(None, type(fatal).__name__, str(fatal))] if fatal else []
        errors = [*tally.errors, *errors]
        return Result(
            self.prepared.spec.id, status, None, errors=errors, usage=self.usage(), waiting=tally.questions
        )

    async def _next_row(self) -> Row | None:
        """If reading fails, the rows before the fault still run."""
        if self._wait_for_room:
            await self._wait_for_room()
        try:
            return await anext(self._rows, None)
        except Exception as error:
            self._reading_fault = error
            return None

    def _is_for_a_run(self, number: int, row: Row) -> bool:
        """A row that is done stays in its group, since the recorded turns of the others may speak of it."""
        earlier = self._earlier_ending(number)
        if earlier and self._stands(earlier):
            self.tally.earlier += 1
            self._end(number, row, earlier, earlier)
        elif complaint := complaint_about(row, self.prepared.bundle.root, self._shared):
            self._end(number, row, failed(RunError(None, "BadRow", complaint)), earlier)
            return False
        else:
            self._open.put(number, (row, earlier))
        return True

    def _earlier_ending(self, number: int) -> RowOutcome | None:
        """One from before a redo doesn't count. The row is then replayed, and only what was named runs again."""
        journal = self.prepared.journal
        if not (journal and self.prepared.is_resumed and (endings := list(journal.all(ROW, number)))):
            return None
        return (
            None
            if any(redo.sequence > endings[-1].sequence for redo in self.prepared.redos)
            else endings[-1].data
        )

    def _stands(self, earlier: RowOutcome) -> bool:
        """An answer about one row must not try another's failure again."""
        return "output" in earlier or (self.prepared.is_answering and "error" in earlier)

    def _has_work(self, inputs: Mapping[str, JsonObject]) -> bool:
        return any(map(self.is_open, inputs))

    def _end(self, number: int, row: Row, ending: RowOutcome, earlier: RowOutcome | None) -> None:
        if self.prepared.journal and ending != earlier:
            # It can be worked out again from what is recorded, so it may wait for another's commit.
            self.prepared.journal.append(number, ROW, "", ending)
            if number % _ROWS_BETWEEN_PAUSES == 0:
                self.prepared.journal.try_commit()
        self.tally.add(number, ending)
        self.on_end(number, ending)
        self._early.put(number, (row, ending))
        while (due := self._delivered + 1) in self._early:
            self._deliver(str(due), *self._early.take(due))
            self._delivered = due

    def _record_end(self) -> None:
        if journal := self.prepared.journal:
            try:
                JournalWriter(journal, 0, self.prepared.bundle.digest).end(self.result(), {}, [])
            except Fatal as fatal:
                self.fatal = fatal


def complaint_about(row: Row, program: Program, shared: JsonObject) -> str:
    """Why a row can't run, or nothing. `shared` is the input that all rows have."""
    if row.error:
        return row.error
    filled, mistakes = accept(merge(shared, row.input), program.input_validator)
    return "; ".join(map(str, mistakes or partition_mistakes(program, {None: {"input": filled}})))
