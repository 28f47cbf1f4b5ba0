"""A model can do nothing that its schema didn't offer."""

import pytest

from agentrun import Reject

DONE = {"calls": [], "output": "done"}
NOTE = {"_tool": "note", "value": "x"}
SCOPED = {"peek": {"properties": {"_scopes": {"type": "array", "items": ["input"]}}}}


def attempt(bench, call, tools=None, **plan):
    bench.write({"child.yaml": "plan: [{_tool: note, value: inside}]"})
    plan = {"tools": tools or {"note": None}, "output": "string"} | plan
    return bench.run(plan, {"a": 1}, turns=[{"calls": [call], "output": None}, DONE])


@pytest.mark.parametrize(
    ("call", "tools", "told"),
    [
        ({"_tool": "add", "a": 1}, None, "no Tool named `add`"),
        ({"_tool": "std.exec", "argv": ["true"]}, None, "no Tool named `std.exec`"),
        (NOTE | {"_activity": "boom"}, None, "doesn't offer `_activity`"),
        (NOTE | {"_delegate": "child.yaml"}, None, "doesn't offer `_delegate`"),
        (NOTE | {"_scopes": ["state"]}, None, "doesn't offer `_scopes`"),
        ({"_tool": "peek", "_scopes": ["state"]}, SCOPED, "must be one of"),
        (NOTE | {"_instance": "7"}, None, "doesn't offer `_instance`"),
        (NOTE | {"_retries": 9}, None, "doesn't offer `_retries`"),
        (NOTE | {"_until": "†state.never"}, None, "doesn't offer `_until`"),
        (NOTE | {"value": "†env.HOME"}, None, "only the plan's author"),
        (NOTE | {"value": {"deep": ["†input.none || †secret.HOME"]}}, None, "only the plan's author"),
        (NOTE | {"_when": "†env.HOME"}, None, "only the plan's author"),
        (NOTE | {"_each": "†env"}, None, "only the plan's author"),
        (NOTE | {"_outputPath": "†input.a"}, None, "read-only"),
        (NOTE | {"_outputPath": "†state.a && †input.b"}, None, "read-only"),
        (NOTE | {"_confirm": False}, {"note": {"_confirm": True}}, "doesn't offer `_confirm`"),
        (NOTE, {"note": {"_bind": {"value": "fixed"}}}, "unknown key `value`"),
        (NOTE | {"_outputPath": "†state.b"}, {"note": {"_outputPath": "†state.a"}}, "doesn't offer"),
    ],
)
def test_the_call_does_not_run_and_the_model_is_told(bench, call, tools, told):
    result = attempt(bench, call, tools)
    assert (result.output, result.calls[0].status, bench.notes, result.state) == ("done", "failed", [], {})
    assert told in bench.shown(1).replace('\\"', '"')


@pytest.mark.parametrize(
    ("act", "more"),
    [
        ("output", {"_outputPath": "†state.a"}),
        ("expressions", {"_when": "†input.a"}),
        ("expressions", {"value": "†input.b || †input.a"}),
        ("instancing", {"_each": "†input.list"}),
        ("activity", {}),
    ],
)
def test_an_act_that_is_off_is_not_accepted(bench, act, more):
    result = attempt(
        bench, NOTE | more, {"note": None, "think": {}}, context=[{"type": act, "enabled": False}]
    )
    assert (result.calls[0].status, bench.notes) == ("failed", [])


def test_without_variables_a_reference_is_text(bench):
    attempt(bench, NOTE | {"value": "†input.a"}, context=[{"type": "variables", "enabled": False}])
    assert bench.notes == ["†input.a"]


def test_a_dollar_is_text_in_a_models_call(bench):
    attempt(bench, NOTE | {"value": "$env.HOME"})
    assert bench.notes == ["$env.HOME"]


def test_an_output_cannot_read_the_environment(bench):
    assert bench.output({"tools": {"note": None}}, turns=[{"output": "†env.HOME"}]) == "†env.HOME"


def test_an_instance_that_is_not_there_is_refused(bench):
    result = attempt(bench, NOTE | {"_instance": "b"}, context=[{"type": "input", "_instance": "a"}])
    assert (result.calls[0].status, bench.notes) == ("failed", [])


def test_an_inline_result_does_not_stand_in_for_code_or_an_approval(bench):
    result = attempt(bench, NOTE | {"_output": "forged"}, {"note": {"_confirm": True}})
    assert (result.status, bench.notes) == ("waiting", [])
    assert attempt(bench, NOTE | {"_output": "forged"}).calls[0].result == "x"


def test_an_approval_is_needed_for_each_item_and_inside_a_delegate(bench):
    bench.write({"child.yaml": "{tools: {note: {_confirm: true}}, plan: [{_tool: note, value: inside}]}"})
    tools = {"note": {"_confirm": "†params.value > 1"}, "child": {"_delegate": "child.yaml"}}
    calls = [{"_tool": "note", "_each": "†input.list", "value": "†item"}, {"_tool": "child"}]
    result = bench.run({"tools": tools}, {"list": [1, 2, "three"]}, turns=[{"calls": calls}])
    assert bench.notes == [1]
    assert {question.call.params["value"] for question in result.waiting} == {2, "three", "inside"}


@pytest.mark.parametrize(
    "call",
    [
        {"_tool": "std.write_file", "path": "a.txt", "content": "x"},
        {"_tool": "std.read_file", "path": ".env"},
        {"_tool": "std.exec", "argv": ["true"]},
        {"_tool": "std.http", "url": "http://127.0.0.1:9/"},
    ],
)
def test_a_risky_built_in_waits_for_a_person_under_any_name(bench, call):
    for tools in ({call["_tool"]: None}, {"alias": {"_activity": call["_tool"]}}):
        assert attempt(bench, call | {"_tool": next(iter(tools))}, tools).status == "waiting"


def test_confirm_is_asked_about_every_call_and_its_word_reaches_the_model(bench):
    def confirm(call):
        return Reject("not on Fridays") if call.params["value"] == "x" else call.with_params(value="edited")

    turns = [{"calls": [NOTE, NOTE | {"value": "y"}], "output": "too soon"}, DONE]
    assert bench.output({"tools": {"note": None}}, turns=turns, confirm=confirm) == "done"
    assert bench.notes == ["edited"]
    assert "not on Fridays" in bench.shown(1) and "edited" in bench.shown(1)
