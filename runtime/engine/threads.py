"""Running a plain function in a thread, which nothing can stop once it has started."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import Any, Literal

import anyio
import anyio.to_thread

from agentrun.runtime.core.effects import RunActivity


@dataclass(frozen=True)
class Aftermath:
    """What is done for a function whose Call has been cancelled or has timed out."""

    meanwhile: Callable[[], AbstractContextManager[object]]
    """It is entered then, and left when the function has ended."""
    take: Callable[[Any], None]
    """It is given the function's result, in the function's thread."""


class _Job:
    def __init__(self, effect: RunActivity, function: Callable[[], Any], aftermath: Aftermath | None) -> None:
        self.effect, self._function, self._aftermath = effect, function, aftermath
        self.stage: Literal["queued", "running", "abandoned", "ended"] = "queued"
        self.result: Any = None
        self.error: BaseException | None = None
        self._guard, self._meanwhile = threading.Lock(), ExitStack()

    def run(self) -> None:
        with self._guard:
            if self.stage != "queued":
                return
            self.stage = "running"
        try:
            self.result = self._function()
        except BaseException as error:  # Through a future, a GeneratorExit would close the awaiting task.
            self.error = error
        self._end()

    def _end(self) -> None:
        with self._guard, self._meanwhile:
            if self.stage == "abandoned":
                self._hand_over()
            self.stage = "ended"

    def abandon(self) -> None:
        with self._guard:
            if self.stage == "running":
                self.stage = "abandoned"
                if self._aftermath:
                    self._meanwhile.enter_context(self._aftermath.meanwhile())
                return
            if self.stage == "ended":  # It ended just as it was cancelled.
                self._hand_over()
            self.stage = "ended"

    def _hand_over(self) -> None:
        if self._aftermath and self.error is None:
            self._aftermath.take(self.result)


_stragglers: list[_Job] = []
"""The functions of this process that were given up on, and may still be running."""
_stragglers_guard = threading.Lock()


class Threads:
    def __init__(self) -> None:
        self._limiter = anyio.CapacityLimiter(math.inf)
        self._abandoned: list[_Job] = []

    async def run(self, effect: RunActivity, function: Callable[[], Any], aftermath: Aftermath | None) -> Any:
        """Cancelling this returns at once, and leaves the function running."""
        job = _Job(effect, function, aftermath)
        try:
            await anyio.to_thread.run_sync(job.run, abandon_on_cancel=True, limiter=self._limiter)
        except BaseException:
            job.abandon()
            self._abandoned.append(job)
            with _stragglers_guard:
                _stragglers[:] = [other for other in (*_stragglers, job) if other.stage != "ended"]
            raise
        if job.error is not None:
            raise job.error
        return job.result

    def still_running(self) -> list[RunActivity]:
        """The effects whose functions go on though they were given up on."""
        self._abandoned = [job for job in self._abandoned if job.stage != "ended"]
        return [job.effect for job in self._abandoned]


def stragglers() -> list[RunActivity]:
    """The effects of every run whose functions go on though they were given up on."""
    return [job.effect for job in _stragglers if job.stage != "ended"]


def wait_for_stragglers(seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while stragglers() and time.monotonic() < deadline:
        time.sleep(0.02)
