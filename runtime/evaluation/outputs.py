"""The fields of a plan's output, as far as they can be told before it runs."""

from collections.abc import Iterator
from typing import Final

from agentrun.acts.call import PlannedCall
from agentrun.acts.expressions import Expression, Operation, Reference
from agentrun.acts.variables import Template
from agentrun.runtime.core.check import written_graph
from agentrun.runtime.core.program import Program
from agentrun.runtime.core.sources import Sources
from agentrun.runtime.files.tables.cells import parts_of
from agentrun.schemas.definitions import embed
from agentrun.schemas.shapes import schema_at, types_of
from agentrun.schemas.values import MISSING, DataPath, Json, JsonObject, Position, type_of, value_at

WHOLE: Final = "output"
"""The field that is the whole result."""

_DEEPEST: Final = 4


class OutputShape:
    """The fields of one plan's output. One inside another is named with a dot, as in `address.city`."""

    def __init__(self, program: Program) -> None:
        self._schema = _output_schema(program)
        self.paths: dict[str, DataPath] = {".".join(path): path for path in _paths_in(self._schema, ())}
        """Of the fields that the schema names."""
        if not self.paths or types_of(self._schema) - {"object", "null"}:
            self.paths.setdefault(WHOLE, ())

    def path_of(self, field: str) -> DataPath | None:
        """Where a field is in the result, or None if no result can have it."""
        path = self.paths.get(field, () if field == WHOLE else tuple(field.split(".")))
        return None if schema_at(self._schema, path) is False else path

    def schema_of(self, path: DataPath) -> Json:
        return schema_at(self._schema, path)


def any_of(schemas: list[Json]) -> Json:
    """A schema for the values of all these, each of which may have definitions of its own."""
    schemas = [schema for index, schema in enumerate(schemas) if schema not in schemas[:index]]
    if not schemas or any(schema in (True, {}) for schema in schemas):
        return True
    definitions: JsonObject = {}
    branches = [embed(schema, definitions) for schema in schemas]
    return schemas[0] if len(schemas) == 1 else {"anyOf": branches, "$defs": definitions}


def _paths_in(schema: Json, parent: DataPath) -> Iterator[DataPath]:
    if not isinstance(schema, dict) or len(parent) == _DEEPEST:
        return
    parts = list(parts_of(schema, schema))
    branches = [branch for part in parts for branch in (*part.get("anyOf", ()), *part.get("oneOf", ()))]
    parts += [part for branch in branches for part in parts_of(branch, schema)]
    for key in dict.fromkeys(key for part in parts for key in part.get("properties", ())):
        yield (*parent, key)
        yield from _paths_in(schema_at(schema, (key,)), (*parent, key))


def _output_schema(program: Program) -> Json:
    """The plan's `output`, or else the schema of what `return` reads. With no `return`, that is the state."""
    if program.output is not None or program.is_agent:
        return {"type": "string"} if program.output is None else program.output
    returns, graph = returned_by(program), written_graph(program)
    graph.close()
    node = graph.observe(PlannedCall(returns.value, False, params=returns))
    sources, holes = Sources(graph, program, (), input_is_known=False), dict(returns.holes)

    def of_expression(expression: Expression) -> Json:
        if isinstance(expression, Reference):
            found = [] if expression.tail else sources.schemas(node, expression.path)
            return any_of([schema for schema in found if schema is not False])
        if not isinstance(expression, Operation):
            return _of_constant(expression.value)
        is_fallback = expression.operator == "||"
        return any_of(list(map(of_expression, expression.operands))) if is_fallback else True

    def of_written(at: Position) -> Json:
        if at in holes:
            return of_expression(holes[at])
        if not isinstance(written := value_at(returns.value, at), dict):
            return _of_constant(written)
        definitions: JsonObject = {}
        properties = {key: embed(of_written((*at, key)), definitions) for key in written}
        return {
            "type": "object",
            "properties": properties,
            "additionalProperties": False,
            "$defs": definitions,
        }

    return of_written(())


def _of_constant(value: Json) -> Json:
    kind = type_of(value)
    return True if value is MISSING else {"type": "number" if kind == "integer" else kind}


def returned_by(program: Program) -> Template:
    """What a workflow gives: its `return`, or else its whole state."""
    if program.returns:
        return program.returns
    written = [path for call in program.calls for path in call.destination.paths if path[0] == "state"]
    if ("state",) in written or program.has_loop:
        return Template(None, (((), Reference(("state",))),))
    keys = dict.fromkeys([*program.own_data[None]["state"], *(path[1] for path in written)])
    return Template(keys, tuple(((key,), Reference(("state", key))) for key in keys))
