"""One run of a plan, as an engine sees it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from agentrun.acts.meta import next_meta, stamped
from agentrun.acts.session import results_in
from agentrun.runtime.core.effects import AskPerson
from agentrun.runtime.core.frame import CallsFailed, Frame
from agentrun.runtime.core.keys import digest_of
from agentrun.runtime.core.loop import Loop
from agentrun.runtime.core.machine import Machine
from agentrun.runtime.core.partition import partition_of
from agentrun.runtime.core.program import ROOT, Program
from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.core.starting_data import starting_data
from agentrun.schemas.messages import Meta
from agentrun.schemas.outcome import Failure
from agentrun.schemas.result import Question, Result, RunError, RunStatus, Solution
from agentrun.schemas.session import Conversation
from agentrun.schemas.settings import Usage
from agentrun.schemas.values import MISSING, Json, JsonObject


class Run:
    """The state of one run. A driver calls `machine.advance()`, performs the effects, and resolves each."""

    def __init__(
        self,
        programs: Mapping[str, Program],
        spec: RunSpec,
        env: Mapping[str, str] | None = None,
        rows: Mapping[str, JsonObject] | None = None,
        *,
        is_watched: bool = False,
        machine: Machine | None = None,
    ) -> None:
        """`env` holds the environment variables that the plan reads, and `rows` the input of each row of a batch."""
        self.programs, self.spec, self.is_watched = programs, spec, is_watched
        self.rows, self.limits = dict(rows or {}), spec.limits_for(programs[ROOT])
        self.machine = machine or Machine()
        self.bound = {"env": dict(env or {})}
        self.output: Json = MISSING
        self.failure: Failure | None = None
        self.partition: dict[str, str] = {}
        self._uses: dict[str, int] = {}
        program = programs[ROOT]
        data, _ = starting_data(program, spec.data | _results_from(spec.earlier), self.rows)
        if spec.earlier:  # A deep merge would bring back the parts of a default that have been removed.
            data[None]["state"] = program.own_data[None].get("state", {}) | spec.earlier.state
        self.starting_state: JsonObject = data[None]["state"]
        self.root = Frame(self, program, data, (ROOT,), spec.model_for(program), program.output)
        self.root.order = tuple(map(int, self.rows))[:1]  # Rows share packs, which show them in order.
        if self.rows and program.is_agent:
            self.root.key = next(iter(self.rows))
        self.machine.spawn(self._execute, None)

    async def _execute(self) -> None:
        try:
            self.partition = partition_of(self.root.program, self.root.data)
            self.output = await self.root.execute()
        except Failure as failure:
            self.failure = failure

    @property
    def is_finished(self) -> bool:
        return self.output is not MISSING or self.failure is not None

    def key_for(self, frame: str, identity: Json, attempt: str) -> str:
        """A key that depends on what an effect is, and not on where its Call is listed."""
        digest = digest_of([frame, identity])
        earlier = self._uses.get(digest + attempt, 0)
        self._uses[digest + attempt] = earlier + 1
        return f"{digest}.{earlier + 1}{attempt}" if earlier else digest + attempt

    def questions(self) -> dict[str, Question]:
        effects = (pending.effect for pending in self.machine.pending.values())
        return {effect.key: effect.question for effect in effects if isinstance(effect, AskPerson)}

    def conversation(self) -> list[JsonObject]:
        """What a later run is told of this one, if it goes on from it."""
        root = self.root
        if root.loop:
            return root.loop.conversation(root.graph.nodes if root.graph else ())
        if self.output is not MISSING or self.rows:
            return self.spec.history
        # Its written plan was cut short or failed. A Loop begins by telling how that stands.
        return Loop(root, root.data, root.nodes).conversation(())

    def session_now(self, result: Result[Any]) -> Conversation:
        """Its session, as the run leaves it."""
        root, earlier = self.root, self.spec.earlier
        assert earlier
        meta = result.meta.model_dump() if result.meta else None
        if not (loop := root.loop or (root.program.is_agent and Loop(root, root.data, root.nodes))):
            return replace(earlier, state=result.state, opening=None, meta=meta)
        cut_short = root.graph.nodes if root.loop and root.graph else ()
        return replace(loop.session_now(result.status, cut_short), state=result.state, meta=meta)

    def result(
        self, usage: Usage, stopped: RunStatus = "waiting", cause: RunError | None = None
    ) -> Result[Any]:
        """How things stand. `stopped` and `cause` say why the engine stopped, if the run is unfinished."""
        root, loop = self.root, self.root.loop
        status: RunStatus = "failed" if self.failure else "done" if self.is_finished else stopped
        calls = [node.record for node in root.walk()]
        errors = [
            RunError(node.record.id, node.record.error["type"], node.record.error["message"])
            for node in root.walk(into_caught=False)
            if node.failure and node.record.error
        ]
        if self.failure and not isinstance(self.failure, CallsFailed):
            errors.append(RunError(None, self.failure.type, self.failure.message))
        place = {record.id: number for number, record in enumerate(calls)} if not self.is_finished else {}
        waiting = sorted(self.questions().values(), key=lambda question: place.get(owners(question)[-1], 0))
        for id in {id for question in waiting for id in owners(question) if id in place}:
            calls[place[id]].status = "waiting"
        return Result(
            self.spec.id,
            status,
            self.output if status == "done" else None,
            root.current_data()[None]["state"],
            calls,
            errors + ([cause] if cause and not self.is_finished else []),
            [Solution.of(solution) for solution in loop.solutions] if loop else [],
            loop.votes if loop else [],
            loop.meta if loop else self._workflow_meta(),
            usage,
            waiting,
        )

    def _workflow_meta(self) -> Meta | None:
        if self.spec.meta:
            return next_meta(self.spec.meta, {}, self.spec.time)
        return self.root.program.meta and stamped(self.root.program.meta, self.spec.time)


def _results_from(earlier: Conversation | None) -> JsonObject:
    return {"result": results} if earlier and (results := results_in(earlier.history)) else {}


def owners(question: Question) -> list[str]:
    """The ids that a question's own id begins with: its Call, after those that delegated to it."""
    id = question.call.id
    return [id[:end] for end, character in enumerate(id + ".") if character in "./~^"]
