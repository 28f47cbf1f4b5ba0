"""How the store grows with a chain of runs, and how the time to prune grows with the runs."""

import time
from collections.abc import Callable

import agentrun
from benchmarks.figures import QUICK, megabytes_of, require, show
from tests.command import Shell

CHAT = {"instructions": "Answer the customer.", "output": "string"}
LOG = {
    "state": {"properties": {"log": {"type": "array", "default": []}}},
    "plan": [
        {"_tool": "std.set", "value": "†input.say", "_outputPath": "†state.log", "_outputMethod": "push"}
    ],
}


def measure(shell: Shell) -> None:
    short = 10 if QUICK else 40
    shell.write({"reply.yaml": {"turns": [{"calls": [], "output": "It ships on Friday."}]}})
    for name, plan in {"conversation": CHAT, "growing state": LOG}.items():
        few, many = (_chain(plan, f"{name} {length}.db", length) for length in (short, 10 * short))
        show(f"a --from chain of {short} runs, with a {name}", f"{few:.2f} MB")
        show("  space for ten times the runs", f"{many / few:.1f}x", "at most 12x", many <= 12 * few)

    def pruning(length: int) -> Callable[[], object]:
        return lambda: len(agentrun.prune(older_than=0, store=f"conversation {length}.db"))

    few, many = (_cpu_seconds(pruning(length), length) for length in (short, 10 * short))
    show("time to prune ten times the runs", f"{many / few:.1f}x", "at most 12x", many <= 12 * few)


def _chain(plan: object, store: str, length: int) -> float:
    """The megabytes that it takes."""
    loaded, run = agentrun.load(plan), None
    for number in range(length):
        say = f"Where is my order number {number}? I have been waiting for it since the spring."
        run = loaded.run({"say": say}, model="script:reply.yaml", store=store, from_run=run).id
    return megabytes_of(store)


def _cpu_seconds(work: Callable[[], object], expected: object) -> float:
    began = time.process_time()
    require(work(), expected)
    return time.process_time() - began
