"""Replies as compatible servers send them. A whole one is kept, and one that was cut is not."""

import json

import pytest

from agentrun.schemas.model import Finish
from tests.models.asking import ask, failure
from tests.models.servers import DROP, OpenAIServer, Reply
from tests.models.servers.openai import Raw

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("server", [OpenAIServer], indirect=True)]

TEXT = '{"output": "é\u2028!"}'
HEAD, TAIL = TEXT[:12], TEXT[12:]
COUNTS = {"prompt_tokens": 7, "completion_tokens": 3}


def choice(end=None, **fields):
    return {"choices": [{"index": 0, "finish_reason": end} | fields]}


def said(content, end=None):
    return choice(end, delta={"content": content})


def line(event):
    return json.dumps(event, ensure_ascii=False)


WHOLE = choice("stop", message={"role": "assistant", "content": TEXT})
FIRST, LAST = line(said(HEAD)), line(said(TAIL, "stop"))
ODDITIES = {
    **{end: [said(TEXT, end)] for end in ("eos", "eos_token", "end", "end_turn", "STOP", "tool_calls")},
    "done alone": [said(HEAD), said(TAIL), "[DONE]"],
    "blank reasons": [said(HEAD, ""), said(TAIL, "null"), said(None, " "), "[DONE]"],
    "repeated reason": [said(HEAD, "stop"), said(TAIL, "stop"), said("", "stop"), said(None)],
    "keep-alives": [Raw(": busy\n\n"), said(HEAD), "", "null", {}, Raw("event: ping\n\n"), "ping", LAST],
    "nulls": [
        {"choices": None, "usage": None, "error": None},
        {"choices": [None]},
        choice(delta=None),
        FIRST,
        LAST,
    ],
    "parts": [said([{"type": "text", "text": HEAD}]), said([TAIL], "stop")],
    "message": [WHOLE],
    "message in pieces": [choice(message={"content": HEAD}), choice("stop", message={"content": TAIL})],
    "message so far": [choice(message={"content": HEAD}), WHOLE],
    "message after deltas": [said(HEAD), said(TAIL), WHOLE],
    "not streamed": [Raw(line(WHOLE))],
    "not streamed, no reason": [Raw(line(choice(message={"content": TEXT})))],
    "indented": [Raw("\n \n"), Raw(json.dumps(WHOLE | {"more": [{}]}, indent=2))],
    "JSON lines": [Raw(f"{FIRST}\n{LAST}\n")],
    "CRLF, no space": [Raw(f"\ufeffdata:{FIRST}\r\n\r\nid: 2\r\ndata:{LAST}\r\n\r\n")],
    "no blank lines": [Raw(f"data: {FIRST}\ndata: {LAST}")],
    "data over lines": [Raw("".join(f"data: {part}\n" for part in json.dumps(WHOLE, indent=1).split("\n")))],
}


async def test_a_whole_reply_is_kept_however_it_is_sent(server, connect):
    model, outcomes = connect(server.settings()), {}
    for name, events in ODDITIES.items():
        for bytewise in (False, True):
            server.replies.append(Reply(events=events, bytewise=bytewise))
            answer = await ask(model)
            outcomes[name, bytewise] = answer.text, answer.finish
    assert outcomes == dict.fromkeys(outcomes, (TEXT, Finish()))


async def test_content_that_the_server_parsed_is_text_again(server, connect):
    server.replies += [Reply(events=[said('{"n": 1'), said(0), said("}", "stop")])]
    server.replies += [Reply(events=[Raw(line(choice("stop", message={"content": {"n": 10}})))])]
    model = connect(server.settings())
    assert [(await ask(model)).solution for _ in range(2)] == [{"n": 10}] * 2


async def test_a_reply_that_was_cut_never_ends_well(server, connect):
    model = connect(server.settings())
    for events, finish in [
        ([said(HEAD), "[DONE]"], None),
        ([said('{"output": {"a": 1}'), "[DONE]"], None),
        ([said(f"Perhaps {TEXT} but"), "[DONE]"], None),
        ([said(TEXT)], None),
        ([], None),
        ([said(HEAD, "length"), said(None, "stop"), "[DONE]"], Finish("length")),
        ([said(HEAD, "MAX_TOKENS")], Finish("length")),
        ([said(HEAD, "model_context_window_exceeded")], Finish("length", "model_context_window_exceeded")),
        ([said(TEXT, "stop"), said(None, "error")], Finish("failed", "error")),
        ([said(None, "tool_calls")], Finish("failed", "tool_calls")),
    ]:
        server.replies.append(Reply(events=events))
        assert (await ask(model)).finish == finish, events
    for reply in [
        Reply(events=[Raw(line(WHOLE)[:-3])]),
        Reply(events=[FIRST[:-3], LAST, "[DONE]"]),
        Reply(events=[said(TEXT)], ending=DROP),
    ]:
        server.replies.append(reply)
        assert "was lost" in str(await failure(model))


async def test_thinking_in_parts_is_not_the_reply(server, connect):
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "One, "}]},
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "two."}]},
        {"type": "text", "text": TEXT},
    ]
    server.replies.append(Reply(events=[said(parts, "stop")]))
    answer = await ask(connect(server.settings()))
    assert (answer.thinking, answer.text) == ("One, two.", TEXT)


async def test_usage_is_found_wherever_it_is(server, connect):
    model = connect(server.settings())
    for events in [
        [choice(usage=COUNTS)],
        [{"x_groq": {"usage": COUNTS}}],
        [{"usage": COUNTS | {"prompt_tokens_details": None}}, {"usage": dict.fromkeys(COUNTS, 0)}],
        [{"usage": {"input_tokens": 7, "output_tokens": 3}}],
        [{"usage": {"prompt_tokens": 7, "completion_tokens": 1, "total_tokens": 10}}],
    ]:
        server.replies.append(Reply(events=[WHOLE, *events]))
        usage = (await ask(model)).usage
        assert (usage.input_tokens, usage.output_tokens) == (7, 3), events


async def test_an_error_under_status_200_is_that_error(server, connect):
    model = connect(server.settings())
    for body, kind in [
        ('{"error": {"message": "Oh no.", "code": "401"}}', "fatal"),
        ('{"object": "error", "message": "Oh no.", "code": 400}', "rejected"),
        ('[{"error": {"message": "Oh no.", "code": 503}}]', "passing"),
        ('{"detail": "Oh no."}', "passing"),
        ('error: {"code": 400, "message": "Oh no. It exceeds the available context"}\n\n', "too_long"),
        ("event: error\ndata: Oh no.\n\n", "passing"),
    ]:
        server.replies.append(Reply(events=[Raw(body)]))
        error = await failure(model)
        assert (error.kind, "Oh no." in str(error)) == (kind, True), body


async def test_a_web_page_means_a_wrong_address_unless_the_server_has_answered(server, connect):
    page = Reply(events=[Raw("<!doctype html>\n<title>Sign in</title>\n<script>x = {\ndata: 1}</script>")])
    server.replies += [page, Reply(), page]
    error = await failure(model := connect(server.settings()))
    assert error.kind == "fatal" and all(
        text in str(error) for text in ("web page", "`base_url`", "(Sign in)")
    )
    await ask(model)
    assert (await failure(model)).kind == "passing"
