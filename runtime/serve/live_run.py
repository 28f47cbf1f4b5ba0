"""A single run while this server drives it."""

from dataclasses import replace

from agentrun.runtime.engine.driver import LocalDriver
from agentrun.runtime.journal.writer import stored_requests
from agentrun.runtime.launch.prepared import PreparedRun
from agentrun.runtime.launch.runner import carry_out
from agentrun.runtime.serve.live import Live
from agentrun.schemas.events import CallEnded, CallWaiting, Event, RunEnded
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.result import Question


class LiveRun(Live):
    """A run with one driver, which takes answers as they come."""

    def __init__(self, prepared: PreparedRun) -> None:
        super().__init__(prepared)
        self._prepared = replace(
            prepared, options=replace(prepared.options, listeners=[*prepared.options.listeners, self._hear])
        )
        self._driver: LocalDriver | None = None
        self._waiting: set[str] = set()
        for request, usage in stored_requests(self.journal) if prepared.is_resumed else ():
            self.watched.add_request(request, usage)

    def questions(self) -> dict[str, Question]:
        return self._driver.run.questions() if self._driver else {}

    def answer(self, key: str, outcome: Outcome) -> bool:
        call = self.questions()[key].call.id
        if self._driver is None or self._scope.cancel_called or not self._driver.answer(key, outcome):
            return False
        self._waiting.discard(call)
        self._announce(questions=True)
        return True

    async def _drive(self) -> None:
        await carry_out(self._prepared, self._keep_driver)

    def _shown_questions(self) -> dict[str, Question]:
        return {
            key: question for key, question in self.questions().items() if question.call.id in self._waiting
        }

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
