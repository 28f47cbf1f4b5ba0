"""`agentrun PLAN --each ROWS`, and the resume of such a run."""

import gc
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Final

from agentrun.runtime.batch.batch import Batch, RunRows
from agentrun.runtime.batch.local import run_locally
from agentrun.runtime.batch.result_lines import input_for, output_keys, result_line
from agentrun.runtime.batch.sources import RowsMissing
from agentrun.runtime.batch.spec import BatchSpec, batch_spec, described, rows_again, rows_for
from agentrun.runtime.cli import streams
from agentrun.runtime.cli.flags import Driving
from agentrun.runtime.cli.logs import log_line
from agentrun.runtime.cli.outcome import EXIT_STATUS, next_steps, tell_unsaved
from agentrun.runtime.cli.progress import BatchProgress, summary
from agentrun.runtime.cli.signals import until_stopped
from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.files.tables.results import Results, open_results
from agentrun.runtime.files.tables.rows import Row, Rows, includes
from agentrun.runtime.files.tables.xlsx import MOST_ROWS, OTHER_FORMATS, is_xlsx
from agentrun.runtime.journal.entries import RowOutcome
from agentrun.runtime.launch.prepared import PreparedRun, prepare_run
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.schemas.errors import PlanError, Problem

_ALLOCATIONS_BETWEEN_COLLECTIONS: Final = 20_000
"""The garbage collector's threshold. At the default, it takes a fifth of a batch's time."""


def start_batch(bundle: PlanBundle, spec: RunSpec, driving: Driving, each: str, head: int | None) -> int:
    _check_targets(spec, driving, each)
    rows, options = rows_for(bundle, spec, each), driving.options()
    _check_fits(spec, rows, head)
    spec = batch_spec(bundle, spec, options, described(rows, each, head))
    with ExitStack() as stack:
        results = _open_results(bundle, spec, stack)
        prepared = stack.enter_context(prepare_run(bundle, spec, options))
        batch = _drive(prepared, rows, results, driving)
    return _report(batch, results, driving)


def resume_batch(
    resume: Callable[[Callable[[PreparedRun], None]], PreparedRun],
    check: Callable[[PreparedRun], None],
    driving: Driving,
) -> int:
    """Resume a batch, and give the exit status.

    `resume` is called with the checks that must pass before the run is recorded as resumed.
    """
    opened: list[tuple[Rows | None, Results]] = []
    finishers: list[Callable[[PreparedRun], int]] = []

    def open_files(prepared: PreparedRun) -> None:
        check(prepared)
        if (batching := BatchSpec.of(prepared.spec)).evaluation:
            from agentrun.runtime.cli.evaluating import reopen

            finishers.append(reopen(prepared, driving))
            return
        if (source := batching.source) and Path(source).is_file():
            _check_targets(prepared.spec, driving, source)
        opened.append((rows_again(prepared), _open_results(prepared.bundle, prepared.spec, stack)))

    with ExitStack() as stack:
        prepared = resume(open_files)
        for finish_evaluation in finishers:
            return finish_evaluation(prepared)
        ((rows, results),) = opened
        batch = _drive(prepared, rows, results, driving)
    return _report(batch, results, driving)


def _check_targets(spec: RunSpec, driving: Driving, source: str) -> None:
    partial = _partial(Path(spec.out)) if spec.out and driving.store is None else None
    for flag, target in [("-o", spec.out), ("-o", partial), ("--trace", driving.trace)]:
        if target and includes(source, Path(target)):
            cause = f"{flag} would replace or change a file that `--each {source}` reads"
            raise PlanError(Problem(cause, f"give {flag} another name or folder", str(target)))


def _check_fits(spec: RunSpec, rows: Rows, head: int | None) -> None:
    total = min((count for count in (rows.total, head) if count is not None), default=0)
    if spec.out and is_xlsx(spec.out) and total >= MOST_ROWS:
        cause = f"there are {total:,} rows, and a sheet holds {MOST_ROWS - 1:,} under its header"
        raise PlanError(Problem(cause, OTHER_FORMATS, spec.out))


def _partial(file: Path) -> Path:
    """Where the results go of a batch that stops early and has no store."""
    return file.parent / f"{file.stem}.partial{file.suffix}"


def _open_results(bundle: PlanBundle, spec: RunSpec, stack: ExitStack) -> Results:
    target = Path(spec.out) if spec.out else streams.results()
    columns = BatchSpec.of(spec).columns
    return stack.enter_context(open_results(target, columns, output_keys(bundle), streams.results()))


def _engine_for(spec: RunSpec) -> RunRows:
    if spec.engine == "temporal":
        from agentrun.runtime.temporal.batch import run_on_temporal

        return run_on_temporal
    return run_locally


def _drive(prepared: PreparedRun, rows: Rows | None, results: Results, driving: Driving) -> Batch:
    progress = BatchProgress(driving)
    input_of = input_for(Path(prepared.spec.out or ""))
    shares_terminal = not prepared.spec.out and streams.results().isatty()

    def write(instance: str, row: Row, outcome: RowOutcome) -> None:
        if instance == "1":
            gc.freeze()  # By now the model's SDK is imported, and no request should wait while that is searched.
        if shares_terminal:
            progress.make_way()
        results.write(result_line(instance, input_of(row), outcome))

    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS, 3, 3)
    batch = Batch(progress.watching(prepared), rows, write)
    until_stopped(progress.during(batch, batch.carry_out(_engine_for(prepared.spec))))
    if not batch.is_whole and (file := results.file):
        # A part must not pass for the whole. The store has it for a resume, and with no store, this is all.
        keeps_part = prepared.journal is None and batch.tally.ended
        results.file = _partial(file) if keeps_part else None
    return batch


def _report(batch: Batch, results: Results, driving: Driving) -> int:
    result = batch.result()
    for error in result.errors:
        log_line(
            driving, "error", error.message if error.type == "BadRow" else f"{error.message} ({error.type})"
        )
    for line in _closing_lines(batch, results, driving):
        log_line(driving, "", line)
    tell_unsaved(results.problems)
    return EXIT_STATUS["failed" if results.problems and result.status == "done" else result.status]


def _closing_lines(batch: Batch, results: Results, driving: Driving) -> Iterator[str]:
    result, tally = batch.result(), batch.tally
    if unlisted := tally.failed - len(tally.errors):
        yield f"and {unlisted:,} more rows failed"
    if not driving.quiet or result.status != "done":
        yield summary(batch) + (f". The results are in {results.file}" if results.file else "")
    if result.status != "interrupted":
        yield from next_steps(result.id, "waiting", result.waiting, driving) if result.waiting else ()
    if tally.waiting > 1 and driving.store:
        yield "In place of a Call, --all approves or rejects every one."
    if result.status in ("failed", "interrupted") and not isinstance(batch.fatal, RowsMissing):
        yield from next_steps(result.id, result.status, [], driving)
