"""A run while this server drives it."""

import asyncio
import logging
from dataclasses import replace
from typing import cast

import anyio

from agentrun.runtime.engine.driver import LocalDriver
from agentrun.runtime.journal.entries import CANCELLED, ENDED, Ended
from agentrun.runtime.journal.writer import stored_requests
from agentrun.runtime.launch.prepared import PreparedRun
from agentrun.runtime.launch.runner import carry_out
from agentrun.runtime.serve.run_state import WatchedRun
from agentrun.schemas.errors import Fatal, PlanError
from agentrun.schemas.events import CallEnded, CallWaiting, Event, RunEnded
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.result import Question, Result, RunError
from agentrun.schemas.settings import Usage

log = logging.getLogger("agentrun")


class Live:
    """A run that this server is driving: its driver, its waiting questions, and the state that watchers see."""

    def __init__(self, prepared: PreparedRun) -> None:
        assert prepared.journal
        self.journal = prepared.journal
        self.watched = WatchedRun(prepared.bundle.root.name, prepared.spec)
        self.begun, self.ended = anyio.Event(), anyio.Event()
        self._prepared = replace(
            prepared, options=replace(prepared.options, listeners=[*prepared.options.listeners, self._hear])
        )
        self._scope = anyio.CancelScope()
        self._driver: LocalDriver | None = None
        self._waiting: set[str] = set()
        self.has_slot = self._is_cancelled = self._has_new_questions = False
        self._changed = anyio.Event()
        for request, usage in stored_requests(self.journal) if prepared.is_resumed else ():
            self.watched.add_request(request, usage)

    async def carry_out(self, slots: asyncio.Semaphore) -> None:
        """Drive the run until it ends or waits. An exception fails this run alone, and never reaches the server."""
        try:
            with self._scope:
                async with slots:
                    self.has_slot = True
                    await carry_out(self._prepared, self._keep_driver)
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

    def questions(self) -> dict[str, Question]:
        return self._driver.run.questions() if self._driver else {}

    def answer(self, key: str, outcome: Outcome) -> bool:
        """Pass an answer to the driver. False if that is too late, so that it must go through the journal."""
        call = self.questions()[key].call.id
        if self._driver is None or self._scope.cancel_called or not self._driver.answer(key, outcome):
            return False
        self._waiting.discard(call)
        self._announce(questions=True)
        return True

    def current(self) -> WatchedRun:
        """The run's state, up to date. Its questions are gathered only now, since thousands may come at once."""
        if self._has_new_questions:
            asked = self.questions().items()
            self.watched.set_waiting({key: q for key, q in asked if q.call.id in self._waiting})
            self._has_new_questions = False
        return self.watched

    async def changed(self, version: int) -> None:
        while self.current().version == version and not self.ended.is_set():
            if self._changed.is_set():
                self._changed = anyio.Event()
            await self._changed.wait()

    def _keep_driver(self, driver: LocalDriver) -> None:
        self._driver = driver
        if self._is_cancelled:
            self.stop()
        self.begun.set()

    def _hear(self, event: Event) -> None:
        self.watched.hear(event)
        if isinstance(event, CallWaiting):
            self._waiting.add(event.question.call.id)
        elif isinstance(event, RunEnded):
            self.watched.settle(event.result)
            self._waiting = {question.call.id for question in event.result.waiting if not self._is_cancelled}
        self._announce(
            questions=isinstance(event, RunEnded)
            or (bool(self._waiting) and isinstance(event, CallWaiting | CallEnded))
        )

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
