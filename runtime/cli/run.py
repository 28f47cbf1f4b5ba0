"""`agentrun PLAN`."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import click

from agentrun.runtime.cli import streams
from agentrun.runtime.cli.drive import drive
from agentrun.runtime.cli.flags import FILE, Driving, driving_flags, input_file_flag, input_flag
from agentrun.runtime.cli.inputs import Check, GivenInput
from agentrun.runtime.cli.logs import configure_logs, report_warnings
from agentrun.runtime.cli.outcome import check_can_write
from agentrun.runtime.cli.overwriting import check_outputs, refuse_overwriting
from agentrun.runtime.core.spec import paths_left
from agentrun.runtime.core.starting_data import starting_data
from agentrun.runtime.launch.lineage import inheritance
from agentrun.runtime.launch.prepared import check_input, in_session, new_spec, prepare_run
from agentrun.runtime.loading.bundle import PlanBundle, load_bundle
from agentrun.runtime.support.extras import require_extra
from agentrun.schemas.errors import PlanError, Problem


@click.command()
@click.argument("plan", type=FILE)
@input_flag
@input_file_flag
@click.option(
    "--each", metavar="ROWS", help="Run it for each row of a file, each file of a folder or glob, or -."
)
@click.option(
    "--head", type=click.IntRange(min=0), metavar="N", help="With --each, take only the first rows."
)
@click.option("--latent", multiple=True, metavar="TOOL", help="Have the model stand in for an activity.")
@click.option("--no-latent", is_flag=True, help="Refuse a plan that has latent Tools.")
@click.option("--from", "origin", metavar="RUN", help="Start from a run's state, meta and conversation.")
@click.option("--session", metavar="NAME", help="Go on with the conversation of this name, or begin it.")
@click.option("--branch", metavar="NAME", help="With --from, go on under a new branch of its version.")
@click.option(
    "--engine",
    type=click.Choice(["local", "temporal"]),
    default="local",
    help="Run it here, or on a Temporal cluster.",
)
@click.option("--estimate", is_flag=True, help="Run nothing, and say what it would cost.")
@click.option("--no-store", is_flag=True, help="Keep nothing, so that it can't be resumed.")
@driving_flags
def run(
    driving: Driving,
    plan: Path,
    pairs: tuple[str, ...],
    input_file: str | None,
    each: str | None,
    head: int | None,
    latent: tuple[str, ...],
    no_latent: bool,
    origin: str | None,
    session: str | None,
    branch: str | None,
    engine: Literal["local", "temporal"],
    estimate: bool,
    no_store: bool,
) -> int:
    """Run a plan, and print its result. `agentrun PLAN` does the same.

    \b
      agentrun triage.yaml -i ticket=@mail.txt -i order_id=A17
      agentrun triage.yaml --input ticket.json --model openai:gpt-6.1-terra
      agentrun triage.yaml --each tickets.csv -o sorted.csv

    The exit status is 0 for done, 1 for failed, 2 for a bad plan, input or command, 3 for waiting and 130
    for interrupted.
    """
    streams.results()
    configure_logs(driving)
    if each == input_file == "-":
        raise PlanError(Problem("--each and --input can't both read standard input", "put one in a file"))
    if head is not None and each is None:
        raise PlanError(Problem("--head counts the rows of a batch", "name them with --each"))
    if session is not None and (no_store or estimate):
        flag = "--no-store" if no_store else "--estimate"
        raise PlanError(
            Problem(f"a session is kept in the store, which {flag} leaves alone", "leave out one of them")
        )
    inherited = inheritance(driving.store, origin, branch)
    bundle = load_bundle(
        plan, latent=latent, no_latent=no_latent, supplied=paths_left(inherited.get("data", {}))
    )
    report_warnings(bundle.warnings, driving)
    given = GivenInput(pairs, input_file, bundle.root.schemas.get("input"), _check_for(bundle, each))
    spec = new_spec(bundle, given.value, inherited).changed(engine=engine)
    spec = in_session(spec, bundle, session, is_batch=each is not None)
    spec = spec.changed(out=driving.out and str(driving.out.absolute()))
    if engine == "temporal":
        require_extra("temporal", "`--engine temporal`", "temporalio")
        from agentrun.runtime.temporal.limits import check_run

        check_run(bundle, spec)
    check_outputs(bundle, spec, driving)
    # These files have been read whole, so -o may replace one with the result. A trace would only spoil it.
    refuse_overwriting({"--trace": driving.trace}, [(file, "a file of the input") for file in given.files])
    driving = replace(driving, store=None) if no_store else driving
    if each is None:
        check_input(bundle, spec, given.locate)
    if estimate:
        from agentrun.runtime.cli.estimate import print_estimate

        return print_estimate(bundle, spec, driving, each, head)
    if each is not None:
        from agentrun.runtime.cli.batch import start_batch

        return start_batch(bundle, spec, driving, each, head)
    check_can_write(spec)
    with prepare_run(bundle, spec, driving.options()) as prepared:
        return drive(prepared, driving)


def _check_for(bundle: PlanBundle, each: str | None) -> Check:
    """The check of the input. A batch has none here, since its rows supply the rest of the input."""
    return lambda value: [] if each else starting_data(bundle.root, {"input": value})[1]
