"""Showing a run on standard error while it goes on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from agentrun.runtime.cli.flags import Driving
from agentrun.runtime.cli.logs import log_line
from agentrun.runtime.launch.job import Job
from agentrun.runtime.launch.options import Options
from agentrun.schemas.events import CallEnded, Event


@contextmanager
def watching(job: Job, driving: Driving) -> Iterator[Options]:
    """The job's options, with a listener that shows progress."""

    def show(event: Event) -> None:
        if isinstance(event, CallEnded):
            log_line(driving, "", f"{event.call.id} {event.call.tool}: {event.call.status}")

    yield replace(job.options, listeners=[] if driving.quiet else [show])
