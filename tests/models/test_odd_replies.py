"""Replies with reasoning, prose or half characters in them, and replies that never end."""

import json

import pytest

import agentrun
from agentrun import Finish, Model, ModelError, Thinking
from tests.bench import ending

AGENT = {"tools": {"note": None}, "output": "string"}


def reply(word):
    return json.dumps({"calls": [{"_tool": "note", "value": word}], "output": word})


DRAFT, FINAL = reply("draft"), reply("final")


def streaming(*replies):
    """The name of a model that gives these replies in turn, each a list of chunks."""
    left = list(replies)

    @Model.register("chunks")
    class Chunks(Model):
        short_form = True

        async def stream(self, request):
            for chunk in left.pop(0):
                yield chunk
            yield Finish()

    return "chunks:any"


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize(
    "text",
    [
        f"Perhaps {DRAFT} would do. No.</think>\n{FINAL}",
        f"<think>Perhaps {DRAFT}</think>{FINAL}",
        f"<thinking>{DRAFT}</thinking>\n```json\n{FINAL}\n```",
        f'Perhaps {{"calls": [{{"_tool": no, wait.</think>{FINAL}',
        f"Here you are: {FINAL} I hope that helps.",
        f'The format is {{"key": "value"}}, so: {FINAL}',
    ],
)
def test_only_the_answer_after_the_reasoning_counts(bench, text, size):
    chunks = [text[start : start + size] for start in range(0, len(text), size)]
    assert bench.output(AGENT, model=streaming(chunks)) == "final"
    assert bench.notes == ["final"]


@pytest.mark.parametrize("text", ["{}", "```json\n{ }\n```", "None is named.</think>{}"])
def test_an_empty_object_is_an_answer(bench, text):
    find = {"_output": {"type": "object", "properties": {"city": {"type": "string"}}}}
    plan = {"tools": {"find": find}, "plan": [{"_tool": "find", "_outputPath": "†state.found"}]}
    assert bench.output(plan, model=streaming(list(text))) == {"found": {}}


@pytest.mark.parametrize("second", [reply("other"), '{"output": "with a "slip" in it"}'])
def test_a_reply_with_two_answers_is_asked_for_again(bench, second):
    model = streaming([f"First {DRAFT} or else {second}"], [FINAL])
    assert (bench.output(AGENT, model=model), bench.notes) == ("final", ["final"])


def test_a_closing_tag_inside_the_answer_is_text(bench):
    assert bench.output(AGENT, model=streaming([reply("a </think> b")])) == "a </think> b"


def test_a_character_split_between_chunks_is_whole_in_the_store(bench):
    chunks = [Thinking("\ud83d"), Thinking("\ude00"), '{"output": "a\ud83d', '\ude00b \udc00"}']
    assert bench.output(AGENT, model=streaming(chunks), store="runs.db") == "a😀b �"
    assert agentrun.show(store="runs.db").output == "a😀b �"


def test_endless_thinking_ends(bench):
    def forever():
        while True:
            yield Thinking("m" * 2**20)

    assert "passed the limit of 64 MB" in bench.failure(AGENT, model=streaming(forever()))


def test_a_limit_on_seconds_cuts_short_a_wait_to_ask_again():
    @Model.register("busy")
    class Busy(Model):
        async def stream(self, request):
            raise ModelError("busy", retry_after=50)
            yield

    result = ending(agentrun.run, {"instructions": "Say ok."}, model="busy:any", limits={"seconds": 0.2})
    assert result.errors[0].type == "LimitReached" and result.usage.requests == 1
