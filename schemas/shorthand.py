"""The top-level keys of a plan file that are short for messages."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from agentrun.schemas.errors import Mistake
from agentrun.schemas.messages import Advisor, Message
from agentrun.schemas.plan_file import PlanFile
from agentrun.schemas.registry import Registry
from agentrun.schemas.values import Json, JsonObject, Position, value_at


class WrittenMessage(NamedTuple):
    """A message as a plan has it, with its place in the file."""

    at: Position
    fields: object
    lifted: str | None = None
    """The field that stands at that place by itself, as `schema` does under the key `input`."""

    def place_of(self, inside: Position) -> Position:
        return (*self.at, *(inside[1:] if inside[:1] == (self.lifted,) else inside))


def written_messages(file: PlanFile, registry: Registry, mistakes: list[Mistake]) -> Iterator[WrittenMessage]:
    """Those that the keys stand for, and then those under `context`."""
    if file.instructions:
        yield WrittenMessage(("instructions",), {"type": "system", "text": file.instructions}, "text")
    if file.tools:
        yield WrittenMessage(("tools",), {"type": "tool", "tool": file.tools}, "tool")
    for kind in ("input", "state"):
        if (schema := getattr(file, kind)) is not None:
            yield WrittenMessage((kind,), {"type": kind, "schema": schema}, "schema")
    for id, written in file.advisors.items():
        try:
            yield WrittenMessage(("advisors", id), _advisor(id, written, registry))
        except Mistake as mistake:
            mistakes.append(mistake.under("advisors", id))
    if file.meta:
        yield WrittenMessage(("meta",), {"type": "meta", "meta": file.meta}, "meta")
    for index, path in enumerate(file.skills):
        yield WrittenMessage(("skills", index), {"type": "skill", "path": path}, "path")
    if file.documents:
        yield WrittenMessage(("documents",), {"type": "documents", "paths": file.documents}, "paths")
    if file.embeddings:
        yield WrittenMessage(("embeddings",), {"type": "embeddings", "model": file.embeddings}, "model")
    if file.memory is not None:
        settings = file.memory.model_dump(exclude_unset=True, by_alias=True)
        yield WrittenMessage(("memory",), {"type": "memory"} | settings)
    elif "std.remember" in file.tools and "memory" not in map(_type_of, file.context):
        yield WrittenMessage(("tools",), {"type": "memory"})
    if file.mode != "eager":
        yield WrittenMessage(("mode",), {"type": "plan", "mode": file.mode}, "mode")
    for index, written in enumerate(file.context):
        yield WrittenMessage(("context", index), written)


def with_bare_keys_filled(plan: JsonObject) -> JsonObject:
    """A key with nothing after it counts as absent, except where the key alone says something."""
    filled: JsonObject = plan | ({"memory": {}} if plan.get("memory", ...) is None else {})
    return {key: value for key, value in filled.items() if value is not None or key in ("return", "plan")}


def places_of_versions(plan: JsonObject) -> Iterator[Position]:
    """Where a value that looks like a number, such as `1.10`, is a version and so is text."""
    context = [("context", index) for index in _keys(plan.get("context"))]
    yield from ((*at, "meta", "version") for at in [(), *context])
    for name in _keys(plan.get("mcp")):  # As in `args: [--python, 3.10]`.
        for words in [("mcp", name, key) for key in ("args", "env", "headers")]:
            yield from ((*words, key) for key in _keys(value_at(plan, words)))
    for at in [("memory",), *(at for at in context if value_at(plan, (*at, "type")) == "memory")]:
        yield from ((*at, "versions", subject) for subject in _keys(value_at(plan, (*at, "versions"))))
        yield from ((*at, "records", index, "version") for index in _keys(value_at(plan, (*at, "records"))))


def given_fields(message: Message) -> JsonObject:
    """The fields that a message was made with, under the keys that a plan would write."""
    aliases = {name: field.alias or name for name, field in type(message).model_fields.items()}
    return {aliases.get(name, name): value for name, value in message if name in message.model_fields_set}


def _advisor(id: str, written: Any, registry: Registry) -> JsonObject:
    if written is None and (written := registry.advisors.get(id)) is None:
        raise Mistake(f"no Advisor named `{id}` is registered", "give it a `role`")
    if isinstance(written, Advisor):
        written = given_fields(written)
    if not isinstance(written, Mapping):
        raise Mistake("an Advisor is a mapping", f"write `{id}: {{role: …}}`")
    return {**written, "type": "advisor", "id": id}


def _type_of(written: object) -> object:
    return written.get("type") if isinstance(written, Mapping) else getattr(written, "type", None)


def _keys(value: Json) -> list[str | int]:
    if isinstance(value, dict):
        return list(value)
    return list(range(len(value))) if isinstance(value, list) else []
