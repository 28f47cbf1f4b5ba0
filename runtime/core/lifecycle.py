"""The life of one Call: admitted, read, performed for each item and round, written, ended."""

import re
from collections.abc import Coroutine, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from agentrun.acts.expressions import Expression, Reference, references_in
from agentrun.acts.output import Alternative, Write, catches
from agentrun.acts.state import StateBuffer, misfit, schema_misfit
from agentrun.runtime.core.effects import Notice, Verdict
from agentrun.runtime.core.graph import Graph, Node, describe_cycle
from agentrun.runtime.core.invocation import Invocation
from agentrun.runtime.core.items import ItemProgress
from agentrun.runtime.core.machine import Signal
from agentrun.runtime.core.pausing import pause
from agentrun.runtime.core.reading import ReferenceReader, Skip
from agentrun.runtime.core.sharing import SharedParameters
from agentrun.runtime.core.timeline import View
from agentrun.schemas.events import CallEnded
from agentrun.schemas.outcome import Failure, Outcome
from agentrun.schemas.result import CallStatus
from agentrun.schemas.values import Json, overlap, quote, spell, value_at

if TYPE_CHECKING:
    from agentrun.runtime.core.frame import Frame

Release = Signal[str | None]
"""Set once the model's reply has ended: to None if it ended well, or else to why its Calls can't run."""


def live(frame: "Frame", graph: Graph, node: Node, release: Release | None) -> Coroutine[Any, None, None]:
    return Lifecycle(frame, graph, node, release).run()


def first_wait(node: Node, release: Release | None) -> View | None:
    """A value that the Call can do nothing without, not even fail or be skipped."""
    call = node.call
    if (
        not node.reads
        or release
        or node.is_held
        or node.cycle
        or node.follows
        or call.mistakes
        or call.when
        or call.after
        or call.each
        or call.until
    ):
        return None
    first = call.params.holes[0][1] if call.params.holes else None
    return node.reads.get(first.path) if isinstance(first, Reference) else None


class Lifecycle:
    """The task that takes one Call from being listed to having ended."""

    __slots__ = ("call", "frame", "graph", "keys", "node", "reader", "release")

    def __init__(self, frame: "Frame", graph: Graph, node: Node, release: Release | None = None) -> None:
        self.frame, self.graph, self.node, self.call, self.release = frame, graph, node, node.call, release
        self.reader = ReferenceReader(node, frame.run.bound, {})
        self.keys: list[str] = []
        """Of the outcomes that it has got."""

    async def run(self) -> None:
        try:
            await self._be_admitted()
            self._end("done", await (self._rounds(self.call.until) if self.call.until else self._round(0)))
        except Skip as skip:
            self.node.poison, self.node.record.note = skip.poison, skip.reason
            self._end("skipped", ())
        except Failure as failure:
            self._end("failed", await self._catch(failure))

    async def _be_admitted(self) -> None:
        node, call = self.node, self.call
        if node.is_held:
            await self.graph.closed
        if node.previous:
            await node.previous.ended
        if call.mistakes:
            raise Failure("BadCall", "; ".join(map(str, call.mistakes)))
        if node.cycle:
            raise Failure("BadCall", describe_cycle(node.cycle))
        if self.release and (reason := await self.release):
            raise Skip(reason, node)
        if node.follows:
            await self._follow()
        if call.when and not await self.reader.is_true(call.when):
            node.branch = "passed"
            raise Skip("its `_when` is false")
        node.branch = "taken"
        if call.after:
            await self.reader.value(call.after)

    async def _follow(self) -> None:
        node, before = self.node, self.node.follows[-1]
        for other in node.follows:
            await other.ended
        if self.call.always:
            # A resume tries a failed Call again, and what cleans up after it must then run again too.
            failed = (other.record for other in node.follows if other.failure)
            node.setbacks = (
                *node.follows[0].setbacks,
                *((each.tool, each.started, each.seconds) for each in failed),
            )
        if self.call.is_else and before.branch != "passed":
            node.branch = before.branch
            if before.branch == "taken":
                raise Skip("an earlier branch was taken")
            raise Skip(f"the `_when` of `{before.call.name}` wasn't decided", before.poison)

    async def _rounds(self, until: Expression) -> list[Write]:
        call, reader = self.call, self.reader
        for reference, _ in references_in(until):
            if view := self.node.reads.get(reference.path):
                await reader.wait(view)
        writes: list[Write] = []
        for number in range(call.max):
            if number and call.wait:
                record = self.node.record
                await pause(
                    self.frame,
                    self.frame.key_for(["wait", record.turn, record.instance, call.name, number]),
                    call.wait,
                )
            writes += (latest := await self._round(number))
            await self._remember(latest)
            if await reader.is_true(until):
                break
        else:
            self._note_last_round()
        taken = {write.path for write in latest}  # Earlier rounds may have taken another alternative.
        return [write for write in writes if write.path in taken]

    def _note_last_round(self) -> None:
        call, record = self.call, self.node.record
        record.note = f"it stopped at its `_max` of {call.max} rounds, with its `_until` still false"
        place = re.sub(r"^\d+[:+]|/\d+|~\d+", "", record.id)  # The same for every row, item and round.
        self.frame.run.machine.emit(
            Notice(f"{place} ({record.tool}): {record.note}, so its result may be incomplete. Raise `_max`")
        )

    async def _round(self, number: int) -> list[Write]:
        if self.call.each is None:
            invocation = await self._prepared(self.reader, number, None)
            self.reader.judge()
            outcome = await invocation.perform()
            self._note_keys(invocation)
            writes = self._writes_for(outcome)
        else:
            writes = await self._each(number)
        try:
            await self._check_fit(writes)
        except Failure as failure:
            failure.records = tuple(self.keys)
            self.frame.run.machine.emit(Verdict(failure.records, "useless"))
            raise
        return writes

    async def _prepared(
        self, reader: ReferenceReader, round: int, item: int | None, shared: SharedParameters | None = None
    ) -> Invocation:
        written = self.call.params
        params = await reader.fill(written) if written.holes else written.value
        scoped = await reader.scoped() if self.call.scopes else {}
        invocation = Invocation(self.frame, self.node, reader, params, scoped, round, item, shared)
        if self.call.options:
            invocation.options = await reader.fill(self.call.options)
        return invocation

    def _note_keys(self, invocation: Invocation) -> None:
        self.keys.append(invocation.key)
        if invocation.hooks:
            self.keys += invocation.hooks.keys

    def _writes_for(self, outcome: Outcome) -> list[Write]:
        destination = self.call.destination
        self.node.record.result = outcome.value
        if outcome.form == "data":
            return destination.writes_for_data(outcome.target, outcome.value)
        chosen = (
            destination.named(outcome.target) if outcome.form == "branch" else destination.alternatives[0]
        )
        return self._written_to(chosen, outcome.value)

    def _written_to(self, alternative: Alternative, value: Json) -> list[Write]:
        method = "set" if alternative is self.call.destination.catching else self.call.method
        return [Write(path, method, value) for path in alternative]

    async def _each(self, round: int) -> list[Write]:
        assert self.call.each
        items = await self.reader.fill(self.call.each)
        readers = [self.reader.binding(item=item) for item in items] if isinstance(items, list) else []
        shared = SharedParameters(self.call.tool) if self.call.tool else None
        invocations = [
            await self._prepared(reader, round, index, shared) for index, reader in enumerate(readers)
        ]
        self.reader.judge()
        if not isinstance(items, list):
            raise Failure("BadValue", f"`_each` needs a list, not {quote(items)}")
        for reader in readers:
            reader.judge(only_skips=True)

        run, scope = self.frame.run, self.frame.scope
        progress = ItemProgress(self.node.record.id, items, run.machine.emit) if run.is_watched else None

        async def perform(index: int) -> Outcome | Failure | Skip:
            ending = await self._item(invocations[index])
            if progress:
                progress.end(index, ending)
            return ending

        if self.frame.is_serial(self.call):
            endings = [await perform(index) for index in range(len(items))]
        else:
            forks = [run.machine.fork(partial(perform, index), scope) for index in range(len(items))]
            endings = [await ending for ending in forks]
        return self._writes_for_items(items, endings)

    async def _item(self, invocation: Invocation) -> Outcome | Failure | Skip:
        destination = self.call.destination
        try:
            invocation.reader.judge()
            outcome = await invocation.perform()
            self._note_keys(invocation)
            if outcome.form == "branch" and catches(destination.named(outcome.target)):
                if invocation.tool.is_latent and value_at(outcome.value, ["type"]) == "Declined":
                    raise Failure(outcome.value["type"], outcome.value["message"])
                raise Failure("Branch", quote(outcome.value, 1000))
            is_first = (
                outcome.form == "branch" and destination.named(outcome.target) is destination.alternatives[0]
            )
            if outcome.form != "plain" and not is_first:
                raise Failure(
                    "BadBranch", "under `_each` the results make one list, so an item can't pick a path"
                )
        except Failure as failure:
            if destination.catching:
                self.frame.handle(failure)
            return failure
        except Skip as skip:
            return skip
        return outcome

    def _writes_for_items(self, items: list[Json], endings: list[Outcome | Failure | Skip]) -> list[Write]:
        if skip := next((ending for ending in endings if isinstance(ending, Skip)), None):
            raise skip
        destination = self.call.destination
        failures = {index: ending for index, ending in enumerate(endings) if isinstance(ending, Failure)}
        if failures and not destination.catching:
            index, first = next(iter(failures.items()))
            others = f" ({len(failures) - 1} more of {len(items)} items failed)" if len(failures) > 1 else ""
            records = tuple(key for failure in failures.values() for key in failure.records)
            raise Failure(first.type, f"item {index}: {first.message}{others}", first.status, records)
        results = self.node.record.result = [
            ending.value for ending in endings if isinstance(ending, Outcome)
        ]
        caught = [
            {"index": index, "item": items[index]} | failure.as_json() for index, failure in failures.items()
        ]
        return [
            *self._written_to(destination.alternatives[0], results),
            *self._written_to(destination.catching or (), caught),
        ]

    async def _check_fit(self, writes: Sequence[Write]) -> None:
        for number, write in enumerate(writes):
            guard = self.node.guards[write.path]
            data = guard.value if guard.is_set else await guard
            if guard in self.reader.rounds:
                data = self.reader.rounds[guard].data
            if number and (
                earlier := [other for other in writes[:number] if overlap(other.path, write.path)]
            ):
                data = _with_writes(StateBuffer(data), earlier).data
            # A Data message is merged as it is, so only the place where it lands is checked.
            is_as_declared = write.method == self.call.method or write.method == "set"
            why = misfit(write if is_as_declared else Write(write.path, "set", write.value), data)
            if not why and (schema := self.frame.program.schemas.get(write.path[0])):
                why = schema_misfit(write, data, schema)
            if why:
                raise Failure("BadWrite", f"can't write to †{spell(write.path)}: {why}")

    async def _remember(self, writes: Sequence[Write]) -> None:
        """Let the next round read this one's writes. No other Call sees them yet."""
        rounds = self.reader.rounds
        for view in dict.fromkeys(self.node.views()):
            focus = view.timeline.path
            if seen := [write for write in writes if overlap(write.path, focus)]:
                if view not in rounds:
                    rounds[view] = StateBuffer(await view, focus)
                _with_writes(rounds[view], seen)

    async def _catch(self, failure: Failure) -> list[Write]:
        node, error = self.node, failure.as_json()
        catching = self.call.destination.catching if not (self.call.mistakes or node.cycle) else None
        if catching:
            self.reader.rounds.clear()
            writes = self._written_to(catching, error)
            try:
                await self._check_fit(writes)
            except Failure as misfit:
                error["message"] += f" (and that can't be caught: {misfit.message})"
            else:
                node.record.error = error
                self.frame.handle(failure)
                return writes
        node.record.error, node.failure, node.poison = error, failure, node
        if self.frame.program.has_loop:
            self.frame.handle(failure)
        return []

    def _end(self, status: CallStatus, writes: Sequence[Write]) -> None:
        record = self.node.record
        record.status = status
        if status != "done":
            record.result = None
        self.node.end(writes)
        self.frame.run.machine.emit(CallEnded(record))


def _with_writes(draft: StateBuffer, writes: Sequence[Write]) -> StateBuffer:
    for write in writes:
        draft.apply(write)
    return draft
