"""What the API takes and gives. The OpenAPI document is made from these."""

from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from agentrun.schemas.errors import Mistake, Problem
from agentrun.schemas.result import RunError
from agentrun.schemas.settings import Usage
from agentrun.schemas.tool import Via
from agentrun.schemas.values import Json, JsonObject

Status: TypeAlias = Literal["running", "done", "failed", "waiting", "interrupted"]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class SessionLine(Body):
    name: str
    plan: str
    created: float
    updated: float
    title: str
    """The start of its first message, or empty if that had no text."""


class NewRun(Body):
    plan: str
    """The name of a served plan."""
    input: JsonObject = {}
    session: str | None = None
    """The name of a conversation of yours to go on with, or to begin."""


class RunFilter(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    plan: str | None = None
    q: str = ""
    """Words that must each be in a run's id, caller, session, input, output or errors."""
    status: Status | None = None
    before: str | None = None
    """A run's id, for those older than it."""
    limit: Annotated[int, Field(ge=1, le=1000)] = 50


class Me(Body):
    name: str
    is_operator: bool
    may_approve: bool


class Reply(Body):
    question: str
    """The `id` of one of the run's `waiting`. It stands for one Call, with exactly the parameters shown."""


class Approval(Reply):
    params: JsonObject | None = None
    """All of the parameters, to run the Call with these instead."""


class Rejection(Reply):
    reason: str = ""


class Answer(Reply):
    value: Json


class Asked(Body):
    id: str
    kind: Literal["approve", "repeat", "answer"]
    text: str
    call: str
    instance: str | None = None
    """In a batch, the row's number."""
    tool: str
    params: JsonObject
    scopes: list[str]
    """The paths of the data that the Call may see besides its parameters."""
    reasoning: str | None
    value_schema: JsonObject
    """Of the answer, or else of the parameters."""


class ItemView(Body):
    index: int
    value: str
    """The start of it."""
    status: Literal["pending", "done", "failed", "skipped"]
    error: JsonObject | None


class Progress(Body):
    total: int
    done: int
    failed: int


class CallView(Body):
    id: str
    tool: str
    instance: str | None = None
    via: Via | None = None
    status: Literal["pending", "running", "waiting", "done", "failed", "skipped"] = "pending"
    after: list[str] = []
    """The Calls whose results it reads."""
    turn: int = 0
    parent: str | None = None
    """The Call whose delegate made it."""
    params: JsonObject | None = None
    result: Json = None
    error: JsonObject | None = None
    note: str | None = None
    reasoning: str | None = None
    properties: JsonObject | None = None
    seconds: float | None = None
    progress: Progress | None = None
    """Of its `_each`."""
    items: dict[int, ItemView] = {}
    """The first 100 items of its `_each` and the first 100 that failed, by their `index`."""


class TurnView(Body):
    id: str
    turn: int
    parent: str | None
    status: Literal["pending", "running", "waiting", "interrupted", "done", "refused", "failed"] = "running"
    problem: str | None = None
    """Why it was refused, or failed."""
    thinking: str = ""
    solution: JsonObject | None = None
    scores: list[tuple[str, dict[str, float]]] = []
    """Each advisor with its own scores, known as soon as the reply is."""
    votes: dict[str, float] = {}
    """The scores as they were weighed, once the turn's Calls have ended."""


class TextView(Body):
    path: str
    """Empty if the answer is one text, and otherwise the field."""
    text: str
    """All of it so far. It is empty once it has been withdrawn."""


class RequestView(Body):
    number: int
    purpose: str
    model: str
    owners: list[str]
    """The turn, or the latent Calls, that it was made for."""
    usage: Usage
    error: str | None


class Exchange(RequestView):
    messages: list[JsonObject]
    reply_schema: Json
    thinking: str
    reply: str


class RunLine(Body):
    id: str
    plan: str
    status: Status
    created: float
    """Seconds since 1970."""
    summary: str
    """The start of its input."""
    usage: Usage
    caller: str | None = None
    """Who asked a server for it."""
    session: str | None = None
    rows: int | None = None
    """How many it has, if it is a batch."""


class RowCounts(Body):
    """How many of a batch's rows have ended in each way."""

    done: int = 0
    failed: int = 0
    waiting: int = 0


class RunState(RunLine):
    progress: RowCounts | None = None
    output: Json = None
    errors: list[RunError] = []
    waiting: list[Asked] = []
    edges: Literal["recorded", "inferred", "unknown"] = "recorded"
    """An earlier release recorded none. They are then inferred from today's plan, if that gives the same Calls."""


class WholeRun(RunState):
    input: JsonObject
    calls: list[CallView]
    turns: list[TurnView]
    requests: list[RequestView]


class Changes(Body):
    cursor: str
    """To send as `since` the next time."""
    is_whole: bool = False
    """Whether this is all of the run, and replaces what came before."""
    state: RunState | None = None
    """Null if nothing has changed."""
    calls: list[CallView] = []
    turns: list[TurnView] = []
    requests: list[RequestView] = []
    texts: list[TextView] = []


class Box(Body):
    id: str
    x: float
    y: float
    width: float
    height: float


class Edge(Body):
    source: str
    target: str
    is_down: bool
    points: list[tuple[float, float]]
    """It goes straight from the first of each pair to the second, and curves on to the next pair."""


class Layout(Body):
    width: float = 0
    height: float = 0
    boxes: list[Box] = []
    """Calls and turns. A delegate's are inside the box of its Call, and listed after it."""
    edges: list[Edge] = []
    left_out: int = 0
    """How many were too many to draw."""


class PlanView(Body):
    name: str
    description: str | None
    is_agent: bool
    message_field: str = "message"
    """The field of the input that takes a chat's message."""
    input_schema: JsonObject | None
    output_schema: JsonObject | None
    tools: dict[str, str]
    """Each one's description."""
    calls: list[CallView]
    turns: list[TurnView]
    graph: Layout


class Complaint(Body):
    message: str
    hint: str = ""
    at: list[str | int] = []
    """The place in the input."""

    @classmethod
    def of(cls, fault: Mistake | Problem) -> "Complaint":
        at = list(fault.at) if isinstance(fault, Mistake) else []
        return cls(message=fault.message, hint=fault.hint, at=at)


class Complaints(Body):
    problems: list[Complaint]


class Refusal(Exception):
    """An error that the API sends as a response: an HTTP status, and the problems for its body."""

    def __init__(self, status: int, *faults: Mistake | Problem) -> None:
        super().__init__(*faults)
        self.status = status
        self.body = Complaints(problems=[Complaint.of(fault) for fault in faults])
