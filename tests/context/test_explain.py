import re
import shutil

import pytest
from ruamel.yaml import YAML

import agentrun
from agentrun import events
from tests.command import ROOT
from tests.context import long_run
from tests.test_examples import SELF_CONTAINED

STORE = ".agentrun/runs.db"
CLOCK = """
    from agentrun import Handler
    Handler.register("clock", lambda message, request: request.with_text(f"It is turn {request.turn}.", "system"))
"""


def role_patterns(acdl):
    """For each specification, the sequences of roles that it allows, as a regular expression."""
    patterns, closers = [], []
    for line in map(str.strip, acdl.splitlines()):
        if line.endswith("{"):
            patterns += [] if closers else [""]
            closers.append(")" if not closers else ")*" if line.startswith("ForEach") else ")?")
            patterns[-1] += "(?:"
        elif line == "}":
            patterns[-1] += closers.pop()
        elif re.match("[SUA]: ", line):
            patterns[-1] += line[0]
    return patterns


@pytest.mark.parametrize("plan", SELF_CONTAINED, ids=lambda plan: plan.stem)
def test_an_examples_acdl_and_first_request_are_the_real_ones(shell, plan):
    shutil.copytree(ROOT / "plans", ".", dirs_exist_ok=True)
    case = YAML(typ="safe", pure=True).load(plan.with_suffix(".test.yaml"))[0]
    shell.write({"script.json": case.get("script", {}), "input.json": case.get("input", {})})
    words, heard = [plan.name, "--input", "input.json", "-m", "script:script.json"], []
    agentrun.run(plan.name, case.get("input"), model="script:script.json", on_event=heard.append)
    requests = [event.exchange for event in heard if isinstance(event, events.RequestEnded)]
    patterns = role_patterns(shell("explain", *words, "--acdl").out)
    assert bool(requests) == (patterns != ["(?:)"])
    for request in requests:
        roles = "".join(message["role"][0].upper() for message in request["messages"])
        assert any(re.fullmatch(pattern, roles) for pattern in patterns), roles
        assert not any(re.fullmatch(pattern, f"A{roles}") for pattern in patterns)
    for request in requests[:1]:
        explained = shell("explain", *words, "--json").json
        if explained["messages"][-1]["content"] == "†item":  # It is another Call's result, and none is run.
            assert "shown as it is written" in explained["notes"][0]
            explained["messages"][-1]["content"] = request["messages"][-1]["content"]
        assert (explained["messages"], explained["schema"]) == (request["messages"], request["schema"])


def test_a_custom_handler_is_in_the_acdl_and_its_lost_cache_is_reported(shell):
    plan = {
        "imports": ["clock.py"],
        "context": [{"type": "clock"}],
        "tools": {"std.set": None},
        "model": "script:s.json",
    }
    turns = [{"calls": [{"_tool": "std.set", "value": 1}]}, {"output": "done"}]
    shell.write({"clock.py": CLOCK, "plan.yaml": plan, "s.json": {"turns": turns}})
    assert "S: CLOCK" in shell("explain", "plan.yaml", "--acdl").out
    assert "message 1, from the `clock` handler, has changed" in shell("explain", "plan.yaml").out
    run = agentrun.run("plan.yaml", store=STORE).id
    assert "lost: message 1, from the `clock` handler" in shell("explain", run).out
    assert "it has 2 turns" in shell("explain", run, "--turn", 3, status=2).err


def test_a_stored_turn_says_what_was_left_out_and_why(bench):
    plan = {"tools": {"add": {"_load": "on_demand"}}, "window": {"value_tokens": 20}}
    run = bench.run(plan, {"text": "word " * 100}, turns=[{"output": "done"}], store=STORE).id
    turn = bench.shell("explain", run, "--turn", 1, "--json").json
    assert (
        turn["messages"] == bench.requests[0]["messages"] and turn["tokens"] == turn["usage"]["input_tokens"]
    )
    assert {each["name"]: each["level"] for each in turn["decisions"]} == {
        "add": "summary",
        "†input.text": "digest",
    }
    assert "add: summary (it loads on demand)" in bench.shell("explain", run, "--turn", 1).out


@pytest.mark.parametrize(
    ("full", "summary", "epsilon", "regret", "applies"),
    [
        ((10, 6, 3), (9, 7, 3), 1, 0, True),
        ((4, 6), (6, 5), 2, 2, True),
        ((4, 6), (6, 5), 1, 2, False),
        ((4, 6), (6, 5), None, 2, True),
    ],
)
def test_the_regret_report(shell, full, summary, epsilon, regret, applies):
    files, names = long_run.files(25, tokens=2500), ["read_page", "std.read", "std.set"][: len(full)]
    files["plan.json"]["tools"] |= dict.fromkeys(names[2:])
    shell.write(
        files
        | {"judge.json": {"judge": [dict(zip(names, scores, strict=True)) for scores in (full, summary)]}}
    )
    run = agentrun.run("plan.json", store=STORE).id
    words = [
        "explain",
        run,
        "--audit",
        "-m",
        "script:judge.json",
        *(["--epsilon", epsilon] if epsilon else []),
    ]
    report = shell(*words, "--json").json
    assert (report["epsilon"], report["regret"], report["applies"]) == (epsilon or 2, regret, applies)
    assert "a model's estimates" in report["note"]


def test_the_judge_sees_both_histories_and_no_bound_applies_to_different_actions(shell):
    files = long_run.files(25, tokens=2500)
    shell.write(files)
    run = agentrun.run("plan.json", store=STORE).id
    files["plan.json"]["tools"]["std.set"] = None
    judge = """
        import json
        from pathlib import Path
        from agentrun import Finish, Model

        @Model.register("judge")
        class Judge(Model):
            async def stream(self, request):
                with Path("seen").open("a") as file:
                    print(str(request.messages).count("_tool"), file=file)
                yield json.dumps({"output": dict.fromkeys(request.schema["properties"]["output"]["properties"], 5)})
                yield Finish()
    """
    shell.write({"judge.py": judge, "plan.json": files["plan.json"] | {"imports": ["code.py", "judge.py"]}})
    told = shell("explain", run, "--audit", "-m", "judge:any").out
    assert "The bound doesn't apply: the two don't allow the same actions: std.set" in told
    whole, folded = map(int, shell.read("seen").split())
    assert whole > 15 and folded == 1
