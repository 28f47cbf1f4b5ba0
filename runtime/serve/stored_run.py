"""A run that this server isn't driving, as its watchers see it."""

from collections.abc import Iterator
from dataclasses import dataclass

from agentrun.runtime.core.run import Run
from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.engine.rereading import reread
from agentrun.runtime.journal.events import Journal
from agentrun.runtime.journal.replay import Replay
from agentrun.runtime.journal.runs import describe_run
from agentrun.runtime.journal.writer import stored_requests
from agentrun.runtime.launch.questions import waiting_in
from agentrun.runtime.launch.stored import stored_result
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.runtime.serve.run_state import WatchedRun
from agentrun.schemas.events import CallListed, TurnEnded


@dataclass(frozen=True)
class Stored:
    journal: Journal
    spec: RunSpec
    bundle: PlanBundle


def picture_of(stored: Stored) -> WatchedRun:
    journal, watched = stored.journal, WatchedRun(stored.bundle.root.name, stored.spec)
    watched.epoch = epoch_of(journal)  # First, so that what is written meanwhile counts as a change.
    result = stored_result(journal)
    for request, usage in stored_requests(journal):
        watched.add_request(request, usage)
        if request["purpose"] == "turn":
            watched.turn(request["turn"], next(iter(request["calls"]), None))
    watched.settle(result)
    for event in _replayed(stored):
        if isinstance(event, TurnEnded):
            watched.hear(event)
        elif (call := watched.calls.get(event.call.id)) and call.tool == event.call.tool:
            call.after = list(event.after)
    watched.set_waiting({item.key: item.question for item in waiting_in(journal)})
    return watched


def epoch_of(journal: Journal) -> str:
    """A text that changes whenever the stored run does."""
    return f"{describe_run(journal).status}.{journal.last_sequence()}"


def _replayed(stored: Stored) -> Iterator[CallListed | TurnEnded]:
    """Edges and delegates' votes aren't stored. The core works them out again, and no effect is done."""
    bundle = stored.bundle
    run = Run(bundle.programs, stored.spec, bundle.env(), is_watched=True)
    outputs = reread(run, Replay(stored.journal, 0, bundle.digest))
    return (output for output in outputs if isinstance(output, CallListed | TurnEnded))
