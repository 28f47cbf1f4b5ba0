"""Finding which fields of a plan's output are a Tool's result, or a part of it."""

from collections.abc import Sequence

from agentrun.acts.expressions import Reference
from agentrun.runtime.core.program import ROOT, Program
from agentrun.runtime.evaluation.comparisons import Equality
from agentrun.runtime.evaluation.fields import Field
from agentrun.runtime.evaluation.outputs import returned_by
from agentrun.runtime.tuning.tools import Tunable
from agentrun.schemas.values import DataPath, overlap


def fields_from(tunable: Tunable, fields: Sequence[Field]) -> dict[str, DataPath]:
    """Where in the Tool's result each field is. Those whose column may hold a pattern or a remark are left out."""
    program, found = tunable.program, {}
    if program.address != ROOT or program.has_loop:
        return {}
    for field in fields:
        if (
            not isinstance(field.comparison, Equality)
            or (read := _path_read(program, field.paths[0])) is None
        ):
            continue
        writers = [
            (call, path) for call in program.calls for path in call.destination.paths if overlap(path, read)
        ]
        if len(writers) == 1:
            ((call, path),) = writers
            is_plain = call.method == "set" and not (call.each or call.until)
            if call.name == tunable.name and is_plain and len(path) <= len(read):
                found[field.name] = read[len(path) :]
    return found


def _path_read(program: Program, field: DataPath) -> DataPath | None:
    for at, expression in returned_by(program).holes:
        if at == field[: len(at)] and isinstance(expression, Reference) and not expression.tail:
            return (*expression.path, *field[len(at) :])
    return None
