"""`$ref` and `$defs`.

Every schema is kept in one form: self-contained, with `$defs` only at its root and each `$ref` naming
one of them. In that form any part can be cut out, or put inside another schema, and keep its meaning.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Final
from urllib.parse import unquote

from agentrun.schemas.errors import Mistake, suggest
from agentrun.schemas.values import MISSING, Json, JsonObject, Position, value_at

PREFIX: Final = "#/$defs/"

HOLDS_ONE: Final = frozenset(
    {"additionalProperties", "contains", "contentSchema", "else", "if", "items", "not", "propertyNames"}
    | {"then", "unevaluatedItems", "unevaluatedProperties"}
)
HOLDS_LIST: Final = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
HOLDS_MAP: Final = frozenset({"$defs", "definitions", "dependentSchemas", "patternProperties", "properties"})

_ADDRESSING: Final = frozenset({"$anchor", "$defs", "$dynamicAnchor", "$id", "$schema", "definitions"})
_ANNOTATIONS: Final = frozenset({"$ref", "default", "description", "examples", "title"})


class AsIs(dict[str, Any]):
    """A schema that a program made. It has no short forms, and its `#` is itself wherever it is put."""


def map_subschemas(schema: JsonObject, change: Callable[[Json, Position], Json]) -> JsonObject:
    """A copy of a schema with each direct subschema changed."""
    changed = dict(schema)
    for keyword, value in schema.items():
        if keyword in HOLDS_ONE:
            changed[keyword] = change(value, (keyword,))
        elif keyword in HOLDS_LIST and isinstance(value, list):
            changed[keyword] = [change(item, (keyword, index)) for index, item in enumerate(value)]
        elif keyword in HOLDS_MAP and isinstance(value, dict):
            changed[keyword] = {key: change(item, (keyword, key)) for key, item in value.items()}
    return changed


def walk(schema: Json) -> Iterator[JsonObject]:
    """A schema and all the schemas written inside it."""
    pending = [schema]
    while pending:
        if isinstance(part := pending.pop(), dict):
            yield part
            map_subschemas(part, lambda subschema, _: pending.append(subschema))


def definitions_of(schema: Json) -> JsonObject:
    return schema.get("$defs", {}) if isinstance(schema, dict) else {}


def resolve(schema: Json, definitions: JsonObject) -> Json:
    """Follow `$ref`s. Keywords written beside one win over its target's."""
    seen = set()
    while isinstance(schema, dict) and "$ref" in schema and schema["$ref"] not in seen:
        seen.add(schema["$ref"])
        target = definitions.get(schema["$ref"].removeprefix(PREFIX), {})
        beside = {keyword: value for keyword, value in schema.items() if keyword != "$ref"}
        schema = target | beside if isinstance(target, dict) else target and beside
    return schema


def standalone(schema: Json, definitions: JsonObject) -> Json:
    """A part of a schema, with the definitions that it needs."""
    if not isinstance(schema, dict):
        return schema
    schema = {keyword: value for keyword, value in schema.items() if keyword != "$defs"}
    needed: JsonObject = {}
    pending = [schema] if definitions else []
    while pending:
        for part in walk(pending.pop()):
            name = part.get("$ref", "").removeprefix(PREFIX)
            if name in definitions and name not in needed:
                needed[name] = definitions[name]
                pending.append(needed[name])
    return schema | {"$defs": needed} if needed else schema


def embed(schema: Json, definitions: JsonObject) -> Json:
    """Move a schema's definitions into those of the schema it is joining, renaming any that clash."""
    if not isinstance(schema, dict) or "$defs" not in schema:
        return schema
    own = schema["$defs"]
    body = {keyword: value for keyword, value in schema.items() if keyword != "$defs"}
    if all(definitions.get(name, definition) == definition for name, definition in own.items()):
        definitions.update(own)
        return body
    names = {name: _reserve(name, definitions) for name in own}

    def rename(part: Json, _: Position = ()) -> Json:
        if not isinstance(part, dict):
            return part
        name = names.get(part.get("$ref", "").removeprefix(PREFIX))
        return map_subschemas(part, rename) | ({"$ref": PREFIX + name} if name else {})

    definitions.update({names[name]: rename(definition) for name, definition in own.items()})
    return rename(body)


def _reserve(hint: str, definitions: JsonObject) -> str:
    stem = name = re.sub(r"[^A-Za-z0-9_]", "_", hint) or "Schema"
    number = 1
    while name in definitions:
        number += 1
        name = f"{stem}{number}"
    definitions[name] = {}
    return name


def self_contained(schema: Json, named: Mapping[str, Json]) -> Json:
    """Bring a schema into the one form, copying in the named schemas that it uses."""
    definitions: JsonObject = {}
    assigned: dict[int, str] = {}
    pending: list[tuple[str, Json, Json]] = []

    def rewrite(part: Json, document: Json, at: Position) -> Json:
        if not isinstance(part, dict):
            return part
        if isinstance(part, AsIs):
            document = part
        kept = {keyword: value for keyword, value in part.items() if keyword not in _ADDRESSING}
        kept = map_subschemas(kept, lambda subschema, step: rewrite(subschema, document, at + step))
        if (reference := kept.pop("$ref", kept.pop("$dynamicRef", None))) is None:
            return kept
        try:
            hint, target, home = _find(reference, document, named)
        except Mistake as mistake:
            raise mistake.under(*at, "$ref") from None
        if id(target) not in assigned:
            assigned[id(target)] = _reserve(hint, definitions)
            pending.append((assigned[id(target)], target, home))
        return {"$ref": PREFIX + assigned[id(target)]} | kept

    root = rewrite(schema, schema, ())
    while pending:
        name, target, home = pending.pop()
        definitions[name] = rewrite(target, home, ())
    for definition in definitions.values():
        if isinstance(target := resolve(definition, definitions), dict) and "$ref" in target:
            raise Mistake("a schema here is defined only as itself", "give it a `type` or `properties`")
    if isinstance(root, dict) and "$ref" in root and root.keys() <= _ANNOTATIONS:
        root = resolve(root, definitions)
    return standalone(root, definitions)


def unescaped(key: str) -> str:
    """One step of a `$ref`'s pointer, as the key that it names."""
    return unquote(key).replace("~1", "/").replace("~0", "~")


def _find(reference: Json, document: Json, named: Mapping[str, Json]) -> tuple[str, Json, Json]:
    """A name for a reference's target, the target, and the document that `#` means inside it."""
    if not isinstance(reference, str):
        raise Mistake("`$ref` must be text", "quote it, since `#` starts a YAML comment")
    address, _, fragment = reference.partition("#")
    name = address or "Root"
    if address in named:
        document = named[address]
    elif address:
        document = next((part for part in walk(document) if part.get("$id") == address), MISSING)
    if document is MISSING:
        remote = "nothing is fetched for a `$ref`: copy it under `schemas`" if "/" in address else ""
        raise Mistake(f"there is no schema named `{address}`", remote or suggest(address, named))
    if fragment.startswith("/"):
        keys = [unescaped(key) for key in fragment[1:].split("/")]
        name, target = keys[-1], value_at(document, keys)
        if target is MISSING and len(keys) == 2 and keys[0] in ("$defs", "schemas") and name in named:
            return name, named[name], named[name]
    elif fragment:
        anchored = (
            part for part in walk(document) if fragment in (part.get("$anchor"), part.get("$dynamicAnchor"))
        )
        name, target = fragment, next(anchored, MISSING)
    else:
        target = document
    if not isinstance(target, dict | bool):
        raise Mistake(f"`{reference}` points to no schema", "`#` means the schema that it is written in")
    return name, target, document
