"""A version is text, but YAML reads an unquoted `1.10` as the number 1.1."""

import re
from collections.abc import Iterator

from agentrun.runtime.files.yaml import Document
from agentrun.schemas.errors import Mistake
from agentrun.schemas.values import Json, JsonObject, Position, replace_at, value_at


def with_versions_as_written(document: Document) -> JsonObject:
    plan: JsonObject = document.value
    for at in list(_places_of_versions(plan)):
        if isinstance(number := value_at(plan, at), float):
            place = document.problem(Mistake("", at=at))
            written = re.match(r"\d+\.\d+", place.source[place.column - 1 :])
            plan = replace_at(plan, at, written[0]) if written and float(written[0]) == number else plan
    return plan


def _places_of_versions(plan: JsonObject) -> Iterator[Position]:
    context = [("context", index) for index in _keys(plan.get("context"))]
    yield from ((*at, "meta", "version") for at in [(), *context])
    for name in _keys(plan.get("mcp")):  # As in `args: [--python, 3.10]`.
        for words in [("mcp", name, key) for key in ("args", "env", "headers")]:
            yield from ((*words, key) for key in _keys(value_at(plan, words)))
    for at in [("memory",), *(at for at in context if value_at(plan, (*at, "type")) == "memory")]:
        yield from ((*at, "versions", subject) for subject in _keys(value_at(plan, (*at, "versions"))))
        yield from ((*at, "records", index, "version") for index in _keys(value_at(plan, (*at, "records"))))


def _keys(value: Json) -> list[str | int]:
    return (
        list(value) if isinstance(value, dict) else list(range(len(value))) if isinstance(value, list) else []
    )
