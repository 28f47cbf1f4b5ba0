"""One turn of the Loop: the model's Calls join a graph as they arrive, and run."""

from typing import TYPE_CHECKING

from agentrun.acts.call import PlannedCall, read_call
from agentrun.acts.output import Destination
from agentrun.acts.syntax import ParseRules
from agentrun.runtime.core.check import check_solution
from agentrun.runtime.core.effects import TakeTurn
from agentrun.runtime.core.graph import Node
from agentrun.runtime.core.lifecycle import Release
from agentrun.runtime.core.machine import Signal
from agentrun.runtime.core.turn_results import (
    CallProposed,
    HistoryFolded,
    Progress,
    RequestComposed,
    TurnResult,
)
from agentrun.schemas.errors import Mistake
from agentrun.schemas.events import TurnReplied
from agentrun.schemas.outcome import Failure, Outcome
from agentrun.schemas.values import MISSING

if TYPE_CHECKING:
    from agentrun.runtime.core.loop import Loop


class TurnExecution:
    """One turn while it runs. Each of the model's Calls starts as soon as it has streamed in."""

    def __init__(self, loop: "Loop", effect: TakeTurn) -> None:
        self.loop, self.frame, self.effect = loop, loop.frame, effect
        self.graph = self.frame.open_graph()
        self.rules = ParseRules(by_model=True)
        self.release: Release = Signal()
        self.frame.release = self.release
        self.outcome, self.result = Outcome(), TurnResult("", {})
        self.problem: str | None = None
        """Why the reply as a whole can't be used."""

    @property
    def nodes(self) -> list[Node]:
        return self.graph.nodes

    async def take(self) -> None:
        frame = self.frame
        self.outcome = await frame.run.machine.perform(self.effect, frame.scope, self._hear)
        if error := self.outcome.error:
            raise Failure(error["type"], error["message"], records=(self.effect.key,))
        self.result = TurnResult(**self.outcome.value)
        self.problem = self.result.problem
        if frame.run.is_watched:
            frame.run.machine.emit(TurnReplied(self.effect.turn, frame.parent, self.result.solution))
        cycles = self.graph.close()
        if frame.program.is_lazy:
            self.problem = self.problem or check_solution(
                self.graph, cycles, frame.program, self.result.solution, self.rules
            )
            for node in self.nodes:
                frame.launch(node, self.release)
        self.release.set(self.problem and "the reply that made it was not accepted")
        await frame.finish_graph()

    def _hear(self, progress: Progress) -> None:
        history = self.loop.history
        match progress:
            case CallProposed():
                self._add(progress)
            case HistoryFolded(messages, memo):
                history.messages, history.memo, history.opening = list(messages), memo, self.effect.data
            case RequestComposed():
                self.rules, self.frame.unseen = progress.rules, [tuple(path) for path in progress.unseen]
                history.memo = history.memo if progress.memo is None else progress.memo

    def _add(self, progress: CallProposed) -> None:
        frame = self.frame
        frame.listed += 1
        call = read_call(progress.call, frame.program.callable_by_model, self.rules)
        if problem := progress.problem:
            call.mistakes[:] = [Mistake(problem)]
        if call.instance is not None and call.instance not in frame.instances:
            call.mistakes[:] = call.mistakes or [Mistake(f"there is no instance `{call.instance}`")]
            call.instance, call.destination = None, Destination()
        if not call.destination.paths:
            call.destination, call.method = Destination.at(("result", f"c{frame.listed}")), "set"
        if not progress.inline:
            call.inline = MISSING
        node = frame.add(call, f"{self.loop.prefix}c{frame.listed}", call.instance, self.effect.turn)
        if not frame.program.is_lazy:
            frame.launch(node, self.release if self._is_guarded(call) else None)

    def _is_guarded(self, call: PlannedCall) -> bool:
        """Whether a Call is too weighty to start on the word of a reply that may yet go wrong."""
        if call.tool is None:
            return False
        is_risky = call.tool.confirm is None and self.frame.program.risky.get(call.name, False)
        return bool(call.tool.confirm) or call.tool.once or is_risky
