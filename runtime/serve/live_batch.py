"""A batch while this server drives it."""

from collections import Counter
from dataclasses import replace

from anyio.lowlevel import checkpoint

from agentrun.runtime.batch.batch import Batch
from agentrun.runtime.batch.local import run_locally
from agentrun.runtime.batch.row_results import RowStatus, status_of
from agentrun.runtime.journal.entries import ROW, RowOutcome
from agentrun.runtime.launch.prepared import PreparedRun, record_start
from agentrun.runtime.launch.questions import Waiting, record, waiting_in
from agentrun.runtime.launch.runner import spent_earlier
from agentrun.runtime.serve.bodies import RowCounts
from agentrun.runtime.serve.live import Live
from agentrun.runtime.serve.run_state import WatchedRun
from agentrun.runtime.serve.stored_batch import first_questions
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.result import Question


class LiveBatch(Live):
    """A batch, driven in passes over its rows.

    A row that waits has no driver. So its answer goes into the journal, where the next pass finds it.
    """

    def __init__(self, prepared: PreparedRun) -> None:
        super().__init__(prepared)
        self._prepared = prepared
        self._batch: Batch | None = None
        self._statuses: dict[int, RowStatus] = {}
        self._asked: dict[int, dict[str, Waiting]] = {}
        """By part, and then by key."""
        self._has_answers = self._is_over = False
        if prepared.is_resumed:
            self._recall()
        self._counts = Counter(self._statuses.values())

    def cancel(self, by: str, *, once_begun: bool = False) -> None:
        """There is no need to let it begin, since each row has recorded its own stop."""
        super().cancel(by)
        self._announce(questions=True)

    async def until_it_can_take(self, key: str) -> None:
        """A row that is being replayed has read its answers already, and would ask again."""
        while self._is_being_replayed(key) and not self.ended.is_set():
            await self._news()

    def questions(self) -> dict[str, Question]:
        return {key: item.question for asked in self._asked.values() for key, item in asked.items()}

    def answer(self, key: str, outcome: Outcome) -> bool:
        if self._is_over or self._scope.cancel_called:
            return False
        item = next(asked.pop(key) for asked in self._asked.values() if key in asked)
        record(self.journal, [item], lambda _: outcome)
        self._has_answers = True
        self._announce(questions=True)
        return True

    def current(self) -> WatchedRun:
        state = self.watched.state
        state.progress = RowCounts.model_validate(self._counts)
        if self._batch and (usage := self._batch.usage()).requests > state.usage.requests:
            state.usage = usage
            self.watched.version += 1
        return super().current()

    async def _drive(self) -> None:
        await checkpoint()  # It may have been cancelled already.
        try:
            await self._pass(self._prepared)
            while self._has_answers and self._batch and not self._batch.fatal:
                record_start(again := replace(self._prepared, is_resumed=True, is_answering=True))
                await self._pass(again)
        finally:
            self._is_over = True
            if self._batch:
                self.current().settle(self._batch.result())

    async def _pass(self, prepared: PreparedRun) -> None:
        self._has_answers = False
        self._batch = Batch(prepared, None, lambda instance, row, ending: None)
        self._batch.on_end = self._hear
        await self._batch.carry_out(run_locally)

    def _recall(self) -> None:
        """Start from how the rows stood, apart from the failures that are to be tried again."""
        statuses = {entry.part: status_of(entry.data) for entry in self.journal.all(ROW, None)}
        self._statuses = {n: s for n, s in statuses.items() if s != "failed" or self._prepared.is_answering}
        for item in waiting_in(self.journal):
            self._asked.setdefault(item.part, {})[item.key] = item
        self.watched.state.usage = spent_earlier(self.journal)[0]
        self._has_new_questions = True

    def _hear(self, number: int, ending: RowOutcome) -> None:
        if earlier := self._statuses.get(number):
            self._counts[earlier] -= 1
        self._statuses[number] = status = status_of(ending)
        self._counts[status] += 1
        part = self._rows_beside(number).start
        if may_ask := status == "waiting" or part in self._asked:
            self._asked[part] = {item.key: item for item in waiting_in(self.journal, part)}
        self.watched.version += 1
        self._announce(questions=may_ask)

    def _rows_beside(self, number: int) -> range:
        """Those that share a Run, and so a part of the journal, with a row."""
        size = self._batch.batching.size if self._batch else 1
        return range(first := number - (number - 1) % size, first + size)

    def _is_being_replayed(self, key: str) -> bool:
        rows = (row for part, asked in self._asked.items() if key in asked for row in self._rows_beside(part))
        return any(self._batch and self._batch.is_open(str(row)) for row in rows)

    def _shown_questions(self) -> dict[str, Question]:
        parts = () if self._is_cancelled else sorted(self._asked)
        return first_questions(item for part in parts for item in self._asked[part].values())
