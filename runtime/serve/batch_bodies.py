"""What the API takes and gives for batches."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, model_validator

from agentrun.runtime.batch.row_results import RowStatus
from agentrun.runtime.serve.bodies import Body
from agentrun.schemas.result import RunError
from agentrun.schemas.values import Json, JsonObject

Format: TypeAlias = Literal["csv", "tsv", "xlsx", "jsonl"]


class File(Body):
    name: Annotated[str, Field(min_length=1, max_length=255)]
    """Its extension says what format it is in. It is never used as a path."""
    base64: str
    """Its bytes."""


class NewBatch(Body):
    plan: str
    """The name of a served plan."""
    file: File | None = None
    rows: list[Json] | None = None
    """In place of a file, an object of inputs for each row."""
    input: JsonObject = {}
    """Values for every row that lacks its own."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.file is None) == (self.rows is None):
            raise ValueError("give exactly one of `file` and `rows`")
        return self


class Column(Body):
    name: str
    input: str | None
    """The input that it gives. With none, it is only carried to the results."""
    is_fixed: bool
    """Whether your key's value is used in its place."""


class Preview(Body):
    rows: int
    columns: list[Column]
    unmatched: list[str]
    """The inputs that neither a column nor a shared value gives."""
    bad_rows: int
    """How many can't run."""
    complaints: list[str]
    """About the first few of those."""
    warnings: list[str]


class RowFilter(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    status: RowStatus | Literal["pending"] | None = None
    after: Annotated[int, Field(ge=0)] = 0
    """A row's number, for those that follow it."""
    limit: Annotated[int, Field(ge=1, le=1000)] = 50


class RowView(Body):
    number: int
    """From 1."""
    status: RowStatus | Literal["pending"]
    input: JsonObject
    """With the columns that are only carried."""
    output: Json = None
    error: RunError | None = None
