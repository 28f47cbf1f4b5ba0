"""A schema as a line of text, such as `{"name": string, "tags"?: [string, ...]}`, for a model to read."""

from typing import Final

from agentrun.schemas.definitions import PREFIX, definitions_of
from agentrun.schemas.values import Json, JsonObject, to_json

_BOUNDS: Final = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "pattern", "format"),
    *("minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties", "propertyNames"),
)


def outline(schema: Json) -> str:
    """The names, types, limits and descriptions in a self-contained schema, with its definitions after it."""
    definitions = [f"{name} = {outline_of(part)}" for name, part in definitions_of(schema).items()]
    return ", where ".join([outline_of(schema), *filter(None, ["; ".join(definitions)])])


def outline_of(part: Json) -> str:
    """A part of a schema. A definition that it uses is only named."""
    if not (remark := remark_on(part)):
        return shape_of(part)
    return f"/* {remark} */ {shape_of(part)}" if "properties" in part else f"{shape_of(part)} /* {remark} */"


def remark_on(part: Json) -> str:
    """Its description and its limits."""
    if not isinstance(part, dict):
        return ""
    bounds = [f"{keyword}: {part[keyword]}" for keyword in _BOUNDS if keyword in part]
    return "; ".join(filter(None, [part.get("description"), *bounds]))


def shape_of(part: Json) -> str:
    """Its outline, without its own remark."""
    if not isinstance(part, dict):
        return "any"
    if "$ref" in part:
        return str(part["$ref"]).removeprefix(PREFIX)
    if "const" in part or "enum" in part:
        return " | ".join(map(to_json, part.get("enum") or [part.get("const")]))
    if options := part.get("anyOf") or part.get("oneOf"):
        return " | ".join(map(outline_of, options))
    if "prefixItems" in part:
        return f"[{', '.join(map(outline_of, part['prefixItems']))}]"
    if "items" in part:
        return f"[{outline_of(part['items'])}, ...]"
    if "properties" in part or isinstance(part.get("additionalProperties"), dict):
        return _object(part)
    if "allOf" in part:
        return " & ".join(map(outline_of, part["allOf"]))
    types = part.get("type", "any")
    return types if isinstance(types, str) else " | ".join(types)


def _object(part: JsonObject) -> str:
    members = [
        f"{to_json(name)}{'' if name in part.get('required', ()) else '?'}: {outline_of(value)}"
        for name, value in part.get("properties", {}).items()
    ]
    if others := part.get("additionalProperties"):
        members.append(f"any key: {outline_of(others)}")
    return f"{{{', '.join(members)}}}"
