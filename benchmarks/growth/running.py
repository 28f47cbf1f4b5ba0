"""How a run's time grows with an agent's turns, and with an `_each` whose items share a parameter."""

from collections.abc import Callable
from functools import partial

import agentrun
from agentrun import Activity
from benchmarks.figures import medians, show
from tests.command import Shell


async def tick(number: int) -> int:
    return number


async def find_in_text(number: int, shared: str) -> int:
    return number


async def find_in_table(number: int, shared: list[object]) -> int:
    return number


def turns(count: int) -> bool:
    plan = {"tools": {"tick": None}, "output": "string", "limits": {"turns": count + 1}}
    return len(agentrun.run(plan, model=f"script:{count}.json", store="runs.db").calls) == count


def each(tool: str, shared: Callable[[int], object], count: int) -> bool:
    call = {"_tool": tool, "_each": "†input.numbers", "number": "†item", "shared": "†input.shared"}
    given = {"numbers": list(range(count)), "shared": shared(count)}
    return agentrun.run({"plan": [call]}, given, store="runs.db").calls[0].result == given["numbers"]


def text(count: int) -> str:
    return "abcdefghij" * 10 * count


def table(count: int) -> list[object]:
    return [{"id": number, "name": "abcdef"} for number in range(count)]


def measure(shell: Shell) -> None:
    for activity in (tick, find_in_text, find_in_table):
        Activity.register(activity)
    for count in (40, 400):
        calls = [{"calls": [{"_tool": "tick", "number": number}]} for number in range(count)]
        shell.write({f"{count}.json": {"turns": [*calls, {"output": "done"}]}})
    works: list[tuple[str, Callable[[int], bool], int]] = [
        ("turns of an agent", turns, 40),
        ("items, and a shared text as much longer", partial(each, "find_in_text", text), 100),
        ("items, and the same shared table", partial(each, "find_in_table", lambda _: table(1000)), 100),
        ("items, and a shared table as much longer", partial(each, "find_in_table", table), 100),
    ]
    for name, work, count in works:
        few, many = medians([partial(work, count), partial(work, 10 * count)], True, rounds=3)
        show(f"Ten times the {name}", f"{many / few:.1f} times", "at most 12", many <= 12 * few)
