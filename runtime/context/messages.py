"""A turn's messages, before the loader has had its say."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Final

from agentrun.acts.instancing import instances_in
from agentrun.acts.variables import Variables
from agentrun.runtime.core.effects import HistoryMessage, TakeTurn
from agentrun.runtime.core.program import Program
from agentrun.runtime.loading.messages import message_class
from agentrun.schemas.messages import Data, Message, OutputRequest
from agentrun.schemas.values import DataPath, Json, JsonObject, merge, spell

_MOST_REFERENCES: Final = 60


def opening_of(effect: TakeTurn, program: Program) -> list[Message]:
    """The plan's context with a run's values in its Data messages, and after it the data that has none."""
    values = {(message["kind"], message["_instance"]): message for message in _without_repeats(effect)}
    messages: list[Message] = []
    for message in program.context_with(effect.instructions):
        if isinstance(message, Data):
            given = values.pop((message.kind, message.instance), {"data": {}})
            messages.append(message.model_copy(update={"data": given["data"]}))
        elif not (isinstance(message, OutputRequest) and message.enabled):
            messages.append(message)
    messages += parsed(list(values.values()), program)
    return (
        [m for m in messages if not (isinstance(m, Data) and m.kind == "input")]
        if effect.said_at
        else messages
    )


def _without_repeats(effect: TakeTurn) -> Iterator[JsonObject]:
    """A snapshot leaves out the results that the history after it still shows."""
    for message in effect.opening:
        if message["kind"] == "result":
            later = {told["_path"][0] for told in effect.history if told.get("kind") == "result"}
            message = message | {"data": {key: v for key, v in message["data"].items() if key not in later}}
        yield message


def parsed(messages: Sequence[JsonObject], program: Program) -> list[Message]:
    found = []
    for message in messages:
        read = message.parsed if isinstance(message, HistoryMessage) else None
        found.append(read or message_class(message["type"], program.registry).model_validate(message))
        if isinstance(message, HistoryMessage):
            message.parsed = found[-1]
    return found


def views_of(data: Sequence[JsonObject]) -> list[JsonObject]:
    """The global data by kind, and then each instance's view of it."""
    own: dict[str | None, JsonObject] = {None: {}}
    for message in data:
        own.setdefault(message["_instance"], {})[message["kind"]] = message["data"]
    shared = own.pop(None)
    return [shared, *(merge(shared, view) for view in own.values())]


def for_small_model(context: list[Message], data: Sequence[JsonObject]) -> list[Message]:
    """A small model writes junk after a dagger, so it gets an enum of references and no free expressions."""
    listed = {message.type for message in context}
    paths = (path for message in data for path in _paths(message["data"], (message["kind"],)))
    references = list(dict.fromkeys(f"†{spell(path)}" for path in islice(paths, _MOST_REFERENCES)))
    unoffered = {"output", "expressions"} | (set() if instances_in(context) else {"instancing"})
    switches = [Message(type=act, enabled=False) for act in sorted(unoffered - listed)]
    if "variables" in listed:
        return switches
    return [Variables(type="variables", only=references, enabled=bool(references)), *switches]


def _paths(value: Json, path: DataPath) -> Iterator[DataPath]:
    for key, item in value.items() if isinstance(value, dict) and len(path) < 3 else ():
        yield (*path, key)
        yield from _paths(item, (*path, key))
