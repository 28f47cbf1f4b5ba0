"""The messages that one turn's Request is made from."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Final

from agentrun.acts.instancing import instances_in
from agentrun.acts.variables import Variables
from agentrun.runtime.core.effects import TakeTurn
from agentrun.runtime.core.program import Program
from agentrun.runtime.loading.messages import message_class
from agentrun.schemas.messages import Data, Message, OutputRequest
from agentrun.schemas.values import DataPath, Json, JsonObject, spell

_MOST_REFERENCES: Final = 60


def context_for(effect: TakeTurn, program: Program, *, is_small: bool) -> list[Message]:
    context = [
        OutputRequest(**effect.request),
        *with_data(program, effect.opening),
        *parsed(effect.history, program),
    ]
    return [*context, *_for_small_model(context, effect.data)] if is_small else context


def parsed(messages: Sequence[JsonObject], program: Program) -> list[Message]:
    return [message_class(message["type"], program.registry).model_validate(message) for message in messages]


def with_data(program: Program, data: Sequence[JsonObject]) -> Iterator[Message]:
    """The plan's context with a run's values in its Data messages, and after it the data that has none."""
    values = {(message["kind"], message["_instance"]): message for message in data}
    for message in program.context:
        if isinstance(message, Data):
            given = values.pop((message.kind, message.instance), {"data": {}})
            yield message.model_copy(update={"data": given["data"]})
        elif not (isinstance(message, OutputRequest) and message.enabled):
            yield message
    yield from parsed(list(values.values()), program)


def _for_small_model(context: list[Message], data: Sequence[JsonObject]) -> Iterator[Message]:
    """A small model writes junk after a dagger, so it gets an enum of references and no free expressions."""
    listed = {message.type for message in context}
    paths = (path for message in data for path in _paths(message["data"], (message["kind"],)))
    references = list(dict.fromkeys(f"†{spell(path)}" for path in islice(paths, _MOST_REFERENCES)))
    if "variables" not in listed:
        yield Variables(type="variables", only=references, enabled=bool(references))
    unoffered = {"output", "expressions"} | (set() if instances_in(context) else {"instancing"})
    yield from (Message(type=act, enabled=False) for act in sorted(unoffered - listed))


def _paths(value: Json, path: DataPath) -> Iterator[DataPath]:
    for key, item in value.items() if isinstance(value, dict) and len(path) < 3 else ():
        yield (*path, key)
        yield from _paths(item, (*path, key))
