"""Handlers, callbacks, plugins and types."""

import os
import subprocess
import sys

import pytest
from pydantic import BaseModel

import agentrun
from agentrun import Handler, Retry, events
from tests.command import ROOT
from tests.test_packaging import run

TYPED = """
from typing import assert_type

from pydantic import BaseModel

import agentrun


class Answer(BaseModel):
    total: int


async def use() -> None:
    assert_type(agentrun.run("plan.yaml", output=Answer).output, Answer)
    assert_type(agentrun.load("plan.yaml", output=Answer).run().output.total, int)
    result = await agentrun.agent("Add up.", Answer)
    (solution,) = await agentrun.request("Add up.", Answer)
    assert_type(solution.calls[0].tool, str)
    assert_type(solution.advisors[0].scores, dict[str, float])
    assert_type(solution.get("confidence", int), int)
    result.output.totl  # wrong
    result.output.total.upper()  # wrong
    solution.output.total  # wrong
    agentrun.run("plan.yaml", modle="x")  # wrong
"""
PLUGIN = {
    "plugin/pyproject.toml": """
        [project]
        name = "agentrun-shouting"
        version = "1"
        entry-points."agentrun.plugins".shouting = "shouting"
    """,
    "plugin/shouting.py": """
        from agentrun import Handler

        @Handler.register("shout")
        def shout(message, request):
            return request.with_text(message.text.upper())
    """,
}


class Answer(BaseModel):
    total: int


def test_mypy_knows_the_type_of_the_output(shell):
    shell.write({"use.py": TYPED})
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", shell.folder / "use.py"]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8").stdout
    found = {int(line.split("use.py:")[1].split(":")[0]) for line in report.splitlines() if ": error" in line}
    assert found == {number for number, line in enumerate(TYPED.split("\n"), 1) if "# wrong" in line}, report


def test_an_installed_plugin_is_found_by_its_entry_point(shell):
    shell.write(PLUGIN | {"plan.yaml": "context: [{type: shout, text: quietly}]"})
    assert "no handler" in shell("check", "plan.yaml", status=2).err
    run("uv", "pip", "install", "--python", sys.executable, "--target", "site", "./plugin")
    env = {"PYTHONPATH": os.fspath(shell.folder / "site")}
    assert "QUIETLY" in shell("explain", "plan.yaml", "-m", "openai:any", env=env).out


@pytest.mark.anyio
async def test_request_gives_n_typed_solutions_and_runs_nothing(bench):
    call = {"_tool": "note", "value": 1}
    bench.write({"script.yaml": {"turns": [{"calls": [call], "output": {"total": n}} for n in (1, 2, 3)]}})
    context, heard = [{"type": "tool", "tool": {"note": None}}], []
    options = {"model": "script:script.yaml", "n": 3, "callbacks": {"calls": heard.append}}
    solutions = await agentrun.request(context, Answer, **options)
    assert sorted(solution.output.total for solution in solutions) == [1, 2, 3]
    assert (heard, bench.notes, solutions[0].calls[0].params) == ([call] * 3, [], {"value": 1})


@pytest.mark.anyio
async def test_agent_gives_a_typed_result_and_typed_events_and_prints_nothing(bench, capfd):
    bench.write(
        {
            "script.yaml": {
                "turns": [{"calls": [{"_tool": "add", "a": 1}]}, {"output": {"total": "†result.c1"}}]
            }
        }
    )
    context, heard = [{"type": "tool", "tool": {"add": None}}], []
    result = await agentrun.agent(context, Answer, model="script:script.yaml", on_event=heard.append)
    assert result.output == Answer(total=2)
    assert {events.TurnStarted, events.CallEnded, events.RequestEnded} <= set(map(type, heard))
    assert capfd.readouterr() == ("", "") and not (bench.shell.folder / ".agentrun").exists()


def test_no_call_starts_until_an_earlier_callback_has_passed(bench):
    def judge(mood):
        if mood == "cross":
            raise Retry("calm down")
        return [{"type": "text", "text": "appended"}]

    @Handler.register("mood")
    async def mood(message, request):
        return request.with_property("mood", "string").with_callback("mood", judge)

    turns = [{"calls": [{"_tool": "note", "value": each}], "mood": each} for each in ("cross", "calm")]
    bench.output(
        {"tools": {"note": None}, "context": [{"type": "mood"}]}, turns=[*turns, {"mood": "", "output": ""}]
    )
    assert bench.notes == ["calm"]
    assert "calm down" in bench.shown(1) and "appended" in bench.shown(2)


def test_a_final_handler_sees_every_request_of_the_run(bench):
    @Handler.register("redact", final=True)
    def redact(message, request):
        return request.with_messages(
            m | {"content": m["content"].replace("Ada", "[name]")} for m in request.messages
        )

    bench.write({"child.yaml": "instructions: Greet Ada."})
    tools = {
        "child": {"_delegate": "child.yaml"},
        "think": {"properties": {"who": "string"}, "_delegate": "anonymous"},
    }
    plan = {
        "context": [{"type": "redact"}],
        "tools": tools,
        "plan": [{"_tool": "child"}, {"_tool": "think", "who": "Ada"}],
    }
    bench.output(plan, turns=[{"output": "hi"}], latent=[{"_output": "hm"}])
    assert [("Ada" in bench.shown(n), "[name]" in bench.shown(n)) for n in (0, 1)] == [(False, True)] * 2


@pytest.mark.parametrize("handler", [lambda message, request: None, lambda message, request: 1 / 0])
def test_a_faulty_handler_is_named(bench, handler):
    Handler.register("faulty", handler)
    assert "the handler for `faulty`" in bench.failure({"context": [{"type": "faulty"}]}, turns=[{}])
