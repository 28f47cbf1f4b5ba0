"""Losing a worker, the command or the cluster."""

import asyncio
from collections import Counter
from pathlib import Path

import pytest
from temporalio.client import Client
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

import agentrun
from agentrun.runtime.temporal import limits, served
from agentrun.runtime.temporal.wire import CONVERTER
from agentrun.runtime.temporal.worker import WORKFLOWS
from tests.temporal.cluster import free_port, histories, until, worker, worker_in_this_process

ENGINE = ("--engine", "temporal")
CODE = """
    import asyncio, os
    from pathlib import Path
    from agentrun import Activity

    @Activity.register
    async def work(n: int, until: str = ".", token: str = "") -> str:
        with Path("ran").open("a") as file:
            file.write(f"{n} {os.getpid()}\\n")
        while not Path(until).exists():
            await asyncio.sleep(0.02)
        return f"did {n}{token}"
"""
ROWS = """
    imports: [code.py]
    input: {properties: {n: integer}}
    tools: {judge: {properties: {text: string}}}
    limits: {concurrency: 8}
    plan:
      - {_tool: work, n: †input.n, _outputPath: †state.did}
      - {_tool: judge, text: †state.did, _outputPath: †state.verdict}
    return: [†state.did, †state.verdict]
"""
GUARDED = """
    imports: [code.py]
    tools: {pay: {_activity: work, _confirm: true}}
    plan:
      - {_tool: work, n: 1, token: †secret.TOKEN, _outputPath: †state.first}
      - {_tool: pay, n: †input.n || 2, _outputPath: †state.second}
"""


def ran(shell):
    """Each start of an activity, as (n, process id)."""
    lines = shell.read("ran").splitlines() if Path("ran").exists() else []
    return [tuple(map(int, line.split())) for line in lines]


def replay(address, run):
    plan = served.Served(Path("plan.yaml"))
    served.by_version[plan.version] = plan
    replayer = Replayer(
        workflows=WORKFLOWS, data_converter=CONVERTER, workflow_runner=UnsandboxedWorkflowRunner()
    )
    recorded = histories(address, run)
    assert recorded
    for history in recorded:
        asyncio.run(replayer.replay_workflow(history))
    return recorded


def test_a_batch_outlives_a_worker_and_the_command(shell, address):
    rows = "n\n" + "".join(f"{n}\n" for n in range(500))
    shell.write(
        {"code.py": CODE, "plan.yaml": ROWS, "rows.csv": rows, "script.yaml": "latent: [{_output: fine}]"}
    )
    words = ["plan.yaml", "--each", "rows.csv", "-m", "script:script.yaml", "-q", *ENGINE]
    with worker(shell, "plan.yaml") as doomed, worker(shell, "plan.yaml"), shell.start(*words) as command:
        until(lambda: len(ran(shell)) > 100 and len({pid for _, pid in ran(shell)}) == 2)
        doomed.kill()
        until(lambda: len(ran(shell)) > 300)
        command.kill()
        until(lambda: len(ran(shell)) > 420)
        done = shell("resume")
    assert [row["output"] for row in done.lines] == [[f"did {n}", "fine"] for n in range(500)]
    # Only what the dead worker had in its hands may have started twice.
    repeated = {n for n, count in Counter(n for n, _ in ran(shell)).items() if count > 1}
    assert len(repeated) <= 8 and repeated <= {n for n, pid in ran(shell) if pid == doomed.pid}
    result = agentrun.show()
    assert result.status == "done" and result.usage.requests < 250
    replay(address, result.id)


def test_an_approval_survives_a_restart_of_every_worker(shell, address):
    shell.write({"code.py": CODE, "plan.yaml": GUARDED})
    with worker(shell, "plan.yaml", env={"TOKEN": "hunter2-hunter2"}):
        run = shell("plan.yaml", "--json", *ENGINE, status=3).json["id"]
    assert "agentrun approve" in shell("show", run).out
    with worker(shell, "plan.yaml"):
        assert shell("approve", run, "-i", "n=5").json == {"first": "did 1[secret TOKEN]", "second": "did 5"}
    assert [n for n, _ in ran(shell)] == [1, 5]
    (history,) = replay(address, run)
    assert not any(b"hunter2" in event.SerializeToString() for event in history.events)
    assert shell("resume", run).json["second"] == "did 5"


def test_a_run_goes_on_without_its_command(shell):
    plan = "{imports: [code.py], plan: [{_tool: work, n: 1, until: go, _outputPath: †state.a}, CALL]}"
    ask = "{_tool: std.ask, question: †state.a, _outputPath: †state.b}"
    shell.write({"code.py": CODE, "plan.yaml": plan.replace("CALL", ask)})
    with worker_in_this_process(Path("plan.yaml")):
        with shell.start("plan.yaml", *ENGINE) as command:
            until(lambda: ran(shell))
            command.terminate()
            assert (command.wait(), "goes on at the cluster" in command.stderr.read()) == (130, True)
        shell.write({"go": ""})
        until(lambda: shell("show", "--json").json["status"] == "waiting")
        assert shell("answer", agentrun.runs()[0].id, "yes").json == {"a": "did 1", "b": "yes"}
    assert len(ran(shell)) == 1


def test_a_once_call_whose_worker_is_lost_waits_for_a_person(shell):
    plan = "{imports: [code.py], tools: {work: {_once: true}}, plan: [{_tool: work, n: 1, until: go}]}"
    shell.write({"code.py": CODE, "plan.yaml": plan})
    with worker(shell, "plan.yaml") as doomed, shell.start("plan.yaml", *ENGINE) as command:
        until(lambda: ran(shell))
        doomed.kill()
        shell.write({"go": ""})
        with worker_in_this_process(Path("plan.yaml")):
            assert (command.wait(), len(ran(shell))) == (3, 1)
            shell("approve", agentrun.runs()[0].id)
    assert len(ran(shell)) == 2


def test_a_mended_plan_and_a_terminated_workflow_repeat_nothing(shell, address, monkeypatch):
    monkeypatch.setenv("TOKEN", "t")
    shell.write({"code.py": CODE, "plan.yaml": GUARDED})

    async def terminate(id):
        await (await Client.connect(address)).get_workflow_handle(id).terminate()

    with worker_in_this_process(Path("plan.yaml")):
        run = shell("plan.yaml", "--json", *ENGINE, status=3).json["id"]
        asyncio.run(terminate(run))
        shell("resume", status=3)
    shell.write({"plan.yaml": GUARDED.replace("_confirm: true", "_confirm: false")})
    with worker_in_this_process(Path("plan.yaml")):
        assert shell("resume").json == {"first": "did 1t", "second": "did 2"}
    assert [n for n, _ in ran(shell)] == [1, 2]


def test_rows_wait_and_are_approved(shell, monkeypatch):
    monkeypatch.setenv("TOKEN", "")
    shell.write(
        {
            "code.py": CODE,
            "plan.yaml": GUARDED.replace("true", "†params.n > 5"),
            "rows.jsonl": '{"n": 9}\n{"n": 3}\n',
        }
    )
    with worker_in_this_process(Path("plan.yaml")):
        first = shell("plan.yaml", "--each", "rows.jsonl", *ENGINE, status=3).lines
        assert ["waiting" in row for row in first] == [True, False]
        assert [row["output"]["second"] for row in shell("approve", agentrun.runs()[0].id).lines] == [
            "did 9",
            "did 3",
        ]
    assert sorted(n for n, _ in ran(shell)) == [1, 1, 3, 9]


@pytest.mark.parametrize("more", [[], ["--each", "rows.jsonl"], ["--no-store"]])
def test_a_full_history_goes_on_in_another_workflow(shell, monkeypatch, more):
    monkeypatch.setattr(limits, "MOST_EVENTS", 30)
    calls = [
        {"_tool": "work", "n": n, "_after": "†state.a || 0", "_outputPath": "†state.a"} for n in range(10)
    ]
    shell.write({"code.py": CODE, "plan.yaml": {"imports": ["code.py"], "plan": calls}, "rows.jsonl": "{}\n"})
    with worker_in_this_process(Path("plan.yaml")):
        assert "did 9" in shell("plan.yaml", *more, *ENGINE).out
    assert [n for n, _ in ran(shell)] == list(range(10))


def test_no_cluster_no_worker_and_another_version_are_each_named(shell):
    shell.write(
        {"plan.yaml": "return: 1", "other.yaml": "{name: plan, return: 2}", "lonely.yaml": "return: 3"}
    )
    nowhere = {"TEMPORAL_ADDRESS": f"127.0.0.1:{free_port()}"}
    for words in (["plan.yaml", *ENGINE], ["worker", "plan.yaml"]):
        assert "temporal server start-dev" in shell(*words, env=nowhere, status=1).err
        assert "TEMPORAL_NAMESPACE" in shell(*words, env={"TEMPORAL_NAMESPACE": "none"}, status=1).err
    with worker_in_this_process(Path("other.yaml")), shell.start("lonely.yaml", *ENGINE) as lonely:
        assert "another version" in shell("plan.yaml", *ENGINE, status=1).err
        assert "no worker serves `lonely`" in lonely.communicate()[1]


def test_what_cannot_fit_is_refused_by_name(shell):
    shell.write(
        {"memory.yaml": "memory: {}", "many.json": {"plan": [{"_tool": "std.set", "value": 1}] * 2001}}
    )
    assert "`memory`" in shell("memory.yaml", *ENGINE, status=2).err
    assert "2,000 Calls" in shell("many.json", *ENGINE, status=2).err
    shell.write({"plan.yaml": "plan: [{_tool: std.read_file, path: big.txt}]", "big.txt": "x" * 1_100_000})
    assert "1 MB" in shell("plan.yaml", "-i", "a=@big.txt", *ENGINE, status=2).err
    with worker_in_this_process(Path("plan.yaml")):
        assert "1 MB" in shell("plan.yaml", *ENGINE, status=1).err
