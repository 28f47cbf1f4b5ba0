"""A schema as text for the prompt."""

from agentrun.runtime.models.dialects.plain import BOUNDS, name_in
from agentrun.schemas.values import Json, JsonObject, to_compact_json, to_json


def as_instruction(schema: JsonObject) -> str:
    """The whole schema, for when nothing enforces it."""
    return (
        "Reply with one JSON object and nothing else. Write its properties in the order given. "
        f"It must be valid against this JSON Schema:\n{to_compact_json(schema)}"
    )


def as_outline(schema: JsonObject) -> str:
    """The names, types and descriptions in a lowered schema, for an engine that enforces it unseen."""
    definitions = [f"{name} = {_outline(node)}" for name, node in schema.get("$defs", {}).items()]
    return "\n".join(["Reply with JSON of this shape:", _outline(schema), *definitions])


def _outline(node: Json) -> str:
    if not isinstance(node, dict):
        return "any"
    bounds = [f"{key}: {node[key]}" for key in BOUNDS.get(node.get("type", ""), ()) if key in node]
    remark = "; ".join(filter(None, [node.get("description"), *bounds]))
    if not remark:
        return _shape(node)
    return f"/* {remark} */ {_shape(node)}" if "properties" in node else f"{_shape(node)} /* {remark} */"


def _shape(node: JsonObject) -> str:
    if "$ref" in node:
        return name_in(node)
    if "enum" in node:
        return " | ".join(map(to_json, node["enum"]))
    if "anyOf" in node:
        records = sum("properties" in branch for branch in node["anyOf"])
        return ("\n| " if records > 1 else " | ").join(map(_outline, node["anyOf"]))
    if "prefixItems" in node:
        return f"[{', '.join(map(_outline, node['prefixItems']))}]"
    if "items" in node:
        return f"[{_outline(node['items'])}, ...]"
    if "properties" not in node:
        return str(node.get("type", "any"))
    members = [
        f"{to_json(name)}{'' if name in node['required'] else '?'}: {_outline(value)}"
        for name, value in node["properties"].items()
    ]
    if node["additionalProperties"] is not False:
        members.append(f"any key: {_outline(node['additionalProperties'])}")
    return f"{{{', '.join(members)}}}"
