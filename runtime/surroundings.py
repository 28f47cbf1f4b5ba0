"""What the built-in activities may know of the run that calls them."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentrun.runtime.core.program import Program
    from agentrun.runtime.journal.store import Store


@dataclass(frozen=True, slots=True)
class Surroundings:
    run: str
    store: "Store | None"
    programs: "Mapping[str, Program]"


surroundings: ContextVar[Surroundings] = ContextVar("surroundings")
