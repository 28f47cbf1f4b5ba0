"""Sending a workflow what the journal has, and reading its transcript until it rests."""

import asyncio
import logging
from datetime import timedelta
from hashlib import sha256
from typing import Any, Final

from temporalio.client import (
    Client,
    WorkflowExecutionStatus,
    WorkflowFailureError,
    WorkflowHandle,
    WorkflowQueryFailedError,
)
from temporalio.service import RPCError, RPCStatusCode

from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.journal.entries import CALL, OUTLINE
from agentrun.runtime.journal.replay import REPLAYED
from agentrun.runtime.launch.prepared import PreparedRun
from agentrun.runtime.temporal.journal_sync import JournalSync, WorkflowRecord
from agentrun.runtime.temporal.served import version_of
from agentrun.runtime.temporal.transcript import Transcript
from agentrun.runtime.temporal.wire import Assignment, Page, Terms, encoded
from agentrun.runtime.temporal.workflows import RunWorkflow
from agentrun.schemas.errors import Fatal
from agentrun.schemas.values import JsonObject

log = logging.getLogger("agentrun")

_PATIENCE: Final = timedelta(seconds=6)
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0


class WorkflowLost(Fatal):
    pass


def terms_of(prepared: PreparedRun) -> Terms:
    spec, bundle = prepared.spec, prepared.bundle
    return Terms(
        spec.id,
        version_of(bundle),
        spec.latent,
        spec.limits_for(bundle.root),
        spec.model,
        spec.default_model,
    )


def settings_of(prepared: PreparedRun) -> str:
    settings = [terms_of(prepared), prepared.options.yes, prepared.bundle.env()]
    return sha256(encoded([*settings, *filter(None, [prepared.spec.plan_model])])).hexdigest()[:12]


class Follower:
    def __init__(self, client: Client, sync: JournalSync) -> None:
        self.client, self.sync = client, sync
        self._is_waiting_for_worker = False

    def handle(self, copy: WorkflowRecord) -> WorkflowHandle[Any, Page]:
        return self.client.get_workflow_handle_for(RunWorkflow.run, copy.id)

    @property
    def is_blind(self) -> bool:
        return any(copy.state == "lost" for copy in self.sync.copies.values())

    def assignment(
        self, prepared: PreparedRun, terms: Terms, parts: dict[int, dict[str, JsonObject]]
    ) -> Assignment:
        """A workflow's input. The paths of this machine mean nothing to a worker, so they are left out."""
        spec = prepared.spec.model_dump(exclude={"store", "path", "trace", "out", "batch"}) | {"folder": ""}
        yes, env = prepared.options.yes, prepared.bundle.env()
        return Assignment(terms, RunSpec(**spec), yes, parts, None, self.is_blind, prepared.is_answering, env)

    async def send_records(self, copy: WorkflowRecord) -> None:
        """The workflow does nothing until it has these."""
        self.sync.mark(copy, "open")
        records = Transcript()
        for part in copy.parts:
            for entry in self.sync.journal.entries([*REPLAYED, CALL, OUTLINE], part):
                records.copy(entry)
        for page in records.pages():
            await self.signal(copy.id, "recall", page)

    async def signal(self, id: str, name: str, *arguments: object) -> None:
        """One that has just ended has no more use for it."""
        try:
            await self.client.get_workflow_handle(id).signal(name, args=arguments)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise

    async def status(self, copy: WorkflowRecord) -> WorkflowExecutionStatus | None:
        """None if the cluster doesn't know it, which closes the copy."""
        try:
            return (await self.handle(copy).describe()).status
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND or "amespace" in error.message:
                raise
        self.sync.mark(copy, "lost" if copy.state == "open" else "over")
        return None

    async def follow(self, copy: WorkflowRecord) -> None:
        """Until it has ended, or waits for a person."""
        ending, pause = asyncio.create_task(self._last_page(copy)), _SHORTEST_PAUSE
        try:
            while not (await asyncio.wait([ending], timeout=pause))[0]:
                reading = asyncio.create_task(self.read(copy))
                try:
                    await asyncio.wait([reading, ending], return_when=asyncio.FIRST_COMPLETED)
                finally:
                    reading.cancel()
                if reading.done() and reading.result() and copy.state == "resting":
                    return
                pause = min(pause * 1.3, _LONGEST_PAUSE)
            while not await self.finish(copy, ending.result()):
                await asyncio.sleep(_LONGEST_PAUSE)
        finally:
            ending.cancel()

    async def catch_up(self, copy: WorkflowRecord) -> bool:
        """Copy what there is now. False if that takes a worker, and none answers."""
        status = await self.status(copy)
        if status == WorkflowExecutionStatus.RUNNING:
            return copy.state == "resting" or await self.read(copy)
        return status is None or await self.finish(copy, await self._last_page(copy))

    async def finish(self, copy: WorkflowRecord, last: Page | None) -> bool:
        """With no last page, it was ended from outside, and what it had done may be out of reach."""
        if last is None:
            is_whole = copy.state == "resting" or await self.read(copy)
            self.sync.mark(copy, "over" if is_whole else "lost")
            return True
        if last.start > copy.reader.place and not await self.read(copy):
            return False
        self.sync.take(copy, last)
        self.sync.mark(copy, "over")
        return True

    async def read(self, copy: WorkflowRecord) -> bool:
        """False if no worker answered."""
        while True:
            try:
                page = await self.handle(copy).query(
                    RunWorkflow.read, copy.reader.place, rpc_timeout=_PATIENCE
                )
            except (RPCError, WorkflowQueryFailedError) as error:
                if not self._is_waiting_for_worker:
                    log.warning("no worker answers for %s, so it waits for one (%s)", copy.id, error)
                self._is_waiting_for_worker = True
                return False
            self._is_waiting_for_worker = False
            self.sync.take(copy, page)
            if page.is_last:
                return True

    async def _last_page(self, copy: WorkflowRecord) -> Page | None:
        try:
            return await self.handle(copy).result()
        except WorkflowFailureError as error:
            log.warning("the workflow %s ended early: %s", copy.id, error.cause)
        return None
