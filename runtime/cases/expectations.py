"""Comparing a run's result with what its case expects."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Final

from agentrun.acts.expressions import holds, references_in
from agentrun.acts.syntax import AUTHOR
from agentrun.runtime.cases.case import Case
from agentrun.schemas.outcome import Failure
from agentrun.schemas.result import Result, describe_errors
from agentrun.schemas.values import MISSING, Json, JsonObject, Position, equal, quote, spell, to_json

KINDS: Final = (
    "output",
    "state",
    "input",
    "status",
    "calls",
    "errors",
    "waiting",
    "solutions",
    "votes",
    "meta",
    "usage",
)
_MOST_DIFFERENCES: Final = 10
_LONGEST_VALUE: Final = 500


def unmet(case: Case, result: Result[Any], input: JsonObject) -> Iterator[str]:
    """A line of explanation for each way in which the result differs from what the case expects."""
    errors = describe_errors(result)
    if result.status != case.expected_status:
        yield f"the status is `{result.status}`, and should be `{case.expected_status}`"
        yield from errors
        for question in result.waiting:
            call = question.call
            params = ", ".join(f"{to_json(name)}: {_shown(value)}" for name, value in call.params.items())
            yield f"{call.id} has no entry under `people`: {question.text} {{{params}}}"
        return
    if case.error is not None and not any(case.error in error for error in errors):
        yield f"no error contains {to_json(case.error)}"
        yield from errors
    data = result.as_json() | {"input": input}
    if case.expects_output and not case.by:
        yield from islice(_differences(data["output"], case.output, ("output",)), _MOST_DIFFERENCES)
    for condition in case.conditions:
        yield from _unless_true(condition, data)


def disagreement(case: Case, output: Json) -> Iterator[str]:
    """For a case whose `output` is a model's, the lines that show the run's beside it, if the two differ."""
    if equal(output, case.output):
        return
    yield f"input: {_shown(case.input or {})}"
    yield f"model: {_shown(case.output)}"
    yield f"code:  {_shown(output)}"
    if max(len(to_json(output)), len(to_json(case.output))) > _LONGEST_VALUE:  # What differs may be cut off.
        differences = _differences(output, case.output, ("output",), "the model's is")
        yield from islice(differences, _MOST_DIFFERENCES)


def _differences(found: Json, expected: Json, at: Position, wording: str = "should be") -> Iterator[str]:
    if isinstance(found, dict) and isinstance(expected, dict):
        for key in expected | found:
            yield from _differences(found.get(key, MISSING), expected.get(key, MISSING), (*at, key), wording)
    elif isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        for index, item in enumerate(found):
            yield from _differences(item, expected[index], (*at, index), wording)
    elif not equal(found, expected):
        yield f"{spell(at)} is {_shown(found)}, and {wording} {_shown(expected)}"


def _unless_true(text: str, data: JsonObject) -> Iterator[str]:
    condition = AUTHOR.expression(text, condition=True)
    try:
        if not holds(condition, lambda reference: reference.pick(data)):
            values = {reference: reference.pick(data) for reference, _ in references_in(condition)}
            yield f"not true: {text}"
            yield from (f"  {reference} is {_shown(value)}" for reference, value in values.items())
    except Failure as failure:
        yield f"can't be decided: {text}: {failure.message}"


def _shown(value: Json) -> str:
    return "missing" if value is MISSING else quote(value, _LONGEST_VALUE)
