import json
from pathlib import Path

import agentrun
from agentrun import Reject
from tests.context import long_run
from tests.models.servers import Failure, OllamaServer, Reply

DONE = {"calls": [], "output": "done"}


def traced(name):
    return [json.loads(line) for line in Path(name).read_bytes().splitlines()]


def busy_turns(count):
    return [
        {"calls": [{"_tool": "note", "value": f"{n} " + "word " * 120}], "output": None} for n in range(count)
    ]


def test_two_hundred_turns_stay_in_the_window_and_survive_kills(shell):
    shell.write(long_run.files())
    whole = agentrun.run("plan.json", trace="whole.jsonl")
    requests = traced("whole.jsonl")
    turns = [request for request in requests if request["purpose"] == "turn"]
    assert len(turns) == 200 < len(requests) and whole.output.startswith("Page 3 ")
    assert max(map(long_run.tokens_of, requests)) <= 8000
    assert all(turn["messages"][0]["content"] == long_run.RULE for turn in turns)
    assert long_run.prefix_share(requests) >= 0.9

    shell.write({"die-at-70": "", "die-at-150": ""})
    shell("plan.json", "--trace", "broken.jsonl", status=-9)
    shell("resume", status=-9)
    assert shell("resume").out == f"{whole.output}\n"
    assert traced("broken.jsonl")[-1]["messages"] == turns[-1]["messages"]


def test_the_task_decisions_open_errors_and_authority_outlast_compaction(bench):
    record = {"id": "hold", "text": "Approval is revoked.", "subject": "release", "version": "v2"}
    plan = {
        "instructions": "Keep calm.",
        "tools": dict.fromkeys(["note", "boom", "add"]),
        "window": {"tokens": 2500},
    }
    plan["memory"] = {"versions": {"release": "v2"}, "records": [record]}
    first = {
        "calls": [{"_tool": "add", "a": 1}, {"_tool": "boom", "message": "still broken"}],
        "output": None,
    }
    options = {
        "turns": [first, *busy_turns(20), DONE],
        "confirm": lambda call: call.tool != "add" or Reject("no sums"),
    }
    bench.output(plan, {"task": "Mind the shop."}, **options)
    last = bench.shown(-1)
    assert "What happened earlier" in last and last.count("word " * 120) < 5
    assert all(
        text in last for text in ("Keep calm.", "Mind the shop.", "no sums", "still broken", "is revoked")
    )


def test_what_cannot_be_left_out_and_does_not_fit_fails_the_run(bench):
    failure = bench.failure({"instructions": "word " * 2000, "window": {"tokens": 1000}}, turns=[DONE])
    assert "don't fit the window of 1,000" in failure and bench.requests == []


def test_without_the_cache_each_turn_shows_one_snapshot(bench):
    writes = [
        {"calls": [{"_tool": "add", "a": n, "_outputPath": "†state.n"}], "output": None} for n in (40, 50, 60)
    ]
    bench.output({"tools": {"add": None}, "window": {"cache": False}}, turns=[*writes, DONE])
    assert '†state = {"n": 61}' in bench.shown(-1) and "41" not in bench.shown(-1)


def test_too_long_leads_to_one_compaction_and_a_retry(bench):
    too_long = Failure(
        400, "This model's maximum context length is 2048 tokens.", {"code": "context_length_exceeded"}
    )
    replies = [*map(Reply, busy_turns(6)), too_long, Reply({"output": "I noted six things."}), Reply(DONE)]
    with OllamaServer(*replies) as server:
        assert (
            bench.output({"tools": {"note": None}, "window": {"tokens": 50_000}}, model=server.settings())
            == "done"
        )
    refused, summary, again = bench.requests[-3:]
    assert summary["purpose"] == "summary" and "six things" in bench.shown(-1)
    assert long_run.tokens_of(again) < 0.7 * long_run.tokens_of(refused)


def test_the_providers_counts_correct_the_estimate(bench):
    class Dense(agentrun.Model):
        async def stream(self, request):
            counts.append(2 * long_run.count_request(request))
            yield json.dumps(next(turns) if request.purpose == "turn" else {"output": "Notes."})
            yield agentrun.Usage(requests=1, input_tokens=counts[-1])
            yield agentrun.Finish()

    counts, turns = [], iter([*busy_turns(20), DONE])
    agentrun.Model.register("dense", Dense)
    bench.output({"tools": {"note": None}, "window": {"tokens": 6000}}, model="dense:any")
    assert 4000 < max(counts) <= 6000


def test_from_carries_the_conversation(bench):
    plan = {"instructions": "Chat.", "input": {"properties": {"say": "string"}}}
    first = bench.run(plan, {"say": "I am Ada."}, turns=[{"output": "Hello, Ada."}], store="runs.db")
    bench.run(plan, {"say": "Who am I?"}, turns=[{"output": "Ada."}], store="runs.db", from_run=first.id)
    shown = bench.shown(-1)
    assert (
        shown.index("Chat.")
        < shown.index("I am Ada.")
        < shown.index("Hello, Ada.")
        < shown.index("Who am I?")
    )
