"""One row of a batch's input."""

from dataclasses import dataclass

from agentrun.schemas.values import JsonObject


@dataclass(frozen=True, slots=True)
class Row:
    record: JsonObject
    """The row as the file has it, to be carried to the output."""
    input: JsonObject
    """What the plan sees: the schema's inputs, under its names and in its types."""
    error: str | None = None
    """Why this row can't run."""
