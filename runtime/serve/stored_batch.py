"""A served batch as the journal has it: how it stands, its rows, and its results as a file."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from agentrun.runtime.batch.result_lines import input_for, output_keys, result_line
from agentrun.runtime.batch.row_results import failed, status_of
from agentrun.runtime.batch.spec import BatchSpec
from agentrun.runtime.batch.tally import stored_tally
from agentrun.runtime.files.tables.results import open_results
from agentrun.runtime.files.tables.row import Row
from agentrun.runtime.journal.entries import INPUT, ROW, RowOutcome
from agentrun.runtime.journal.events import Journal
from agentrun.runtime.launch.questions import Waiting, waiting_in
from agentrun.runtime.launch.stored import stored_result
from agentrun.runtime.serve.batch_bodies import Format, RowFilter, RowView
from agentrun.runtime.serve.bodies import RowCounts
from agentrun.runtime.serve.run_state import WatchedRun
from agentrun.runtime.serve.stored_run import Stored, epoch_of
from agentrun.schemas.result import Question, RunError

_MOST_SHOWN: Final = 200
_NOT_RUN: Final = failed(RunError(None, "NotRun", "not run: the batch stopped before this row had ended"))


def picture_of_batch(stored: Stored) -> WatchedRun:
    journal, watched = stored.journal, WatchedRun(stored.bundle.root.name, stored.spec)
    watched.epoch = epoch_of(journal)
    result, tally = stored_result(journal), stored_tally(journal)
    watched.settle(result)
    watched.state.usage = result.usage
    watched.state.progress = RowCounts(done=tally.done, failed=tally.failed, waiting=tally.waiting)
    watched.set_waiting(first_questions(waiting_in(journal)))
    return watched


def first_questions(waiting: Iterable[Waiting]) -> dict[str, Question]:
    """As many as a batch shows at once, since they are sent again with each change."""
    return {item.key: item.question for item in islice(waiting, _MOST_SHOWN)}


def stored_rows(journal: Journal) -> Iterator[tuple[Row, RowOutcome | None]]:
    """Each in order, with how it last ended."""
    for _, entries in groupby(journal.entries([INPUT, ROW], None), attrgetter("part")):
        row, *endings = (entry.data for entry in entries)
        yield Row(**row), endings[-1] if endings else None


def row_views(stored: Stored, wanted: RowFilter) -> list[RowView]:
    views = (
        RowView(
            number=number,
            status=status_of(outcome) if outcome else "pending",
            input=row.tidied,
            output=outcome.get("output") if outcome else None,
            error=RunError(**outcome["error"]) if outcome and "error" in outcome else None,
        )
        for number, (row, outcome) in enumerate(stored_rows(stored.journal), 1)
        if number > wanted.after
    )
    return list(islice((view for view in views if wanted.status in (None, view.status)), wanted.limit))


def results_file(stored: Stored, format: Format) -> bytes:
    """What `-o` writes to a file with that extension."""
    with TemporaryDirectory() as folder:
        input_of = input_for(path := Path(folder, f"results.{format}"))
        with open_results(path, BatchSpec.of(stored.spec).columns, output_keys(stored.bundle)) as results:
            for number, (row, outcome) in enumerate(stored_rows(stored.journal), 1):
                results.write(result_line(str(number), input_of(row), outcome or _NOT_RUN))
        return path.read_bytes()
