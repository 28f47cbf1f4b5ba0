"""What the local driver and Temporal's have in common: where each thing that the core puts out goes."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterable

from agentrun.runtime.core.effects import (
    AskLatent,
    AskPerson,
    CallHook,
    Cancel,
    Effect,
    Notice,
    RunActivity,
    Sleep,
    Stall,
    TakeTurn,
    TurnHook,
    UseCache,
    Verdict,
)
from agentrun.runtime.core.run import Run
from agentrun.runtime.core.turn_results import Progress
from agentrun.runtime.journal.replay import Replay
from agentrun.runtime.journal.writer import JournalWriter
from agentrun.schemas.events import CallEnded, CallStarted, Event
from agentrun.schemas.outcome import Outcome

_CHANGES_TO_A_CALL = (CallStarted, CallEnded)


class Driver(ABC):
    """Moves one core Run along. Effects are answered from the journal if they can be, and otherwise performed.

    A subclass says how each kind of effect is performed, and when the journal is committed.
    """

    def __init__(self, run: Run, log: JournalWriter | None, replay: Replay | None) -> None:
        self.run, self.log = run, log
        self._machine, self._replay = run.machine, replay

    def _advance(self) -> list[Effect]:
        """Run the core until it waits. Gives the effects to perform, and hands on everything else."""
        effects = []
        for output in self._replay.advance(self._machine) if self._replay else self._machine.advance():
            if isinstance(output, _CHANGES_TO_A_CALL):
                if self.log:
                    self.log.call(output.call)
                self._announce(output)
            elif isinstance(output, Effect):
                effects.append(output)
            elif isinstance(output, Cancel):
                self._cancel(output.keys)
            elif isinstance(output, Verdict):
                if self.log:
                    self.log.verdict(output)
            elif isinstance(output, Notice):
                self._warn(output.text)
            else:
                if self.log:
                    self.log.event(output)
                self._announce(output)
        return effects

    def _perform(self, effect: Effect) -> Awaitable[Outcome | None]:
        """None leaves the effect pending, as when nobody is there to answer a question."""
        match effect:
            case RunActivity():
                return self._run_activity(effect)
            case AskLatent():
                return self._ask_latent(effect)
            case UseCache():
                return self._use_cache(effect)
            case TakeTurn():
                return self._take_turn(effect)
            case AskPerson():
                return self._ask_person(effect)
            case CallHook() | TurnHook():
                return self._run_hook(effect)
            case Sleep():
                return self._sleep(effect)
            case Stall():
                return self._stall(effect)

    async def _use_cache(self, effect: UseCache) -> Outcome:
        """Where there is no cache, it is a miss."""
        return Outcome()

    async def _stall(self, effect: Stall) -> Outcome:
        was_resumed = self._replay and self._replay.has_failed(effect.key)
        return Outcome() if was_resumed else Outcome.failed("Stalled", effect.cause)

    def _resolve(self, effect: Effect, outcome: Outcome) -> None:
        if self.log:
            self.log.outcome(effect, outcome)
        if self._replay:
            self._replay.note_new(effect.key, outcome)
        self._machine.resolve(effect.key, outcome)

    def _report(self, effect: TakeTurn, progress: Progress) -> None:
        if self.log:
            self.log.progress(effect.key, progress)
        self._machine.report(effect.key, progress)
        self._pump()

    @abstractmethod
    async def to_rest(self) -> None:
        """Go on until the run has finished, or all that is left waits for a person or has been stopped."""

    @abstractmethod
    def _pump(self) -> None:
        """Advance the core, commit what it has recorded, and start its effects."""

    @abstractmethod
    def _announce(self, event: Event) -> None: ...

    @abstractmethod
    def _warn(self, text: str) -> None: ...

    @abstractmethod
    def _cancel(self, keys: Iterable[str]) -> None: ...

    @abstractmethod
    def _run_activity(self, effect: RunActivity) -> Awaitable[Outcome | None]: ...

    @abstractmethod
    async def _ask_latent(self, effect: AskLatent) -> Outcome | None: ...

    @abstractmethod
    async def _take_turn(self, effect: TakeTurn) -> Outcome | None: ...

    @abstractmethod
    async def _ask_person(self, effect: AskPerson) -> Outcome | None: ...

    @abstractmethod
    async def _run_hook(self, effect: CallHook | TurnHook) -> Outcome | None: ...

    @abstractmethod
    async def _sleep(self, effect: Sleep) -> Outcome | None: ...
