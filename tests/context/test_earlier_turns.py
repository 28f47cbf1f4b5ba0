"""Keeping earlier turns as they were composed changes nothing that a model is sent."""

import random

import pytest

from agentrun import Handler

PNG = "data:image/png;base64,iVBORw0KGgoAAAAA"


def random_turn(chance, number):
    values = [number, "same " * 60, f"long {number} " * chance.choice([5, 900]), {"picture": PNG}]
    calls = [
        {"_tool": "note", "value": chance.choice(values)},
        {"_tool": "add", "a": number, "_outputPath": f"†state.n{chance.randrange(3)}"},
        {"_tool": "boom", "message": f"fault {number}"},
    ]
    return {"calls": [calls[1], *chance.sample(calls[::2], chance.randrange(3))]}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("window", [3000, 100_000])
def test_a_plan_with_a_handler_that_does_nothing_is_sent_the_same(bench, seed, window):
    """A user's handler may look at every message, so with one, all turns are composed afresh."""
    Handler.register("nothing")(lambda message, request: request)
    chance = random.Random(seed)
    turns = [*(random_turn(chance, number) for number in range(14)), {"output": "done"}]
    plan = {"tools": dict.fromkeys(["note", "add", "boom"]), "window": {"tokens": window}, "output": "string"}
    sent = []
    for context in ([], [{"type": "nothing"}]):
        bench.write({"trace.jsonl": ""})
        options = {"turns": turns, "limits": {"turns": 20}}
        assert bench.output(plan | {"context": context}, **options) == "done"
        sent.append([(request["messages"], request["schema"]) for request in bench.requests])
    assert sent[0] == sent[1] and len(sent[0]) >= 15
