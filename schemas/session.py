"""Sessions: conversations that go on from run to run."""

from dataclasses import dataclass, field
from typing import Any, Final

from agentrun.schemas.values import JsonObject

SAID: Final = "_said"
"""The key that marks the messages which hold a run's input, in a session's history."""


@dataclass(frozen=True, slots=True)
class Conversation:
    """Where a session stands. Its runs are like one long Loop, so each request begins with the one before."""

    history: list[JsonObject] = field(default_factory=list)
    turn: int = 0
    listed: int = 0
    """How many ids of Calls have been given out."""
    state: JsonObject = field(default_factory=dict)
    opening: list[JsonObject] | None = None
    """The data as it was shown before the history. None if the history doesn't lead from there to `state`."""
    fields: JsonObject = field(default_factory=dict)
    """The input other than the message, as it was last shown."""
    memo: JsonObject = field(default_factory=dict)
    asked: list[tuple[int, str]] = field(default_factory=list)
    counted: list[int] | None = None
    meta: JsonObject | None = None
    partition: dict[str, str] = field(default_factory=dict)
    """Whose it is, as in a run."""


@dataclass(frozen=True, slots=True)
class Exchange:
    """One message of a session, and what came of it."""

    run: str
    time: float
    input: JsonObject
    status: str
    """As in a Result, or `running`."""
    output: Any = None
    """As it was streamed, so with any secret masked."""


@dataclass(frozen=True, slots=True)
class SessionInfo:
    name: str
    plan: str
    created: float
    updated: float
