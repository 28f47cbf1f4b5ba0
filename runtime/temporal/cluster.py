"""Reaching the cluster, and making sure that a worker is there."""

import asyncio
import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, Final

from temporalio.client import Client, WorkflowFailureError
from temporalio.envconfig import ClientConfig
from temporalio.service import RPCError

from agentrun.runtime.temporal.served import queue_for
from agentrun.runtime.temporal.wire import CONVERTER
from agentrun.runtime.temporal.workflows import RollCall
from agentrun.schemas.errors import Fatal, some_of

log = logging.getLogger("agentrun")

_SECONDS_TO_CONNECT: Final = 10
_SECONDS_TO_ANSWER: Final = 8
"""Enough for a worker that was started together with the command."""


class ClusterUnavailable(Fatal):
    pass


class NoWorker(Fatal):
    pass


async def connect() -> Client:
    """By Temporal's own settings: its environment variables, and its profiles."""
    address = "localhost:7233"
    try:
        settings: dict[str, Any] = dict(ClientConfig.load_client_connect_config())
        address = settings["target_host"] = settings.get("target_host") or address
        async with asyncio.timeout(_SECONDS_TO_CONNECT):
            return await Client.connect(**settings, data_converter=CONVERTER)
    except (RuntimeError, ValueError, OSError) as error:
        reason = "it refused the connection" if "refused" in str(error) else str(error) or "it didn't answer"
        remedy = "start one with `temporal server start-dev`, or set TEMPORAL_ADDRESS"
        raise ClusterUnavailable(
            f"no Temporal cluster can be reached at {address}: {reason}; {remedy}"
        ) from None


@contextmanager
def faults_explained() -> Iterator[None]:
    try:
        yield
    except* RPCError as errors:
        remedy = "check TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and TEMPORAL_API_KEY"
        raise ClusterUnavailable(f"the Temporal cluster says: {errors.exceptions[0]} ({remedy})") from None
    except* Fatal as errors:
        raise errors.exceptions[0] from None


async def require_worker(client: Client, name: str, version: str) -> None:
    others = asyncio.create_task(_versions_served(client, name, queue_for(name)))
    try:
        if await _versions_served(client, name, queue_for(name, version)):
            return
        versions = await others
    finally:
        others.cancel()
    if versions:
        cause = f"the workers have another version of `{name}` ({some_of(versions)}, and this run needs {version})"
        raise NoWorker(f"{cause}; start `agentrun worker` on the same plan and the same agentrun")
    raise NoWorker(
        f"no worker serves `{name}` on the task queue {queue_for(name)}; start `agentrun worker PLAN`"
    )


async def _versions_served(client: Client, name: str, queue: str) -> list[str]:
    with suppress(WorkflowFailureError):
        return await client.execute_workflow(
            RollCall.run,
            name,
            id=f"roll-call-{secrets.token_hex(8)}",
            task_queue=queue,
            execution_timeout=timedelta(seconds=_SECONDS_TO_ANSWER),
            task_timeout=timedelta(seconds=2),
        )
    return []
