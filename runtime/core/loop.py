"""The Loop: take a turn, tell the model what happened, and go on until it gives an output."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from agentrun.acts import loop as told
from agentrun.acts import session
from agentrun.acts.meta import next_meta
from agentrun.acts.output import Write
from agentrun.acts.review import proposal
from agentrun.acts.state import StateBuffer
from agentrun.runtime.core.effects import Stall, TakeTurn, TurnHook
from agentrun.runtime.core.final_output import FinalOutput
from agentrun.runtime.core.graph import Node
from agentrun.runtime.core.history import History, report
from agentrun.runtime.core.instructions import instructions_of_loop
from agentrun.runtime.core.program import Instance
from agentrun.runtime.core.starting_data import data_messages
from agentrun.runtime.core.turn import TurnExecution
from agentrun.schemas.events import TurnEnded, TurnStarted
from agentrun.schemas.outcome import Failure
from agentrun.schemas.session import Conversation
from agentrun.schemas.values import Json, JsonObject, equal

if TYPE_CHECKING:
    from agentrun.runtime.core.frame import Frame


class Loop:
    """An agent's turns."""

    def __init__(self, frame: "Frame", opening: dict[Instance, JsonObject], written: Sequence[Node]) -> None:
        spec, is_root = frame.run.spec, frame.parent is None
        self.frame, self.machine = frame, frame.run.machine
        self.answers = FinalOutput(frame, list(frame.run.rows) if is_root else [])
        self.prefix = f"{self.answers.rows[0]}+" if self.answers.rows else frame.prefix
        self.turn = 0
        self.history = History(data_messages(opening), list(spec.history) if is_root else [])
        self.solutions: list[JsonObject] = []
        self.votes: list[dict[str, float]] = []
        self.meta = (spec.meta if is_root else None) or frame.program.meta
        self.span = (0.0, 0.0)
        """When its first request started, and its last one ended."""
        self.cause_of_failure = ""
        """Why it gave up, less the last error that its failure quotes."""
        self._footprint: Json = None
        self._repeats = 0
        self._unusable: str | None = None
        """What was wrong with the last reply and what helps, if a setting does."""
        self._turns_before, self._fields = 0, JsonObject()
        self._said_at: int | None = None
        """In a session, the turn in which this run's message came."""
        if is_root and spec.earlier:
            self._go_on_from(spec.earlier)
        self._tell(report(written, self.prefix, show_calls=True))
        if frame.program.is_under_review and frame.program.calls:
            self._tell([proposal(frame.program.calls, frame.instances)])
        if self.meta and self.meta is not frame.program.meta:
            self._tell([{"type": "meta", "meta": self.meta.model_dump()}])
        self.turn = self._turns_before

    def _go_on_from(self, earlier: Conversation) -> None:
        """Take up a session. What is told before the next turn counts as part of that."""
        frame, schema = self.frame, self.frame.program.schemas.get("input")
        self.history = History.of_session(earlier, self.history.opening)
        self._turns_before = earlier.turn
        self.turn = self._said_at = earlier.turn + 1
        frame.listed, frame.asked = max(frame.listed, earlier.listed), [*earlier.asked, *frame.asked]
        chosen = frame.run.spec.message_field or session.message_field(schema)
        # Someone's own handler for the input must be given all of it.
        field = None if "input" in frame.program.custom_handlers else chosen
        text, self._fields = session.split(frame.data[None]["input"], field)
        self._tell(session.said(text, self._fields, schema, earlier))

    def session_now(self, status: str, cut_short: Sequence[Node]) -> Conversation:
        """`cut_short` are the Calls of a turn that hasn't ended, as they stand."""
        frame, last_words = self.frame, []
        if status != "done":
            note = session.unfinished(status, [node.record for node in cut_short or frame.nodes])
            last_words = [*report(cut_short, self.prefix, show_calls=True), note]
        now = self.history.for_session(last_words, max(self.turn, self._turns_before + 1))
        asked = list({name: (turn, name) for turn, name in frame.asked}.values())
        return replace(now, listed=frame.listed, fields=self._fields, asked=asked)

    async def run(self) -> Json:
        while True:
            await self._check_limits()
            turn = await self._take_turn()
            complaint = turn.problem or self.answers.consider(turn)
            await self._record(turn, complaint)
            if self.answers.is_complete:
                return self.answers.output

    def conversation(self, unfinished: Sequence[Node]) -> list[JsonObject]:
        """What a later run is told. `unfinished` are the Calls of a turn that was cut short, as they stand."""
        last_words = report(unfinished, self.prefix, show_calls=True)
        return self.history.for_later_run(self.frame.data[None]["input"], last_words, self._said_at)

    async def _check_limits(self) -> None:
        frame = self.frame
        if any(caller.dead_ends >= told.DEAD_ENDS for caller in frame.callers):
            # Otherwise each level tries the one below again, and the requests multiply with the depth.
            cause = f"agents keep delegating in a circle: {told.DEAD_ENDS} in a row ended with no output"
            remedy = "tell them when to answer by themselves, or raise `--limit depth=N` or `--limit turns=N`"
            raise Failure("LimitReached", f"{cause}; {remedy}")
        if self._repeats >= told.REPEATS:
            cause = f"the model repeated itself: {told.REPEATS} turns in a row had the same Calls and results"
            cause = f"{told.REPEATS} replies in a row couldn't be used" if self._unusable else cause
            stall = Stall(frame.key_for(["stall", self.turn]), self._with_last_error(cause))
            if error := (await self.machine.perform(stall, frame.scope)).error:
                raise Failure(error["type"], error["message"], records=(stall.key,))
            self._repeats = 0
        if self.turn - self._turns_before >= (turns := frame.run.limits.turns):
            cause = f"no output after {turns} turns, which is the limit; raise it with `--limit turns=N`"
            raise Failure("LimitReached", self._with_last_error(cause))

    def _with_last_error(self, cause: str) -> str:
        if self._unusable:
            return f"{cause}: {self._unusable}"
        self.cause_of_failure = cause
        last = self.history.last_error(self.turn)
        return cause if last is None else f"{cause}. The last error was: {last}"

    async def _take_turn(self) -> TurnExecution:
        frame = self.frame
        self.turn += 1
        self.machine.emit(TurnStarted(self.turn, frame.parent))
        effect = TakeTurn(
            frame.key_for(["turn", self.turn]),
            frame.lineage,
            self.turn,
            self.history.opening,
            list(self.history.messages),
            data_messages(frame.data),
            self.answers.request(),
            frame.model,
            frame.parent,
            self.prefix,
            list(frame.asked),
            self.history.memo,
            self.history.counted,
            partition=frame.run.partition,
            instructions=instructions_of_loop(frame.program, frame.data),
            said_at=self._said_at,
        )
        turn = TurnExecution(self, effect)
        await turn.take()
        self.span = (self.span[0] or turn.outcome.started, turn.outcome.ended)
        return turn

    async def _record(self, turn: TurnExecution, complaint: str | None) -> None:
        reply, records = turn.result, [node.record for node in turn.nodes]
        self._tell([{"type": "text", "role": "assistant", "text": reply.text or "(no reply)"}])
        self._tell(report(turn.nodes, self.prefix))
        self._tell([told.reply_error(complaint)] if complaint else [])
        self.history.counted = reply.counted or self.history.counted
        self._unusable = reply.remedy and f"{reply.problem}; {reply.remedy}"
        self._take_messages(reply.messages)
        self._take_meta(turn)
        self.votes.append(await self._run_hooks(turn))
        self.solutions.append(turn.result.solution)
        self.machine.emit(TurnEnded(self.turn, self.frame.parent, reply.solution, self.votes[-1], complaint))

        footprint = told.footprint([node.call.written for node in turn.nodes], records, complaint)
        self._repeats = self._repeats + 1 if equal(footprint, self._footprint) else 1
        self._footprint = footprint

    def _tell(self, messages: Sequence[JsonObject]) -> None:
        self.history.tell(messages, self.turn)

    def _take_messages(self, messages: Sequence[JsonObject]) -> None:
        """Data that a callback or an Act appends can be read by references from the next turn on."""
        self._tell(messages)
        for message in messages:
            if message["type"] in ("data", "input", "state"):
                write = Write((message.get("kind") or message["type"],), "merge", message.get("data", {}))
                for instance, view in self.frame.data.items():
                    if message.get("_instance") in (None, instance):
                        (draft := StateBuffer(view)).apply(write)
                        self.frame.data[instance] = draft.share()

    def _take_meta(self, turn: TurnExecution) -> None:
        if self.meta and not turn.problem:
            proposed = turn.result.solution.get("meta") if self.frame.program.meta else None
            self.meta = next_meta(self.meta, proposed or {}, turn.outcome.ended)
            self._tell([{"type": "meta", "meta": self.meta.model_dump()}] if self.frame.program.meta else [])

    async def _run_hooks(self, turn: TurnExecution) -> dict[str, float]:
        """Gives the Acts' votes."""
        frame = self.frame
        if not frame.program.turn_acts:
            return {}
        key, records = frame.key_for(["after turn", self.turn]), [node.record for node in turn.nodes]
        effect = TurnHook(
            key,
            frame.program.address,
            self.turn,
            self.prefix,
            turn.result.solution,
            records,
            turn.problem,
            self._said_at or 1,
        )
        decided = (await self.machine.perform(effect, frame.scope)).value
        self._take_messages(decided["messages"])
        return dict(decided["votes"])
