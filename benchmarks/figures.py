"""Measuring, and printing each figure beside its target."""

import gc
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.command import ROOT, Shell

QUICK = "--quick" in sys.argv
missed: list[str] = []

# A child starts out with its parent's peak, so a small process stands in between.
_MEASURE = """
import resource, subprocess, sys, time
began = time.monotonic()
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1024 ** 2 if sys.platform == "darwin" else 1024)
print(time.monotonic() - began, peak)
"""


def show(name: str, figure: str, target: str = "", is_met: bool = True) -> None:
    missed.extend([] if is_met else [name])
    verdict = f"target: {target:<16} {'ok' if is_met else 'MISSED'}" if target else ""
    print(f"{name:<58} {figure:>12}   {verdict}".rstrip(), flush=True)


def require(found: object, expected: object) -> None:
    if found != expected:
        raise SystemExit(f"a result is wrong: {found!r:.200} is not {expected!r:.200}")


def medians(works: Sequence[Callable[[], object]], expected: object, rounds: int = 7) -> list[float]:
    """Seconds for each. They take turns, so that a busy moment of the machine falls on all alike."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(1 if QUICK else rounds):
        for work, own in zip(works, times, strict=True):
            gc.collect()
            began = time.perf_counter()
            found = work()
            own.append(time.perf_counter() - began)
            require(found, expected)
    return [median(own) for own in times]


def process(*command: object) -> tuple[str, float, float]:
    """What it printed, its seconds, and its peak memory in MB. Bytecode is cached, as it is for users."""
    env = {key: value for key, value in os.environ.items() if not key.startswith(("AGENTRUN_", "PYTHONDONT"))}
    words = [sys.executable, "-c", _MEASURE, *map(str, command)]
    *printed, figures = subprocess.check_output(
        words, env=env | {"PYTHONPATH": str(ROOT)}, text=True
    ).splitlines()
    seconds, megabytes = map(float, figures.split())
    return "\n".join(printed), seconds, megabytes


@contextmanager
def empty_folder() -> Iterator[Shell]:
    with TemporaryDirectory() as name, chdir(name):
        yield Shell(Path(name))


def megabytes_of(store: str) -> float:
    return sum(path.stat().st_size for path in Path().glob(f"{store}*") if path.is_file()) / 1e6
