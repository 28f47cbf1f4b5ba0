"""2,000 plans in one process, each loaded from its file and stored. Needs Linux, to count what is held."""

import gc
import json
import threading
import time
from pathlib import Path

import agentrun
from benchmarks.figures import QUICK, require, show
from tests.batch.shouting import serving, shouted, texts_in
from tests.command import Shell
from tests.models.servers import Reply

CODE = """
from agentrun import Activity

@Activity.register
def halve(n: int) -> float:
    return 1 / (n % 10) and n / 2
"""


def held() -> tuple[float, int, int]:
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * 4096 / 1e6, threading.active_count(), len(list(Path("/proc/self/fd").iterdir()))


def run_one(shell: Shell, n: int, model: object) -> None:
    """A workflow or an agent, with a thread, a delegate and a model. One in ten fails."""
    calls = [
        {"_tool": "halve", "n": n, "_outputPath": f"†state.half{n}"},
        {"_tool": "shout", "text": f"n{n}", "_outputPath": "†state.loud"},
    ]
    child = {"imports": ["code.py"], "tools": {"shout": {"properties": {"text": "string"}}}, "plan": calls}
    plan = {
        "tools": {"child": {"_delegate": "child.json"}},
        "plan": [{"_tool": "child", "_outputPath": "†state.a"}],
    }
    shell.write({"child.json": child, "plan.json": plan | ({"output": "string"} if n % 3 else {})})
    try:
        require(agentrun.run("plan.json", model=model, store="runs.db").status, "done")
    except agentrun.RunFailed:
        require(n % 30, 0)


def measure(shell: Shell) -> None:
    def reply(body: dict[str, object]) -> Reply:
        server.requests.clear()
        is_a_turn = '"calls"' in json.dumps(body.get("response_format"))
        return Reply({"calls": [], "output": "done"} if is_a_turn else shouted(texts_in(body["messages"])))

    shell.write({"code.py": CODE})
    plans, marks = 200 if QUICK else 2000, []
    with serving(reply) as server:
        for numbers in (range(200), range(200, 200 + plans)):
            for n in numbers:
                run_one(shell, n, server.settings())
            time.sleep(0.2)
            marks.append(held())
    memory, threads, files = (after - before for before, after in zip(*marks, strict=True))
    show(f"growth over {plans:,} plans: memory", f"{memory:.1f} MB", "under 5 MB", memory < 5)
    show("  threads", str(threads), "none", threads <= 0)
    show("  open files", str(files), "none", files <= 0)
