"""How the store and its time grow with the work."""

import asyncio
import itertools
import random
from functools import partial

import agentrun
from benchmarks.figures import medians, megabytes_of, require, show
from benchmarks.peers.with_agentrun import chain
from tests.command import Shell


def measure(shell: Shell) -> None:
    numbers = itertools.count()

    def journalled(size: int) -> bool:
        return asyncio.run(chain(size, f"{next(numbers)}.db")) == size

    few, many = medians([partial(journalled, 1000), partial(journalled, 10_000)], True, rounds=5)
    small, large = megabytes_of("0.db"), megabytes_of("1.db")
    show("a chain of 1,000 Calls", f"{small:.2f} MB", "under 1 MB", small < 1)
    show("  space for ten times the Calls", f"{large / small:.1f}x", "at most 12x", large <= 12 * small)
    show("  time for ten times the Calls", f"{many / few:.1f}x", "at most 12x", many <= 12 * few)

    agentrun.Activity.register("letter", lambda text, place: text[place])
    document = random.Random(0).randbytes(500_000).hex()
    call = {
        "_tool": "letter",
        "text": "†input.document",
        "_outputPath": "†state.letters",
        "_outputMethod": "push",
    }
    plan = {"plan": [call | {"place": place} for place in range(200)], "return": "†state.letters"}
    require(agentrun.run(plan, {"document": document}, store="read.db").output, list(document[:200]))
    size = megabytes_of("read.db")
    show("a 1 MB document read by 200 Calls", f"{size:.2f} MB", "under 3 MB", size < 3)
