"""The command's side of one run: start its workflow or find it again, and follow it."""

import logging
from dataclasses import replace
from typing import Any

from temporalio.client import WorkflowExecutionStatus

from agentrun.runtime.launch.answers import record, waiting_in
from agentrun.runtime.launch.job import Job
from agentrun.runtime.launch.listeners import broadcasting
from agentrun.runtime.launch.session import listeners_for
from agentrun.runtime.launch.stored import result_in
from agentrun.runtime.temporal import cluster
from agentrun.runtime.temporal.following import Follower, WorkflowLost, settings_of, terms_of
from agentrun.runtime.temporal.limits import HistoryFull, check_plan
from agentrun.runtime.temporal.mirror import Copy, Mirror
from agentrun.runtime.temporal.served import queue_for
from agentrun.runtime.temporal.wire import Assignment
from agentrun.runtime.temporal.workflows import TASK_TIMEOUT, RunWorkflow
from agentrun.schemas.errors import Fatal
from agentrun.schemas.events import RunEnded, RunStarted
from agentrun.schemas.result import Result, RunError

log = logging.getLogger("agentrun")


async def carry_out_on_temporal(job: Job) -> None:
    """Cancelling this leaves the run going on the cluster."""
    check_plan(job.library)
    async with broadcasting(listeners_for(job)) as emit:
        mirror, status, errors = Mirror(job.journal, emit), "interrupted", []
        emit(RunStarted(job.order.id, job.library.root.name))
        try:
            with cluster.faults_explained():
                status = await _Attachment(job, Follower(await cluster.connect(), mirror)).to_rest()
        except Fatal as fatal:
            status, errors = "failed", [RunError(None, type(fatal).__name__, str(fatal))]
        finally:
            if status == "interrupted" and any(copy.state == "open" for copy in mirror.copies.values()):
                log.warning("the run goes on at the cluster, and a resume attaches to it again")
            result: Result[Any] = result_in(mirror.journal, status, mirror.usage)
            emit(RunEnded(replace(result, id=job.order.id, errors=errors or result.errors)))


class _Attachment:
    def __init__(self, job: Job, follower: Follower) -> None:
        self._job, self._follower, self._mirror = job, follower, follower.mirror
        self._terms, self._settings = terms_of(job), settings_of(job)
        self._is_answering = job.is_answering

    async def to_rest(self) -> str:
        """Gives the run's status."""
        copy = next(reversed(self._mirror.copies.values()), None)
        if copy and not await self._rejoin(copy):
            copy = None
        while (
            copy is None or (copy.stopped and copy.stopped.type == HistoryFull.__name__) or await self._ask()
        ):
            if copy is None or copy.is_closed:
                copy = await self._start()
            await self._follow(copy)
        ended = self._mirror.journal.latest("ended")
        self._mirror.journal.set_status(ended["status"])
        self._mirror.journal.commit()
        return str(ended["status"])

    async def _rejoin(self, copy: Copy) -> bool:
        """Whether the earlier workflow has the last word. Otherwise a new one goes on from its records."""
        follower, is_same = self._follower, copy.settings == self._settings
        if not copy.is_closed and await follower.status(copy) == WorkflowExecutionStatus.RUNNING:
            if copy.state == "resting" and not is_same:
                await follower.handle(copy).terminate(reason="The run goes on in another workflow.")
                self._mirror.mark(copy, "over")
                return False
            await cluster.require_worker(follower.client, self._job.library.root.name, copy.version)
            if not is_same:
                log.warning("the run keeps its earlier plan and settings until it next comes to rest")
            await self._follow(copy)
            return is_same or await self._rejoin(copy)
        while not copy.is_closed and not await follower.catch_up(copy):
            await cluster.require_worker(follower.client, self._job.library.root.name, copy.version)
        return is_same and (self._mirror.journal.latest("ended") or {}).get("status") == "done"

    async def _start(self) -> Copy:
        job, terms, client = self._job, self._terms, self._follower.client
        await cluster.require_worker(client, job.library.root.name, terms.version)
        id = terms.run + (f"-{len(self._mirror.copies) + 1}" if self._mirror.copies else "")
        start = job.order.start(job.library)
        assignment = Assignment(
            terms,
            start,
            job.options.yes,
            {0: {}},
            self._mirror.spent,
            self._follower.is_blind,
            self._is_answering,
        )
        copy = self._mirror.name(Copy(id, terms.version, self._settings, [0]))
        queue = queue_for(job.library.root.name, terms.version)
        await client.start_workflow(
            RunWorkflow.run, assignment, id=id, task_queue=queue, task_timeout=TASK_TIMEOUT
        )
        return copy

    async def _follow(self, copy: Copy) -> None:
        journal, endings = self._mirror.journal, self._count_endings()
        if copy.state == "resting":
            asked = journal.latest("ended")["waiting"]
            answers = {entry.key: entry.data for entry in journal.entries(["answer"]) if entry.key in asked}
            self._mirror.mark(copy, "open")
            await self._follower.signal(copy.id, "answer", answers)
        elif not copy.place:
            await self._follower.send_records(copy)
        await self._follower.follow(copy)
        if copy.is_closed and self._count_endings() == endings:
            raise WorkflowLost(f"the workflow {copy.id} was ended on the cluster before the run was")

    def _count_endings(self) -> int:
        return sum(1 for _ in self._mirror.journal.entries(["ended"]))

    async def _ask(self) -> bool:
        """Whether a person at the terminal has answered anything."""
        journal, prompt = self._mirror.journal, self._job.options.prompt
        if prompt is None or journal.latest("ended")["status"] != "waiting":
            return False
        has_answered = False
        for waiting in waiting_in(journal):
            if outcome := await prompt(waiting.question):
                record(journal, [waiting], lambda _: outcome)
                has_answered = self._is_answering = True
        journal.commit()
        return has_answered
