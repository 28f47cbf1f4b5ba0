"""Passing a Call's work through the `around_call` hooks of the Acts, of which the cache is the innermost."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from agentrun.runtime.context.run_scope import HandlerFailed, call_hook, name_of
from agentrun.runtime.core.effects import AskLatent, RunActivity, UseCache
from agentrun.runtime.core.program import ROOT, Program
from agentrun.runtime.engine.causes import Causes
from agentrun.runtime.models.gateway import Gateway
from agentrun.schemas.act import Act
from agentrun.schemas.conversion import to_plain
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.settings import Usage
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import clone
from agentrun.schemas.work import Work

Doing: TypeAlias = Callable[[], Awaitable[Outcome]]


@dataclass
class _Work(Work):
    tool: Tool
    is_repeat: bool
    effect: RunActivity | AskLatent | UseCache
    causes: Causes
    acts: Sequence[tuple[Act, Program]]
    """Those that are still to be passed, the outermost first."""
    do: Doing

    async def __call__(self) -> Outcome:
        if not self.acts:
            return await self.do()
        (act, program), call = self.acts[0], replace(self.effect.call, params=clone(self.effect.call.params))
        returned = await call_hook(act, "around_call", program, call, replace(self, acts=self.acts[1:]))
        if not isinstance(returned, Outcome):
            raise HandlerFailed(
                f"{name_of(act, 'around_call')} must return an Outcome, such as `await work()`"
            )
        return returned

    @property
    def is_plain(self) -> bool:
        return not (self.effect.scoped or (isinstance(self.effect, AskLatent) and self.effect.alternatives))

    async def fingerprint(self) -> str:
        return await self.causes.fingerprint(self.effect)


class Around:
    """The Acts that stand around the work of a run's Calls."""

    def __init__(self, programs: Mapping[str, Program], gateway: Gateway) -> None:
        self._programs, self._budget = programs, gateway.budget
        self.causes = Causes(programs, gateway)
        self.cache: Act | None = None
        """It belongs to the run, and to no plan, since a flag can turn it on or off."""
        self._classifiers = _classifiers_in(programs)
        self.has_own = any(program.around_acts for program in programs.values())

    @property
    def is_needed(self) -> bool:
        return self.has_own or self.cache is not None or self._classifiers is not None

    async def perform(
        self, effect: RunActivity | AskLatent, do: Doing, *, is_repeat: bool = False
    ) -> Outcome:
        """A caller's Acts are outside its delegate's."""
        programs = [self._programs[address] for address in dict.fromkeys(effect.plans)]
        acts = [(act, program) for program in programs for act in program.around_acts if self.has_own]
        outcome = await self._work(effect, acts, do, is_repeat)()
        return self._counted(self._checked(outcome, effect) if acts else outcome)

    async def use_cache(self, effect: UseCache, *, is_repeat: bool) -> Outcome:
        """A delegate runs in the core, between two passes through the cache. The first finds its work undone."""

        async def do() -> Outcome:
            return Outcome.failed("Miss", "") if effect.result is None else Outcome(**effect.result)

        outcome = await self._work(effect, [], do, is_repeat or effect.result is not None)()
        return Outcome() if outcome.saved is None else self._counted(outcome)

    def _work(
        self,
        effect: RunActivity | AskLatent | UseCache,
        acts: list[tuple[Act, Program]],
        do: Doing,
        is_repeat: bool,
    ) -> _Work:
        inner = [(act, self._programs[ROOT]) for act in (self._classifiers, self.cache) if act]
        return _Work(self._tool_of(effect), is_repeat, effect, self.causes, [*acts, *inner], do)

    def _tool_of(self, effect: RunActivity | AskLatent | UseCache) -> Tool:
        return self._programs[effect.plans[-1]].tools[effect.call.tool]

    def _checked(self, outcome: Outcome, effect: RunActivity | AskLatent) -> Outcome:
        """A user's Act may have made it up."""
        try:
            outcome = replace(outcome, value=to_plain(outcome.value))
        except ValueError as error:
            return Outcome.failed("BadResult", f"what `around_call` gave can't be used: {error}")
        is_plain = outcome.error is None and outcome.form == "plain"
        if is_plain and (
            complaint := self._tool_of(effect).result_validator.complaint(outcome.value, "the result")
        ):
            return Outcome.failed("BadResult", f"from `around_call`, {complaint}")
        return outcome

    def _counted(self, outcome: Outcome) -> Outcome:
        if outcome.saved is not None:
            self._budget.usage += Usage.of_cache_hit(outcome.saved)
        return outcome


def _classifiers_in(programs: Mapping[str, Program]) -> Act | None:
    loaded = {
        (address, name): each for address, own in programs.items() for name, each in own.classifiers.items()
    }
    if not loaded:
        return None
    from agentrun.runtime.builtin.classifier.act import Classifiers

    return Classifiers(loaded=loaded)
