"""Driving one run from the terminal."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agentrun.runtime.cli.flags import Driving
from agentrun.runtime.cli.outcome import report
from agentrun.runtime.cli.signals import until_stopped
from agentrun.runtime.cli.watching import Display
from agentrun.runtime.launch.prepared import PreparedRun
from agentrun.runtime.launch.runner import carry_out
from agentrun.schemas.events import Event, RunEnded
from agentrun.schemas.result import Result


def drive(prepared: PreparedRun, driving: Driving) -> int:
    """Carry out a run while showing its progress, print its result, and give the exit status."""
    display = Display(prepared, driving)
    return report(watched_result(prepared, display), prepared, driving, display.answer)


def watched_result(
    prepared: PreparedRun, display: Display, on_signal: Callable[[int], None] | None = None
) -> Result[Any]:
    """Carry out a run on a display, until it comes to rest or a signal stops it."""
    result: Result[Any] = Result(prepared.spec.id, "interrupted", None)

    def keep_result(event: Event) -> None:
        nonlocal result
        if isinstance(event, RunEnded):
            result = event.result

    with display.watching() as options:
        prepared = replace(prepared, options=replace(options, listeners=[*options.listeners, keep_result]))
        if prepared.spec.engine == "temporal":
            from agentrun.runtime.temporal.attach import carry_out_on_temporal

            until_stopped(carry_out_on_temporal(prepared), on_signal)
        else:
            until_stopped(carry_out(prepared), on_signal)
    return result
