"""A batch's results as the lines that are written out, each with its row beside it."""

from collections.abc import Callable
from operator import attrgetter
from pathlib import Path

from agentrun.runtime.files.tables.row import Row
from agentrun.runtime.files.tables.sheets import SEPARATORS
from agentrun.runtime.files.tables.xlsx import is_xlsx
from agentrun.runtime.journal.entries import RowOutcome
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.schemas.shapes import keys_of
from agentrun.schemas.values import Json, JsonObject


def result_line(instance: str, input: Json, outcome: RowOutcome) -> JsonObject:
    return {"instance": instance, "input": input} | _brief(outcome)


def output_keys(bundle: PlanBundle) -> list[str]:
    """The output's keys, as far as the plan shows them, so that a table has its columns even if every row fails."""
    program = bundle.root
    written = program.returns and program.returns.value
    return list(written if isinstance(written, dict) else keys_of(program.output))


def input_for(out: Path) -> Callable[[Row], Json]:
    """How a row is shown beside its result. A table keeps the input's own headers."""
    if is_xlsx(out):
        return _with_numbers
    return attrgetter("record" if out.suffix.lower() in SEPARATORS else "tidied")


def _with_numbers(row: Row) -> Json:
    """A row's cells as they were written, but for those that the schema read as numbers or booleans."""
    read = {header: row.input.get(name) for header, name in row.names.items()}
    numbers = {header: value for header, value in read.items() if isinstance(value, int | float)}
    return row.record | numbers if numbers else row.record


def _brief(outcome: RowOutcome) -> JsonObject:
    if "waiting" not in outcome:
        return dict(outcome)
    return {
        "waiting": [
            {
                "call": question["call"]["id"],
                "tool": question["call"]["tool"],
                "params": question["call"]["params"],
                "question": question["text"],
            }
            for question in outcome["waiting"]
        ]
    }
