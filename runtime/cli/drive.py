"""Driving one run from the terminal."""

from dataclasses import replace
from typing import Any

from agentrun.runtime.cli.flags import Driving
from agentrun.runtime.cli.outcome import report
from agentrun.runtime.cli.signals import until_stopped
from agentrun.runtime.cli.watching import watching
from agentrun.runtime.launch.job import Job
from agentrun.runtime.launch.session import carry_out
from agentrun.schemas.events import Event, RunEnded
from agentrun.schemas.result import Result


def drive(job: Job, driving: Driving) -> int:
    """Gives the exit status."""
    result: Result[Any] = Result(job.order.id, "interrupted", None)

    def keep_result(event: Event) -> None:
        nonlocal result
        if isinstance(event, RunEnded):
            result = event.result

    with watching(job, driving) as options:
        job = replace(job, options=replace(options, listeners=[*options.listeners, keep_result]))
        if job.order.engine == "temporal":
            from agentrun.runtime.temporal.attach import carry_out_on_temporal

            until_stopped(carry_out_on_temporal(job))
        else:
            until_stopped(carry_out(job))
    return report(result, job, driving)
