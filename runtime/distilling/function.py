"""The Python module that `agentrun crystallize` writes: one Tool's function, typed, with no body yet."""

from collections.abc import Collection, Iterator
from typing import Final, NamedTuple

from agentrun.acts.syntax import AUTHOR
from agentrun.acts.variables import Template
from agentrun.runtime.distilling.python_text import (
    BUILTINS,
    INDENT,
    bracketed,
    docstring,
    literal,
    snake_name,
)
from agentrun.runtime.distilling.python_types import IMPORTABLE, Types, description_of, flattened, is_open
from agentrun.schemas.definitions import definitions_of, standalone
from agentrun.schemas.short import read_schema
from agentrun.schemas.tool import Tool
from agentrun.schemas.validation import Validator
from agentrun.schemas.values import MISSING, Json, JsonObject

_IMPORT_GROUPS: Final = (("typing",), ("agentrun", "pydantic", "typing_extensions"))


class Parameter(NamedTuple):
    """One of a Tool's parameters."""

    key: str
    schema: Json
    default: Json
    """MISSING if it has none."""
    may_be_absent: bool
    """Whether a Call or a test case may leave it with no value. The function then gets None."""


def parameters_of(tool: Tool) -> list[Parameter]:
    definitions = definitions_of(tool.parameters)
    schema, found = flattened(tool.parameters, definitions), []
    for key, part in schema.get("properties", {}).items():
        default = flattened(part, definitions).get("default", MISSING)
        if default is not MISSING and not Validator(standalone(part, definitions)).accepts(default):
            default = MISSING
        is_given = key in fixed_values(tool) if key in tool.bind else key in schema.get("required", ())
        found.append(
            Parameter(key, standalone(part, definitions), default, default is MISSING and not is_given)
        )
    return found


def fixed_values(tool: Tool) -> JsonObject:
    """The part of `_bind` that has no references, and so means the same outside its plan."""
    return {key: value for key, value in tool.bind.items() if not Template.of(value, AUTHOR, []).positions}


def function_source(tool: Tool, plan: str, named_schemas: JsonObject, *, is_scoped: bool) -> str:
    """`plan` is the name of the plan's file."""
    types, parameters = Types(), parameters_of(tool)
    names = _python_names([each.key for each in parameters])
    written = [_written(each, names[each.key], types) for each in parameters]
    arguments = [text for text, default in written if not default]
    if is_scoped:
        arguments.append(f"{snake_name('context', {*names, *names.values()}, '')}: {types.use('Context')}")
    arguments += [f"{text} = {default}" for text, default in written if default]
    if is_open(flattened(tool.parameters, definitions_of(tool.parameters))):
        arguments.append(f"**{snake_name('others', {*names, *names.values()}, '')}: {types.use('Any')}")
    result = types.adopt(_by_its_name(tool.result_schema, named_schemas))
    returns = types.annotation(result, f"{tool.name} result")
    name = snake_name(tool.name, BUILTINS | types.names, "tool")
    notes = {names[each.key]: note for each in parameters if (note := description_of(each.schema))}
    function = [
        f"@{types.use('Activity')}.register" + ("" if name == tool.name else f"({literal(tool.name)})"),
        *bracketed(f"def {name}(", arguments, f") -> {returns}:"),
        *docstring(tool.description, INDENT, "Args", notes),
        f'{INDENT}raise NotImplementedError("this function has no body yet")',
    ]
    head = "\n\n".join(
        ["\n".join(docstring(f"The code for `{tool.name}` in {plan}.")), *_imports(types.imported)]
    )
    body = "\n\n\n".join([*types.declarations, "\n".join(function)])
    return head + ("\n\n\n" if body.startswith(("class ", "@")) else "\n\n") + body + "\n"


def _python_names(keys: list[str]) -> dict[str, str]:
    """A Call may use either name of a parameter, so no new name may be another's key."""
    names: dict[str, str] = {}
    for key in keys:
        taken = {*keys, *names.values()} - {key} | {"NotImplementedError"}
        names[key] = snake_name(key, taken, "value")
    return names


def _written(parameter: Parameter, name: str, types: Types) -> tuple[str, str]:
    """The parameter with its annotation, and what follows its `=`, if anything."""
    schema = types.adopt(parameter.schema) if isinstance(parameter.schema, dict) else parameter.schema
    annotation = types.annotation(schema, parameter.key, or_none=parameter.may_be_absent)
    default = "None" if parameter.may_be_absent else ""
    options = [] if name == parameter.key else [f"alias={literal(parameter.key)}"]
    if isinstance(parameter.default, list | dict):  # After `=`, every Call would share the one object.
        options.append(f"default={literal(parameter.default)}")
    elif parameter.default is not MISSING:
        default = literal(parameter.default)
    if options:
        annotation = f"{types.use('Annotated')}[{annotation}, {types.use('Field')}({', '.join(options)})]"
    return f"{name}: {annotation}", default


def _by_its_name(schema: JsonObject, named_schemas: JsonObject) -> JsonObject:
    """Loading puts a named schema in the place of `_output: Name`. This gives it its name back."""
    for name in named_schemas:
        if read_schema({"$ref": name}, named_schemas) == schema:
            named = read_schema({"items": {"$ref": name}}, named_schemas)
            return {"$ref": named["items"]["$ref"], "$defs": named["$defs"]}
    return schema


def _imports(used: Collection[str]) -> Iterator[str]:
    for group in _IMPORT_GROUPS:
        names = {module: [name for name in sorted(used) if IMPORTABLE[name] == module] for module in group}
        if lines := [f"from {module} import {', '.join(own)}" for module, own in names.items() if own]:
            yield "\n".join(lines)
