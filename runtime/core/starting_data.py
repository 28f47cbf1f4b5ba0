"""The data that a run or a delegate starts with, for each instance and as messages."""

from collections.abc import Mapping

from agentrun.acts.input import accept
from agentrun.runtime.core.instructions import instructions_in
from agentrun.runtime.core.partition import partition_of
from agentrun.runtime.core.program import Instance, Program
from agentrun.schemas.errors import Mistake
from agentrun.schemas.outcome import Failure
from agentrun.schemas.values import MISSING, JsonObject, equal, merge


def starting_data(
    program: Program,
    given: JsonObject,
    rows: Mapping[str, JsonObject] | None = None,
    *,
    is_delegate: bool = False,
) -> tuple[dict[Instance, JsonObject], list[Mistake]]:
    """Each view of the data, and what is wrong with its input."""
    shared = merge(program.own_data[None], given)
    own = {instance: data for instance, data in program.own_data.items() if instance is not None}
    own |= {instance: {"input": row} for instance, row in (rows or {}).items()}
    views: dict[Instance, JsonObject] = {None: shared}
    views |= {instance: merge(shared, data) for instance, data in own.items()}
    found: list[Mistake] = []
    for instance, view in views.items():
        filled, mistakes = accept(view["input"], program.input_validator)
        views[instance] = view | {"input": filled}
        if instance is None and own:  # The global input may be only a part of each instance's.
            continue
        try:
            instructions_in(program, views[instance])
        except Failure as failure:
            mistakes = mistakes or [Mistake(failure.message)]
        named = "" if instance is None or rows else f"in the instance {instance}, "
        found += [m.reworded(named + m.message) for m in mistakes]
    if not (found or is_delegate):
        found = partition_mistakes(program, views)
    return views, found


def partition_mistakes(program: Program, views: Mapping[Instance, JsonObject]) -> list[Mistake]:
    try:
        partition_of(program, views)
    except Failure as failure:
        return [Mistake(failure.message)]
    return []


def data_messages(views: Mapping[Instance, JsonObject]) -> list[JsonObject]:
    """The data as messages. An instance's hold only what differs from the global data."""
    messages = []
    for instance, view in views.items():
        for kind, value in view.items():
            shared = views[None].get(kind, MISSING)
            if instance is not None and isinstance(value, dict) and isinstance(shared, dict):
                value = {
                    key: item for key, item in value.items() if not equal(item, shared.get(key, MISSING))
                }
                if not value and kind != "input":
                    continue
            elif instance is not None and equal(value, shared):
                continue
            type = kind if kind in ("input", "state") else "data"
            messages.append({"type": type, "kind": kind, "data": value, "_instance": instance})
    return messages
