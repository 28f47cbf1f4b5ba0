"""A server that fails gives a clear error, and leaves no process behind."""

import signal
import socket
from pathlib import Path

import pytest

import agentrun
from tests.mcp.servers import SHOP, assert_all_ended, calling, noted, rough, survivors, until

KEY = {"KEY": "†secret.TOKEN"}


@pytest.fixture(autouse=True)
def secret(shell, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2-hunter2")


def failure_of(plan):
    with pytest.raises(agentrun.RunFailed) as raised:
        agentrun.run(plan)
    [error] = raised.value.result.errors
    return error


def test_one_that_exits_at_the_start(shell):
    shell.write({"plan.yaml": calling(rough("exit", env=KEY), {"_tool": "it.echo"})})
    err = shell("plan.yaml", status=2).err
    assert "plan.yaml:1:" in err and "the MCP server `it` exited with status 7" in err
    assert "bad key [secret TOKEN]" in err and "hunter2" not in err
    assert not survivors()


def test_one_that_never_answers():
    with pytest.raises(agentrun.PlanError, match=r"(?s)`it` didn't answer within 1 s.*still thinking"):
        agentrun.load(calling(rough("mute", timeout=1), {"_tool": "it.echo"}))
    assert_all_ended()


def test_one_that_dies_in_a_call():
    error = failure_of(calling(SHOP, {"_tool": "it.crash"}))
    assert error.type == "McpError"
    assert error.message == "the MCP server `it` exited with status 3. It last said:\n    the shelf fell over"


def test_one_that_hangs_in_a_call():
    error = failure_of(calling(rough(), {"_tool": "it.hang", "_timeout": 0.5}))
    assert error.type == "TimeoutError"
    assert error.message.startswith("the MCP server `it` didn't answer within 0.5 s. It last said:")
    assert_all_ended()


def test_the_servers_timeout_covers_a_call_without_one():
    error = failure_of(calling(rough(timeout=2), {"_tool": "it.hang"}))
    assert "didn't answer within 2 s (a `_timeout` gives it longer)" in error.message


def test_the_next_call_starts_it_again():
    crash = {"_tool": "it.crash", "_outputPath": "†state.fine || †state.r0.error"}
    plan = calling(rough(env=KEY), crash, {"_tool": "it.echo", "type": "†state.r0.error.type"})
    caught, echoed = agentrun.run(plan).output
    assert caught["error"]["message"].endswith("bad key [secret TOKEN]")
    assert echoed == {"type": "McpError"}
    assert len(noted("started")) == 2
    assert_all_ended()


def test_one_that_cannot_be_started_again_stops_the_run():
    plan = agentrun.load(
        calling(
            rough(), {"_tool": "it.echo", "crash": True, "_each": list(range(50))}, limits={"concurrency": 1}
        )
    )
    Path("broken").touch()
    with pytest.raises(agentrun.RunFailed, match="McpUnavailable: the MCP server `it` exited with status 7"):
        plan.run()
    assert len(noted("started")) == 6


def test_an_address_that_is_a_secret_is_not_shown(shell, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("SHOP", f"http://127.0.0.1:{deaf.getsockname()[1]}/hunter2")
        shell.write({"plan.yaml": calling({"url": "†secret.SHOP"}, {"_tool": "it.echo"})})
        err = shell("check", "plan.yaml", status=2).err
    assert "`it` can't be reached at †secret.SHOP" in err and "hunter2" not in err


def test_a_check_leaves_nothing(shell):
    shell.write({"plan.yaml": calling(rough(), {"_tool": "it.echo"})})
    shell("check", "plan.yaml")
    assert not survivors()


@pytest.mark.parametrize(
    ("server", "number", "status"),
    [(rough(), signal.SIGINT, 130), (rough("mute"), signal.SIGINT, 130), (rough(), signal.SIGKILL, -9)],
    ids=["Ctrl-C in a Call", "Ctrl-C while it starts", "a kill"],
)
def test_stopping_the_command_ends_it(shell, server, number, status):
    shell.write({"plan.yaml": calling(server, {"_tool": "it.hang"})})
    with shell.start("plan.yaml") as process:
        until(lambda: noted("hanging"))
        process.send_signal(number)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == status
    assert_all_ended()
