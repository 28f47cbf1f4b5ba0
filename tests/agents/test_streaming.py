"""Calls start while the reply is still being written."""

import json
import random
import sys
import threading

import pytest

import agentrun
from agentrun import Activity, Finish, Model
from agentrun.runtime.models.reply_parser import ReplyParser
from tests.bench import ending, statuses
from tests.models.servers import DROP, OllamaServer, Reply

AGENT = {"tools": {"note": None}, "output": "string"}
DONE = {"calls": [], "output": "done"}
PIECES = ['"', "\\", "\\n", "\n", "é", "𝄞", "日本", "}", "]", "{", ",", " ", "a", "\u2028", "```", "<think>"]


def test_a_call_runs_while_the_server_holds_back_the_end_of_its_reply():
    released, seen = threading.Event(), []

    @Activity.register
    async def note(value: str) -> None:
        seen.append([type(event).__name__ for event in heard])
        released.set()

    reply = Reply({"calls": [{"_tool": "note", "value": "early"}], "output": "done"}, hold=released)
    with OllamaServer(reply) as server:
        result = agentrun.run(AGENT, model=server.settings(), on_event=(heard := []).append)
    assert result.output == "done"
    assert "RequestStarted" in seen[0] and "RequestEnded" not in seen[0]


def test_a_broken_reply_runs_its_complete_calls_but_not_the_guarded_or_the_half_written(bench):
    tools = {"note": None, "pay": {"_activity": "note", "_once": True}}
    text = '{"calls": [{"_tool": "note", "value": "whole"}, {"_tool": "pay", "value": "guarded"}, '
    text += '{"_tool": "note", "val'
    with OllamaServer(Reply(text, ending=DROP), Reply(DONE)) as server:
        settings = server.settings(fallback="script:plan.yaml")
        result = bench.run({"tools": tools, "output": "string"}, model=settings)
    assert (result.output, bench.notes, statuses(result)) == ("done", ["whole"], "done skipped")
    assert "broke off" in bench.shown(1) and len(server.requests) == 2


class Chunked(Model):
    chunks = ()

    async def stream(self, request):
        for chunk in self.chunks:
            yield chunk
        yield Finish()


def random_value(chance, depth=0):
    kind = chance.randrange(6 if depth < 3 else 4)
    text = "".join(chance.choices(PIECES, k=chance.randrange(6)))
    if kind == 4:
        return [random_value(chance, depth + 1) for _ in range(chance.randrange(3))]
    if kind == 5:
        return {text + str(n): random_value(chance, depth + 1) for n in range(chance.randrange(3))}
    return [text, text, chance.choice([-1.5e-7, 10**12, 0]), chance.choice([None, True, False])][kind]


def cut(chance, text):
    ends = sorted(chance.sample(range(1, len(text)), chance.randrange(len(text))))
    return [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True)]


@pytest.mark.parametrize("seed", range(40))
def test_any_chunks_give_the_same_calls(bench, seed):
    chance = random.Random(seed)
    values = [random_value(chance) for _ in range(chance.randint(1, 4))]
    solution = {"calls": [{"_tool": "note", "value": value} for value in values], "output": "done"}
    text = json.dumps(solution, ensure_ascii=chance.random() < 0.5, indent=chance.choice([None, 1]))
    text = chance.choice(["{}", "```json\n{}\n```", "Here it is: {}", "<think>{{ hmm</think>{}"]).format(text)
    Model.register("chunked", type("Cut", (Chunked,), {"chunks": cut(chance, text)}))
    result = ending(agentrun.run, AGENT, model="chunked:any", limits={"turns": 1})
    assert (result.output, [call.params["value"] for call in result.calls]) == ("done", values)


def test_bytes_may_be_cut_inside_a_character(bench):
    solution = {"calls": [{"_tool": "note", "value": "é𝄞日本"}], "output": "done"}
    with OllamaServer(Reply(solution, bytewise=True)) as server:
        assert bench.output(AGENT, model=server.settings()) == "done"
    assert bench.notes == ["é𝄞日本"]


@pytest.mark.parametrize(
    "solution", [lambda n: {"calls": [{"a": "b"}] * n}, lambda n: {"output": 'ab\\"' * 5 * n}]
)
def test_parsing_takes_steps_in_proportion_to_the_length(solution):
    def steps(size):
        text, parser, count = json.dumps(solution(size)), ReplyParser(), [0]
        sys.setprofile(lambda *_: count.__setitem__(0, count[0] + 1))
        try:
            for start in range(0, len(text), 7):
                list(parser.feed(text[start : start + 7]))
        finally:
            sys.setprofile(None)
        assert parser.is_complete
        return count[0]

    assert steps(2000) <= 11 * steps(200)
