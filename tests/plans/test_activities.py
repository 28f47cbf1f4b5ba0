import time
from dataclasses import dataclass
from datetime import date
from itertools import repeat

import anyio
import pytest
from pydantic import BaseModel

import agentrun
from agentrun import Activity, Call


class Booking(BaseModel):
    day: date
    nights: int = 1


@dataclass
class Stay:
    until: date


def test_parameters_and_results_are_converted(bench):
    @Activity.register
    def stay(booking: Booking) -> Stay:
        return Stay(date.fromordinal(booking.day.toordinal() + booking.nights))

    plan = "plan: [{_tool: stay, booking: {day: 2026-01-31}, _outputPath: †state.it}]"
    assert bench.output(plan) == {"it": {"until": "2026-02-01"}}
    assert "BadParameters" in bench.failure(plan.replace("01-31", "02-31"))


def test_retries_keep_the_key_and_a_timeout_is_for_each_attempt(bench):
    keys = []

    @Activity.register
    async def sluggish(call: Call) -> int:
        keys.append(call.key)
        await anyio.sleep(60 if len(keys) < 2 else 0)
        return len(keys)

    assert bench.output("plan: [{_tool: sluggish, _timeout: 0.05, _retries: 1, _outputPath: †state.n}]") == {
        "n": 2
    }
    assert keys[0] == keys[1]
    keys.clear()
    assert "TimeoutError" in bench.failure("plan: [{_tool: sluggish, _timeout: 0.05}]")


@pytest.mark.parametrize(
    ("tool", "limits", "most"),
    [({}, {}, 6), ({"_concurrency": 2}, {}, 2), ({}, {"concurrency": 3}, 3), ({"_serial": True}, {}, 1)],
)
def test_how_many_run_at_once(bench, tool, limits, most):
    running, counts = set(), []

    @Activity.register
    async def crowd(n: int) -> None:
        running.add(n)
        await anyio.sleep(0.02)
        counts.append(len(running))
        running.remove(n)

    bench.output(
        {"tools": {"crowd": tool}, "plan": [{"_tool": "crowd", "n": n} for n in range(6)]}, limits=limits
    )
    assert max(counts) == most


def test_a_rate_spaces_the_calls_out(bench):
    Activity.register("now", lambda: time.monotonic())
    began = time.monotonic()
    plan = "{tools: {now: {_rate: 20}}, plan: [{_tool: now, _each: [1, 2, 3, 4], _outputPath: †state.at}]}"
    assert max(bench.output(plan)["at"]) - began >= 0.15


class Abort(BaseException):
    pass


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    "error",
    [
        Abort(),
        GeneratorExit(),
        SystemExit(0),
        Unprintable(),
        BaseExceptionGroup("two", [Abort(), KeyError()]),
    ],
    ids=lambda error: type(error).__name__,
)
def test_whatever_an_activity_raises_fails_only_its_call(bench, error, is_async):
    def fail():
        raise error

    async def fail_later():
        await anyio.lowlevel.checkpoint()
        fail()

    Activity.register("fail", fail_later if is_async else fail)
    caught = bench.output("plan: [{_tool: fail, _outputPath: †state.it || †state.error}]")
    assert caught["error"]["type"] == type(error).__name__


@pytest.mark.parametrize(
    "result",
    [object(), b"\xff", 10**5000, {1: "a", "1": "b"}, repeat("x" * 9999), {"rows": [repeat("x" * 9999)]}],
    ids=["object", "bytes", "digits", "keys", "endless", "endless inside"],
)
def test_a_result_that_is_not_json_fails_its_call(bench, result):
    Activity.register("odd", lambda: result)
    assert "BadResult" in bench.failure("plan: [{_tool: odd}]")


def test_each_plan_has_its_own_imports_and_a_cached_one_still_registers(shell):
    code = "from agentrun import Activity\nfrom words import WORD\nActivity.register('say', lambda: WORD)"
    plan = "{imports: [tools.py], tools: {say: {}}, plan: [{_tool: say, _outputPath: †state.it}], return: †state.it}"
    for name in "ab":
        shell.write(
            {f"{name}/tools.py": code, f"{name}/words.py": f"WORD = '{name}'", f"{name}/plan.yaml": plan}
        )
    assert [agentrun.run(f"{name}/plan.yaml").output for name in "abab"] == list("abab")
    with pytest.raises(agentrun.PlanError, match="no Tool named `say`"):
        agentrun.load({"plan": [{"_tool": "say"}]})


@pytest.mark.parametrize("name", ["onceNoted", "once-noted", "once_notd", "once_ntoed"])
def test_a_slip_in_a_name_does_not_make_a_tool_latent(bench, name):
    plan = {"tools": {name: {}}, "plan": [{"_tool": name}]}
    assert "nothing uses the activity `once_noted`" in bench.refusal(plan)
    assert (
        bench.run(plan | {"tools": {name: {"_activity": ""}}}, latent=[{"_output": "a"}]).calls[0].via
        == "latent"
    )
