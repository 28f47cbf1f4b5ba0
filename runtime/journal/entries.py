"""The kinds of entry in a run's journal, each with the type of its data.

An entry is stored as its kind's name, a key, and JSON. The names and the JSON are part of the store's format.
"""

from typing import Any, Final, Generic, Literal, NamedTuple, NotRequired, TypeGuard, TypeVar

from typing_extensions import TypedDict

from agentrun.schemas.result import RunStatus
from agentrun.schemas.values import Json, JsonObject

Data = TypeVar("Data")


class Entry(NamedTuple, Generic[Data]):
    """One record in a journal."""

    sequence: int
    part: int
    kind: str
    key: str
    data: Data


class Kind(str, Generic[Data]):
    """The name of a kind of entry, which tells a type checker what its data is."""

    __slots__ = ()

    def of(self, entry: Entry[Any]) -> TypeGuard[Entry[Data]]:
        return entry.kind == self


class Ended(TypedDict):
    """How a run stood when it stopped: its Result, with ids in place of Calls, and questions by their keys."""

    id: str
    status: RunStatus
    output: Json
    state: JsonObject
    calls: list[str]
    errors: list[JsonObject]
    solutions: list[JsonObject]
    votes: list[dict[str, float]]
    meta: JsonObject | None
    usage: JsonObject
    waiting: dict[str, JsonObject]


Begun = TypedDict("Begun", {"of": NotRequired[str], "as": NotRequired[tuple[str, str] | None]})
"""Where a `_once` Call stands in its run, and digests of how it was written. Format 1 lacks the second."""


class Scripted(TypedDict):
    """A reply that was taken from a script."""

    text: str
    model: str


class Reward(TypedDict):
    """A score for a whole run. It may have more keys, which say where it came from."""

    value: float
    by: Literal["test", "model", "person"]


class NoteChanges(TypedDict):
    """What an Act did to its notes."""

    set: JsonObject
    deleted: list[str]


class Redo(TypedDict):
    """What `resume --redo` asked to have done again."""

    tools: list[str]
    plans: list[str]
    """The delegates of those Tools, in which everything is done again."""
    cached: list[str]
    """The delegate Tools whose cached results may rest on those Tools."""


class RowOutcome(TypedDict, total=False):
    """What became of a row of a batch. It has exactly one of these keys."""

    output: Json
    error: JsonObject
    waiting: list[JsonObject]


class Decided(TypedDict):
    """Who answered a question, and how."""

    call: str
    verdict: Literal["approved", "rejected", "answered"]
    by: str
    time: float


class Exchanged(TypedDict):
    """A run of a session has begun or stopped, and the session's history is now `history[:keep] + added`."""

    time: float
    input: JsonObject
    status: str
    output: Json
    turn: int
    """The run's own last turn, and with `waiting` what tells a stop from a repeat of it."""
    waiting: list[str]
    state: JsonObject | None
    """The run's own, if it may go on."""
    keep: int
    added: list[JsonObject]


class WorkflowNamed(TypedDict):
    """A Temporal workflow that is about to start."""

    version: str
    settings: str
    parts: list[int]


# A run's starts and stops.
CASE: Final = Kind[str]("case")
STARTED: Final = Kind[JsonObject]("started")
"""A RunSpec."""
ENDED: Final = Kind[Ended]("ended")
CONVERSATION: Final = Kind[list[JsonObject]]("conversation")
NOTES: Final = Kind[NoteChanges]("notes")
"""Under the type of an Act."""
REWARD: Final = Kind[Reward]("reward")

# What a resume replays, under the keys of effects.
OUTCOME: Final = Kind[JsonObject]("outcome")
"""An Outcome. Its `of` says where the effect stands in its run, as it does in an answer."""
ANSWER: Final = Kind[JsonObject]("answer")
"""The Outcome of a question to a person."""
HOOK: Final = Kind[JsonObject]("hook")
"""The Outcome of an Act's hook."""
LATE: Final = Kind[JsonObject]("late")
"""The Outcome of a function that ended after its Call was given up."""
PROGRESS: Final = Kind[JsonObject]("progress")
SCRIPT: Final = Kind[Scripted]("script")
BEGUN: Final = Kind[Begun]("begun")
HANDLED: Final = Kind[object]("handled")
REOPENED: Final = Kind[object]("reopened")
USELESS: Final = Kind[str]("useless")
"""The digest of the plan in which a result didn't fit."""
REDO: Final = Kind[Redo]("redo")
"""What was recorded before it no longer stands, if it is of those Tools."""

# What `show`, `explain` and the page read.
CALL: Final = Kind[JsonObject]("call")
"""The fields of a CallRecord that have changed, under its id."""
ITEM: Final = Kind[JsonObject | None]("item")
"""Under its id, the parameters of one item or round of a latent Call. None for a Call that saw more than those."""
OUTLINE: Final = Kind[dict[str, JsonObject | None]]("outline")
"""Under a section of the outline, the fields that have changed by id. None removes an id."""
REQUEST: Final = Kind[JsonObject]("request")
USAGE: Final = Kind[JsonObject]("usage")

# Batches.
INPUT: Final = Kind[JsonObject]("input")
"""A Row that can't be read again from where it came."""
RECEIVED: Final = Kind[int]("received")
"""The number of such rows, once all have come."""
ROW: Final = Kind[RowOutcome]("row")

# Runs that a server was asked for.
CALLER: Final = Kind[object]("caller")
"""Under the name of whoever started it."""
TICKET: Final = Kind[object]("ticket")
"""Under a digest of the caller and their idempotency key."""
DECIDED: Final = Kind[Decided]("decided")
"""Under the key of a question."""
CANCELLED: Final = Kind[str]("cancelled")
"""By whom. Until the run next starts, none of its questions can be answered."""

# A session's own journal, under the ids of its runs.
EXCHANGE: Final = Kind[Exchanged]("exchange")
STANDING: Final = Kind[JsonObject]("standing")
"""All of a Conversation but its history."""

# Runs on Temporal, under the ids of workflows.
WORKFLOW: Final = Kind[WorkflowNamed]("workflow")
SEEN: Final = Kind[tuple[str, int]]("seen")
"""A workflow's state, and how far its transcript has been copied."""
