"""An answer reaches listeners as it is written, and what they are left with is the output."""

import json
import threading
from contextlib import aclosing

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agentrun
from agentrun import Act, Answer, ModelError, Result, Retry, events
from tests.chat.talking import Screen, Talker
from tests.models.servers import AnthropicServer, GeminiServer, OllamaServer, OpenAIServer
from tests.models.servers.base import Reply

AGENT = {"output": "string"}
SUMMARY = {
    "tools": {"sum_up": {"_output": "string"}},
    "plan": [{"_tool": "sum_up", "_outputPath": "†state.text"}],
    "return": "†state.text",
}


def watch(plan, *replies, short_form=True, acts=()):
    Talker(*replies, short_form=short_form)
    result = agentrun.load(plan, acts=acts).run(model="talk:x", on_event=(screen := Screen()))
    return result.output, screen


@pytest.mark.anyio
@pytest.mark.parametrize("provider", [OpenAIServer, AnthropicServer, GeminiServer, OllamaServer])
async def test_the_first_words_come_before_the_reply_ends(provider):
    held = threading.Event()
    with provider(Reply({"output": "Good morning, the END"}, hold=held, hold_at="END")) as server:
        text = ""
        async for event in agentrun.load(AGENT).stream(model=server.settings()):
            if isinstance(event, events.OutputStreamed):
                assert held.is_set() or "END" not in event.text
                text += event.text
                held.set()
    assert isinstance(event, Result) and event.output == text == "Good morning, the END"


TEXTS = st.text(st.sampled_from('ab "\\\n\té😀\u2028{}[,:/'), max_size=20)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(TEXTS, st.lists(TEXTS, max_size=2), st.booleans(), st.randoms(use_true_random=False))
def test_the_pieces_join_to_the_answer_however_the_reply_is_cut(title, lines, is_ascii, chance):
    answer = {"title": title, "n": 3, "lines": lines}
    text = json.dumps({"output": answer}, ensure_ascii=is_ascii)
    cuts = sorted(chance.sample(range(len(text)), chance.randrange(len(text))))
    pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]
    output, screen = watch(
        {"output": {"properties": {"title": "string", "n": "integer", "lines": "string[]"}}}, pieces
    )
    expected = {"title": title} | {f"lines.{at}": line for at, line in enumerate(lines)}
    assert output == answer and None not in screen.log
    assert screen.shown == {path: text for path, text in expected.items() if text}


def test_reasoning_a_fence_and_a_raw_line_break_are_no_obstacle():
    _, screen = watch(AGENT, ["<think>no</think>```json\n", '{"output": "a\n', "b", '"}```'])
    assert screen.log == ["a\n", "b"]


def test_an_answer_that_is_set_aside_or_breaks_off_is_withdrawn():
    plan = {"output": {"type": "string", "maxLength": 4}}
    broken = ['{"output": "Hal', ModelError("lost", retry_after=0)]
    output, screen = watch(plan, broken, ['{"output": "Too ', 'long"}'], {"output": "Fine"})
    assert (output, screen.log) == ("Fine", ["Hal", None, "Too ", "long", None, "Fine"])


def test_a_run_that_fails_leaves_nothing_on_show():
    Talker(['{"output": "Hal', ModelError("no key", "fatal")])
    with pytest.raises(agentrun.RunFailed):
        agentrun.run(AGENT, model="talk:x", on_event=(screen := Screen()))
    assert screen.log == ["Hal", None]


def test_an_answer_that_rests_on_calls_or_is_a_reference_comes_once_it_stands():
    reply = ['{"calls": [{"_tool": "std.set", "value": "Tea"}], "output": "†res', 'ult.c1"}']
    assert watch({"tools": {"std.set": None}}, reply)[1].log == ["Tea"]
    assert watch({"state": {"default": {"x": "Tea"}}}, ['{"output": "†sta', 'te.x"}'])[1].log == ["Tea"]


def test_nothing_is_shown_that_an_act_rewrites_or_refuses():
    class Polite(Act):
        def after_reply(self, reply, request):
            if "Never" in reply["output"]:
                raise Retry("be kind")
            return {"output": reply["output"].replace("damn", "dear")}

    class Shorten(Act):
        def after_call(self, call, result):
            return Answer("Short")

    replies = ['{"output": "Never', '"}'], ['{"output": "Oh damn', '"}']
    assert watch(AGENT, *replies, acts=[Polite()])[1].log == ["Oh dear"]
    assert watch(SUMMARY, ['{"answer": "Lo', 'ng"}'], acts=[Shorten()])[1].log == ["Short"]


@pytest.mark.parametrize("secret", ["sk-1234567890", "correct horse battery", "пароль-пароль"])
def test_no_secret_is_shown_even_a_letter_at_a_time(monkeypatch, secret):
    monkeypatch.setenv("KEY", secret)
    plan = AGENT | {"tools": {"std.http": {"_bind": {"headers": {"x-key": "†secret.KEY"}}}}}
    _, screen = watch(plan, list(json.dumps({"output": f"So, as I said, it is {secret}, and no other."})))
    assert "".join(screen.log) == "So, as I said, it is [secret KEY], and no other."
    assert screen.log[0] == "So, "


def test_a_latent_call_streams_only_where_its_text_is_the_result():
    assert watch(SUMMARY, ['{"answer": "Te', 'a"}'])[1].log == ["Te", "a"]
    assert watch(SUMMARY, ['{"output": {"c1": "Te', 'a"}}'], short_form=False)[1].log == ["Te", "a"]
    assert watch(SUMMARY | {"return": "†state.text | length(@)"}, ['{"answer": "Te', 'a"}'])[1].log == []
    parts = SUMMARY | {
        "tools": {"sum_up": {"_output": {"properties": {"notes": "string", "gist": "string"}}}}
    }
    _, screen = watch(parts | {"return": {"said": "†state.text.gist"}}, ['{"notes": "x", "gist": "Te', 'a"}'])
    assert (screen.log, screen.shown) == (["Te", "a"], {"said": "Tea"})


def test_a_latent_answer_that_is_asked_for_again_is_withdrawn():
    plan = SUMMARY | {"tools": {"sum_up": {"_output": {"type": "string", "maxLength": 3}}}}
    assert watch(plan, {"answer": "Coffee"}, {"answer": "Tea"})[1].log == ["Coffee", None, "Tea"]


@pytest.mark.anyio
async def test_closing_the_stream_stops_the_run_and_a_resume_streams_afresh(shell):
    Talker(['{"output": "Hel', anyio.Event()], {"output": "Hello"})
    async with aclosing(agentrun.load(AGENT).stream(model="talk:x", store="runs.db")) as stream:
        async for event in stream:
            if isinstance(event, events.OutputStreamed):
                break
    assert [run.status for run in await agentrun.aruns(store="runs.db")] == ["interrupted"]
    await agentrun.aresume(store="runs.db", on_event=(screen := Screen()))
    assert screen.shown == {"": "Hello"} and (await agentrun.ashow(store="runs.db")).output == "Hello"


@pytest.mark.anyio
async def test_a_stream_raises_as_a_run_does():
    with pytest.raises(agentrun.PlanError, match="message"):
        await anext(agentrun.load({"input": {"properties": {"message": "string"}}}).stream())
