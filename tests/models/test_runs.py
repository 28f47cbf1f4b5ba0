"""Whole runs on each provider's stand-in: retries, fallbacks, budgets, keys and attachments."""

import base64
import json
import threading
import time

import pytest

import agentrun
from agentrun import PlanError, events
from tests.batch.shouting import PLAN, serving, shouted, texts_in
from tests.bench import statuses
from tests.models.servers import SILENCE, AnthropicServer, Failure, OllamaServer, OpenAIServer, Reply

KEY = "sk-test-0123456789abcdef"
ASK = {"instructions": "Say ok."}
PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)
NOW = {"retry-after": "0.01"}


def test_one_plan_gives_the_same_on_every_provider(bench, server):
    server.replies.append(Reply({"output": {"c1": "HI"}}, thinking="Capitals, then."))
    result = bench.run(
        PLAN, {"text": "hi"}, model=server.settings(thinking="low"), on_event=(heard := []).append
    )
    assert result.output == {"loud": "HI"}
    assert (result.usage.requests, result.usage.input_tokens, result.usage.output_tokens) == (1, 100, 30)
    assert [event.text for event in heard if isinstance(event, events.ThinkingStreamed)] == [
        "Capitals, then."
    ]


def test_an_agent_with_thirty_tools_of_eight_parameters(bench, server):
    params = {f"p{n}": {"type": "integer", "default": 0} for n in range(8)}
    tools = {f"tool{n}": {"properties": params} for n in range(30)}
    call = {"_tool": "tool29", "p7": 7, "_output": "seven", "_outputPath": "†state.said"}
    server.replies.append(Reply({"calls": [call], "output": "†state.said"}))
    result = bench.run({"tools": tools, "window": {"tokens": 100_000}}, model=server.settings())
    assert (result.output, result.calls[0].params["p7"], len(server.requests)) == ("seven", 7, 1)
    assert "tool29" in json.dumps(server.requests[0].body)


def test_passing_faults_are_retried(bench, server):
    server.replies += [Failure(429, headers=NOW), Reply(ending=SILENCE, content='{"out'), Reply()]
    assert bench.output(ASK, model=server.settings()) == "ok"
    assert len(server.requests) == 3


def test_a_wrong_key_is_not_retried_and_never_shown(shell, server):
    server.replies.append(Failure(401, f"Incorrect API key provided: {KEY}"))
    shell.write(
        {"plan.yaml": ASK | {"model": server.settings(api_key_env="MY_KEY").model_dump(exclude_none=True)}}
    )
    done = shell(
        "plan.yaml", "-vv", "--debug", "--json", "--trace", "trace.jsonl", env={"MY_KEY": KEY}, status=1
    )
    assert len(server.requests) == 1 and KEY in str(server.requests[0].headers) and "MY_KEY" in done.err
    stored = b"".join(path.read_bytes() for path in shell.folder.rglob("*") if path.is_file())
    assert KEY.encode() not in stored + (done.out + done.err).encode()


@pytest.mark.parametrize("fault", [Failure(401), Reply(ending="content_filter", content="")])
def test_the_fallback_answers(bench, fault):
    with OpenAIServer(fault) as first, OllamaServer(Reply()) as second:
        assert bench.output(ASK, model=first.settings(fallback=second.settings())) == "ok"


def test_a_request_past_its_timeout_is_made_again(bench):
    with OllamaServer(Reply(), Reply(hold=(never := threading.Event())), Reply()) as server:
        bench.output(ASK, model=server.settings())  # The SDK's import is then behind it.
        assert bench.output(ASK, model=server.settings(timeout=1)) == "ok"
        never.set()
    assert "within 1 s" not in bench.requests[-1]["reply"] and len(server.requests) == 3


def test_retry_after_holds_back_the_other_requests_too(bench):
    times = []

    def reply(body):
        times.append(time.monotonic())
        if len(times) == 1:
            return Failure(429, headers={"retry-after": "0.6"})
        return Reply(shouted(texts_in(body["messages"])))

    async def note_failure(event):
        if isinstance(event, events.RequestEnded) and event.error:
            await bench.note("refused")

    calls = [{"_tool": "once_noted", "mark": "refused", "value": "b", "_outputPath": "†state.b"}]
    calls += [{"_tool": "shout", "text": text} for text in ("a", "†state.b")]
    with serving(reply) as server:
        bench.output({"tools": PLAN["tools"], "plan": calls}, model=server.settings(), on_event=note_failure)
    assert len(times) == 3 and min(times[1:]) >= times[0] + 0.6


@pytest.mark.parametrize("budget", [{"tokens": 200}, {"cost": 0.0001}])
def test_a_budget_is_shared_with_delegates_and_can_be_raised(bench, budget):
    bench.write({"child.yaml": PLAN | {"return": "†state.loud"}})
    call = {"_tool": "child", "text": "†state.a || 'x'", "_outputPath": "†state.a"}
    plan = {"tools": {"child": {"_delegate": "child.yaml"}}, "plan": [call] * 4}
    with serving(lambda body: Reply(shouted(texts_in(body["messages"])))) as server:
        result = bench.run(plan, model=server.settings(), limits=budget, store="runs.db")
        assert (result.status, len(server.requests)) == ("failed", 2)
        assert f"`{next(iter(budget))}` budget" in result.errors[-1].message
        assert agentrun.resume(store="runs.db", limits=dict.fromkeys(budget, 1000)).output == {"a": "X"}
    assert len(server.requests) == 4


def test_nothing_starts_once_the_seconds_are_spent(bench):
    result = bench.run("plan: [{_tool: note, value: 1}]", limits={"seconds": 0})
    assert (result.status, statuses(result), bench.notes) == ("failed", "pending", [])


def test_a_cost_budget_needs_a_price(bench):
    with pytest.raises(PlanError, match="price of openai:unheard-of is unknown"):
        bench.run(ASK, model="openai:unheard-of", limits={"cost": 1})


def test_a_pdf_given_for_text_is_attached_too(bench):
    data = base64.b64encode(b"%PDF-1.4 " + bytes(40)).decode()
    with AnthropicServer(Reply({"answer": "HI"})) as server:
        bench.output(PLAN, {"text": f"data:application/pdf;base64,{data}"}, model=server.settings())
    blocks = server.requests[0].body["messages"][0]["content"]
    assert [block["source"]["data"] for block in blocks if block["type"] == "document"] == [data]
    assert json.dumps(server.requests[0].body).count(data) == 1


def test_a_file_reaches_the_model_as_an_attachment(shell):
    plan = {"input": {"properties": {"photo": "file"}}, "instructions": "Describe it."}
    with AnthropicServer(Reply()) as server:
        shell.write({"plan.yaml": plan | {"model": server.settings().model_dump()}, "photo.png": PNG})
        assert shell("plan.yaml", "-i", "photo=@photo.png").out == "ok\n"
    blocks, data = server.requests[0].body["messages"][0]["content"], base64.b64encode(PNG).decode()
    assert [block["source"]["data"] for block in blocks if block["type"] == "image"] == [data]
    assert not any(data in block.get("text", "") for block in blocks)


@pytest.mark.parametrize(
    ("model", "remedy"),
    [("anthropic:x", "ANTHROPIC_API_KEY"), ("gemini:x", "GOOGLE_API_KEY"), ("openai:x", "OPENAI_API_KEY")],
)
def test_a_missing_key_is_one_line(bench, model, remedy):
    failure = bench.failure(ASK, model=model)
    assert remedy in failure and "\n" not in failure
