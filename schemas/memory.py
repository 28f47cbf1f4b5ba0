"""Memory, as a plan sets it up."""

from typing import Any

from pydantic import NonNegativeFloat, NonNegativeInt

from agentrun.schemas.base import Frozen
from agentrun.schemas.messages import Message


class MemorySettings(Frozen):
    space: str | None = None
    budget: NonNegativeInt = 1000
    token_price: NonNegativeFloat = 0
    versions: dict[str, Any] = {}
    records: list[dict[str, Any]] = []


class Memory(Message, MemorySettings):
    type: str = "memory"
