"""Deciding how much of each thing a model is shown."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final, Literal, TypeAlias, TypeVar, get_args

from agentrun.schemas.registry import register
from agentrun.schemas.settings import Window
from agentrun.schemas.values import Json

Level: TypeAlias = Literal["none", "reference", "summary", "digest", "full"]
LEVELS: Final[tuple[Level, ...]] = get_args(Level)
"""From the least detail to the most."""
ON_DEMAND: Final = "on_demand"
POLICY: Final = "policy"


def is_condition(load: bool | str | None) -> bool:
    return isinstance(load, str) and load not in (ON_DEMAND, *LEVELS)


@dataclass(frozen=True, slots=True)
class Decision:
    name: str
    level: Level
    reason: str


@dataclass(slots=True, eq=False)
class Item:
    """A Tool, a message or a value that a turn may show."""

    name: str
    type: str
    """`tool`, `value`, or the message's type."""
    content: Any
    """The Tool, the message, or the value as JSON text."""
    tokens: int = 0
    """In full. It is 0 where only a handler knows."""
    load: bool | str | None = None
    """Its `_load`. A condition has become True or False."""
    group: str | None = None
    keyword: str | None = None
    """The first of its `_keywords` that occurs in the input."""
    requires: Sequence[str] = ()
    is_asked_for: bool = False
    """Whether `std.load` has named it or its group."""
    is_reachable: bool = True
    """Whether the model could fetch it, if it were left out."""
    limit: int | None = None
    """For a value, the tokens that it may take. Compaction lowers this for old ones."""
    is_near: bool = False
    """Whether it is among the nearest in meaning to the input. Only a plan with `embeddings` has such items."""

    def at(self, level: Level, reason: str = "") -> Decision:
        return Decision(self.name, level, reason)


Decisions: TypeAlias = Iterable[Decision]
Policy: TypeAlias = Callable[[Sequence[Item], Mapping[str, Json], Window], Decisions | Awaitable[Decisions]]
Function = TypeVar("Function", bound=Policy)


class Loader:
    @staticmethod
    def register(policy: Function) -> Function:
        """Replace the policy. It gets the items, the data and the window. What it passes over is shown in full."""
        if not callable(policy):
            raise TypeError(f"a loader must be a function, not {policy!r}")
        register("loaders", POLICY, policy)
        return policy
