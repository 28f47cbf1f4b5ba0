"""Starting with, and searching, a kept index of 10,000 passages. Making it takes some minutes."""

import random
import time
from itertools import accumulate
from statistics import median

import agentrun
from benchmarks.figures import QUICK, process, require, show
from tests.command import AGENTRUN, Shell
from tests.embedding import MINILM

_SEARCH = {
    "documents": ["docs"],
    "input": {"properties": {"query": "string"}},
    "plan": [{"_tool": "std.search", "query": "†input.query", "_outputPath": "†state.found"}],
    "return": "†state.found[0].source",
}
_NONE = {
    "plan": [{"_tool": "std.set", "value": "docs/needle.md", "_outputPath": "†state.found"}],
    "return": "†state.found",
}
_NEEDLE = "Refunds are paid within ten days."


def measure(shell: Shell) -> None:
    chance, files = random.Random(0), 10 if QUICK else 500
    words = ["".join(chance.choices("aeiou" * 3 + "bdklmnprst" * 2, k=4)) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def text(length: int) -> str:
        return " ".join(chance.choices(words, cum_weights=weights, k=length))

    shell.write(
        {f"docs/{n}.md": "".join(f"# {text(3)}\n{text(60)}\n" for _ in range(20)) for n in range(files)}
    )
    shell.write({"docs/needle.md": _NEEDLE, "none.json": _NONE})

    def start(*words: str) -> float:
        printed, seconds, _ = process(AGENTRUN, *words, "--no-store", "--quiet")
        require("docs/needle.md" in printed, True)
        return seconds

    for name, keys, query in [
        ("words", {}, "refunds"),
        ("meaning", {"embeddings": MINILM}, "can I get my money back?"),
    ]:
        shell.write({"plan.json": _SEARCH | keys})
        first = start("plan.json", "-i", f"query={query}")
        show(f"indexing {files * 20:,} passages by {name}", f"{first:.1f} s")
        extra = median(start("plan.json", "-i", f"query={query}") - start("none.json") for _ in range(5))
        show("  a second start, over one with no documents", f"{extra:.2f} s", "under 1 s", extra < 1)
        plan, times = agentrun.load("plan.json"), []
        for _ in range(31):
            began = time.perf_counter()
            plan.run({"query": text(10)})
            times.append(time.perf_counter() - began)
        show(
            "  a whole run of one search",
            f"{median(times) * 1000:.0f} ms",
            "under 50 ms",
            median(times) < 0.05,
        )
