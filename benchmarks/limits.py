"""Each limit on input from just below and just above, and large ordinary work, in 4 GB and two minutes each."""

import json
import resource
import subprocess
import time
from collections.abc import Iterator

from benchmarks.figures import show
from tests.command import Shell

MB = 1 << 20
SET = {"_tool": "std.set", "value": 1}
CODE = "from agentrun import Activity\nActivity.register('text', lambda size: 'x' * size)"
Files = dict[str, object]


def around_limits(over: int) -> Iterator[tuple[str, str, Files, list[str]]]:
    """The name, what the refusal must say, the files and the flags. `over` is -1 or 1."""
    size, depth = 64 * MB + 1000 * over, 198 + 3 * over
    yield "a plan of 16 MB", "16 MB", {"plan.yaml": f"return: 1\nx-pad: {'x' * (16 * MB + 1000 * over)}"}, []
    aliases = f"return: 1\nx-a: &a [{'1, ' * 999}]\nx-b: [{'*a, ' * (999 + 5 * over)}]"
    yield "1,000,000 nodes", "1,000,000", {"plan.yaml": aliases}, []
    yield "nesting 200 deep", "200", {"plan.yaml": f"return: {'[' * depth}{']' * depth}"}, []
    calls = [SET | {"_outputPath": f"†state.n{n}"} for n in range(100_000 + (over > 0))]
    yield "100,000 Calls", "100,000", {"plan.yaml": {"plan": calls, "return": 1}}, []
    yield (
        "an expression of 10,000",
        "10,000",
        {"plan.yaml": {"return": "†input" + " || 1" * (1998 + (over > 0))}},
        [],
    )
    plan = {"imports": ["code.py"], "plan": [{"_tool": "text", "size": size}]}
    yield "a value of 64 MB", "64 MB", {"plan.yaml": plan, "code.py": CODE}, []
    rows = {"plan.yaml": "return: †input.a | length(@)", "rows.jsonl": json.dumps({"a": "x" * size})}
    yield "a row of 64 MB", "64 MB", rows, ["--each", "rows.jsonl"]
    model = f"""
        from agentrun import Finish, Model

        @Model.register("long")
        class Long(Model):
            async def stream(self, request):
                for chunk in ['{{"output": "', *["x" * 1000] * {size // 1000}, '"}}']:
                    yield chunk
                yield Finish()
    """
    reply = {"plan.yaml": "{imports: [model.py], model: 'long:any', limits: {turns: 1}}", "model.py": model}
    yield "a reply of 64 MB", "64 MB", reply, []


def large_work() -> Iterator[tuple[str, int, Files]]:
    """The name, the exit status and the files."""
    each = SET | {"_each": list(range(100_000)), "value": "†item", "_outputPath": "†state.all"}
    yield "100,000 items of `_each`", 0, {"plan.yaml": {"plan": [each], "return": 1}}
    push = SET | {
        "value": "†state.all | length(@) || 0",
        "_outputPath": "†state.all",
        "_outputMethod": "push",
    }
    yield (
        "10,000 rounds of `_until`",
        0,
        {"plan.yaml": {"plan": [push | {"_until": "†input.no", "_max": 10_000}]}},
    )
    yield "10,000 pushes that each read the list", 0, {"plan.yaml": {"plan": [push] * 10_000, "return": 1}}
    tools = {f"t{n}": {"properties": {"a": "string"}} for n in range(2000)}
    agent = {
        "plan.yaml": {"tools": tools, "model": "script:s.json"},
        "s.json": {"turns": [{"output": "done"}]},
    }
    yield "2,000 Tools", 0, agent
    again = {
        "tools": {"again": {"_delegate": "plan.yaml"}},
        "plan": [{"_tool": "again"}],
        "limits": {"depth": 200},
    }
    yield "delegates 200 deep", 1, {"plan.yaml": again}
    for pattern in ("^(a+)+$", "^(?=a)(a|aa)+\\1$"):
        state = {"properties": {"a": {"pattern": pattern}}, "patternProperties": {pattern: False}}
        writes = [{"a": "a" * 5000 + "!"}, {"a" * 5000 + "!": 1}]
        calls = [
            SET | {"value": value, "_outputPath": "†state", "_outputMethod": "merge"} for value in writes
        ]
        yield f"the pattern {pattern}", 1, {"plan.yaml": {"state": state, "plan": calls}}


def capped(shell: Shell, files: Files, flags: list[str]) -> tuple[int, str, float]:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (4096 * MB, 4096 * MB))
        resource.setrlimit(resource.RLIMIT_CPU, (120, 120))

    shell.write(files)
    began = time.monotonic()
    with shell.start("plan.yaml", "-q", *flags, preexec_fn=cap, stdout=subprocess.DEVNULL) as process:
        told = process.communicate()[1]
    is_fault = "Traceback" in told or "a fault of its own" in told
    return -1 if is_fault else process.returncode, told, time.monotonic() - began


def measure(shell: Shell) -> None:
    for over in (-1, 1):
        for name, limit, files, flags in around_limits(over):
            status, told, seconds = capped(shell, files, flags)
            target, is_met = (
                ("runs", status == 0) if over < 0 else ("refused by name", status > 0 and limit in told)
            )
            show(f"just {'under' if over < 0 else 'over'} {name}", f"{seconds:.1f} s", target, is_met)
            print(told[:300] * (not is_met), end="")
    for name, expected, files in large_work():
        status, told, seconds = capped(shell, files, [])
        show(name, f"{seconds:.1f} s", f"exits with {expected}", status == expected)
        print(told[:300] * (status != expected), end="")
