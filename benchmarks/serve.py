"""Many runs at once, through the HTTP API on loopback."""

import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.figures import require, show
from tests.command import Shell
from tests.serve.site import serving

RUNS = 200


def measure(shell: Shell) -> None:
    """No run can end until all have started, so they really are under way together."""
    with serving(shell, "slow.yaml") as site, ThreadPoolExecutor(50) as threads:
        began, marks = time.monotonic(), [f"gate/{number}" for number in range(RUNS)]
        states = list(threads.map(lambda mark: site.post("", plan="slow", input={"until": mark}), marks))
        require([run["status"] for run in site.http.get("/api/runs?limit=1000").json()], ["running"] * RUNS)
        shell.write(dict.fromkeys(marks, ""))
        require([state["output"]["a"] for state in threads.map(site.rest, states)], marks)
        show(f"{RUNS} runs at once, each with its own result", f"{time.monotonic() - began:.1f} s")
