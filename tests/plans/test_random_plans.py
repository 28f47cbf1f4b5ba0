"""Whatever the timing, a plan gives what it would give one Call at a time. Set SEEDS to try more plans."""

import json
import os
import random
import re
from graphlib import CycleError
from typing import Any

import anyio
import pytest

import agentrun
from agentrun import Activity, Context, PlanError, RunFailed
from tests.plans.interpreter import ERROR, Interpreter
from tests.plans.random_plans import act, random_plan, written

SEEDS = int(os.environ.get("SEEDS", "600"))
UNSET = "not given"


def masked(value):
    """The interpreter doesn't know the wording of errors."""
    if isinstance(value, list):
        return [masked(item) for item in value]
    if isinstance(value, dict):
        return {key: ERROR.get(key, masked(item)) for key, item in value.items()}
    return value


def canonical(value):
    return json.dumps(masked(value), sort_keys=True)


def register_step(chance):
    invocations = []

    @Activity.register
    async def step(
        name: str,
        behaviour: dict,
        context: Context,
        first: Any = UNSET,
        second: Any = UNSET,
        item: Any = UNSET,
    ) -> Any:
        given = {"first": first, "second": second, "item": item, "context": dict(context)}
        seen = {key: value for key, value in given.items() if value != UNSET}
        invocations.append({"name": name, **seen})
        for _ in range(chance.choice([0, 0, 1, 3, 10, 40])):
            await anyio.lowlevel.checkpoint()
        return act(behaviour, seen)

    return invocations


def is_justified(problem, expected):
    """The check may rule out a reference, if it is indeed never there."""
    ruled_out = re.match(r"<plan> plan\[(\d+)\].*: error: (\S+) can't exist", str(problem))
    return problem.severity == "warning" or (
        ruled_out and (int(ruled_out[1]), ruled_out[2]) not in expected.found
    )


async def compare(seed):
    chance = random.Random(seed)
    start, steps = random_plan(chance)
    invocations = register_step(chance)
    try:
        expected = Interpreter(start, steps)
    except CycleError:
        with pytest.raises(PlanError, match="cycle"):
            agentrun.load(written(start, steps))
        return "cycle"
    try:
        plan = agentrun.load(written(start, steps))
    except PlanError as refusal:
        for problem in refusal.problems:
            assert is_justified(problem, expected), problem
        return "refused"
    for _ in range(2):
        invocations.clear()
        with anyio.fail_after(60):
            try:
                result = await plan.arun()
            except RunFailed as failure:
                result = failure.result
        assert [call.status for call in result.calls] == expected.statuses
        assert sorted(map(canonical, invocations)) == sorted(map(canonical, expected.invocations))
        assert canonical(result.state) == canonical(expected.state)
        assert result.status == ("failed" if expected.failed else "done")
    return result.status


@pytest.mark.anyio
@pytest.mark.parametrize("part", range(2))
async def test_a_random_plan_gives_what_the_interpreter_gives(part):
    endings = set()
    for seed in range(part, SEEDS, 2):
        try:
            endings.add(await compare(seed))
        except BaseException as error:
            error.add_note(f"seed {seed}: {json.dumps(written(*random_plan(random.Random(seed))))}")
            raise
    assert endings >= {"done", "failed", "cycle"}
