"""A test case, as authors write it."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from agentrun.runtime.cases.judge import PASSING_SCORE
from agentrun.runtime.models.script import Replies
from agentrun.schemas.base import Frozen
from agentrun.schemas.call import Call
from agentrun.schemas.values import MISSING, JsonObject, equal


class CallMatch(Frozen):
    """A pattern that matches the Calls to one Tool that have all of the parameters given."""

    model_config = ConfigDict(extra="allow")

    tool: str = Field(alias="_tool")

    @property
    def params(self) -> JsonObject:
        return self.model_extra or {}

    def is_for(self, call: Call) -> bool:
        return call.tool == self.tool and all(
            equal(value, call.params.get(key, MISSING)) for key, value in self.params.items()
        )


class StubError(Frozen):
    """The error that a stubbed activity fails with."""

    type: str = "Error"
    message: str = ""
    status: int | None = None


class StandIn(CallMatch):
    """An entry of `stand_ins`: the result or error that matching Calls get, in the place of their activity."""

    output: Any = Field(default=None, alias="_output")
    output_path: str | None = Field(default=None, alias="_outputPath")
    """The alternative of the Call's `_outputPath` that the result goes to."""
    error: str | StubError | None = Field(default=None, alias="_error")


class Person(CallMatch):
    """An entry of `people`: how a person approves, rejects or answers the matching Calls."""

    approve: Literal[True] | JsonObject | None = Field(default=None, alias="_approve")
    """True to approve, or a mapping to approve with these parameters changed."""
    reject: str | None = Field(default=None, alias="_reject")
    answer: Any = Field(default=None, alias="_answer")


class Case(Frozen):
    """One test case: an input, what replaces the model, the activities and people, and what is expected."""

    name: str = ""
    input: JsonObject | None = None
    script: str | Replies | None = None
    """The model's replies, or the file that has them."""
    stand_ins: list[StandIn] = []
    people: list[Person] = []

    status: Literal["done", "failed", "waiting"] | None = None
    error: str | None = None
    """Text that one of the run's errors must contain."""
    output: Any = None
    by: Literal["model"] | None = None
    """Set if a model gave `output`. Another output is then a disagreement, and no failure."""
    expect: str | list[str] = []
    """Conditions that must be true."""
    rubric: str | None = None
    """What a model is to judge the output by."""
    min_score: Annotated[float, Field(ge=0, le=1)] = PASSING_SCORE

    @property
    def expects_output(self) -> bool:
        return "output" in self.model_fields_set

    @property
    def expected_status(self) -> str:
        return self.status or ("done" if self.error is None or self.expects_output else "failed")

    @property
    def conditions(self) -> list[str]:
        return [self.expect] if isinstance(self.expect, str) else self.expect
