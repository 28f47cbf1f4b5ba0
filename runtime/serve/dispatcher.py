"""Driving a server's runs: how many at once, how many in line, and letting them end before it stops."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Final

import anyio

from agentrun.runtime.launch.options import Options
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.runtime.serve.bodies import Refusal
from agentrun.runtime.serve.live import Live
from agentrun.runtime.serve.records import record
from agentrun.schemas.errors import Problem

MAX_RUNS: Final = 200
MAX_QUEUED: Final = 1000


@dataclass(frozen=True)
class Bounds:
    runs: int = MAX_RUNS
    """Under way at once."""
    queued: int = MAX_QUEUED


class Dispatcher:
    """What all of a server's callers share. Only the runs that it is driving are in memory."""

    def __init__(self, plans: Mapping[str, PlanBundle], options: Options, bounds: Bounds) -> None:
        assert options.store
        self.plans, self.options, self.store = plans, options, Path(options.store)
        self.live: dict[str, Live] = {}
        self.is_draining = self.is_closing = False
        self._bounds, self._slots = bounds, asyncio.Semaphore(bounds.runs)
        # A mounted app is told of no start or end, so it can't have a task group.
        self._tasks: set[asyncio.Task[None]] = set()

    def check_is_open(self) -> None:
        if self.is_draining:
            raise Refusal(503, Problem("the server is stopping", "try again shortly"))

    def check_has_room(self) -> None:
        """Call it before anything is written, with no pause between this and `launch`."""
        self.check_is_open()
        if len(self.live) >= self._bounds.runs + self._bounds.queued:
            cause = f"the server is full, with {self._bounds.runs} runs under way and {self._bounds.queued} in line"
            raise Refusal(429, Problem(cause, "try again shortly"))

    def launch(self, live: Live, held: ExitStack) -> Live:
        """What is `held` for the run is let go when that rests."""
        self.live[live.journal.id] = live
        self._tasks.add(task := asyncio.create_task(self._drive(live, held.pop_all())))
        task.add_done_callback(self._tasks.discard)
        return live

    async def _drive(self, live: Live, held: ExitStack) -> None:
        state, began = live.watched.state, time.monotonic()
        about = {"run": state.id, "plan": state.plan, "caller": state.caller}
        record("run started", **about)
        try:
            with held:
                await live.carry_out(self._slots)
        finally:
            del self.live[state.id]
            live.close()
            usage = state.usage
            spent = {"requests": usage.requests, "tokens": usage.tokens, "cost": usage.cost}
            errors = sorted({error.type for error in state.errors}) or None
            seconds = round(time.monotonic() - began, 3)
            record("run ended", **about, status=state.status, errors=errors, seconds=seconds, **spent)

    async def drain(self, seconds: float) -> None:
        """Take no more work, and give the runs under way some time to end. Those in line stay in the store."""
        self.is_draining = True
        for live in self.live.values():
            if not live.has_slot:
                live.stop()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)

    async def aclose(self) -> None:
        """Record the runs under way as interrupted, and tell their watchers."""
        self.is_draining = self.is_closing = True
        for live in self.live.values():
            live.stop()
        with anyio.CancelScope(shield=True):
            await asyncio.gather(*self._tasks, return_exceptions=True)
