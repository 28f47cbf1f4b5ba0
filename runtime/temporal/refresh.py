"""Bringing a stored run up to date with what the cluster has done meanwhile."""

import asyncio
import logging

from agentrun.runtime.journal.events import Journal
from agentrun.runtime.journal.locks import hold, is_held
from agentrun.runtime.launch.listeners import broadcasting
from agentrun.runtime.launch.order import Order
from agentrun.runtime.launch.session import recorders_for
from agentrun.runtime.temporal import cluster
from agentrun.runtime.temporal.following import Follower
from agentrun.runtime.temporal.mirror import Mirror
from agentrun.schemas.errors import Fatal

log = logging.getLogger("agentrun")


def refresh(journal: Journal, order: Order) -> None:
    """For a process that holds the run."""
    try:
        asyncio.run(_catch_up(journal, order))
    except Fatal as fatal:
        log.warning("the journal may be behind the cluster: %s", fatal)


def refresh_if_free(journal: Journal, order: Order) -> None:
    """A command that is attached keeps the journal up to date by itself."""
    if not is_held(journal.store, journal.id):
        with hold(journal.store, journal.id):
            refresh(journal, order)


async def _catch_up(journal: Journal, order: Order) -> None:
    async with broadcasting(recorders_for(journal, order)) as emit:
        mirror = Mirror(journal, emit)
        if not (copies := [copy for copy in mirror.copies.values() if copy.state == "open"]):
            return
        with cluster.faults_explained():
            follower = Follower(await cluster.connect(), mirror)
            for copy in copies:
                # Windows take turns, so none after one that hasn't begun has anything to tell.
                if not await follower.catch_up(copy) or not (copy.place or copy.is_closed):
                    break
