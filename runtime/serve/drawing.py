"""What a graph shows: which Calls and turns lead to which, and which are inside a delegate's Call."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Final

from agentrun.runtime.core.check import written_graph
from agentrun.runtime.journal.outline import turn_id
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.runtime.serve.bodies import CallView, Layout, PlanView, TurnView
from agentrun.runtime.serve.layout import Link, arrange, is_best_down

_MOST_DRAWN: Final = 500


def plan_view(bundle: PlanBundle) -> PlanView:
    program = bundle.root
    graph = written_graph(program)
    graph.close()
    calls = [
        CallView(
            id=node.record.id,
            tool=node.call.name,
            via=node.call.tool.via if node.call.tool else None,
            params=node.call.params.value,
            after=[source.record.id for source in node.sources()],
        )
        for node in graph.nodes
    ]
    turns = [TurnView(id=turn_id(1, None), turn=1, parent=None, status="pending")] if program.is_agent else []
    tools = (tool for each in reversed(bundle.programs.values()) for tool in each.tools.values())
    return PlanView(
        name=program.name,
        description=program.file.description,
        is_agent=program.is_agent,
        input_schema=program.schemas.get("input"),
        output_schema=program.output,
        tools={tool.name: tool.description for tool in tools if tool.description},
        calls=calls,
        turns=turns,
        graph=draw(calls, turns),
    )


def draw(calls: Sequence[CallView], turns: Sequence[TurnView]) -> Layout:
    members: defaultdict[str | None, list[CallView | TurnView]] = defaultdict(list)
    everything: list[CallView | TurnView] = [*turns, *calls]
    everything.sort(key=lambda item: (len(item.parent or ""), item.turn))
    for item in everything[:_MOST_DRAWN]:
        members[item.parent].append(item)

    def inside(parent: str | None) -> Layout:
        ids, links = [item.id for item in members[parent]], _links(members[parent])
        is_down = any(item.turn for item in members[parent]) or is_best_down(ids, links)
        return arrange({id: inside(id) if id in members else None for id in ids}, links, is_down=is_down)

    return inside(None).model_copy(update={"left_out": max(0, len(everything) - _MOST_DRAWN)})


def _links(members: Sequence[CallView | TurnView]) -> list[Link]:
    """The edges of a graph. A turn leads to the Calls that it makes, and the last of those to the next turn."""
    ids = {item.id for item in members}
    calls = [item for item in members if isinstance(item, CallView)]
    links = [(source, call.id) for call in calls for source in call.after if source in ids]
    sources, targets = {source for source, _ in links}, {target for _, target in links}
    ends = [call.id for call in calls if call.turn == 0 and call.id not in sources]
    for turn in (item for item in members if isinstance(item, TurnView)):
        own = [call.id for call in calls if call.turn == turn.turn]
        links += [(end, turn.id) for end in ends] + [(turn.id, id) for id in own if id not in targets]
        ends = [id for id in own if id not in sources] or [turn.id]
    return links
