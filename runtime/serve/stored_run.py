"""A run that this server isn't driving, as its watchers see it."""

from dataclasses import dataclass
from typing import Any

from agentrun.runtime.core.run import Run
from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.engine.rereading import reread
from agentrun.runtime.journal.events import Journal
from agentrun.runtime.journal.outline import Outline, facts_in, stored_outline
from agentrun.runtime.journal.replay import Replay
from agentrun.runtime.journal.runs import describe_run
from agentrun.runtime.journal.writer import stored_requests
from agentrun.runtime.launch.questions import waiting_in
from agentrun.runtime.launch.stored import stored_result
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.runtime.serve.run_state import WatchedRun
from agentrun.schemas.events import Event
from agentrun.schemas.result import CallRecord, Result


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
    for record in result.calls:
        watched.set_call(record)
    if not (outline := stored_outline(journal)) and (result.calls or watched.requests):
        outline, is_same_plan = _replayed(stored, result)
        watched.state.edges = "inferred" if is_same_plan else "unknown"
    for place, fields in outline.items():
        watched.set_outline(place, fields)
    watched.settle(result)
    watched.set_waiting({item.key: item.question for item in waiting_in(journal)})
    return watched


def epoch_of(journal: Journal) -> str:
    """A text that changes whenever the stored run does."""
    return f"{describe_run(journal).status}.{journal.last_sequence()}"


def _replayed(stored: Stored, result: Result[Any]) -> tuple[Outline, bool]:
    """The outline of a run that recorded none, and whether today's plan still gives that run.

    The core works it out again, and no effect is done. Of another plan's outline, only the turns that the
    journal could answer are kept.
    """
    bundle, outline = stored.bundle, Outline()
    run = Run(bundle.programs, stored.spec, bundle.env(), is_watched=True)
    for output in reread(run, Replay(stored.journal, 0, bundle.digest, is_answering=True)):
        if isinstance(output, Event):
            for place, fields in facts_in(output):
                outline.setdefault(place, {}).update(fields)
    again = {record.id: record for record in run.result(result.usage).calls}
    is_same_plan = all(_is_same(record, again.get(record.id)) for record in result.calls)
    if is_same_plan and (result.status in ("running", "interrupted") or len(again) == len(result.calls)):
        return outline, True
    return {place: turn for place, turn in outline.items() if place[0] == "turns" and turn["solution"]}, False


def _is_same(stored: CallRecord, again: CallRecord | None) -> bool:
    if again is None or (again.tool, again.params) != (stored.tool, stored.params):
        return False
    return stored.status in ("pending", again.status)
