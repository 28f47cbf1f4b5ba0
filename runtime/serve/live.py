"""A run while this server drives it."""

import asyncio
import logging
from abc import ABC, abstractmethod
from contextlib import nullcontext
from typing import cast

import anyio

from agentrun.runtime.journal.entries import CANCELLED, ENDED, Ended
from agentrun.runtime.launch.prepared import PreparedRun
from agentrun.runtime.serve.run_state import WatchedRun
from agentrun.schemas.errors import Fatal, PlanError
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.result import Question, Result, RunError
from agentrun.schemas.settings import Usage

log = logging.getLogger("agentrun")


class Live(ABC):
    """A run or a batch that this server is driving: its waiting questions, and the state that watchers see."""

    def __init__(self, prepared: PreparedRun) -> None:
        assert prepared.journal
        self.journal = prepared.journal
        self.watched = WatchedRun(prepared.bundle.root.name, prepared.spec)
        self.begun, self.ended = anyio.Event(), anyio.Event()
        self._scope = anyio.CancelScope()
        self.has_slot = self._is_cancelled = self._has_new_questions = False
        self._changed = anyio.Event()

    async def carry_out(self, slots: asyncio.Semaphore) -> None:
        """Drive the run until it ends or waits. An exception fails this run alone, and never reaches the server."""
        try:
            with self._scope:
                # One that is replayed only to be cancelled does no work, and mustn't wait in line.
                async with nullcontext() if self._is_cancelled else slots:
                    self.has_slot = True
                    await self._drive()
        except Exception as error:
            is_expected = isinstance(error, Fatal | PlanError)
            log.warning("the run %s stopped: %s", self.journal.id, error, exc_info=not is_expected)
            self._record_failure(RunError(None, type(error).__name__, str(error)))

    def stop(self) -> None:
        self._scope.cancel()

    def cancel(self, by: str, *, once_begun: bool = False) -> None:
        """Stop it on a person's word. `once_begun` lets it first be replayed, so that its stop is recorded in full."""
        self.journal.append(0, CANCELLED, "", by)
        self.journal.commit()
        self._is_cancelled = True
        if not once_begun:
            self.stop()

    def close(self) -> None:
        """Wake everyone who waits on the run. Call it once the run's lock is released, since they may resume it."""
        if self.watched.state.status == "running":
            self.watched.state.status = "interrupted"
        for event in (self.begun, self.ended, self._changed):
            event.set()

    async def until_it_can_take(self, key: str) -> None:
        """Wait until an answer to a question could be given, or the run has ended."""
        await self.begun.wait()

    @abstractmethod
    def questions(self) -> dict[str, Question]:
        """Those that can be answered now, by key."""

    @abstractmethod
    def answer(self, key: str, outcome: Outcome) -> bool:
        """Take an answer. False if that is too late, so that it must go through a resume."""

    def current(self) -> WatchedRun:
        """The run's state, up to date. Its questions are gathered only now, since thousands may come at once."""
        if self._has_new_questions:
            self.watched.set_waiting(self._shown_questions())
            self._has_new_questions = False
        return self.watched

    async def changed(self, version: int) -> None:
        while self.current().version == version and not self.ended.is_set():
            await self._news()

    async def _news(self) -> None:
        if self._changed.is_set():
            self._changed = anyio.Event()
        await self._changed.wait()

    @abstractmethod
    async def _drive(self) -> None: ...

    @abstractmethod
    def _shown_questions(self) -> dict[str, Question]: ...

    def _announce(self, *, questions: bool) -> None:
        self._has_new_questions |= questions
        self._changed.set()

    def _record_failure(self, error: RunError) -> None:
        """Record a failure outside any Call, such as an MCP server that won't start, since no terminal shows it."""
        result = Result(self.journal.id, "failed", None, errors=[error], usage=Usage())
        self.watched.settle(result)
        try:
            earlier = dict(self.journal.latest(ENDED) or ()) or result.as_json() | {"waiting": {}}
            failure = {key: result.as_json()[key] for key in ("status", "output", "errors")}
            self.journal.append(0, ENDED, "", cast(Ended, earlier | failure))
            self.journal.set_status("failed")
            self.journal.commit()
        except Fatal as fatal:
            log.warning("%s", fatal)
