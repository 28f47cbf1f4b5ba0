"""`agentrun tune`."""

import os
from collections.abc import Awaitable
from pathlib import Path
from typing import Any

import click

from agentrun.runtime.cli import streams
from agentrun.runtime.cli.eval import by_field, check_flags
from agentrun.runtime.cli.flags import (
    FILE,
    Driving,
    input_file_flag,
    input_flag,
    plan_model_flag,
    read_limits,
    store_flag,
    trace_flag,
)
from agentrun.runtime.cli.formatting import one_line
from agentrun.runtime.cli.inputs import GivenInput
from agentrun.runtime.cli.logs import configure_logs, log_line, report_warnings
from agentrun.runtime.cli.outcome import EXIT_STATUS, check_can_write_to
from agentrun.runtime.cli.overwriting import Needed, plan_files, refuse_overwriting, store_files
from agentrun.runtime.cli.progress import BatchProgress
from agentrun.runtime.cli.signals import until_stopped
from agentrun.runtime.cli.tuned import report, split_words
from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.evaluation.definition import Definition
from agentrun.runtime.evaluation.experiment import Experiment
from agentrun.runtime.evaluation.source import source_of
from agentrun.runtime.evaluation.trial import Trial
from agentrun.runtime.files.tables.rows import includes
from agentrun.runtime.launch.options import Options
from agentrun.runtime.launch.prepared import new_spec
from agentrun.runtime.loading.bundle import PlanBundle, load_bundle
from agentrun.runtime.tuning.bench import RowsWait
from agentrun.runtime.tuning.plan_text import PlanText
from agentrun.runtime.tuning.tools import check_repeatable, tunable_tools
from agentrun.runtime.tuning.tuner import Tuner
from agentrun.schemas.errors import Fatal, PlanError, Problem


@click.command()
@click.argument("plan", type=FILE)
@click.argument("rows")
@click.option("-o", "--out", type=FILE, metavar="FILE", help="Write the tuned plan to this file.")
@click.option(
    "--model",
    "-m",
    "models",
    multiple=True,
    metavar="PROVIDER:NAME",
    help="A model to try for each Tool. Repeat it for more.",
)
@plan_model_flag
@click.option(
    "--min-accuracy",
    type=float,
    metavar="SHARE",
    help="Look for the cheapest that reaches this, such as 0.9.",
)
@click.option(
    "--max-requests",
    type=click.IntRange(min=1),
    metavar="N",
    help="A budget of requests for the whole command.",
)
@click.option(
    "--limit",
    multiple=True,
    metavar="KEY=VALUE",
    help="cost and tokens are budgets for the whole command. batch=N is a pack size to try.",
)
@click.option(
    "--expect", multiple=True, metavar="FIELD=COLUMN", help="Take a field's right answers from this column."
)
@click.option("--compare", multiple=True, metavar="FIELD=HOW", help="How to compare a field, as for `eval`.")
@click.option("--judge", metavar="PROVIDER:NAME", help="The model for rubrics. By default, the plan's.")
@click.option("--head", type=click.IntRange(min=1), metavar="N", help="Take only the first rows.")
@input_flag
@input_file_flag
@click.option(
    "--yes", "-y", is_flag=True, help="Run activities again for every candidate, and approve every Call."
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures and the diff as one JSON object.")
@trace_flag
@store_flag
@click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
@click.option("--verbose", "-v", count=True, help="Show each Call as it ends.")
@click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    help="With json, each line of standard error is an object.",
)
@click.option("--engine", type=click.Choice(["local", "temporal"]), default="local", hidden=True)
def tune(
    plan: Path,
    rows: str,
    models: tuple[str, ...],
    min_accuracy: float | None,
    max_requests: int | None,
    expect: tuple[str, ...],
    compare: tuple[str, ...],
    judge: str | None,
    head: int | None,
    pairs: tuple[str, ...],
    input_file: str | None,
    engine: str,
    **shared: Any,
) -> int:
    """Search for better examples, models and pack sizes for a plan's latent Tools.

    The rows have right answers, as for `eval`. The figures before and after are from rows that the search never
    sees. After an interruption, the same command goes on.

    \b
      agentrun tune triage.yaml tickets.csv -o tuned.yaml --max-requests 500
      agentrun tune triage.yaml tickets.csv -o cheap.yaml -m openai:gpt-5-mini --min-accuracy 0.9
    """
    streams.results()
    configure_logs(driving := Driving(model=None, **shared))
    check_flags("tune", rows, input_file, min_accuracy, engine)
    if driving.out is None or driving.out == Path("-"):
        raise PlanError(Problem("the tuned plan needs a file of its own", "add `-o tuned.yaml`"))
    # A Tool of its own that has a classifier is refused by name, while a delegate's goes on using it.
    tools = tunable_tools(load_bundle(plan, reads_classifiers=False), str(plan))
    report_warnings((bundle := load_bundle(plan)).warnings, driving)
    check_repeatable(bundle, str(plan), is_approved=driving.yes)
    given = GivenInput(pairs, input_file, bundle.root.schemas.get("input"))
    limits = {key: value for key, value in read_limits(driving.limit).items() if key != "batch"}
    if "seconds" in limits:
        hint = "use --max-requests, `cost` or `tokens`. Ctrl-C stops it, and the same command goes on"
        raise PlanError(Problem("`agentrun tune` has no budget of time", hint, "--limit"))
    with source_of(rows) as source:
        definition = Definition(
            plans=[str(plan)],
            inputs=[given.value],
            rows=source.name,
            head=head,
            default_model=os.environ.get("AGENTRUN_MODEL"),
            limits=limits,
            expect=by_field(expect, "--expect", "topic=label"),
            compare=by_field(compare, "--compare", "total=0.01"),
            judge=judge,
            min_accuracy=min_accuracy,
        )
        chosen = [*models, judge, driving.plan_model]
        inputs = [(file, "a file of the input") for file in given.files]
        _check_targets(driving, source.name, inputs, plan_files(bundle, *chosen))
        experiment = Experiment(definition, [bundle], source, driving.options())
        _check_targets(
            driving, source.name, plan_files(bundle)
        )  # For the files that `--compare` has imported.
        budget = {unit: experiment.variants[0].spec.limits.get(unit) for unit in ("tokens", "cost")}
        tuner = Tuner(
            experiment,
            tools,
            PlanText(plan, bundle, driving.out),
            models=[model for name in models if (model := _spec_with(bundle, model=name).model)],
            pack_sizes=_pack_sizes(bundle, driving),
            budget={
                unit: most for unit, most in (budget | {"requests": max_requests}).items() if most is not None
            },
        )
    return _carry_out(tuner, min_accuracy, driving)


def _spec_with(bundle: PlanBundle, **options: Any) -> RunSpec:
    """A flag's value is checked as a run would check it."""
    return Options(**options).applied_to(new_spec(bundle), bundle)


def _pack_sizes(bundle: PlanBundle, driving: Driving) -> list[int]:
    limits = (_spec_with(bundle, limits=read_limits((pair,))).limits for pair in driving.limit)
    return [each["batch"] for each in limits if each.get("batch")]


def _check_targets(driving: Driving, rows: str, *needed: Needed) -> None:
    assert driving.out
    targets = {"-o": driving.out, "--trace": driving.trace}
    refuse_overwriting(targets, store_files(driving.store), *needed)
    for flag, target in targets.items():
        if target and includes(rows, target):
            raise PlanError(
                Problem(f"{flag} would write over the rows", f"give {flag} another name", str(target))
            )
    check_can_write_to(driving.out)


def _carry_out(tuner: Tuner, floor: float | None, driving: Driving) -> int:
    def tell(text: str) -> None:
        if not driving.quiet:
            log_line(driving, "", one_line(text, 1000))

    async def watch(trial: Trial, work: Awaitable[None]) -> None:
        progress = BatchProgress(driving)
        trial.batch.prepared = progress.watching(trial.batch.prepared)
        await progress.during(trial.batch, work)

    tell(split_words(tuner.split))
    status, advice = "interrupted", "To go on, give the same command again."
    try:
        if tuning := until_stopped(tuner.carry_out(watch, tell)):
            return report(tuning, floor, driving)
    except RowsWait as waiting:
        status, advice = "waiting", f"The {waiting}. The same command with --yes approves every Call."
    except Fatal as fatal:
        status = "failed"
        log_line(driving, "error", str(fatal))
    log_line(driving, "", f"{driving.out} isn't written yet. {advice}")
    return EXIT_STATUS[status]
