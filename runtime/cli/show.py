"""`agentrun show`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Final

import click

from agentrun.runtime.batch.tally import Tally, stored_tally
from agentrun.runtime.cli import formatting, streams
from agentrun.runtime.cli.flags import Driving, store_flag
from agentrun.runtime.cli.logs import configure_logs
from agentrun.runtime.cli.outcome import answering_commands, describe_question, store_words
from agentrun.runtime.cli.streams import harmless, paint
from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.journal.entries import DECIDED
from agentrun.runtime.journal.runs import RunInfo, describe_run
from agentrun.runtime.launch.prepared import spec_of
from agentrun.runtime.launch.stored import opened_run, stored_result
from agentrun.schemas.result import CallRecord, Result

_LONGEST_VALUE: Final = 400
_DEEPEST_INDENT: Final = 16


@click.command()
@click.argument("run", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print it as one JSON object, with no value cut short.")
@store_flag
def show(run: str | None, as_json: bool, store: Path) -> int:
    """Draw a stored run, by default the latest: each Call with its status, time, parameters and result."""
    configure_logs(Driving.unattended(None, (), store))
    with opened_run(store, run) as journal:
        if (spec := spec_of(journal)).engine == "temporal" and find_spec("temporalio"):
            from agentrun.runtime.temporal.refresh import refresh_if_free

            refresh_if_free(journal, spec)
        info, result = describe_run(journal), stored_result(journal)
        decisions = [entry.data for entry in journal.all(DECIDED)]
        rows = None if spec.batch is None else stored_tally(journal)
    if as_json:
        counts = rows and {name: getattr(rows, name) for name in ("total", "done", "failed", "waiting")}
        given = {"input": spec.data.get("input"), "rows": counts, "session": spec.session}
        given |= {"caller": spec.caller, "decisions": decisions} if spec.caller or decisions else {}
        streams.print_result(asdict(info) | given | result.as_json())
        return 0
    sections = [
        _heading(info, spec, result, rows),
        _calls(result.calls, is_running=info.status == "running"),
        (
            _fact("decided", formatting.one_line("{call} {verdict} by {by}".format_map(each)))
            for each in decisions
        ),
        _ending(result, rows),
        _what_next(result, store_words(store)),
    ]
    streams.print_lines(["\n\n".join(filter(None, map("\n".join, sections)))])
    return 0


def _fact(name: str, text: str) -> str:
    return f"{paint(f'{name:7}', 'dim')} {text}"


def _heading(info: RunInfo, spec: RunSpec, result: Result[Any], rows: Tally | None) -> Iterator[str]:
    yield f"{paint(formatting.one_line(info.name), 'bold')} · {formatting.status_word(info.status)} · run {info.id}"
    facts = {
        "started": formatting.moment(info.created),
        "ended": formatting.moment(info.updated) if info.status in ("done", "failed") else "",
        "session": spec.session and harmless(spec.session),
        "from": info.origin,
        "caller": spec.caller,
        "version": info.meta and formatting.one_line(info.meta["version"]),
        "input": spec.data.get("input") and formatting.value_line(spec.data["input"], _LONGEST_VALUE),
        "rows": rows and str(rows),
        "calls": formatting.tally(Counter(call.status for call in result.calls)),
        "usage": formatting.usage_words(result.usage),
        "file": spec.out and formatting.one_line(spec.out),
    }
    yield from (_fact(name, text) for name, text in facts.items() if text)


def _calls(calls: list[CallRecord], *, is_running: bool) -> Iterator[str]:
    depths: dict[str | None, int] = {None: -1}
    turns: dict[str | None, int] = {}
    for call in calls:
        depth = depths[call.id] = min(depths.get(call.parent, -1) + 1 + bool(call.turn), _DEEPEST_INDENT)
        if call.turn and call.turn != turns.get(call.parent):
            yield "  " * (depth - 1) + paint(f"turn {call.turn}", "bold")
        turns[call.parent], indent = call.turn, "  " * depth
        status: str = call.status
        if status == "pending" and call.started is not None:
            status = "running" if is_running else "interrupted"
        tool = paint(formatting.one_line(call.tool), "bold")
        name = f"{formatting.mark(status)} {paint(formatting.one_line(call.id), 'dim')} {tool}"
        took = "" if call.seconds is None else formatting.duration(call.seconds)
        yield indent + "  ".join(
            filter(None, [name, formatting.status_word(status), took, formatting.via_word(call.via)])
        )
        details = [*formatting.values_of(call, _LONGEST_VALUE), formatting.remark(call, _LONGEST_VALUE)]
        yield from (f"{indent}    {line}" for line in details if line)


def _ending(result: Result[Any], rows: Tally | None) -> Iterator[str]:
    """The lines for a run's own errors and its output. A Call's error is shown with the Call instead."""
    errors = [error for error in result.errors if error.call is None]
    for error in dict.fromkeys([*(rows.errors if rows else ()), *errors]):
        yield _fact(
            "error", paint(formatting.one_line(f"{error.message} ({error.type})", _LONGEST_VALUE), "red")
        )
    if rows and (unlisted := rows.failed - len(rows.errors)):
        yield _fact("", f"and {formatting.count(unlisted, 'more row')} failed")
    if result.status == "done" and rows is None:
        yield _fact("output", formatting.value_line(result.output, 5 * _LONGEST_VALUE))


def _what_next(result: Result[Any], store: str) -> Iterator[str]:
    for question in result.waiting:
        yield from map(
            harmless, [describe_question(question), *answering_commands(result.id, question, store)]
        )
    if result.status in ("failed", "interrupted"):
        yield harmless(f"To go on: agentrun resume {result.id}{store}")
