"""Running a batch's rows on this machine, a window of them at a time."""

from contextlib import aclosing
from typing import Final

import anyio

from agentrun.runtime.batch.batch import Batch, Group
from agentrun.runtime.batch.endings import Ending, endings_of
from agentrun.runtime.engine.drive import Drive
from agentrun.runtime.launch.session import Session, open_session
from agentrun.schemas.events import RunEnded, RunStarted
from agentrun.schemas.model import Model

_LINGER: Final = 0.01


async def run_locally(batch: Batch) -> None:
    async with open_session(batch.job) as session:
        engine = session.engine
        engine.packer.linger = _LINGER
        batch.usage = lambda: engine.budget.usage
        engine.emit(RunStarted(batch.job.order.id, batch.job.library.root.name))
        try:
            await _Window(batch, session).slide()
            batch.fatal = None if batch.is_whole else engine.budget.stopped
        finally:
            await session.until_free()
            engine.emit(RunEnded(batch.result()))


class _Window:
    """A group starts whenever any other has ended, so a slow one takes up only its own place."""

    def __init__(self, batch: Batch, session: Session) -> None:
        self._batch, self._session, self._budget = batch, session, session.engine.budget
        self._size = _groups_at_once(batch, session)
        self._places = anyio.Semaphore(self._size, fast_acquire=True)
        self._admitting = anyio.CancelScope()

    async def slide(self) -> None:
        """After a Fatal nothing new starts, but the replies that are on their way are waited for and kept."""
        with self._admitting:
            async with aclosing(self._batch.groups()) as groups:
                async for group in groups:
                    await self._places.acquire()
                    self._session.engine.tasks.start_soon(self._run, group)
        for _ in range(self._size):
            await self._places.acquire()

    async def _run(self, group: Group) -> None:
        drive = self._session.drive(group.inputs, group.part)
        await drive.to_rest()
        if drive.run.failure or not drive.run.is_finished or self._batch.job.is_resumed:
            await self._session.until_free()
        self._batch.finish(self._endings_of(drive))
        if self._budget.stopped:
            self._admitting.cancel()
        self._places.release()

    def _endings_of(self, drive: Drive) -> dict[str, Ending]:
        """The end of a Run is recorded for the sake of its failures and questions, which most don't have."""
        run = drive.run
        if run.is_finished and not (run.failure or self._batch.job.is_resumed):
            return {row: {"output": output} for row, output in run.output.items()}
        return endings_of(run, self._session.conclude(drive))


def _groups_at_once(batch: Batch, session: Session) -> int:
    """Twice what the limits let run, so that a full pack is ready whenever a request ends."""
    limits = session.engine.budget.limits
    pack = limits.batch or max(
        [
            Model.batch,
            *(
                tool.batch or 1
                for program in session.engine.programs.values()
                for tool in program.tools.values()
            ),
        ]
    )
    return 2 * max(limits.requests, (limits.requests * pack + limits.concurrency) // batch.batching.size)
