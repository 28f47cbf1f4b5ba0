"""How the time to check a plan grows with its mistakes."""

from collections.abc import Callable
from functools import partial

import agentrun
from agentrun.runtime.files.yaml import dump_yaml
from agentrun.schemas.values import JsonObject
from benchmarks.figures import medians, show
from tests.command import Shell

FEW, MANY = 100, 1000


def misspelt_paths(count: int) -> JsonObject:
    calls = [
        {"_tool": "std.set", "value": f"†state.totl_{n}", "_outputPath": f"†state.total_{n}"}
        for n in range(count)
    ]
    return {"plan": calls}


def misspelt_tools(count: int) -> JsonObject:
    tools = {f"look_up_{n}": {"description": "Look it up."} for n in range(count)}
    return {"tools": tools, "plan": [{"_tool": f"lok_up_{n}"} for n in range(count)]}


def misspelt_inputs(count: int) -> JsonObject:
    calls = [{"_tool": "std.set", "value": f"†input.feild_{n}"} for n in range(count)]
    return {"input": {"properties": {f"field_{n}": "string" for n in range(count)}}, "plan": calls}


def misspelt_schemas(count: int) -> JsonObject:
    return {"schemas": {f"Order{n}": {"items": f"Ordr{n}"} for n in range(count)}, "return": 1}


def wrong_parameters(count: int) -> JsonObject:
    return {"plan": [{"_tool": "std.read_file", "path": n} for n in range(count)]}


KINDS: list[Callable[[int], JsonObject]] = [
    misspelt_paths,
    misspelt_tools,
    misspelt_inputs,
    misspelt_schemas,
    wrong_parameters,
]


def finds_all(count: int) -> bool:
    try:
        agentrun.load(f"{count}.yaml")
    except agentrun.PlanError as error:
        return len(error.problems) == count
    return False


def measure(shell: Shell) -> None:
    for kind in KINDS:
        shell.write({f"{count}.yaml": dump_yaml(kind(count)) for count in (FEW, MANY)})
        few, many = medians([partial(finds_all, FEW), partial(finds_all, MANY)], True)
        name = f"Checking {MANY:,} {kind.__name__.replace('_', ' ')}, against {FEW}"
        show(name, f"{many / few:.1f} times", "at most 12", many <= 12 * few)
