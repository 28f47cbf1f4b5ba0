"""What the command prints when a run has come to rest."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Final

from agentrun.runtime.cli import streams
from agentrun.runtime.cli.flags import Driving
from agentrun.runtime.cli.logs import log_line
from agentrun.runtime.files.atomic import check_writable, write_atomically
from agentrun.runtime.journal.store import default_store
from agentrun.runtime.launch.job import Job
from agentrun.runtime.launch.order import Order
from agentrun.schemas.errors import PlanError, Problem
from agentrun.schemas.result import Question, Result, describe_errors
from agentrun.schemas.values import to_json, to_text

EXIT_STATUS: Final = {"done": 0, "failed": 1, "waiting": 3, "interrupted": 130}
_MOST_SHOWN: Final = 20


def check_can_write(order: Order) -> None:
    try:
        if order.out:
            check_writable(Path(order.out))
    except OSError as error:
        raise PlanError(
            Problem(f"the result can't be written: {error.strerror}", file=order.out or "")
        ) from None


def report(result: Result[Any], job: Job, driving: Driving) -> int:
    """Gives the exit status."""
    if result.status == "done" and job.order.out:
        text = to_text(result.output)
        write_atomically(Path(job.order.out), (text if text.endswith("\n") else f"{text}\n").encode())
    if driving.as_json:
        streams.print_result(result.as_json())
    elif result.status == "done" and not job.order.out:
        streams.print_result(result.output)
    if result.status != "done":
        errors = describe_errors(result) if result.status == "failed" else []
        for line in [*errors[:_MOST_SHOWN], *_more(errors, "errors")]:
            log_line(driving, "error", line)
        for line in next_steps(result.id, result.status, result.waiting, driving):
            log_line(driving, "", line)
    return EXIT_STATUS[result.status]


def next_steps(run: str, status: str, waiting: Sequence[Question], driving: Driving) -> Iterator[str]:
    """What is waiting, and the commands that go on from here."""
    is_usual = driving.store is None or driving.store.absolute() == default_store().absolute()
    store = "" if is_usual else f" --store {shlex.quote(str(driving.store))}"
    for question in waiting[:_MOST_SHOWN] if status != "interrupted" else ():
        call, target = question.call, f"{run} {shlex.quote(question.call.id)}"
        yield f"{call.id} is waiting: {question.text}" + (
            "" if question.kind == "answer" else f" {to_json(call.params)}"
        )
        if driving.store and question.kind == "answer":
            yield f"  agentrun answer {target} VALUE{store}"
        elif driving.store:
            yield f"  agentrun approve {target}{store}"
            yield f"  agentrun reject {target} --reason TEXT{store}"
    yield from _more(waiting, f"waiting Calls, which `agentrun show {run}{store}` lists")
    if driving.store is None and status == "waiting":
        yield "Nothing was stored, so it can't be answered. Run it without --no-store, or approve with --yes."
    elif driving.store and status != "waiting":
        yield f"The run {'failed' if status == 'failed' else 'was stopped'}. To go on: agentrun resume {run}{store}"


def _more(items: Sequence[object], name: str) -> list[str]:
    return [f"and {len(items) - _MOST_SHOWN} more {name}"] if len(items) > _MOST_SHOWN else []
