"""The data-flow graph of one list of Calls. Its edges are found through an index of paths."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Final, Literal

from agentrun.acts.call import PlannedCall
from agentrun.acts.output import READ_ONLY, Write
from agentrun.acts.state import StateBuffer
from agentrun.runtime.core.cycles import cycles_in
from agentrun.runtime.core.machine import Signal
from agentrun.runtime.core.program import Instance
from agentrun.runtime.core.timeline import Timeline, View
from agentrun.schemas.outcome import Failure
from agentrun.schemas.result import CallRecord
from agentrun.schemas.values import MISSING, DataPath, JsonObject, overlap, spell, value_at

BOUND_KINDS: Final = frozenset({"env", "secret", "item", "params"})
"""These come with the Call or the run, and are no part of the data."""

_MOST_EDGES_SHOWN: Final = 100


class Node:
    """One Call, for one instance."""

    def __init__(self, call: PlannedCall, record: CallRecord, index: int) -> None:
        self.call, self.record, self.index = call, record, index
        self.reads: dict[DataPath, View] = {}
        self.scopes: dict[DataPath, View] = {}
        self.guards: dict[DataPath, View] = {}
        """For each path that it may write, the version that decides whether the write fits."""
        self.previous: Node | None = None
        """The `_serial` Call before it."""
        self.follows: Sequence[Node] = ()
        """The Call that its `_else` answers, or those that its `_always` waits for."""
        self.branch: Literal["taken", "passed"] | None = None
        """Whether its `_when`, or an earlier one in its chain, was true. None if that is undecided."""
        self.setbacks: tuple[object, ...] = ()
        """For an `_always` Call, what tells this round of failures before it from another."""
        self.is_held = False
        """Whether it depends on a forward reference, and so on the end of the list."""
        self.cycle: Sequence[Node] = ()
        self.timelines: list[Timeline] = []

        self.ended: Signal[None] = Signal()
        self.writes: Sequence[Write] = ()
        self.unwritten: Sequence[DataPath] = ()
        self.failure: Failure | None = None
        """Set only if nothing caught it."""
        self.poison: Node | None = None
        self.decision: str | None = None
        """What a person said about it."""
        self.is_inline = self.is_rejected = False
        self.cache_hits = self.asked = self.classified = 0

    def end(self, writes: Sequence[Write]) -> None:
        self.writes = writes
        paths = self.call.destination.paths
        if len(paths) != 1 or not writes:
            self.unwritten = [path for path in paths if all(write.path != path for write in writes)]
        self.ended.set(None)
        for timeline in self.timelines:
            timeline.advance()

    def views(self) -> list[View]:
        return [*self.reads.values(), *self.scopes.values(), *self.guards.values()]

    def waits_for(self) -> list["Node | View"]:
        return [*self.views(), *self.follows, *([self.previous] if self.previous else ())]

    def sources(self) -> list["Node"]:
        """The Calls whose data it reads, for drawing. Writes that a later `set` hides are left out."""
        found = {self.previous: None} if self.previous else {}
        found |= dict.fromkeys(self.follows[-_MOST_EDGES_SHOWN:])
        for path, view in (self.scopes | self.reads).items():
            found |= dict.fromkeys(visible_writers(view, path, _MOST_EDGES_SHOWN))
        return sorted(found, key=attrgetter("index"))


def visible_writers(view: View, path: DataPath, limit: int) -> Iterator[Node]:
    """The writers whose values a view may hold, the last one first."""
    for index in range(view.count - 1, max(view.count - limit, 0) - 1, -1):
        yield (writer := view.timeline.writers[index])
        if replaces(writer.call, path):
            return


def replaces(call: PlannedCall, path: DataPath) -> bool:
    """Whether a Call always sets all that is at a path."""
    is_certain = call.method == "set" and not call.is_conditional and len(call.destination.alternatives) == 1
    paths = call.destination.paths
    return is_certain and (path in paths or any(path[: len(written)] == written for written in paths))


def _parents_of(path: DataPath) -> Sequence[DataPath]:
    """The outermost first."""
    return (path[:1],) if len(path) == 2 else [path[:length] for length in range(1, len(path))]


class Lane:
    """The paths of one instance's view of the data: who writes them, and who watches."""

    def __init__(self, data: JsonObject) -> None:
        self.data = data
        self.last_serial: Node | None = None
        self._writers_at: defaultdict[DataPath, list[Node]] = defaultdict(list)
        self._writers_under: defaultdict[DataPath, list[Node]] = defaultdict(list)
        self._timelines: dict[DataPath, Timeline] = {}
        self._parents: dict[DataPath, Timeline] = {}
        self._watchers_under: defaultdict[DataPath, list[Timeline]] = defaultdict(list)

    def add_writer(self, node: Node, path: DataPath) -> None:
        self._writers_at[path].append(node)
        for parent in _parents_of(path):
            self._writers_under[parent].append(node)
            if parent in self._timelines:
                self._timelines[parent].add(node)
        if path in self._timelines:
            self._timelines[path].add(node)
        for timeline in self._watchers_under.get(path, ()):
            timeline.add(node)

    def timeline(self, path: DataPath) -> Timeline:
        """Of all the writers that overlap a path."""
        if (timeline := self._timelines.get(path)) is None:
            writers = [*self._writers_under.get(path, ()), *self._writers_at.get(path, ())]
            timeline = self._timelines[path] = self._watch(path, _parents_of(path), writers)
        return timeline

    def parent_timeline(self, path: DataPath) -> Timeline:
        """Of only the writers of a path's parents."""
        parent = path[:-1]
        if (timeline := self._parents.get(parent)) is None:
            timeline = self._parents[parent] = self._watch(parent, _parents_of(path), [])
        return timeline

    def dismantle(self) -> None:
        for timeline in (*self._timelines.values(), *self._parents.values()):
            timeline.forget_views()

    def _watch(self, path: DataPath, parents: Sequence[DataPath], writers: list[Node]) -> Timeline:
        """A timeline of these writers, and of all who have written or will write these parents."""
        timeline = Timeline(self.data, path)
        for parent in parents:
            writers += self._writers_at.get(parent, ())
            self._watchers_under[parent].append(timeline)
        for writer in sorted(writers, key=attrgetter("index")) if len(writers) > 1 else writers:
            timeline.add(writer)
        return timeline


class Graph:
    """One list of Calls, each linked to the versions of the data that it reads. It can grow while it runs."""

    def __init__(self, data: Mapping[Instance, JsonObject], *, is_guarded: bool = True) -> None:
        """Without guards it can't be run, and may miss a cycle if it `looks_forward`."""
        self._is_guarded = is_guarded
        self.nodes: list[Node] = []
        self.lanes = {instance: Lane(view) for instance, view in data.items()}
        self.closed: Signal[None] = Signal()
        self._forward: list[View] = []

    def add(self, call: PlannedCall, record: CallRecord, *, serial: bool = False) -> Node:
        node = Node(call, record, len(self.nodes))
        self.nodes.append(node)
        lane = self.lanes.get(record.instance) or self.lanes[None]
        self._link(node, lane)
        if serial:
            node.previous, lane.last_serial = lane.last_serial, node
            node.is_held |= bool(node.previous and node.previous.is_held)
        if call.always or call.is_else:
            node.follows = self._since_last_always(node) if call.always else self.nodes[-2:-1]
            node.is_held |= any(other.is_held for other in node.follows)
        for written_in in self.lanes.values() if record.instance is None else [lane]:
            for path in call.destination.paths:
                written_in.add_writer(node, path)
        return node

    def _since_last_always(self, node: Node) -> list[Node]:
        """The Calls of its instance before it. An earlier `_always` stands for all that it has waited for."""
        found = []
        for index in range(node.index - 1, -1, -1):
            if (other := self.nodes[index]).record.instance != node.record.instance:
                break
            found.append(other)
            if other.call.always:
                break
        return found[::-1]

    @property
    def looks_forward(self) -> bool:
        return bool(self._forward)

    def observe(self, call: PlannedCall) -> Node:
        """Link a reader that comes after all the Calls and is none of them, such as `return`."""
        node = Node(call, CallRecord("", ""), len(self.nodes))
        self._link(node, self.lanes[None])
        return node

    def _link(self, node: Node, lane: Lane) -> None:
        call = node.call
        for _, reference, _ in call.references():
            if (path := reference.path)[0] not in BOUND_KINDS and path not in node.reads:
                node.reads[path] = self._view(path, call, lane)
        for path in call.scopes:
            if path[0] not in BOUND_KINDS:
                node.scopes[path] = lane.timeline(path).view()
        for path in call.destination.paths if self._is_guarded else ():
            if call.method == "set" or path in (call.destination.catching or ()):
                node.guards[path] = lane.parent_timeline(path).view()
            else:
                node.guards[path] = lane.timeline(path).view(kept=False)
        if self._forward:
            node.is_held = any(view.is_forward or view.timeline.has_held for view in node.views())

    def _view(self, path: DataPath, call: PlannedCall, lane: Lane) -> View:
        timeline = lane.timeline(path)
        if (
            timeline.writers
            or (path[0] in READ_ONLY and path[0] != "result")
            or value_at(lane.data, path) is not MISSING
            or any(overlap(path, written) for written in call.destination.paths)
        ):
            return timeline.view()
        self._forward.append(View(timeline, forward=True))
        return self._forward[-1]

    def close(self) -> list[list[Node]]:
        """No more Calls will come. Settle what the forward references wait for, and find the cycles."""
        for view in self._forward:
            view.timeline.pin(view)
        starts: list[Node | View] = [view for view in self._forward if view.count]
        groups = cycles_in(starts, lambda vertex: vertex.waits_for())
        cycles = [
            sorted((v for v in group if isinstance(v, Node)), key=attrgetter("index")) for group in groups
        ]
        for cycle in cycles:
            for node in cycle:
                node.cycle = cycle
        self.closed.set(None)
        return cycles

    def dismantle(self) -> None:
        """Cut its loops of references, so that it is freed at once and not by the garbage collector."""
        for node in self.nodes:
            node.follows = ()
            node.timelines.clear()
            node.reads.clear()
            node.scopes.clear()
            node.guards.clear()
        for lane in self.lanes.values():
            lane.dismantle()

    def data(self) -> dict[Instance, JsonObject]:
        """Each view of the data, after the Calls that have ended."""
        drafts = {instance: StateBuffer(lane.data) for instance, lane in self.lanes.items()}
        for node in self.nodes:
            instance = node.record.instance
            for write in node.writes:
                for draft in drafts.values() if instance is None else [drafts[instance]]:
                    draft.apply(write)
        return {instance: draft.share() for instance, draft in drafts.items()}


def describe_cycle(cycle: Sequence[Node]) -> str:
    def describe(node: Node) -> str:
        reads = ", ".join(f"†{spell(path)}" for path in list(node.reads | node.scopes)[:3]) or "nothing"
        writes = ", ".join(f"†{spell(path)}" for path in node.call.destination.paths[:3]) or "nothing"
        return f"`{node.call.name}` reads {reads} and writes {writes}"

    more = f"; and {len(cycle) - 6} more" if len(cycle) > 6 else ""
    return f"these Calls wait for each other in a cycle: {'; '.join(map(describe, cycle[:6]))}{more}"
