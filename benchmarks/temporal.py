"""A batch on one worker and on two, and the largest history of a long batch."""

import json
import os
import time
from contextlib import ExitStack

import agentrun
from benchmarks.figures import QUICK, require, show
from tests.command import Shell
from tests.temporal.cluster import development_server, histories, worker

CODE = """
import time
from agentrun import Activity

@Activity.register
def burn(n: int, seconds: float) -> int:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass
    return 2 * n
"""
PLAN = """
imports: [code.py]
input: {properties: {n: integer, seconds: number}}
plan: [{_tool: burn, n: †input.n, seconds: †input.seconds, _outputPath: †state.twice}]
return: †state.twice
"""


def batch(shell: Shell, rows: int, seconds: float, workers: int, concurrency: int) -> float:
    shell.write({"code.py": CODE, "plan.yaml": PLAN, "rows.csv": "\n".join(["n", *map(str, range(rows))])})
    words = ["plan.yaml", "--each", "rows.csv", "-i", f"seconds={seconds}", "--engine", "temporal", "-q"]
    with ExitStack() as stack:
        for _ in range(workers):
            stack.enter_context(worker(shell, "plan.yaml", "--concurrency", concurrency))
        began = time.monotonic()
        with shell.start(*words) as command:
            require([json.loads(line)["output"] for line in command.stdout], [2 * n for n in range(rows)])
        return time.monotonic() - began


def measure(shell: Shell) -> None:
    rows, many = (20, 500) if QUICK else (60, 10_000)
    with development_server() as os.environ["TEMPORAL_ADDRESS"]:
        for workers in (1, 2):
            os.environ["TEMPORAL_TASK_QUEUE"] = f"heavy-{workers}"
            show(
                f"{rows} rows of 0.5 s of CPU, workers: {workers}",
                f"{batch(shell, rows, 0.5, workers, 1):.1f} s",
            )
        os.environ["TEMPORAL_TASK_QUEUE"] = "light"
        show(f"{many:,} trivial rows, on one worker", f"{batch(shell, many, 0, 1, 64):.0f} s")
        recorded = histories(os.environ["TEMPORAL_ADDRESS"], agentrun.runs()[0].id)
    events = max(len(history.events) for history in recorded)
    size = max(sum(event.ByteSize() for event in history.events) for history in recorded) / 1e6
    show(
        f"  the longest of its {len(recorded)} histories",
        f"{events:,} events",
        "under 51,200",
        events < 51_200,
    )
    show("  the largest", f"{size:.1f} MB", "under 50 MB", size < 50)
