"""Budgets, and going on after an interruption."""

import json
import re

import pytest

from tests.tuning.conftest import PLAN, asked, table


@pytest.mark.parametrize("most", [14, 20, 40])
def test_a_budget_of_requests_is_kept_and_leaves_enough_for_the_figures(shell, tune, most):
    found = tune("--json", "--plan-model", "pupil:muddled", "--max-requests", most).json
    assert found["spent"]["requests"] == len(asked(shell)) <= most
    assert found["is_cut_short"]
    assert found["after"]["rows"] == 24


@pytest.mark.parametrize(("unit", "most"), [("cost", 0.006), ("tokens", 16000)])
def test_a_budget_of_cost_or_tokens_is_for_the_whole_search(shell, tune, unit, most):
    shell.write({"rows.csv": table(200)})
    found = tune("--json", "--plan-model", "pupil:muddled", "--limit", f"{unit}={most}").json
    tokens = sum(40 + 10 * len(request["examples"] + request["tickets"]) for request in asked(shell))
    assert found["spent"][unit] == pytest.approx(tokens / (1e6 if unit == "cost" else 1))
    assert found["spent"][unit] <= most
    assert found["is_cut_short"]


def test_a_budget_that_is_too_small_is_refused_with_one_that_will_do(shell, tune):
    enough = re.search(r"take about (\d+) requests", tune("--max-requests", 3, status=2).err)[1]
    assert not asked(shell)
    assert tune("--json", "--max-requests", enough).json["is_changed"]


def test_a_budget_holds_when_answers_must_be_asked_for_again(shell, tune):
    """No forecast allows for that many attempts."""
    shell.write({"pupil.py": shell.read("pupil.py").replace('{"topic": topic}', '{"topic": "none"}')})
    done = tune("--max-requests", 30, status=1)
    assert len(asked(shell)) == 30
    assert "raise it with `--max-requests N`" in done.err
    assert not (shell.folder / "tuned.yaml").exists()


def test_the_judge_is_paid_from_the_budget(shell, tune):
    found = tune("--json", "--compare", "topic=rubric:It fits", "--max-requests", 110).json
    assert found["after"]["by_model"]
    assert sum("judged" in request for request in asked(shell)) >= 36
    assert found["spent"]["requests"] == len(asked(shell)) <= 110


@pytest.mark.parametrize(("stop", "status"), [("2:SIGKILL", -9), ("7:SIGINT", 130), ("last:SIGKILL", -9)])
def test_the_same_command_goes_on_without_paying_again(shell, tune, stop, status):
    flags = ("--json", "--limit", "requests=1")
    whole, requests = tune(*flags, "--store", "other.db").json, asked(shell)
    for name in ("asked.jsonl", "tuned.yaml"):
        (shell.folder / name).unlink()
    tune(*flags, env={"STOP_AT": stop.replace("last", str(len(requests)))}, status=status)
    assert not (shell.folder / "tuned.yaml").exists()
    assert "give the same `agentrun tune` command again" in shell("resume", status=2).err
    done = tune(*flags)
    assert "Going on" in done.err
    assert done.json["diff"] == whole["diff"]
    assert done.json["after"]["right"] == whole["after"]["right"]
    assert set(map(json.dumps, asked(shell))) == set(map(json.dumps, requests))
    assert len(asked(shell)) <= len(requests) + 1, "only the request in flight is lost"
    assert done.json["spent"]["requests"] == len(asked(shell))


def test_a_second_tuning_is_answered_from_the_cache(shell, tune):
    first, requests = tune("--json").json, len(asked(shell))
    second = tune("--json").json
    assert (second["diff"], second["spent"]["requests"], len(asked(shell))) == (first["diff"], 0, requests)


def test_a_plan_that_always_fails_stops_it_until_the_cause_is_mended(shell, tune):
    first = "plan:\n  - {_tool: std.read_file, path: notes.txt, _outputPath: †state.notes}\n"
    plan = PLAN.replace("plan:\n", first).replace("ticket: †input", "_after: †state.notes, ticket: †input")
    shell.write({"plan.yaml": plan})
    assert "fails on every row before any latent Call" in tune(status=1).err
    shell.write({"notes.txt": "Here."})
    assert tune("--json").json["after"]["accuracy"] == 1
