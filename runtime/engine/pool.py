"""Workers that are reused, since starting a task costs as much as a trivial Call."""

from collections import deque
from collections.abc import Awaitable, Callable
from typing import Final, TypeAlias

from anyio.abc import TaskGroup
from anyio.lowlevel import checkpoint

Job: TypeAlias = Callable[[], Awaitable[Callable[[], None]]]
"""It gives what to do once it has ended. Its worker is free by then, so a chain of jobs needs only one."""

_JOBS_BETWEEN_PAUSES: Final = 64


class Pool:
    def __init__(self, tasks: TaskGroup, size: int) -> None:
        self._tasks, self._size = tasks, size
        self._jobs: deque[Job] = deque()
        self._workers = self._free = 0

    def submit(self, job: Job) -> None:
        self._jobs.append(job)
        if len(self._jobs) > self._free and self._workers < self._size:
            self._workers += 1
            self._free += 1
            self._tasks.start_soon(self._work)

    async def _work(self) -> None:
        done = 0
        while self._jobs:
            self._free -= 1
            finish = await self._jobs.popleft()()
            self._free += 1
            finish()
            # Jobs that never wait would otherwise keep Ctrl-C and other runs from being heard.
            if (done := done + 1) % _JOBS_BETWEEN_PAUSES == 0:
                await checkpoint()
        self._free -= 1
        self._workers -= 1
