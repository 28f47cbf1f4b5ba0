"""The library as a guest in someone's program."""

import asyncio
import signal
import subprocess
import sys
import threading

import anyio
import pytest

import agentrun
from agentrun import Activity

WATCH_COLLECTOR = """
import gc, sys

touched = []
for name in ("disable", "enable", "freeze", "set_threshold", "collect"):
    setattr(gc, name, lambda *_, name=name: touched.append((name, sys._getframe(1).f_globals["__name__"])))

import agentrun

print(agentrun.run({"plan": [{"_tool": "std.set", "value": 1, "_outputPath": "†state.a"}]}).output)
print([name for name, caller in touched if caller.startswith("agentrun")])
"""


def test_the_garbage_collector_is_left_alone():
    done = subprocess.run([sys.executable, "-c", WATCH_COLLECTOR], capture_output=True, text=True, check=True)
    assert done.stdout == "{'a': 1}\n[]\n"


def in_notebook(cell):
    """There an interrupt is raised in the cell, where `asyncio.run` would cancel its task."""
    loop = asyncio.new_event_loop()
    try:
        loop.run_until_complete(cell)
    finally:
        loop.close()


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal to a thread")
@pytest.mark.parametrize("host", [in_notebook, asyncio.run])
@pytest.mark.parametrize("entry", ["run", "approve"])
def test_an_interrupt_under_a_running_loop_stops_the_run(bench, request, host, entry):
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))

    @Activity.register
    async def interrupt() -> None:
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        await anyio.sleep(5)

    calls = [{"_tool": "interrupt", "_outputPath": "†state.a"}, {"_tool": "note", "value": "†state.a"}]
    plan = {"tools": {"interrupt": {"_confirm": entry == "approve"}}, "plan": calls}

    async def cell():
        agentrun.approve(agentrun.run(plan, store="runs.db").id, store="runs.db")

    with pytest.raises(KeyboardInterrupt):
        host(cell())
    assert not bench.notes
    assert [run.status for run in agentrun.runs(store="runs.db")] == ["interrupted"]
