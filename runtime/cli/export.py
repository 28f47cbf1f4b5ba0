"""`agentrun export` and `agentrun score`."""

import math
from contextlib import nullcontext
from pathlib import Path

import click

from agentrun.runtime.cli import streams
from agentrun.runtime.cli.flags import FILE, store_flag
from agentrun.runtime.cli.outcome import check_can_write_to
from agentrun.runtime.cli.overwriting import refuse_overwriting, store_files
from agentrun.runtime.files.atomic import replacing
from agentrun.runtime.journal.trajectory import add_reward, trajectory
from agentrun.runtime.launch.stored import opened_run
from agentrun.schemas.errors import PlanError, Problem
from agentrun.schemas.values import to_json


@click.command()
@click.argument("run")
@click.option("-o", "--out", type=FILE, metavar="FILE", help="Write it to this file.")
@store_flag
def export(run: str, out: Path | None, store: Path) -> int:
    """Write a run's trajectory as JSON Lines: each step's observation, reasoning, action and reward."""
    if out:
        check_can_write_to(out)
        refuse_overwriting({"-o": out}, store_files(store))
    with opened_run(store, run) as journal, replacing(out) if out else nullcontext(streams.results()) as file:
        for step in trajectory(journal):
            file.write(f"{to_json(step)}\n".encode(errors="replace"))
        file.flush()
    return 0


# A negative VALUE looks like an option.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("run")
@click.argument("value", type=float)
@store_flag
def score(run: str, value: float, store: Path) -> int:
    """Give a run a reward, which is any number. `export` shows it as a person's."""
    if not math.isfinite(value):
        raise PlanError(Problem(f"a reward can't be {value}", "give a number, such as 1 or 0.5"))
    with opened_run(store, run) as journal:
        add_reward(journal, value, "person")
        journal.commit()
    streams.tell(f"The run {journal.id} has the reward {value:g}.")
    return 0
