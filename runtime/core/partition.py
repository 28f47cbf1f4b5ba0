"""A run's partition: the values in its input that say whose run it is, such as a user's name.

They are read once, from the input that the run or its row was given. So no Call, and no model, can change them.
"""

from collections.abc import Mapping
from typing import Final

from agentrun.acts.expressions import references_in
from agentrun.acts.variables import Template
from agentrun.runtime.core.program import Instance, Program
from agentrun.runtime.core.reading import resolve
from agentrun.schemas.outcome import Failure
from agentrun.schemas.values import MISSING, JsonObject, quote, value_at

_LARGEST_EXACT: Final = 2**53
"""Above this, one float stands for several whole numbers."""


def partition_of(program: Program, views: Mapping[Instance, JsonObject]) -> dict[str, str]:
    """By reference, as it was written. Raises Failure unless each has one value for all the instances."""
    if not program.partition_by:
        return {}
    own = [view for instance, view in views.items() if instance is not None] or [views[None]]
    partition = {}
    for written, template in program.partition_by.items():
        if len(names := {name_in(view, template) for view in own}) > 1:
            cause = (
                f"instances share requests, so their {written} can't differ; run them as rows, with --each"
            )
            raise Failure("BadParameters", cause)
        partition[written] = names.pop()
    return partition


def name_in(view: JsonObject, template: Template) -> str:
    """One reference's value, as text."""
    purpose = f"{template.value} says whose run this is"
    try:
        value = resolve(template, view)
    except Failure as failure:
        raise Failure(failure.type, f"{purpose}, but {failure.message}") from None
    if isinstance(value, float) and value.is_integer() and abs(value) < _LARGEST_EXACT:
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        cause = f"{purpose}, so it must be a whole number or a text that isn't blank, not {quote(value)}"
        raise Failure("BadParameters", cause)
    return str(value)


def is_given(view: JsonObject, template: Template) -> bool:
    """Whether the data has anything that the reference reads."""
    values = (value_at(view, reference.path) for reference, _ in references_in(template.holes[0][1]))
    return any(value is not MISSING and value is not None for value in values)


def check_delegate(program: Program, given: JsonObject, partition: Mapping[str, str]) -> None:
    """A delegate stays in its run's partition. If it was told of another, it would act for the wrong person."""
    for written, template in program.partition_by.items():
        for view in [{"input": given}, *program.own_data.values()]:
            if is_given(view, template) and name_in(view, template) != partition[written]:
                cause = f"{written} says whose run this is, so `{program.name}` must have the same as the run"
                raise Failure("BadParameters", cause)
