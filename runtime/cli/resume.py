"""`agentrun resume`, and the commands that answer a run and then resume it."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import click

from agentrun.runtime.cli import streams
from agentrun.runtime.cli.drive import drive
from agentrun.runtime.cli.flags import Driving, driving_flags
from agentrun.runtime.cli.inputs import as_typed, read_pairs, read_value
from agentrun.runtime.cli.logs import configure_logs
from agentrun.runtime.cli.outcome import check_can_write
from agentrun.runtime.cli.overwriting import check_order
from agentrun.runtime.engine.people import answered, approved, rejected
from agentrun.runtime.extras import require_extra
from agentrun.runtime.journal.events import Journal
from agentrun.runtime.launch.answers import choose, record
from agentrun.runtime.launch.job import held_run, order_of, record_resume, resumed_job
from agentrun.schemas.errors import PlanError, Problem

all_flag = click.option("--all", "every", is_flag=True, help="Every Call that is waiting.")


@click.command()
@click.argument("run", required=False)
@driving_flags
def resume(driving: Driving, run: str | None) -> int:
    """Go on with a stored run, by default the latest. Nothing that was recorded runs again."""
    return _resume(driving, run, None)


@click.command()
@click.argument("run")
@click.argument("calls", nargs=-1, metavar="[CALL]...")
@click.option("-i", "pairs", multiple=True, metavar="KEY=VALUE", help="Change a parameter.")
@all_flag
@driving_flags
def approve(driving: Driving, run: str, calls: tuple[str, ...], pairs: tuple[str, ...], every: bool) -> int:
    """Approve waiting Calls, and resume. Without CALL or --all, exactly one must be waiting."""

    def give(journal: Journal) -> None:
        chosen = choose(journal, calls, every=every, verb="approve")
        record(
            journal,
            chosen,
            lambda question: approved(question, read_pairs(pairs, question.schema), deep=True),
        )

    return _resume(driving, run, give)


@click.command()
@click.argument("run")
@click.argument("calls", nargs=-1, metavar="[CALL]...")
@click.option("--reason", default="", help="Why. An agent is told.")
@all_flag
@driving_flags
def reject(driving: Driving, run: str, calls: tuple[str, ...], reason: str, every: bool) -> int:
    """Reject waiting Calls, and resume. Without CALL or --all, exactly one must be waiting."""

    def give(journal: Journal) -> None:
        record(
            journal, choose(journal, calls, every=every, verb="reject"), lambda _: rejected(as_typed(reason))
        )

    return _resume(driving, run, give)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("run")
@click.argument("words", nargs=-1, required=True, metavar="[CALL] VALUE")
@driving_flags
def answer(driving: Driving, run: str, words: tuple[str, ...]) -> int:
    """Answer a waiting question, and resume. VALUE is read by its schema, and @FILE reads a file."""
    if len(words) > 2:
        raise PlanError(Problem(f"an answer is one value, not {' '.join(words)}", "put it in quotes"))

    def give(journal: Journal) -> None:
        chosen = choose(journal, words[:-1], verb="answer")
        record(journal, chosen, lambda question: answered(question, read_value(words[-1], question.schema)))

    return _resume(driving, run, give)


def _resume(driving: Driving, run: str | None, give_answers: Callable[[Journal], None] | None) -> int:
    streams.results()
    configure_logs(driving)
    assert driving.store
    with held_run(driving.store, run) as journal:
        order = order_of(journal)
        order = order.changed(out=str(driving.out.absolute()) if driving.out else order.out)
        if order.engine == "temporal":
            require_extra("temporal", "a run on Temporal", "temporalio")
            from agentrun.runtime.temporal.refresh import refresh

            refresh(journal, order)
        if give_answers:
            give_answers(journal)
        job = replace(resumed_job(journal, order, driving.options()), is_answering=give_answers is not None)
        if Path(order.folder).is_dir() and Path(order.folder) != Path.cwd():
            driving = replace(driving, store=journal.store.path)
            os.chdir(order.folder)  # Its file Tools are confined to the folder where it began.
            job = replace(job, library=order.load())
        if order.batch is not None:
            from agentrun.runtime.cli.batch import resume_batch

            return resume_batch(job, driving)
        check_can_write(order)
        check_order(job.library, job.order, driving)
        record_resume(job)
        return drive(job, driving)
