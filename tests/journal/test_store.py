"""Sharing a store, and its faults."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import agentrun
from agentrun import PlanError

STORE = Path(".agentrun/runs.db")
ECHO = {
    "plan": [{"_tool": "std.set", "value": "†input.text", "_outputPath": "†state.text"}],
    "return": "†state.text",
}
MANY_RUNS = """
import sys, agentrun
for n in range(15):
    text = f"{sys.argv[1]} {n} " * 200
    assert agentrun.run("plan.yaml", {"text": text}, store=".agentrun/runs.db").output == text
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX limits and permissions")


@pytest.fixture
def earlier(shell):
    shell.write({"plan.yaml": ECHO})
    return agentrun.run("plan.yaml", {"text": "kept " * 500}, store=STORE)


def change(statement):
    with closing(sqlite3.connect(STORE)) as db, db:
        db.execute(statement)


def test_eight_processes_use_one_new_store_at_once(shell):
    shell.write({"plan.yaml": ECHO})
    processes = [subprocess.Popen([sys.executable, "-c", MANY_RUNS, str(n)]) for n in range(8)]
    assert [process.wait() for process in processes] == [0] * 8
    assert len({agentrun.show(run.id).output for run in agentrun.runs()}) == 120


@posix_only
def test_a_full_disk(shell, earlier):
    import resource

    shell.write({"big.txt": "x" * 3_000_000, "plan.yaml": "plan: [{_tool: std.read_file, path: big.txt}]"})
    with shell.start(
        "plan.yaml", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
    ) as process:
        out, err = process.communicate()
    assert (process.returncode, out) == (1, "") and "full" in err and "Traceback" not in err
    assert agentrun.show(earlier.id).output == earlier.output
    assert agentrun.resume().status == "done"


@posix_only
def test_a_read_only_folder(shell, earlier):
    def without_root_rights():
        import ctypes

        for capability in (1, 2):  # Those that override permissions.
            os.getuid() or ctypes.CDLL(None).prctl(24, capability)

    assert (STORE.stat().st_mode & 0o777, STORE.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    STORE.parent.chmod(0o500)
    with shell.start("plan.yaml", "-i", "text=a", preexec_fn=without_root_rights) as process:
        err = process.communicate()[1]
    STORE.parent.chmod(0o700)
    assert process.returncode == 2 and "--no-store" in err
    assert agentrun.show().output == earlier.output


def test_a_truncated_store_is_named_and_left_as_it_is(earlier):
    STORE.write_bytes(content := STORE.read_bytes()[:9000])
    for use in (agentrun.show, agentrun.resume, lambda: agentrun.run(ECHO, {"text": "a"}, store=STORE)):
        with pytest.raises(PlanError, match="damaged"):
            use()
    assert STORE.read_bytes() == content


@pytest.mark.parametrize("table", ["events", "blobs"])
def test_a_changed_record_gives_no_wrong_result(earlier, table):
    change(f"UPDATE {table} SET data = replace(replace(data, 'kept', 'bent'), 'done', 'gone')")
    with pytest.raises(PlanError, match="damaged"):
        agentrun.resume()


def test_a_newer_format_is_refused_by_name(shell, earlier):
    change("PRAGMA user_version = 5")
    assert "format 4" in shell("plan.yaml", "-i", "text=a", status=2).err
    change("PRAGMA user_version = 4")
    assert agentrun.show().output == earlier.output


def test_prune_keeps_what_other_runs_use(shell, earlier):
    twin = agentrun.run("plan.yaml", {"text": earlier.output}, store=STORE)
    waiting = agentrun.run({"plan": [{"_tool": "std.ask", "question": "Well?"}]}, store=STORE)
    assert agentrun.prune(earlier.id) == [earlier.id]
    assert agentrun.show(twin.id).output == earlier.output
    assert agentrun.prune(older_than=1) == []
    shell("prune", "--older-than", 0)
    assert [run["id"] for run in shell("runs", "--json").json] == [waiting.id]
    assert b"kept kept" not in STORE.read_bytes()
    assert agentrun.answer(waiting.id, "Yes.").status == "done"


def test_an_answer_reaches_only_the_call_that_was_shown(bench):
    plan = "{tools: {note: {_confirm: true}}, plan: [{_tool: note, value: 1}, {_tool: note, value: 2}]}"
    run = bench.run(plan, store=STORE).id
    with pytest.raises(PlanError, match="2 Calls are waiting"):
        agentrun.approve(run)
    bench.write({"plan.yaml": plan.replace("value: 1", "value: 1000")})
    assert [question.call.params for question in agentrun.approve(run, all=True).waiting] == [{"value": 1000}]
    assert bench.notes == [2]
