"""Checking values against schemas, with errors that give the path and quote the value."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, Final

import jsonschema_rs

from agentrun.schemas.definitions import definitions_of, resolve
from agentrun.schemas.errors import Mistake, some_of, suggest
from agentrun.schemas.values import (
    Json,
    JsonObject,
    Position,
    clone,
    quote,
    spell,
    to_compact_json,
    to_json,
    value_at,
)

_MOST_MISTAKES: Final = 20

# These judge a value as a whole, so they can't be decided while a part of it is unknown.
_WHOLE_VALUE: Final = frozenset(
    {
        "anyOf",
        "const",
        "contains",
        "enum",
        "not",
        "oneOf",
        "oneOfMultipleValid",
        "oneOfNotValid",
        "uniqueItems",
    }
)
_BOUNDS: Final = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
    "exclusiveMaximum": "must be less than {}",
    "minLength": "must have at least {} characters",
    "maxLength": "must have at most {} characters",
    "minItems": "must have at least {} items",
    "maxItems": "must have at most {} items",
    "multipleOf": "must be a multiple of {}",
    "pattern": "must match {}",
    "const": "must be {}",
}
_TYPE_NAMES: Final = {"string": "text", "integer": "an integer", "array": "a list", "object": "an object"} | {
    "number": "a number",
    "boolean": "true or false",
    "null": "null",
}


class Validator:
    def __init__(self, schema: Json) -> None:
        """Raises a Mistake if the schema itself is wrong."""
        self.schema = schema
        try:
            self._compiled = jsonschema_rs.Draft202012Validator(schema, offline=True)
        except jsonschema_rs.ValidationError as error:
            at = tuple(error.instance_path)
            cause = _explain(error, {})[0].message if error.kind.name != "format" else error.message
            raise Mistake(f"bad schema: `{at[-1] if at else 'it'}` {cause}", at=at) from None
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise Mistake(f"bad schema: {error}") from None
        self.accepts = self._compiled.is_valid

    @cached_property
    def has_defaults(self) -> bool:
        return '"default":' in to_compact_json(self.schema)

    def mistakes(self, value: Json, unknown: Collection[Position] = ()) -> list[Mistake]:
        """What is wrong with a value, leaving aside the places whose content isn't known yet."""
        if self.accepts(value):
            return []
        places = {
            tuple(map(str, place)) for place in unknown
        }  # An error's path has a key like "1" as a number.
        around = {place[:length] for place in places for length in range(len(place))}

        def is_decided(error: jsonschema_rs.ValidationError) -> bool:
            at = tuple(map(str, error.instance_path))
            return at not in places and not (at in around and error.kind.name in _WHOLE_VALUE)

        errors = islice(filter(is_decided, self._compiled.iter_errors(value)), _MOST_MISTAKES)
        return [mistake for error in errors for mistake in _explain(error, self.schema)]

    def complaint(self, value: Json, subject: str, unknown: Collection[Position] = ()) -> str | None:
        """All the mistakes in one sentence, or None."""
        return None if self.accepts(value) else describe(self.mistakes(value, unknown), subject) or None


def describe(mistakes: Iterable[Mistake], subject: str) -> str:
    return "; ".join(str(about(subject, mistake)) for mistake in mistakes)


def about(subject: str, mistake: Mistake) -> Mistake:
    """A validation mistake with the path to its value put in front."""
    inside = spell(mistake.at[:-1] if mistake.on_key else mistake.at)
    place = subject + ("." if subject and inside and inside[0] != "[" else "") + inside
    message = f"{place} {mistake.message}".lstrip()
    return mistake.reworded(message)


def name_types(types: Iterable[str]) -> str:
    return " or ".join(_TYPE_NAMES[name] for name in sorted(set(types), reverse=True))


def _explain(error: jsonschema_rs.ValidationError, root: Json) -> list[Mistake]:
    at, kind = tuple(error.instance_path), error.kind.name
    facts: dict[str, Any] = error.kind.as_dict()
    got = f", not {quote(error.instance)}"
    if kind == "type":
        return [
            Mistake(
                f"must be {name_types(facts['types'])}{got}", at=at, wants_text="string" in facts["types"]
            )
        ]
    if kind == "required":
        return [Mistake(f"is missing `{facts['property']}`", at=at, missing_key=facts["property"])]
    if kind in ("additionalProperties", "unevaluatedProperties"):
        known = value_at(root, [*error.schema_path[:-1], "properties"])
        known = [key for key in known if not key.startswith("_")] if isinstance(known, dict) else []
        return [
            Mistake(f"has the unknown key `{key}`", suggest(key, known, "it takes"), (*at, key), on_key=True)
            for key in facts["unexpected"][:_MOST_MISTAKES]
        ]
    if kind == "enum":
        options = facts["options"]
        is_text = all(isinstance(option, str | None) for option in options)
        return [Mistake(f"must be one of {some_of(map(to_json, options))}{got}", at=at, wants_text=is_text)]
    if kind in _BOUNDS:
        return [Mistake(_BOUNDS[kind].format(quote(next(iter(facts.values())))) + got, at=at)]
    if kind == "falseSchema":
        return [Mistake(f"is not allowed: {quote(error.instance)}", at=at)]
    if kind != "oneOfMultipleValid" and facts.get("context"):
        return _explain_union(error, facts["context"], root)
    return [Mistake(f"breaks the schema's `{kind}` rule: {quote(error.instance)}", at=at)]


def _explain_union(
    error: jsonschema_rs.ValidationError, branches: list[list[jsonschema_rs.ValidationError]], root: Json
) -> list[Mistake]:
    """Explain by the branch that the value came closest to."""

    def wrong_types(branch: list[jsonschema_rs.ValidationError]) -> Iterator[str]:
        for fault in branch:
            if fault.kind.name == "type" and fault.instance_path == error.instance_path:
                yield from fault.kind.as_dict()["types"]

    def is_reference(branch: list[jsonschema_rs.ValidationError]) -> bool:
        return any("act-reference" in fault.schema_path for fault in branch)

    branches = [branch for branch in branches if branch and not is_reference(branch)] or branches
    if near := [branch for branch in branches if branch and not any(wrong_types(branch))]:
        return [mistake for fault in min(near, key=len) for mistake in _explain(fault, root)]
    types = [name for branch in branches for name in wrong_types(branch)]
    wanted = name_types(types) if types else "exactly one of its schemas"
    cause = f"must be {wanted}, not {quote(error.instance)}"
    return [Mistake(cause, at=tuple(error.instance_path), wants_text="string" in types)]


def with_defaults(value: Json, schema: Json, definitions: JsonObject | None = None) -> Json:
    """A value with its schema's defaults filled in, at every depth."""
    return _fill(value, schema, definitions_of(schema) if definitions is None else definitions, frozenset())


def _fill(value: Json, schema: Json, definitions: JsonObject, inventing: frozenset[int]) -> Json:
    if not isinstance(value, dict | list) or not isinstance(schema := resolve(schema, definitions), dict):
        return value
    if id(schema.get("allOf")) not in inventing:
        for part in schema.get("allOf", ()):
            value = _fill(value, part, definitions, inventing | {id(schema["allOf"])})
    if isinstance(value, list):
        items = schema.get("items")
        return [_fill(item, items, definitions, frozenset()) for item in value] if items else value
    filled = dict(value)
    for key, written in schema.get("properties", {}).items():
        if key in value:
            filled[key] = _fill(value[key], written, definitions, frozenset())
        elif id(written) in inventing or not isinstance(part := resolve(written, definitions), dict):
            continue
        elif "default" in part:
            filled[key] = _fill(clone(part["default"]), part, definitions, inventing | {id(written)})
        elif key in schema.get("required", ()) and (
            inner := _fill({}, part, definitions, inventing | {id(written)})
        ):
            filled[key] = inner
    return filled
