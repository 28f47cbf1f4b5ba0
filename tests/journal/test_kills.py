"""Real signals, to the real command."""

import signal
import threading
from pathlib import Path

import pytest

import agentrun
from tests.models.servers import OllamaServer, Reply
from tests.temporal.cluster import until

CODE = """
    import asyncio
    from pathlib import Path
    from agentrun import Activity, Call

    @Activity.register
    async def work(name: str, call: Call, until: str = ".") -> str:
        with Path("ran").open("a") as file:
            file.write(f"{name} {call.key}\\n")
        while not Path(until).exists():
            await asyncio.sleep(0.02)
        return name
"""
CHILD = """
    imports: [code.py]
    plan:
      - {_tool: work, name: first, _outputPath: †state.a}
      - {_tool: work, name: second, until: go, _after: †state.a, _outputPath: †state.b}
"""
PARENT = "{tools: {child: {_delegate: child.yaml}}, plan: [{_tool: child, _outputPath: †state.child}]}"


def ran():
    return [line.split() for line in Path("ran").read_text().splitlines()] if Path("ran").exists() else []


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_inside_a_delegate(shell, stop):
    shell.write({"code.py": CODE, "child.yaml": CHILD, "plan.yaml": PARENT})
    with shell.start("plan.yaml") as process:
        until(lambda: len(ran()) == 2)
        assert "already running" in shell("resume", status=2).err
        process.send_signal(stop)
        told = process.communicate()[1]
    (run,) = agentrun.runs()
    assert run.status == "interrupted"
    assert stop == signal.SIGKILL or (process.returncode == 130 and f"agentrun resume {run.id}" in told)
    shell.write({"go": ""})
    assert shell("resume").json == {"child": {"a": "first", "b": "second"}}
    first, second, again = ran()
    assert (first[0], again) == ("first", second)


def test_in_the_middle_of_a_reply(shell):
    call = {"_tool": "work", "name": "streamed", "_outputPath": "†state.a"}
    cut = Reply({"calls": [call], "output": "never seen"}, hold=(held := threading.Event()))
    with OllamaServer(cut, Reply({"calls": [], "output": "†state.a"})) as server:
        plan = {"imports": ["code.py"], "tools": {"work": None}, "model": server.settings().model_dump()}
        shell.write({"code.py": CODE, "plan.yaml": plan})
        with shell.start("plan.yaml") as process:
            until(lambda: ran() and agentrun.show().calls[0].status == "done")
            process.kill()
        held.set()
        assert shell("resume").out == "streamed\n"
    assert len(ran()) == 1 and "broke off" in str(server.requests[1].body["messages"])
