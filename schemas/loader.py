"""Deciding how much of each thing a model is shown."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeVar

from agentrun.schemas.registry import register
from agentrun.schemas.values import Json

Level: TypeAlias = Literal["full", "summary", "digest", "reference", "none"]


@dataclass(frozen=True, slots=True)
class Decision:
    name: str
    level: Level
    reason: str
