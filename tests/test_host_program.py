"""The library as a guest in someone's program."""

import asyncio
import json
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import anyio
import pytest

import agentrun
from agentrun import Activity, Handler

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


@pytest.mark.anyio
@pytest.mark.parametrize("is_busy_from_the_start", [True, False])
async def test_a_busy_store_leaves_the_event_loop_free(bench, is_busy_from_the_start):
    """Only a task of the same loop ends the other writer's transaction."""
    await agentrun.arun({"return": 1}, store="runs.db")
    with closing(sqlite3.connect("runs.db", isolation_level=None)) as other:

        async def let_go():
            while not other.in_transaction:
                await anyio.sleep(0.01)
            await anyio.sleep(0.2)
            other.execute("ROLLBACK")

        @Activity.register
        async def take_store() -> None:
            if not is_busy_from_the_start:
                other.execute("BEGIN IMMEDIATE")

        if is_busy_from_the_start:
            other.execute("BEGIN IMMEDIATE")
        calls = [{"_tool": "take_store", "_outputPath": "†state.a"}, {"_tool": "note", "value": "†state.a"}]
        async with anyio.create_task_group() as group:
            group.start_soon(let_go)
            assert (await agentrun.arun({"plan": calls}, store="runs.db")).status == "done"


def test_a_handler_can_not_change_the_loaded_plan(bench):
    seen = []

    @Handler.register("meddle")
    def meddle(message, request):
        seen.append(json.dumps([request.data["shop"], request.data["state"], message.words]))
        for words in (request.data["shop"]["tags"], request.data["state"]["tags"], message.words):
            words.append("changed")
        return request

    context = [{"type": "meddle", "words": []}, {"type": "data", "kind": "shop", "data": {"tags": []}}]
    context.append({"type": "state", "state": {"tags": []}})
    plan = bench.load({"context": context, "instructions": "Say ok."})
    bench.write({"script.yaml": {"turns": [{"output": "ok"}]}})
    assert [plan.run(model="script:script.yaml").state for _ in range(2)] == [{"tags": []}] * 2
    assert set(seen) == {'[{"tags": []}, {"tags": []}, []]'}
