"""A model may choose an alternative named `failed`."""

import pytest

from tests.models.servers import OpenAIServer, Reply

VERIFY = {"description": "Verify the user.", "properties": {"name": "string"}, "_output": "string"}
DECLINED = {"type": "Declined", "message": "no such user"}


def plan(other="failed", **more):
    call = {"_tool": "verify", "name": "Ann", "_outputPath": f"†state.verified || †state.{other}"}
    return {"tools": {"verify": VERIFY}, "plan": [call | more]}


def answered(bench, plan, *replies):
    with OpenAIServer(*map(Reply, replies)) as server:
        result = bench.run(plan, model=server.settings())
    assert not server.broken
    return result


@pytest.mark.parametrize(
    ("answer", "state"),
    [
        ({"_outputPath": "†state.failed", "_output": "no such user"}, {"failed": DECLINED}),
        ({"_outputPath": "†state.verified", "_output": "Ann Lee"}, {"verified": "Ann Lee"}),
        ("Ann Lee", {"verified": "Ann Lee"}),
    ],
)
@pytest.mark.parametrize("form", [lambda a: {"answer": a}, lambda a: {"output": {"c1": a}}])
def test_the_model_picks_where_its_answer_goes(bench, answer, state, form):
    assert answered(bench, plan(), form(answer)).output == state
    assert "†state.failed" in bench.shown(0)


def test_the_alternative_still_catches_faults(bench):
    state = answered(bench, plan(), *[{"answer": 5}] * 3).output
    assert state["failed"]["type"] == "BadResult"


@pytest.mark.parametrize("name", ["error", "errors"])
def test_a_model_can_not_pick_an_error(bench, name):
    picked = {"answer": {"_outputPath": f"†state.{name}", "_output": "no such user"}}
    assert answered(bench, plan(name), picked, {"answer": "Ann Lee"}).output == {"verified": "Ann Lee"}
    assert f"†state.{name}" not in bench.shown(0)


def test_an_item_that_is_declined_is_listed_with_the_failures(bench):
    answers = {"c1": "Ann Lee", "c2": {"_outputPath": "†state.failed", "_output": "no such user"}}
    result = answered(bench, plan(name="†item", _each=["Ann", "Bo"]), {"output": answers})
    assert result.output == {"verified": ["Ann Lee"], "failed": [{"index": 1, "item": "Bo"} | DECLINED]}


def test_a_misspelt_path_is_no_result(bench):
    replies = [
        {"answer": {"_outputPath": path, "_output": "no such user"}} for path in ("failed", "†state.failed")
    ]
    open_result = plan() | {"tools": {"verify": VERIFY | {"_output": {"type": "object"}}}}
    assert answered(bench, open_result, *replies).output == {"failed": DECLINED}


def test_an_agent_that_writes_the_result_inline_is_still_asked_to_choose(bench):
    tools = {"verify": VERIFY | {"_outputPath": "†state.verified || †state.failed"}}
    turn = {"calls": [{"_tool": "verify", "name": "Bo", "_output": "not verified"}]}
    declined = {"answer": {"_outputPath": "†state.failed", "_output": "no such user"}}
    result = answered(bench, {"tools": tools, "output": "string"}, turn, declined, {"output": "no"})
    assert result.state == {"failed": DECLINED}
