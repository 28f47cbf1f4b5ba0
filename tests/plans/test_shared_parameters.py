"""A large parameter that the items of an `_each` share is worked on once, and nothing else changes."""

import agentrun
from agentrun import Activity
from tests.bench import ending


def plan(table, items):
    call = {"_tool": "look", "_each": items, "n": "†item", "table": table, "_outputPath": "†state.found"}
    return {"plan": [call, {"_tool": "boom", "_after": "†state.found"}]}


def register(seen):
    @Activity.register
    async def look(n: int, table: list[dict]) -> None:
        seen.append((n, table[0].pop("name")))


def test_each_item_has_its_own_copy_and_is_checked(bench):
    register(seen := [])
    given = {"table": [{"name": "a"}], "items": [1, "two", 3]}
    assert bench.failure(plan("†input.table", "†input.items"), given).startswith("BadParameters: item 1")
    assert seen == [(1, "a"), (3, "a")]


def test_a_resume_repeats_the_items_only_if_the_parameter_has_changed(bench):
    register(seen := [])
    bench.run(plan([{"name": "a"}], [1, 2]), store="runs.db")
    ending(agentrun.resume, store="runs.db")
    bench.write({"plan.yaml": plan([{"name": "b"}], [1, 2])})
    ending(agentrun.resume, store="runs.db")
    assert seen == [(1, "a"), (2, "a"), (1, "b"), (2, "b")]
