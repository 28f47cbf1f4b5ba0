"""What a model is sent for latent Calls, and the forms in which it may answer."""

import json

import pytest

from agentrun import Handler
from tests.models.servers import AnthropicServer, OpenAIServer, Reply

SORT = {"description": "Sort the mail.", "properties": {"mail": "string"}}
TOPIC = {"properties": {"topic": ["bug", "billing"]}}
MAILS = ["It crashes when I open a large report", "I was charged twice for March"]


def sorting(mails, output=TOPIC, **tool):
    call = {"_tool": "sort", "_each": mails, "mail": "†item", "_outputPath": "†state.all"}
    return {"tools": {"sort": SORT | {"_output": output} | tool}, "plan": [call], "return": "†state.all"}


def answered(bench, plan, *replies, provider=OpenAIServer, **settings):
    """The output, and the body of each request."""
    with provider(*map(Reply, replies)) as server:
        output = bench.output(plan, model=server.settings(**settings), limits={"requests": 1})
    assert not server.broken and not server.replies
    return output, [request.body for request in server.requests]


def test_a_single_call_is_asked_as_one_would_by_hand(bench):
    output, (body,) = answered(bench, sorting(MAILS[:1]), {"topic": "bug"})
    assert output == [{"topic": "bug"}]
    assert [message["content"] for message in body["messages"]] == [
        "Sort the mail. The topics are: bug, billing. Reply as JSON.",
        MAILS[0],
    ]


@pytest.mark.parametrize(
    ("schema", "reply", "result"),
    [
        ("string", {"answer": "Hi"}, "Hi"),
        ("integer[]", {"answer": [1]}, [1]),
        ({"properties": {"answer": "integer"}}, {"answer": 1}, {"answer": 1}),
        ({"properties": {"output": "integer"}}, {"answer": {"output": 1}}, {"output": 1}),
        (
            {"properties": {"a": {"type": "integer", "default": 0}, "b": "integer"}},
            {"a": None, "b": 1},
            {"b": 1},
        ),
        ("object", {"answer": {"_entries": [{"key": "a", "value": 1}]}}, {"a": 1}),
        ("string", {"output": {"c1": "Hi"}}, "Hi"),
        (TOPIC, {"output": {"c1": {"topic": "bug"}}}, {"topic": "bug"}),
    ],
)
def test_a_single_answer_in_either_form(bench, schema, reply, result):
    assert answered(bench, sorting(MAILS[:1], schema), reply)[0] == [result]


def test_examples_are_shown_in_the_form_of_the_answer(bench):
    plan = sorting(MAILS[:1], ["bug", "billing"], examples=[{"mail": "No sound", "_output": "bug"}])
    _, (body,) = answered(bench, plan, {"answer": "bug"})
    assert [message["content"] for message in body["messages"][1:]] == [
        "No sound",
        '{"answer": "bug"}',
        MAILS[0],
    ]


def test_a_handlers_property_stands_beside_a_single_answer(bench):
    Handler.register("sure", lambda message, request: request.with_property("sure", "boolean"))
    with OpenAIServer(Reply({"sure": True, "topic": "bug"})) as server:
        result = bench.run(sorting(MAILS[:1]) | {"context": [{"type": "sure"}]}, model=server.settings())
    assert (result.output, result.calls[0].properties) == ([{"topic": "bug"}], {"sure": True})


def test_a_self_hosted_model_must_restate_each_row_as_it_was_shown(bench):
    def redact(message, request):
        return request.with_messages(
            m | {"content": m["content"].replace("March", "…")} for m in request.messages
        )

    Handler.register("redact", redact, final=True)
    shown = [mail.replace("March", "…") for mail in MAILS]
    answers = {"c1": {"mail": shown[0], "topic": "bug"}, "c2": {"mail": shown[1], "topic": "billing"}}
    plan = sorting(MAILS) | {"context": [{"type": "redact"}]}
    output, (body,) = answered(bench, plan, {"output": answers}, name="openai:small")
    assert output == [{"topic": "bug"}, {"topic": "billing"}]
    definitions = body["response_format"]["json_schema"]["schema"]["$defs"].values()
    assert [answer["properties"]["mail"]["enum"] for answer in definitions] == [[text] for text in shown]
    assert "March" not in json.dumps(body) and "crashes" not in body["messages"][0]["content"]


def test_a_row_too_long_to_restate_is_asked_alone_unless_the_plan_says_otherwise(bench):
    mails, bug = ["word " * 100, "text " * 100], {"topic": "bug"}
    assert len(answered(bench, sorting(mails), bug, bug, name="openai:small")[1]) == 2
    both = {"output": {"c1": bug, "c2": bug}}
    assert len(answered(bench, sorting(mails, _batch=2), both, name="openai:small")[1]) == 1


@pytest.mark.parametrize("provider", [OpenAIServer, AnthropicServer])
def test_a_hosted_models_schema_is_the_same_for_every_pack(bench, provider):
    both = {"output": {key: {"_begins": "", "answer": "bug"} for key in ("c1", "c2")}}
    plan = sorting([*MAILS, "No sound", "No picture"], ["bug", "billing"], _batch=2)
    output, bodies = answered(bench, plan, both, both, provider=provider)
    first, second = (provider.schema_in(None, body) for body in bodies)
    assert output == ["bug"] * 4 and first == second and "_begins" in json.dumps(first)


def test_an_answer_that_has_slipped_to_another_row_is_asked_again(bench):
    answers = {key: {"_begins": "I was charged twice for", "topic": "billing"} for key in ("c1", "c2")}
    output, bodies = answered(bench, sorting(MAILS), {"output": answers}, {"topic": "bug"})
    assert output == [{"topic": "bug"}, {"topic": "billing"}]
    assert MAILS[0] in bodies[1]["messages"][-1]["content"]


@pytest.mark.parametrize("name", ["openai:small", "openai:gpt-5-mini"])
def test_a_pack_may_be_answered_with_bare_results(bench, name):
    reply = {"output": {"c1": "bug", "c2": "billing"}}
    assert answered(bench, sorting(MAILS, "string"), reply, name=name)[0] == ["bug", "billing"]
