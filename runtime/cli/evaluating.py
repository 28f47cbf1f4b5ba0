"""Carrying out an evaluation for `eval` or `resume`, and reporting how it ends."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from agentrun.runtime.cli import streams
from agentrun.runtime.cli.flags import Driving, read_limits
from agentrun.runtime.cli.logs import log_line
from agentrun.runtime.cli.outcome import EXIT_STATUS, check_can_write_to, next_steps
from agentrun.runtime.cli.overwriting import plan_files, refuse_overwriting, store_files
from agentrun.runtime.cli.progress import BatchProgress, summary
from agentrun.runtime.cli.scores import score_lines
from agentrun.runtime.cli.signals import until_stopped
from agentrun.runtime.evaluation.definition import Definition, Membership
from agentrun.runtime.evaluation.experiment import Experiment
from agentrun.runtime.evaluation.report.page import write_page
from agentrun.runtime.evaluation.report.wording import percent
from agentrun.runtime.evaluation.results import Evaluation
from agentrun.runtime.evaluation.source import Source
from agentrun.runtime.evaluation.trial import Trial
from agentrun.runtime.files.tables.rows import includes
from agentrun.runtime.launch.prepared import PreparedRun
from agentrun.runtime.loading.bundle import PlanBundle, load_bundle
from agentrun.schemas.errors import Fatal, PlanError, Problem


def check_targets(definition: Definition, bundles: Sequence[PlanBundle], driving: Driving) -> None:
    """Refuse a -o or a --trace that would spoil a file that the evaluation reads."""
    targets = {"-o": driving.out, "--trace": driving.trace}
    files = (plan_files(bundle, *definition.models, definition.judge) for bundle in bundles)
    refuse_overwriting(targets, store_files(driving.store), *files)
    for flag, target in targets.items():
        if target and includes(definition.rows, target):
            raise PlanError(
                Problem(f"{flag} would write over the rows", f"give {flag} another name", str(target))
            )
    if driving.out:
        if driving.out.suffix.lower() not in (".html", ".htm"):
            hint = "name it like `report.html`. For data, use `--json > scores.json`"
            raise PlanError(Problem("-o writes a web page", hint, str(driving.out)))
        check_can_write_to(driving.out)


def reopen(prepared: PreparedRun, driving: Driving) -> Callable[[PreparedRun], int]:
    """Check that the evaluation of a resumed variant can go on. What this gives then finishes it."""
    membership, run = Membership.of(prepared.spec), prepared.spec.id
    definition, limits = membership.definition, read_limits(driving.limit)
    if membership.is_tuning:
        hint = "give the same `agentrun tune` command again, and it goes on from where it was"
        raise PlanError(Problem(f"the run {run} is one step of `agentrun tune`", hint))
    if not definition.is_complete:
        cause = (
            f"the run {run} is part of an evaluation that was given rows or Python objects that aren't stored"
        )
        raise PlanError(Problem(cause, "start it again in the same way, and it goes on from where it was"))
    if (
        driving.model
        or driving.plan_model
        or driving.cache is not None
        or limits.keys() & {"batch", "turns", "depth"}
    ):
        cause = f"the run {run} is a variant in an evaluation, so only its budgets and concurrency can change"
        raise PlanError(Problem(cause, "give the new settings to `agentrun eval`"))
    definition = definition.model_copy(update={"limits": definition.limits | limits})
    out, trace = (Path(file) if file else None for file in (prepared.spec.out, prepared.spec.trace))
    driving = replace(driving, out=out, trace=trace)
    bundles = [load_bundle(Path(plan)) for plan in definition.plans]
    experiment = Experiment(definition, bundles, Source(definition.rows), driving.options())
    if experiment.key != membership.key:
        cause = f"a plan, its code or the rows have changed since the run {run} began, so the scores would be mixed"
        raise PlanError(Problem(cause, "run `agentrun eval` again. The cache has what is unchanged"))
    check_targets(definition, bundles, driving)
    return lambda resumed: carry_out(experiment, driving, resumed)


def carry_out(experiment: Experiment, driving: Driving, resumed: PreparedRun | None = None) -> int:
    """Run the variants, show the scores, and give the exit status."""

    async def watch(trial: Trial, work: Awaitable[None]) -> None:
        progress = BatchProgress(driving)
        trial.batch.prepared = progress.watching(trial.batch.prepared)
        if trial.batch.prepared.is_resumed and not (resumed or driving.quiet):
            log_line(
                driving, "", f"{trial.variant.name}: going on with the run {trial.batch.prepared.spec.id}"
            )
        await progress.during(trial.batch, work)
        if not driving.quiet or trial.is_stopped:
            log_line(driving, "", f"{trial.variant.name}: {summary(trial.batch)}")
        is_last = trial.variant is experiment.variants[-1] and not trial.is_stopped
        if is_last and experiment.judge and not driving.quiet:
            log_line(driving, "", "Asking the judge")

    try:
        evaluation = until_stopped(experiment.carry_out(watch, driving.out, resumed))
    except Fatal as fatal:
        return _report_unfinished(experiment, fatal, driving)
    if evaluation is None:
        return _report_unfinished(experiment, None, driving)
    return _report(evaluation, experiment.definition.min_accuracy, driving)


def _report(evaluation: Evaluation, floor: float | None, driving: Driving) -> int:
    is_saved = driving.out is None or _save(evaluation, driving.out, driving)
    if driving.as_json:
        streams.print_result(evaluation.as_json())
    else:
        streams.print_lines(score_lines(evaluation, is_brief=driving.quiet))
    below = [variant for variant in evaluation.variants if variant.accuracy < (floor or 0)]
    for variant in below:
        score = f"{variant.right:,} of {variant.rows:,} rows right ({percent(variant.accuracy)})"
        log_line(driving, "error", f"{variant.name} got {score}, which is below --min-accuracy {floor:g}")
    return int(bool(below) or not is_saved)


def _save(evaluation: Evaluation, file: Path, driving: Driving) -> bool:
    try:
        write_page(evaluation, file)
    except OSError as error:
        log_line(driving, "error", f"the report can't be written to {file}: {error.strerror}")
        return False
    if not driving.quiet:
        log_line(driving, "", f"The report is in {file}")
    return True


def _report_unfinished(experiment: Experiment, fatal: Fatal | None, driving: Driving) -> int:
    trials = experiment.trials
    fatal = fatal or (trials[-1].batch.fatal if trials else None)
    is_whole = len(trials) == len(experiment.variants) and not trials[-1].is_stopped
    waits = is_whole and any(trial.batch.tally.waiting for trial in trials)
    status = "failed" if fatal else "waiting" if waits else "interrupted"
    if fatal:
        log_line(driving, "error", str(fatal))
    for line in _next_steps(experiment, status, driving):
        log_line(driving, "", line)
    return EXIT_STATUS[status]


def _next_steps(experiment: Experiment, status: str, driving: Driving) -> Iterator[str]:
    results = [trial.batch.result() for trial in experiment.trials]
    if status == "waiting":
        for result in results if experiment.definition.is_complete else ():
            yield from next_steps(result.id, status, result.waiting, driving)
        yield "There are no scores while rows wait. The same command with --yes approves every Call."
    elif results and experiment.definition.is_complete:
        yield from next_steps(results[-1].id, status, [], driving)
    else:
        yield "There are no scores yet. To go on, give the same command again."
