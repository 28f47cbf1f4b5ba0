"""The local engine: everything that a run's effects need in this process."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

import anyio
from anyio.abc import TaskGroup

from agentrun.runtime.core.effects import AskLatent, CallHook, RunActivity, TurnHook
from agentrun.runtime.core.program import ROOT, Program
from agentrun.runtime.engine.activities import Activities
from agentrun.runtime.engine.approvals import Approvals
from agentrun.runtime.engine.around import Around
from agentrun.runtime.engine.hooks import run_call_hook, run_turn_hooks
from agentrun.runtime.engine.packer import Packer
from agentrun.runtime.engine.pool import Pool
from agentrun.runtime.engine.turns import TurnTaker
from agentrun.runtime.journal.writer import JournalWriter
from agentrun.runtime.models.budget import Budget
from agentrun.runtime.models.choice import Models
from agentrun.runtime.models.gateway import Gateway
from agentrun.schemas.events import Event
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.settings import ModelSettings


class Notices:
    """The core's warnings. Each is given once, however many rows of a batch have it."""

    def __init__(self) -> None:
        self._given: set[str] = set()

    def give(self, text: str) -> None:
        if text not in self._given:
            self._given.add(text)
            logging.getLogger("agentrun").warning("%s", text)


class LocalEngine:
    """Performs effects in this process. The rows of a batch each have a driver, and share one engine."""

    def __init__(
        self,
        programs: Mapping[str, Program],
        gateway: Gateway,
        approvals: Approvals,
        emit: Callable[[Event], object],
        tasks: TaskGroup,
    ) -> None:
        self.programs, self.gateway, self.approvals = programs, gateway, approvals
        self.emit, self.tasks = emit, tasks
        self.budget, self.notices = gateway.budget, Notices()
        self.pool = Pool(tasks, self.budget.limits.concurrency)
        self.activities = Activities(programs, self.budget)
        self.packer = Packer(programs, gateway, tasks)
        self.turns = TurnTaker(programs, gateway)
        self.around = Around(programs, gateway)
        self.skips_sleep = False
        """Whether waits end at once, as in a test case."""
        self.stand_in_hook: Callable[[CallHook | TurnHook], Outcome] | None = None
        """What answers in place of the Acts' hooks, in a dry run."""
        self._hook_slots = anyio.Semaphore(self.budget.limits.concurrency, fast_acquire=True)

    def run_activity(
        self, effect: RunActivity, log: JournalWriter | None = None, *, is_repeat: bool = False
    ) -> Awaitable[Outcome]:
        """No Act stands around a `_once` Call, since it could run that twice."""
        if effect.once or not self.around.is_needed:
            return self.activities.run(effect, log)
        return self.around.perform(effect, lambda: self.activities.run(effect, log), is_repeat=is_repeat)

    async def ask_latent(self, effect: AskLatent, *, is_repeat: bool = False) -> Outcome:
        if not self.around.is_needed:
            return await self.packer.answer(effect)
        outcome = await self.around.perform(effect, lambda: self.packer.answer(effect), is_repeat=is_repeat)
        self.packer.passed_by += outcome.saved is not None or outcome.via is not None
        return outcome

    async def run_hook(self, effect: CallHook | TurnHook) -> Outcome:
        """A hook after the work runs even once the budget is spent, so that what was paid for is used."""
        if self.stand_in_hook:
            return self.stand_in_hook(effect)
        if isinstance(effect, TurnHook):
            return await run_turn_hooks(effect, self.programs)
        async with self._hook_slots:
            if effect.hook == "before_call":
                self.budget.allow_more()
            return await run_call_hook(effect, self.programs, self.activities.outcome_of)


def models_for(
    programs: Mapping[str, Program], override: ModelSettings | None, default: ModelSettings | None
) -> Models:
    providers: dict[str, Any] = {}
    for program in [*programs.values(), programs[ROOT]]:
        providers |= program.registry.models
    return Models(providers, override, default)


@asynccontextmanager
async def open_engine(
    programs: Mapping[str, Program],
    models: Models,
    budget: Budget,
    approvals: Approvals,
    emit: Callable[[Event], object],
) -> AsyncIterator[LocalEngine]:
    """Leaving it cancels whatever is still running."""
    try:
        async with anyio.create_task_group() as tasks:
            yield LocalEngine(programs, Gateway(models, budget, emit), approvals, emit, tasks)
            tasks.cancel_scope.cancel()
    except BaseExceptionGroup as group:
        raise group.exceptions[0] from group.exceptions[0].__cause__
    finally:
        with anyio.CancelScope(shield=True):
            await models.aclose()
