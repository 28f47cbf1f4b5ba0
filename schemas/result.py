"""What a run, or one Request, gives back."""

from dataclasses import asdict, dataclass, field
from typing import Any, Generic, Literal, TypeAlias, TypeVar, overload

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from agentrun.schemas.call import Call
from agentrun.schemas.messages import Meta
from agentrun.schemas.settings import Usage
from agentrun.schemas.tool import Via
from agentrun.schemas.values import Json, JsonObject, clone

Output = TypeVar("Output", covariant=True)
Property = TypeVar("Property")

CallStatus: TypeAlias = Literal["pending", "waiting", "done", "failed", "skipped"]
RunStatus: TypeAlias = Literal["done", "failed", "waiting", "interrupted"]


@dataclass(frozen=True, slots=True)
class Advice:
    id: str
    scores: dict[str, float]
    """A score from 0 to 100 for each Tool that the Advisor judged."""
    fields: JsonObject
    instance: str | None = None


@dataclass(frozen=True)
class Solution(Generic[Output]):
    """One reply of the model. The parameters of its `calls` still hold their references."""

    output: Output | None
    calls: list[Call]
    advisors: list[Advice]
    meta: Meta | None
    properties: JsonObject
    """The whole reply, with the properties that custom handlers asked for."""

    def __getitem__(self, name: str) -> Json:
        return self.properties[name]

    @overload
    def get(self, name: str) -> Json: ...
    @overload
    def get(self, name: str, as_type: type[Property]) -> Property: ...
    def get(self, name: str, as_type: Any = Any) -> Any:
        """A handler's own property, converted to a type."""
        return TypeAdapter(as_type).validate_python(self.properties.get(name))


@dataclass(slots=True)
class CallRecord:
    id: str
    tool: str
    instance: str | None = None
    via: Via | None = None
    status: CallStatus = "pending"
    params: JsonObject | None = None
    """Resolved, once they are known. Under `_each` or `_until`, as written."""
    result: Json = None
    error: JsonObject | None = None
    """`type` and `message`, whether or not the failure was caught."""
    note: str | None = None
    """Why it was skipped, or what a person changed."""
    reasoning: str | None = None
    properties: JsonObject | None = None
    """What custom handlers asked for in its latent request."""
    turn: int = 0
    """0 for the written plan."""
    parent: str | None = None
    """The Call whose delegate made it."""
    started: float | None = None
    seconds: float | None = None

    def as_json(self) -> JsonObject:
        return {name: getattr(self, name) for name in self.__slots__}


@dataclass(frozen=True, slots=True)
class RunError:
    call: str | None
    type: str
    message: str


@dataclass(frozen=True, slots=True)
class Question:
    """What a Call is waiting for a person to say."""

    kind: Literal["approve", "repeat", "answer"]
    """`repeat` asks whether a `_once` Call of unknown outcome may run again."""
    call: Call
    schema: JsonObject
    """Of the answer, or else of the parameters, which an approval may edit."""
    reason: str = ""
    """More about why a `repeat` is asked."""

    @property
    def text(self) -> str:
        if self.kind == "answer":
            return str(self.call.params["question"])
        scopes = ", ".join(f"†{scope}" for scope in self.call.scopes)
        sight = scopes and f" Its scopes let it see {scopes}."
        if self.kind == "repeat":
            why = self.reason and f" {self.reason}"
            return f"`{self.call.tool}` started earlier and may have taken effect.{why} Run it again?{sight}"
        return f"Run `{self.call.tool}`?{sight}"

    def as_json(self) -> JsonObject:
        call = asdict(self.call) | {"scopes": list(self.call.scopes)}
        reason = {"reason": self.reason} if self.reason else {}
        return {"kind": self.kind, "call": call, "schema": clone(self.schema), "text": self.text} | reason

    @classmethod
    def from_json(cls, stored: JsonObject) -> "Question":
        call = stored["call"] | {"scopes": tuple(stored["call"].get("scopes", ()))}
        return cls(stored["kind"], Call(**call), stored["schema"], stored.get("reason", ""))


@dataclass(frozen=True)
class Result(Generic[Output]):
    id: str
    status: RunStatus
    output: Output
    """None unless the run is done."""
    state: JsonObject = field(default_factory=dict)
    calls: list[CallRecord] = field(default_factory=list)
    errors: list[RunError] = field(default_factory=list)
    """The failures that no alternative caught."""
    solutions: list[Solution[Any]] = field(default_factory=list)
    votes: list[dict[str, float]] = field(default_factory=list)
    meta: Meta | None = None
    usage: Usage = field(default_factory=Usage)
    waiting: list[Question] = field(default_factory=list)

    def as_json(self, *, with_calls: bool = True) -> JsonObject:
        return {
            "id": self.id,
            "status": self.status,
            "output": to_jsonable_python(self.output, by_alias=True),
            "state": self.state,
            "calls": [call.as_json() for call in self.calls if with_calls],
            "errors": [asdict(error) for error in self.errors],
            "solutions": [solution.properties for solution in self.solutions],
            "votes": self.votes,
            "meta": self.meta and self.meta.model_dump(),
            "usage": dict(self.usage),
            "waiting": [question.as_json() for question in self.waiting],
        }


@dataclass(frozen=True, slots=True)
class RowResult(Generic[Output]):
    """What became of one row of a batch. It has an `output`, an `error`, or Calls that are `waiting`."""

    instance: str
    input: Json
    status: Literal["done", "failed", "waiting"]
    output: Output | None = None
    error: RunError | None = None
    waiting: list[Question] = field(default_factory=list)


def describe_errors(result: Result[Any]) -> list[str]:
    tools = {call.id: call.tool for call in result.calls}
    return [
        (f"{error.call} ({tools.get(error.call) or 'a Call'}): " if error.call else "")
        + f"{error.type}: {error.message}"
        for error in result.errors
    ]


class RunFailed(Exception):
    def __init__(self, result: Result[Any]) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return "\n".join(describe_errors(self.result))
