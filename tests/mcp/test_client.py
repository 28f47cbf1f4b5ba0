"""Plans that use MCP servers."""

import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import anyio
import pytest

import agentrun
from tests.mcp.servers import HERE, SHOP, assert_all_ended, calling, noted, rough

pytestmark = pytest.mark.usefixtures("shell")


@contextmanager
def shop_over_http():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        argv = [SHOP["command"], *SHOP["args"], str(listener.fileno())]
        process = subprocess.Popen(argv, pass_fds=[listener.fileno()])
    with process:
        try:
            yield url
        finally:
            process.kill()


def test_a_workflow_calls_tools_with_no_model(monkeypatch):
    monkeypatch.setenv("TOKEN", "not-to-be-read")
    result = agentrun.run(
        calling(
            SHOP,
            {"_tool": "it.order", "id": 4},
            {"_tool": "it.add", "a": "†state.r0.id", "b": 1},
            {"_tool": "it.note"},
            {"_tool": "std.set", "value": "†state.r2"},
            {"_tool": "it.photo"},
            {"_tool": "it.refund", "_outputPath": "†state.paid || †state.r5.error"},
        )
    )
    assert result.output == [
        {"id": 4, "total": 40},
        {"result": 5},
        "†secret.TOKEN",
        "†secret.TOKEN",
        ["A pixel.", "data:image/png;base64,iVBORw=="],
        {"error": {"type": "ToolError", "message": "Error executing tool refund: the till is empty"}},
    ]
    assert result.usage.requests == 0


def test_an_agent_is_offered_all_of_a_servers_tools(shell):
    call = {"_tool": "it.order", "id": 2, "_outputPath": "†state.order"}
    turns = [{"calls": [call], "output": None}, {"calls": [], "output": "†state.order"}]
    shell.write({"script.yaml": {"turns": turns}})
    plan = {"mcp": {"it": SHOP}, "tools": {"it.*": None}, "output": "object"}
    result = agentrun.run(plan, model="script:script.yaml", trace="trace.jsonl")
    assert result.output == {"id": 2, "total": 20}
    assert all(text in shell.read("trace.jsonl") for text in ("Look an order up.", "it.refund", "discount"))


def test_calls_are_checked_against_the_servers_schemas():
    plan = calling(SHOP, {"_tool": "it.order", "id": "four"}, {"_tool": "it.ordr"})
    with pytest.raises(agentrun.PlanError) as raised:
        agentrun.load(plan)
    for text in ("must be an integer", "did you mean `it.order`?"):
        assert text in str(raised.value)


def test_a_server_over_http(monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2-hunter2")
    with shop_over_http() as url:
        monkeypatch.setenv("SHOP", url)
        server = {"url": "†env.SHOP", "headers": {"Authorization": "Bearer †secret.TOKEN", "X-Till": 3}}
        headers = [{"_tool": "it.header", "name": name} for name in ("authorization", "x-till")]
        assert agentrun.run(calling(server, *headers)).output == ["Bearer [secret TOKEN]", "3"]

        with pytest.raises(agentrun.PlanError, match=r"`it` failed: .*HTTP 404"):
            agentrun.load(calling({"url": f"{url}/wrong"}, {"_tool": "it.note"}))
        with pytest.raises(agentrun.RunFailed, match=r"TimeoutError: the MCP server `it` didn't answer"):
            agentrun.run(calling(server, {"_tool": "it.wait", "_timeout": 0.1}))
        with pytest.raises(agentrun.RunFailed, match=r"McpError: the MCP server `it`"):
            agentrun.run(calling(server, {"_tool": "it.crash"}))


def test_pages_of_tools_with_odd_schemas():
    plan = calling(
        rough(),
        {"_tool": "it.old", "pair": ["a", 1]},
        {"_tool": "it.hidden", "id": 7},
        {"_tool": "it.broken", "x": 1},
        tools={"it.*": None},
    )
    assert agentrun.run(plan).output == [{"pair": ["a", 1]}, {"_id": 7}, {"x": 1}]
    with pytest.raises(agentrun.PlanError, match="must be more than 0"):
        agentrun.load(calling(rough(), {"_tool": "it.old", "pair": ["a", 0]}))


def test_settings_are_read_from_the_environment_and_beside_the_plan(shell, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2-hunter2")
    monkeypatch.setenv("REGION", "north")
    server = {
        "command": "bin/python",
        "args": ["rough.py", 8080, "$env.REGION", "†env.UNSET || 'plain'", "†secret.TOKEN", "$$env.REGION"],
        "env": {"KEY": "†secret.TOKEN", "DEBUG": True},
    }
    shell.write({"sub/plan.yaml": calling(server, {"_tool": "it.about"})})
    shutil.copy(HERE / "rough.py", "sub")
    Path("sub/bin").mkdir()
    Path("sub/bin/python").symlink_to(Path(sys.executable).resolve())
    [about] = shell("sub/plan.yaml").json
    assert about["args"] == ["8080", "north", "plain", "[secret TOKEN]", "$env.REGION"]
    assert (about["env"]["KEY"], about["env"]["DEBUG"]) == ("[secret TOKEN]", "true")
    assert "REGION" not in about["env"]
    assert about["cwd"] == str(shell.folder / "sub")
    assert not any(
        b"hunter2" in file.read_bytes() for file in Path(".agentrun").glob("runs.db*") if file.is_file()
    )
    assert len(noted("sub/started")) == 1
    assert_all_ended("sub")


def test_a_batch_has_one_connection(shell):
    rows = "n\n" + "".join(f"{n}\n" for n in range(300))
    plan = calling(rough(), {"_tool": "it.echo", "n": "†input.n"}, input={"properties": {"n": "integer"}})
    shell.write({"plan.yaml": plan, "rows.csv": rows})
    lines = shell("plan.yaml", "--each", "rows.csv", "-q").lines
    assert [line["output"] for line in lines] == [[{"n": n}] for n in range(300)]
    assert len(noted("started")) == 1
    assert_all_ended()


def test_a_delegate_has_its_own_server_of_the_same_name(shell):
    shell.write({"inner/plan.yaml": calling(rough("inner"), {"_tool": "it.about"})})
    tools = {"inner": {"_delegate": "inner/plan.yaml"}}
    plan = calling(rough("outer"), {"_tool": "it.about"}, {"_tool": "inner"}, tools=tools)
    outer, [inner] = agentrun.run(plan).output
    assert (outer["args"], inner["args"]) == (["outer"], ["inner"])
    assert_all_ended()
    assert_all_ended("inner")


@pytest.mark.anyio
async def test_concurrent_runs_of_one_plan_each_have_a_server():
    plan = agentrun.load(calling(rough(), {"_tool": "it.about"}, {"_tool": "it.about"}))
    pids = []

    async def run():
        pids.append({about["pid"] for about in (await plan.arun()).output})

    async with anyio.create_task_group() as tasks:
        for _ in range(3):
            tasks.start_soon(run)
    assert sorted(str(pid) for (pid,) in pids) == sorted(noted("started"))
    assert_all_ended()


@pytest.mark.parametrize(
    ("server", "complaint"),
    [
        ({}, "needs a `command` to start, or a `url`"),
        ({"command": "a", "url": "http://127.0.0.1"}, "not both"),
        ({"command": "a", "headers": {"A": "b"}}, "can't have `headers`"),
        ({"url": "127.0.0.1"}, "starts with http://"),
        ({"url": "†secret.UNSET"}, "†secret.UNSET is missing"),
        ({"url": "http://127.0.0.1", "headers": {"A": "b\nc"}}, "one line of ASCII"),
        ({"command": "a", "args": ["†input.x"]}, "can't read †input.x"),
        ({"command": "no-such-program --now"}, "put its arguments in `args`"),
    ],
)
def test_a_bad_server_is_the_only_problem(server, complaint):
    with pytest.raises(agentrun.PlanError) as raised:
        agentrun.load(
            calling(server, {"_tool": "it.anything", "x": 1}, tools={"it.*": None, "it.other": None})
        )
    [problem] = raised.value.problems
    assert complaint in str(problem)


def test_a_reference_inside_an_argument_gets_a_warning():
    plan = agentrun.load(calling(rough("--key=†secret.TOKEN"), {"_tool": "it.about"}))
    assert ["in the middle of text" in warning.message for warning in plan.warnings] == [True]
    assert plan.run().output[0]["args"] == ["--key=†secret.TOKEN"]
