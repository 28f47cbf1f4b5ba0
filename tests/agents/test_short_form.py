"""What a model is offered in a turn, which is less than it may write."""

import json

import pytest

from agentrun import Finish, Handler, Model
from tests.models.servers import AnthropicServer, GeminiServer, OpenAIServer, Reply

DONE = {"calls": [], "output": "done"}


def offered(bench, number=0):
    """The keys of each kind of Call in a request's schema, by its Tool."""
    calls = bench.requests[number]["schema"]["properties"]["calls"]["items"]["anyOf"]
    return {call["properties"].get("_tool", {}).get("const", "_flow"): call["properties"] for call in calls}


def test_a_call_is_its_tool_and_its_parameters_and_the_wiring_is_offered_once(bench):
    bench.output({"tools": {"add": None, "note": None}}, turns=[DONE])
    calls = offered(bench)
    assert {name: list(keys) for name, keys in calls.items()} == {
        "add": ["_tool", "a", "b"],
        "note": ["_tool", "value"],
        "_flow": ["_flow", "_params", "_each", "_when", "_after", "_outputPath", "_outputMethod"],
    }
    assert calls["add"]["a"]["type"] == "integer"


@pytest.mark.parametrize("spelling", [json.dumps, dict])
def test_a_flow_call_chains_loops_and_is_conditional(bench, spelling):
    calls = [
        {
            "_flow": "add",
            "_params": spelling({"a": "†item"}),
            "_each": "†input.ns",
            "_outputPath": "†state.more",
        },
        {
            "_flow": "note",
            "_params": spelling({"value": "never"}),
            "_when": "†state.more[0] > 9",
            "_after": None,
        },
        {"_tool": "note", "value": "†state.more"},
    ]
    turns = [{"calls": calls, "output": "†result.c3"}]
    plan = {"tools": {"add": None, "note": None}, "output": "integer[]"}
    result = bench.run(plan, {"ns": [1, 2]}, turns=turns)
    assert (result.output, bench.notes) == ([2, 3], [[2, 3]])
    assert [call.tool for call in result.solutions[0].calls] == ["add", "note", "note"]


@pytest.mark.parametrize(
    ("call", "told"),
    [
        ({"_flow": "note", "_params": "value=1"}, "`_params` must be a JSON object"),
        ({"_flow": "note", "_params": '{"value": 1, "_retries": 3}'}, "doesn't offer `_retries`"),
        ({"_flow": "note", "_params": '{"_tool": "boom"}'}, "note is missing `value`"),
        ({"_flow": "std.exec", "_params": '{"argv": ["true"]}'}, "no Tool named `std.exec`"),
    ],
)
def test_a_flow_call_has_no_more_rights_than_any_other(bench, call, told):
    result = bench.run({"tools": {"note": None, "boom": None}}, turns=[{"calls": [call]}, DONE])
    assert (result.calls[0].status, bench.notes) == ("failed", [])
    assert told in bench.shown(1)


def test_a_key_that_the_author_or_a_handler_asks_for_stays_with_its_tool(bench):
    def narrow(message, request):
        request.schema["properties"]["calls"]["items"]["anyOf"][0]["properties"]["value"] = {"enum": ["x"]}
        return request

    Handler.register("narrow", narrow, final=True)
    own = {"value": "string", "_reasoningForCall": "string", "_outputPath": ["†state.a", "†state.b"]}
    bench.output({"tools": {"note": {"properties": own}}, "context": [{"type": "narrow"}]}, turns=[DONE])
    assert offered(bench)["note"].keys() == {"_tool", *own}
    assert offered(bench)["note"]["value"] == {"enum": ["x"]}


def test_std_read_is_offered_once_there_is_something_to_read(bench):
    turns = [{"calls": [{"_tool": "note", "value": "word " * 500}]}, DONE]
    bench.output({"tools": {"note": None}, "window": {"value_tokens": 100}}, turns=turns)
    assert ["std.read" in offered(bench, number) for number in (0, 1)] == [False, True]


@pytest.mark.parametrize("provider", [AnthropicServer, OpenAIServer, GeminiServer])
def test_fifteen_tools_keep_an_enforced_schema(bench, provider):
    properties = {"a": "integer", "b": "number"}
    tools = {f"tool{n}": {"properties": properties, "_activity": "add"} for n in range(15)}
    flow = {"_flow": "tool7", "_params": '{"a": "†result.c1", "b": 10}'}
    calls = [{"_tool": "tool3", "a": 1, "b": 2}, flow]
    with provider(Reply({"calls": calls, "output": "†result.c2"})) as server:
        assert bench.output({"tools": tools, "output": "integer"}, model=server.settings()) == 13
    (request,) = server.requests
    assert server.schema_in(request.body) and not server.broken


def test_a_server_that_hides_the_schema_is_told_of_the_tools_in_words(bench):
    tools = {
        "add": None,
        "paint": {"properties": {"colour": {"enum": ["red", "blue"], "description": "Which."}}},
    }
    with OpenAIServer(Reply(DONE)) as server:
        bench.output({"tools": tools}, model=server.settings())
    system = server.requests[0].body["messages"][0]["content"]
    assert "add: Add two whole numbers. Returns: integer\n  a (integer)\n" in system
    assert 'colour ("red" | "blue"): Which.' in system and '"output": null}' in system


def test_a_model_need_not_write_an_answer_beside_its_calls_and_is_told_what_to_do_next(bench):
    turns = [{"calls": [{"_tool": "add", "a": 1}]}, {"output": "two"}]
    assert bench.output({"tools": {"add": None}}, turns=turns) == "two"
    assert bench.requests[0]["schema"]["required"] == []
    assert "make the next call" in bench.requests[1]["messages"][-1]["content"]


def test_a_nearby_server_that_turns_out_to_be_strict_still_enforces_the_schema(bench, caplog):
    with OpenAIServer(Reply({"calls": None, "output": "done"})) as server:
        assert bench.output({"tools": {"add": None}}, model=server.settings(name="openai:alias")) == "done"
    first, second = (server.schema_in(request.body) for request in server.requests)
    assert (first["required"], second["required"], caplog.messages) == ([], ["calls", "output"], [])


def test_a_provider_of_ones_own_is_sent_the_full_form_unless_it_asks(bench):
    class Own(Model):
        async def stream(self, request):
            call = request.schema["properties"]["calls"]["items"]["anyOf"][0]
            yield json.dumps({"calls": [], "output": "_when" in call["properties"]})
            yield Finish()

    Model.register("own", Own)
    Model.register("short", type("Short", (Own,), {"short_form": True}))
    plan = {"tools": {"add": None}, "output": "boolean"}
    assert [bench.output(plan, model=name) for name in ("own:x", "short:x")] == [True, False]
