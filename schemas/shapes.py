"""What can be told from schemas alone, before there is a value."""

from typing import Final

from agentrun.schemas.definitions import definitions_of, resolve, standalone
from agentrun.schemas.validation import Validator, name_types
from agentrun.schemas.values import DataPath, Json, JsonObject, equal, quote, type_of

_ANY_TYPE: Final = frozenset({"string", "number", "integer", "boolean", "object", "array", "null"})
_DEEPEST: Final = 6


def schema_at(schema: Json, path: DataPath) -> Json:
    """The schema of what lies at a path: False if nothing can, True if anything can."""
    definitions = definitions_of(schema)
    for key in path:
        schema = _child(schema, key, definitions, _DEEPEST)
    return standalone(schema, definitions)


def _child(schema: Json, key: str, definitions: JsonObject, depth: int) -> Json:
    if not isinstance(schema := resolve(schema, definitions), dict) or not depth:
        return bool(schema) or schema == {}
    types = _own_types(schema)
    ways = [_property(schema, key)] if "object" in types else []
    if "array" in types and key.isascii() and key.isdigit():
        leading = schema.get("prefixItems", [])
        ways.append(leading[int(key)] if int(key) < len(leading) else schema.get("items", True))
    demands = [
        _either(ways),
        *(_child(part, key, definitions, depth - 1) for part in schema.get("allOf", ())),
    ]
    for union in filter(None, (schema.get("anyOf"), schema.get("oneOf"))):
        demands.append(_either([_child(part, key, definitions, depth - 1) for part in union]))
    demands = [demand for demand in demands if demand is not True]
    if any(demand is False for demand in demands):
        return False
    return True if not demands else demands[0] if len(demands) == 1 else {"allOf": demands}


def _property(schema: JsonObject, key: str) -> Json:
    if key in schema.get("properties", {}):
        return schema["properties"][key]
    for pattern, part in schema.get("patternProperties", {}).items():
        if Validator({"pattern": pattern}).accepts(key):  # Python's own engine can backtrack for ever.
            return part
    return schema.get("additionalProperties", True)


def _either(options: list[Json]) -> Json:
    options = [option for option in options if option is not False]
    if any(option is True for option in options):
        return True
    return False if not options else options[0] if len(options) == 1 else {"anyOf": options}


def _choices(schema: JsonObject) -> list[Json] | None:
    return [schema["const"]] if "const" in schema else schema.get("enum")


def _own_types(schema: JsonObject) -> frozenset[str]:
    if "type" in schema:
        types = frozenset([schema["type"]] if isinstance(schema["type"], str) else schema["type"])
    elif choices := _choices(schema):
        types = frozenset(map(type_of, choices))
    else:
        return _ANY_TYPE
    return types | {"integer"} if "number" in types else types


def types_of(schema: Json, definitions: JsonObject | None = None, depth: int = _DEEPEST) -> frozenset[str]:
    """The JSON types that a value of this schema may have."""
    definitions = definitions_of(schema) if definitions is None else definitions
    if not isinstance(schema := resolve(schema, definitions), dict) or not depth:
        return frozenset() if schema is False else _ANY_TYPE
    types = _own_types(schema)
    for part in schema.get("allOf", ()):
        types &= types_of(part, definitions, depth - 1)
    for union in filter(None, (schema.get("anyOf"), schema.get("oneOf"))):
        types &= frozenset().union(*(types_of(part, definitions, depth - 1) for part in union))
    return types


def keys_of(schema: Json) -> list[str]:
    schema = resolve(schema, definitions_of(schema))
    return list(schema.get("properties", {})) if isinstance(schema, dict) else []


def is_optional(schema: Json, path: DataPath) -> bool:
    """Whether the schema names a key on this path, but neither requires it nor gives it a default."""
    definitions = definitions_of(schema)
    for key in path:
        schema = resolve(schema, definitions)
        if not isinstance(schema, dict) or key not in schema.get("properties", {}):
            return False
        required, schema = key in schema.get("required", ()), resolve(schema["properties"][key], definitions)
        if not required and not (isinstance(schema, dict) and "default" in schema):
            return True
    return False


def describe_type(schema: Json) -> str:
    types = types_of(schema)
    return name_types(types - {"integer"} if "number" in types else types) or "nothing"


def clash(source: Json, target: Json, depth: int = 3) -> str | None:
    """Why no value of one schema can satisfy another, if that is certain."""
    if not depth or not isinstance(source, dict) or not isinstance(target, dict) or not (source and target):
        return None
    shared = types_of(source) & types_of(target)
    if not shared:
        return f"is {describe_type(source)}, but {describe_type(target)} is needed"
    given, wanted = resolve(source, definitions_of(source)), resolve(target, definitions_of(target))
    if not isinstance(given, dict) or not isinstance(wanted, dict):
        return None
    offered, allowed = _choices(given), _choices(wanted)
    if offered and allowed and not any(equal(one, other) for one in offered for other in allowed):
        return f"is one of {quote(offered)}, but one of {quote(allowed)} is needed"
    if shared == {"array"} and (
        why := clash(schema_at(source, ("0",)), schema_at(target, ("0",)), depth - 1)
    ):
        return f"is a list in which each item {why}"
    if shared == {"object"}:
        for key in wanted.get("required", ()):
            if (part := schema_at(source, (key,))) is False and not _has_default(target, key):
                return f"has no `{key}`, which is needed"
            if why := clash(part, schema_at(target, (key,)), depth - 1):
                return f"has a `{key}` that {why}"
    return None


def _has_default(schema: Json, key: str) -> bool:
    part = schema_at(schema, (key,))
    return isinstance(part, dict) and "default" in part
