"""Requests, tokens, memory, time and busy requests of `--each`, through the command and with the journal on."""

import argparse
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from agentrun.runtime.tokens import count_tokens
from tests.batch.shouting import PLAN, serving, shouted, texts_in
from tests.command import AGENTRUN, ROOT
from tests.models.servers import Reply

REQUESTS_AT_ONCE = 8
SECONDS_A_REPLY = 0.2
RULE = "Keep to the wording of the ticket, and add nothing of your own. "

# A child starts out with its parent's peak, so a small process stands in between.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_maxrss / (1024 ** 2 if sys.platform == "darwin" else 1024), used.ru_utime + used.ru_stime)
"""
MODEL = """
from agentrun import Model
from tests.batch.shouting import Shouter

Model.register("shouter", Shouter)
"""


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float
    store_bytes: int


def text_of(number: int) -> str:
    return f"my parcel {number} is late"


def run(rows: int, plan: dict[str, object], *flags: str) -> Cost:
    """Raises unless every row ends up beside its own answer."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "plan.json").write_text(json.dumps(PLAN | plan))
        (folder / "model.py").write_text(MODEL)
        (folder / "rows.csv").write_text("text\n" + "".join(f"{text_of(n)}\n" for n in range(rows)))
        command = [AGENTRUN, "plan.json", "--each", "rows.csv", "-o", "out.csv", "-q", *flags]
        env = {key: value for key, value in os.environ.items() if not key.startswith("AGENTRUN_")}
        began = time.monotonic()
        measured = subprocess.check_output(
            [sys.executable, "-c", MEASURE, *command], cwd=folder, env=env | {"PYTHONPATH": str(ROOT)}
        )
        seconds = time.monotonic() - began
        expected = ["text,loud,error", *(f"{text_of(n)},{text_of(n).upper()}," for n in range(rows))]
        if (folder / "out.csv").read_text().splitlines() != expected:
            raise SystemExit("the results are wrong")
        megabytes, cpu_seconds = map(float, measured.split())
        return Cost(seconds, cpu_seconds, megabytes, (folder / ".agentrun/runs.db").stat().st_size)


def ask_server(
    rows: int, plan: dict[str, object], *flags: str, delay: float = 0
) -> tuple[list[int], list[float]]:
    """The input tokens of each request, and when each came."""
    tokens, times = [], []

    def reply(body: dict[str, object]) -> Reply:
        times.append(time.monotonic())
        tokens.append(
            count_tokens(json.dumps([body["messages"], body["response_format"]], separators=(",", ":")))
        )
        time.sleep(delay)
        return Reply(shouted(texts_in(body["messages"])))

    with serving(reply) as server:
        run(rows, plan | {"model": {"name": server.model, "base_url": server.url}}, *flags)
    return tokens, times


def show(name: str, figure: str, target: str, is_met: bool) -> bool:
    print(f"{name:<52} {figure:>8}   target {target:<14} {'ok' if is_met else 'MISSED'}")
    return is_met


def packing(rows: int) -> list[bool]:
    plan = {"instructions": RULE * (400 // count_tokens(RULE))}
    packed, alone = ask_server(rows, plan)[0], ask_server(rows, plan, "--limit", "batch=1")[0]
    most, share = rows * 105 // 1000, sum(packed) / sum(alone)
    return [
        show(f"Requests for {rows:,} rows", str(len(packed)), f"at most {most}", len(packed) <= most),
        show("Input tokens, against one request a row", f"{share:.1%}", "at most 20%", share <= 0.2),
    ]


def scaling(rows: int) -> list[bool]:
    plan = {"imports": ["model.py"], "model": "shouter:any"}
    few, many = run(rows // 10, plan), run(rows, plan)
    for count, cost in ((rows // 10, few), (rows, many)):
        print(
            f"  {count:,} rows: {cost.seconds:.1f} s ({cost.cpu_seconds:.1f} s of CPU), {cost.megabytes:.0f} MB,"
            f" and {cost.store_bytes // count} bytes a row in the store"
        )
    memory, duration = many.megabytes / few.megabytes, many.seconds / few.seconds
    return [
        show("Peak memory for ten times the rows", f"{memory:.2f}x", "at most 1.25x", memory <= 1.25),
        show("Time for ten times the rows", f"{duration:.1f}x", "at most 12x", duration <= 12),
    ]


def busyness(rows: int) -> list[bool]:
    times = ask_server(rows, {}, "--limit", f"requests={REQUESTS_AT_ONCE}", delay=SECONDS_A_REPLY)[1]
    span = max(times) + SECONDS_A_REPLY - min(times)
    busy = len(times) * SECONDS_A_REPLY / (REQUESTS_AT_ONCE * span)
    return [
        show("Allowed requests that are busy, at 200 ms a reply", f"{busy:.1%}", "at least 90%", busy >= 0.9)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use fewer rows")
    quick = parser.parse_args().quick
    met = [
        *packing(200 if quick else 1000),
        *scaling(10_000 if quick else 100_000),
        *busyness(800 if quick else 4000),
    ]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
