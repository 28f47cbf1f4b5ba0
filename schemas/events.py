"""What happens during a run. One stream of these feeds `on_event`, the terminal, logs and traces.

A resumed run first replays the events of what was recorded, apart from its model requests.
"""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from agentrun.schemas.loader import Decision
from agentrun.schemas.model import Finish
from agentrun.schemas.request import Change, Purpose
from agentrun.schemas.result import CallRecord, Question, Result
from agentrun.schemas.settings import Usage
from agentrun.schemas.values import JsonObject


@dataclass(slots=True)
class RunStarted:
    run: str
    plan: str


@dataclass(slots=True)
class RunEnded:
    result: Result[Any]


@dataclass(slots=True)
class CallListed:
    """A plan or a model has named a Call. Its record is live: it changes as the Call goes on."""

    call: CallRecord
    after: tuple[str, ...]
    """The ids of the Calls that it waits for."""


@dataclass(slots=True)
class CallStarted:
    call: CallRecord


@dataclass(slots=True)
class CallWaiting:
    """Nobody is there to answer, so the Call waits for a later `approve`, `reject` or `answer`."""

    question: Question


@dataclass(slots=True)
class ItemsProgressed:
    """How far a Call with `_each` has got."""

    call_id: str
    total: int
    done: int
    failed: int
    items: list[JsonObject]
    """`index`, `value`, `status` and `error` of those that have changed, of the first 100 items and failures."""


@dataclass(slots=True)
class CallEnded:
    call: CallRecord


@dataclass(slots=True)
class TurnStarted:
    turn: int
    parent: str | None
    """The Call whose delegate is taking the turn."""


@dataclass(slots=True)
class TurnReplied:
    """The model's reply is whole. The turn ends once its Calls have."""

    turn: int
    parent: str | None
    solution: JsonObject


@dataclass(slots=True)
class TurnEnded:
    turn: int
    parent: str | None
    solution: JsonObject | None
    votes: dict[str, float]
    problem: str | None = None
    """Why the reply was refused, or its output set aside."""


@dataclass(slots=True)
class RequestStarted:
    request: int
    """A number that the request's other events share."""
    purpose: Purpose
    model: str
    calls: tuple[str, ...]
    """The latent Calls that it answers, or the Call whose delegate is taking a turn."""
    turn: int
    loop: str = ""
    """What the ids of the Loop's Calls begin with, which tells Loops apart."""


@dataclass(slots=True)
class ThinkingStreamed:
    request: int
    text: str


@dataclass(slots=True)
class OutputStreamed:
    """The next piece of the run's answer. The pieces since the last OutputWithdrawn join to give it."""

    text: str
    path: str = ""
    """Which text of an object it belongs to, such as `reply` or `items.0.title`."""


@dataclass(slots=True)
class OutputWithdrawn:
    """All that has been streamed no longer stands, as when an answer is set aside or asked for again."""


@dataclass(slots=True)
class RequestEnded:
    request: int
    usage: Usage
    exchange: JsonObject
    """`purpose`, `model`, `config`, `messages`, `schema` and `reply`."""
    error: str | None = None
    decisions: tuple[Decision, ...] = ()
    """What the loader left out or let in, and why."""
    changes: tuple[Change, ...] = field(default=(), repr=False)
    finish: Finish | None = field(default=None, repr=False)
    """How the reply ended, if it did."""


Event: TypeAlias = (
    RunStarted
    | RunEnded
    | CallListed
    | CallStarted
    | CallWaiting
    | ItemsProgressed
    | CallEnded
    | TurnStarted
    | TurnReplied
    | TurnEnded
    | RequestStarted
    | ThinkingStreamed
    | OutputStreamed
    | OutputWithdrawn
    | RequestEnded
)
