"""A Tool as a task for a classifier: one text in, and a label for each field out."""

from typing import Final

from agentrun.schemas.definitions import definitions_of, resolve
from agentrun.schemas.errors import Mistake
from agentrun.schemas.shapes import describe_type
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import Json, JsonObject, strings_in, to_text

WHOLE: Final = ""
"""The name of the only field, where the result is a label by itself."""


def labels_by_field(tool: Tool) -> dict[str, list[Json]]:
    """Raises a Mistake unless the result is made of labels and booleans."""
    definitions = definitions_of(tool.result_schema)
    schema = resolve(tool.result_schema, definitions)
    fields: JsonObject = (schema.get("properties") if isinstance(schema, dict) else None) or {WHOLE: schema}
    found = {name: _labels_in(part, definitions) for name, part in fields.items()}
    for name in (name for name, labels in found.items() if not labels):
        what = f"`{name}` in its result" if name else "its result"
        cause = f"`{tool.name}` can't have a classifier, since {what} is {describe_type(fields[name])}"
        raise Mistake(
            cause, "a classifier gives only booleans, and labels that the schema lists, as `[a, b]` does"
        )
    return found


def _labels_in(schema: Json, definitions: JsonObject) -> list[Json]:
    if not isinstance(schema := resolve(schema, definitions), dict):
        return []
    if "const" in schema or "enum" in schema:
        return list(schema.get("enum") or [schema.get("const")])
    types = schema.get("type")
    if options := schema.get("anyOf") or schema.get("oneOf") or (isinstance(types, list) and types):
        parts = [
            _labels_in({"type": each} if isinstance(each, str) else each, definitions) for each in options
        ]
        return [label for part in parts for label in part] if all(parts) else []
    return [False, True] if types == "boolean" else [None] if types == "null" else []


def text_of(tool: Tool, params: JsonObject) -> str | None:
    """What is embedded. None if the Call has a file, which no embedding model can read."""
    params = tool.unbound(params)
    if any(text.startswith("data:") and ";base64," in text[:300] for _, text in strings_in(params)):
        return None
    if len(tool.open_parameters.get("properties", ())) == len(params) == 1:
        return to_text(*params.values())
    return "\n".join(f"{name}: {to_text(params[name])}" for name in sorted(params))
