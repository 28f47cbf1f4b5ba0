"""200 callers at once, each with a key, while the server is killed and started again."""

import asyncio
import socket
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import httpx2

from agentrun.runtime.journal.runs import find_run, list_runs
from agentrun.runtime.journal.store import Store
from agentrun.runtime.journal.writer import stored_calls
from agentrun.runtime.serve.callers import Caller, add_key
from benchmarks.figures import QUICK, show
from tests.command import Shell

_STEPS = 5
_CODE = """
    import asyncio, random
    from agentrun import Activity

    @Activity.register
    async def step(text: str, number: int) -> str:
        with open("started", "a") as log:
            log.write(f"{text.split()[0]} c{number}\\n")
        await asyncio.sleep(random.random())
        return f"{text} {number}"
"""
_PLAN = {
    "imports": ["steps.py"],
    "plan": [
        {
            "_tool": "step",
            "text": f"†state.s{n - 1}" if n > 1 else "†input.user",
            "number": n,
            "_outputPath": f"†state.s{n}",
        }
        for n in range(1, _STEPS + 1)
    ],
    "return": f"†state.s{_STEPS}",
}


def measure(shell: Shell) -> None:
    shell.write({"steps.py": _CODE, "plan.json": _PLAN, "started": ""})
    names = [f"user{number}" for number in range(20 if QUICK else 200)]
    keys = {name: add_key(Path("keys.yaml"), Caller(name, fixed={"user": name})) for name in names}
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def start() -> subprocess.Popen[str]:
        words = ["serve", "plan.json", "--port", port, "--keys", "keys.yaml", "--resume"]
        (server := shell.start(*words, stderr=subprocess.DEVNULL)).stdout.readline()
        return server

    async def call(http: httpx2.AsyncClient, name: str) -> str:
        """It knows of no restart, and just asks again."""
        headers = {"Authorization": f"Bearer {keys[name]}", "Idempotency-Key": "the-one"}
        while True:
            with suppress(httpx2.TransportError):
                run = (await http.post("/api/runs", json={"plan": "plan"}, headers=headers)).json()
                if run["status"] == "done":
                    return run["output"]
                await http.get(f"/api/runs/{run['id']}/events", headers=headers)
            await asyncio.sleep(0.2)

    async def crowd() -> tuple[list[str], set[str]]:
        limits, server = httpx2.Limits(max_connections=None, max_keepalive_connections=0), start()
        try:
            async with httpx2.AsyncClient(
                base_url=f"http://127.0.0.1:{port}", limits=limits, timeout=300, trust_env=False
            ) as http:
                calls = asyncio.gather(*(call(http, name) for name in names))
                while len(shell.read("started").splitlines()) < len(names) * _STEPS / 2:
                    await asyncio.sleep(0.02)
                server.kill()
                server.communicate()
                finished = _finished_calls()
                server = start()
                return await calls, finished
        finally:
            server.kill()
            server.communicate()

    began = time.monotonic()
    outputs, finished = asyncio.run(crowd())
    own = sum(output == f"{name} 1 2 3 4 5" for name, output in zip(names, outputs, strict=True))
    repeated = {call for call, count in Counter(shell.read("started").splitlines()).items() if count > 1}
    with Store(".agentrun/runs.db") as store:
        runs = len(list_runs(store))
    show(
        f"callers with their own result, after {time.monotonic() - began:.0f} s",
        f"{own}",
        f"{len(names)}",
        own == len(names),
    )
    show("  runs in the store", f"{runs}", f"{len(names)}", runs == len(names))
    twice = len(repeated & finished)
    show(
        f"  of the {len(finished)} Calls finished at the kill, run twice",
        f"{twice}",
        "0",
        bool(finished) and not twice,
    )
    show("  Calls that were in flight, and ran again", f"{len(repeated - finished)}")


def _finished_calls() -> set[str]:
    with Store(".agentrun/runs.db") as store:
        calls = (
            call for info in list_runs(store) for call in stored_calls(find_run(store, info.id)).values()
        )
        return {f"{call['result'].split()[0]} {call['id']}" for call in calls if call["status"] == "done"}
