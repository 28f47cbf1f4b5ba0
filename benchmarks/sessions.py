"""A session of 500 messages against one of 50, with a model that answers at once and a window that holds them all."""

import time

import agentrun
from agentrun.runtime.journal import sessions
from benchmarks.figures import megabytes_of, require, show
from tests.command import Shell

_PLAN = {"instructions": "Be brief.", "input": {"properties": {"message": "string"}}}


def measure(shell: Shell) -> None:
    shell.write({"script.json": {"turns": [{"output": "Thank you. I have made a note of that for later."}]}})
    plan = agentrun.load(_PLAN)

    def talk(count: int, store: str, *, is_afresh: bool = False) -> tuple[float, float]:
        began = time.process_time()
        for number in range(count):
            if is_afresh:
                sessions._at_hand.clear()
            message = f"This is message number {number}, and it is about as long as most are."
            plan.run({"message": message}, session="ann", store=store, model="script:script.json")
        require(len(plan.history("ann", store=store)), count)
        return time.process_time() - began, megabytes_of(store)

    talk(10, "warm.db")
    (few, small), (many, large) = talk(50, "few.db"), talk(500, "many.db")
    show("500 turns against 50: space", f"{large / small:.1f}x", "at most 12x", large <= 12 * small)
    show("  processor time", f"{many / few:.1f}x", "at most 12x", many <= 12 * few)
    show("  for each turn of the 500", f"{many * 2:.0f} ms, {large * 2:.1f} kB")
    afresh = talk(500, "afresh.db", is_afresh=True)[0]
    show("  the same, reading the session anew each time", f"{afresh * 2:.0f} ms")
