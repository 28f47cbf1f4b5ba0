"""JSON Schemas as Python annotations.

An annotation takes at least what its schema does. Bounds and patterns are left out, since the plan checks them.
"""

import sys
from collections.abc import Iterable, Iterator
from typing import Final

from agentrun.runtime.distilling.python_text import INDENT, bracketed, class_name, docstring, is_name, literal
from agentrun.schemas.definitions import PREFIX, embed, resolve
from agentrun.schemas.shapes import types_of
from agentrun.schemas.values import Json, JsonObject, to_compact_json, type_of

IMPORTABLE: Final = {
    "Annotated": "typing",
    "Any": "typing",
    "Literal": "typing",
    "NotRequired": "typing",
    # pydantic refuses the standard one before 3.12.
    "TypedDict": "typing" if sys.version_info >= (3, 12) else "typing_extensions",
    "ConfigDict": "pydantic",
    "Field": "pydantic",
    "with_config": "pydantic",
    "Activity": "agentrun",
    "Context": "agentrun",
}
"""The names that generated code may import, with their modules."""

_PLAIN: Final = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
_ORDER: Final = ("object", "array", *_PLAIN)
_LONGEST_INLINE: Final = 44


def flattened(schema: Json, definitions: JsonObject, depth: int = 10) -> JsonObject:
    """A schema with its `$ref` followed, and the parts of its `allOf` merged in."""
    if not isinstance(schema := resolve(schema, definitions), dict):
        return {}
    merged = {keyword: value for keyword, value in schema.items() if keyword != "allOf"}
    for part in (flattened(each, definitions, depth - 1) for each in schema.get("allOf", ()) if depth):
        properties = part.get("properties", {}) | merged.get("properties", {})
        required = [*part.get("required", ()), *merged.get("required", ())]
        merged = part | merged | ({"properties": properties, "required": required} if properties else {})
    return merged


def is_open(schema: JsonObject) -> bool:
    """Whether an object may have keys besides its `properties`."""
    return schema.get("additionalProperties") is not False or "patternProperties" in schema


def description_of(schema: Json) -> str:
    return str(schema.get("description") or "") if isinstance(schema, dict) else ""


class Types:
    """The annotations of one module, and the declarations and imports that they need."""

    def __init__(self) -> None:
        self.definitions: JsonObject = {}
        self.declarations: list[str] = []
        """Each comes after those that it uses, unless they use it too."""
        self.imported: set[str] = set()
        self._names: dict[str, str] = {}
        """The declared types, by what they were made from."""
        self._unfinished: set[str] = set()
        self._following: list[str] = []
        """The `$ref`s followed since the last class began. Only a class may hold itself."""
        self._looks_ahead = False
        """Whether the annotation being written names an unfinished class, and so needs quotes."""

    @property
    def names(self) -> set[str]:
        return {*IMPORTABLE, *self._names.values()}

    def use(self, name: str) -> str:
        self.imported.add(name)
        return name

    def adopt(self, schema: JsonObject) -> Json:
        """Take in a schema's definitions, and give the rest of it."""
        return embed(schema, self.definitions)

    def annotation(self, schema: Json, hint: str, *, or_none: bool = False) -> str:
        """`hint` names the type, if that needs a name and the schema has none."""
        members = dict.fromkeys([*self._members(schema, hint), *(["None"] if or_none else [])])
        if "Any" in members or not members:
            return self.use("Any")
        return " | ".join(sorted(members, key=lambda member: member == "None"))

    def _members(self, written: Json, hint: str, *, is_named: bool = False) -> list[str]:
        """The types in a schema's union."""
        if isinstance(written, dict) and "$ref" in written:
            return self._referred(written["$ref"].removeprefix(PREFIX))
        schema = flattened(written, self.definitions)
        if "const" in schema or "enum" in schema:
            return list(self._choices(schema.get("enum") or [schema.get("const")], hint, is_named=is_named))
        options = schema.get("anyOf") or schema.get("oneOf")
        if options and not schema.keys() & {"properties", "items", "type"}:
            return [member for option in options for member in self._members(option, hint)]
        kinds = set(types_of(schema, self.definitions))
        if kinds >= set(_ORDER) and "properties" not in schema:
            return ["Any"]
        kinds = {"object"} if kinds >= set(_ORDER) else kinds - {"integer"} if "number" in kinds else kinds
        return [self._of_kind(kind, schema, hint) for kind in _ORDER if kind in kinds]

    def _referred(self, name: str) -> list[str]:
        if name in self._following:
            return ["Any"]
        self._following.append(name)
        members = self._members(self.definitions[name], name.removesuffix("OrNull"), is_named=True)
        self._following.pop()
        return members

    def _choices(self, values: list[Json], hint: str, *, is_named: bool) -> Iterator[str]:
        if labels := [literal(value) for value in values if isinstance(value, str | int)]:
            inline = f"{self.use('Literal')}[{', '.join(labels)}]"
            yield self._alias(labels, hint) if is_named or len(inline) > _LONGEST_INLINE else inline
        for value in values:
            if not isinstance(value, str | int):  # A `Literal` can't hold it.
                yield "float" if isinstance(value, float) else self._of_kind(type_of(value), {}, hint)

    def _alias(self, labels: list[str], hint: str) -> str:
        if (key := to_compact_json([hint, labels])) not in self._names:
            self._names[key] = name = class_name(hint, self.names)
            self.declarations.append("\n".join(bracketed(f"{name} = Literal[", labels, "]")))
        return self._names[key]

    def _of_kind(self, kind: str, schema: JsonObject, hint: str) -> str:
        if kind == "array":
            items = True if "prefixItems" in schema else schema.get("items", True)
            return f"list[{self.annotation(items, f'{hint} item')}]"
        if kind != "object":
            return _PLAIN[kind]
        if schema.get("properties"):
            return self._typed_dict(schema, hint)
        values = True if "patternProperties" in schema else schema.get("additionalProperties", True)
        return f"dict[str, {self.annotation(values, f'{hint} value')}]"

    def _typed_dict(self, schema: JsonObject, hint: str) -> str:
        key = to_compact_json([schema["properties"], schema.get("required"), is_open(schema), hint])
        if key not in self._names:
            self._names[key] = name = class_name(hint, self.names)
            outer = self._following, self._looks_ahead
            self._unfinished.add(name)
            self._following = []
            fields = dict(self._fields(schema, name))
            self.declarations.append("\n".join(self._declaration(name, fields, schema)))
            self._unfinished.remove(name)
            self._following, self._looks_ahead = outer
        self._looks_ahead |= self._names[key] in self._unfinished
        return self._names[key]

    def _fields(self, schema: JsonObject, owner: str) -> Iterator[tuple[str, str]]:
        for key, part in schema["properties"].items():
            self._looks_ahead = False
            annotation = self.annotation(part, f"{owner} {key}")
            annotation = literal(annotation) if self._looks_ahead else annotation
            is_required = key in schema.get("required", ())
            yield key, annotation if is_required else f"{self.use('NotRequired')}[{annotation}]"

    def _declaration(self, name: str, fields: dict[str, str], schema: JsonObject) -> Iterable[str]:
        self.use("TypedDict")
        notes = {key: note for key, part in schema["properties"].items() if (note := description_of(part))}
        # Without this, pydantic drops the keys that the class doesn't list.
        config = is_open(schema) and f'{self.use("with_config")}({self.use("ConfigDict")}(extra="allow"))'
        if all(is_name(key) and key not in self.names for key in fields):
            about = docstring(description_of(schema), INDENT, "Keys", notes)
            yield from [f"@{config}"] if config else []
            yield f"class {name}(TypedDict):"
            yield from [*about, ""] if about else []
            yield from (f"{INDENT}{key}: {annotation}" for key, annotation in fields.items())
            return
        keys = bracketed("{", [f"{literal(key)}: {annotation}" for key, annotation in fields.items()], "}")
        yield from bracketed(f"{name} = TypedDict(", [literal(name), "\n".join(keys)], ")")
        yield from docstring(description_of(schema), "", "Keys", notes)
        yield from [f"{config}({name})"] if config else []
