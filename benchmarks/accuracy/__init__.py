"""Right answers from a real model, through agentrun and through a plain prompt, on the same rows."""

import argparse
from pathlib import Path

from benchmarks.accuracy import calls, distilled, latent, retrieval, tuning
from benchmarks.accuracy.asking import Server

TASKS = {
    "labels": (latent.labels, 80),
    "slots": (latent.slots, 40),
    "multiple": (calls.multiple, 20),
    "parallel": (calls.parallel, 20),
    "irrelevance": (calls.irrelevance, 20),
    "distilled": (distilled.coverage, 3080),
    "retrieval": (retrieval.top_three, 3080),
    "tune-labels": (tuning.labels, 100),
    "tune-slots": (tuning.slots, 40),
}


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks accuracy", description=__doc__)
    parser.add_argument(
        "data", type=Path, help="the folder of data files, which docs/performance.md describes"
    )
    parser.add_argument("--url", default="http://127.0.0.1:8080/v1", help="a Chat Completions server")
    parser.add_argument("--model", default="smol", help="the model's name there")
    parser.add_argument("--only", action="append", choices=TASKS, help="a task; may be repeated")
    parser.add_argument("--rows", type=int, help="rows or cases for each task, in place of its usual number")
    parser.add_argument("--skip", type=int, default=0, help="rows to pass over, so as to tune on others")
    arguments = parser.parse_args(words)
    server = Server(arguments.url, arguments.model)
    for name in arguments.only or TASKS:
        measure, usual = TASKS[name]
        print(f"\n{name}")
        measure(server, arguments.data, slice(arguments.skip, arguments.skip + (arguments.rows or usual)))
