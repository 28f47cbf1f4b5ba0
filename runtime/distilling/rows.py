"""A Tool's answers from a file whose columns are named like its parameters and the fields of its result."""

from agentrun.runtime.builtin.classifier.task import WHOLE, labels_by_field
from agentrun.runtime.distilling.answers import Answer, Answers
from agentrun.runtime.evaluation.source import Source
from agentrun.runtime.files.tables.columns import loosely
from agentrun.schemas.definitions import definitions_of, resolve
from agentrun.schemas.errors import PlanError, Problem, some_of
from agentrun.schemas.tool import Tool
from agentrun.schemas.validation import Validator
from agentrun.schemas.values import JsonObject

_MOST_PROBLEMS = 10


def answers_in_rows(rows: Source, tool: Tool) -> Answers:
    """Raises PlanError. A row with an empty answer is passed over."""
    source = rows.name
    parameters, result = tool.open_parameters, resolve(tool.result_schema, definitions_of(tool.result_schema))
    is_whole = WHOLE in labels_by_field(tool)
    fields: JsonObject = {_column_of_result(rows, tool): result} if is_whole else result["properties"]
    needed = set(fields if is_whole else result.get("required", ()))
    if both := fields.keys() & parameters.get("properties", {}).keys():
        cause = f"`{min(both)}` is both a parameter and a field of the result, so no column can be told apart"
        raise PlanError(Problem(cause, "rename one of them", source))
    schema = {
        "type": "object",
        "properties": parameters.get("properties", {}) | fields,
        "required": list(parameters.get("required", ())),
        "$defs": definitions_of(tool.parameters) | definitions_of(tool.result_schema),
    }
    answers, problems, blank = Answers(), list[Problem](), 0
    validator = Validator(parameters)
    for number, row in enumerate(rows.open(schema), 1):
        given = {name: row.input[name] for name in fields if name in row.input}
        params = tool.with_defaults(
            {k: v for k, v in row.input.items() if k in parameters.get("properties", ())}
        )
        if not row.error and (not given or needed - given.keys()):
            blank += 1
            continue
        answer = Answer(params, next(iter(given.values()), None) if is_whole else given)
        complaint = row.error or tool.result_validator.complaint(answer.result, "the answer")
        if complaint := complaint or validator.complaint(params, tool.name):
            problems.append(Problem(f"row {number}: {complaint}", file=source))
        else:
            answers.add(answer)
    if problems:
        raise PlanError(*problems[:_MOST_PROBLEMS])
    if not answers.by_question:
        hint = f"it needs the columns {some_of([*parameters.get('properties', ()), *fields])}"
        raise PlanError(Problem("no row has a whole answer", hint, source))
    answers.warnings += [f"{blank:,} of the rows lack an answer, and are left out"] if blank else []
    return answers


def _column_of_result(rows: Source, tool: Tool) -> str:
    """For a result that has no fields: `output`, as in `eval`, or else the only column that is no parameter."""
    taken = set(map(loosely, tool.open_parameters.get("properties", ())))
    others = [column for column in rows.open(None).columns if loosely(column) not in taken]
    return others[0] if len(others) == 1 else "output"
