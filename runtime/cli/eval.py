"""`agentrun eval`."""

import os
from pathlib import Path
from typing import Any

import click

from agentrun.runtime.cli import streams
from agentrun.runtime.cli.evaluating import carry_out, check_targets
from agentrun.runtime.cli.flags import (
    FILE,
    Driving,
    cache_flag,
    input_file_flag,
    input_flag,
    read_limits,
    store_flag,
    trace_flag,
    without_cases,
)
from agentrun.runtime.cli.inputs import GivenInput
from agentrun.runtime.cli.logs import configure_logs, report_warnings
from agentrun.runtime.cli.overwriting import refuse_overwriting
from agentrun.runtime.evaluation.definition import Definition
from agentrun.runtime.evaluation.experiment import Experiment
from agentrun.runtime.evaluation.source import source_of
from agentrun.runtime.loading.bundle import load_bundle
from agentrun.schemas.errors import PlanError, Problem


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PLAN... ROWS")
@click.option(
    "--expect", multiple=True, metavar="FIELD=COLUMN", help="Take a field's right answers from this column."
)
@click.option(
    "--compare",
    multiple=True,
    metavar="FIELD=HOW",
    help="A tolerance such as 0.01 or 5%, ignore-case, ignore-order, FILE.py:FUNCTION or rubric:TEXT.",
)
@click.option(
    "--judge", metavar="PROVIDER:NAME", help="The model for rubrics. By default, the first variant's."
)
@click.option(
    "--model", "-m", "models", multiple=True, metavar="PROVIDER:NAME", help="Repeat it to compare models."
)
@click.option(
    "--limit",
    multiple=True,
    metavar="KEY=VALUE",
    help="Override a limit. Repeat batch=N to compare pack sizes.",
)
@click.option(
    "--min-accuracy", type=float, metavar="SHARE", help="Exit with 1 if a variant is below this, such as 0.9."
)
@click.option("--head", type=click.IntRange(min=1), metavar="N", help="Take only the first rows.")
@input_flag
@input_file_flag
@cache_flag
@click.option("--yes", "-y", is_flag=True, help="Approve every Call.")
@click.option("-o", "--out", type=FILE, metavar="FILE.html", help="Write a report, as one web page.")
@click.option(
    "--json", "as_json", is_flag=True, help="Print the scores and the wrong rows as one JSON object."
)
@trace_flag
@store_flag
@click.option("--quiet", "-q", is_flag=True, help="Show only errors and the totals.")
@click.option("--verbose", "-v", count=True, help="Show each Call as it ends.")
@click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    help="With json, each line of standard error is an object.",
)
@click.option("--engine", type=click.Choice(["local", "temporal"]), default="local", hidden=True)
@click.option("--each", hidden=True)
def eval(
    paths: tuple[str, ...],
    expect: tuple[str, ...],
    compare: tuple[str, ...],
    judge: str | None,
    models: tuple[str, ...],
    min_accuracy: float | None,
    head: int | None,
    pairs: tuple[str, ...],
    input_file: str | None,
    engine: str,
    each: str | None,
    **shared: Any,
) -> int:
    """Run a plan on rows that have right answers, and score it.

    A column that is named like a field of the output holds that field's right answers, and the plan never
    sees it. Several plans, models or pack sizes are compared with each other.

    \b
      agentrun eval triage.yaml tickets.csv
      agentrun eval old.yaml new.yaml tickets.csv -o report.html
      agentrun eval triage.yaml tickets.csv --limit batch=1 --limit batch=10
    """
    streams.results()
    configure_logs(driving := Driving(model=None, **shared))
    *plans, rows = paths
    if each or not plans:
        raise PlanError(Problem("the rows must follow the plan", "write `agentrun eval PLAN ROWS`"))
    check_flags("eval", rows, input_file, min_accuracy, engine)
    plans = [str(plan) for plan in without_cases(list(map(Path, plans)))]
    bundles = [load_bundle(Path(plan)) for plan in plans]
    report_warnings([warning for bundle in bundles for warning in bundle.warnings], driving)
    if input_file == "-" and len(plans) > 1:
        raise PlanError(Problem("several plans can't share standard input", "put it in a file", "--input"))
    inputs = [GivenInput(pairs, input_file, bundle.root.schemas.get("input")) for bundle in bundles]
    targets = {"-o": driving.out, "--trace": driving.trace}
    refuse_overwriting(targets, [(file, "a file of the input") for file in inputs[0].files])
    limits = [read_limits((pair,)) for pair in driving.limit]
    with source_of(rows) as source:
        definition = Definition(
            plans=plans,
            inputs=[given.value for given in inputs],
            rows=source.name,
            head=head,
            models=list(models),
            default_model=os.environ.get("AGENTRUN_MODEL"),
            pack_sizes=[limit["batch"] for limit in limits if "batch" in limit],
            limits={key: value for limit in limits for key, value in limit.items() if key != "batch"},
            cache=driving.cache is not False,
            expect=by_field(expect, "--expect", "topic=label"),
            compare=by_field(compare, "--compare", "total=0.01"),
            judge=judge,
            min_accuracy=min_accuracy,
            is_complete=source.copy is None,
        )
        check_targets(definition, bundles, driving)
        experiment = Experiment(definition, bundles, source, driving.options())
        check_targets(definition, bundles, driving)  # Again, for the files that `--compare` has imported.
        return carry_out(experiment, driving)


def check_flags(command: str, rows: str, input_file: str | None, floor: float | None, engine: str) -> None:
    if engine == "temporal":
        raise PlanError(
            Problem(f"`agentrun {command}` can't run on Temporal", "run it without `--engine temporal`")
        )
    if rows == input_file == "-":
        raise PlanError(Problem("the rows and --input can't both read standard input", "put one in a file"))
    if floor is not None and not 0 <= floor <= 1:
        raise PlanError(Problem(f"{floor:g} isn't between 0 and 1", "for 90%, write 0.9", "--min-accuracy"))


def by_field(written: tuple[str, ...], flag: str, example: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in written:
        field, _, value = (part.strip() for part in pair.partition("="))
        if not (field and value):
            raise PlanError(
                Problem(f"`{pair}` needs a field and a value", f"write it as in `{flag} {example}`", flag)
            )
        if found.setdefault(field, value) != value:
            hint = "join them, as in `ignore-case,ignore-order`" if flag == "--compare" else "keep one"
            raise PlanError(Problem(f"`{field}` is given twice", hint, flag))
    return found
