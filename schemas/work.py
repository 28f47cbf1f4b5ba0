"""The work of one Call, as an Act's `around_call` is given it."""

from abc import ABC, abstractmethod

from agentrun.schemas.outcome import Outcome
from agentrun.schemas.tool import Tool


class Work(ABC):
    """Running one Call's activity, or asking a model for its result. Await `work()` to have it done."""

    tool: Tool
    is_repeat: bool
    """Whether the run has had a result for this Call before, and wants a new one, as with `resume --redo`."""

    @property
    def is_plain(self) -> bool:
        """Whether the Call is given only its parameters, and has no branch to choose."""
        return True

    @abstractmethod
    async def __call__(self) -> Outcome:
        """Do the work, with its retries. A failure is an Outcome too, with an `error`."""

    @abstractmethod
    async def fingerprint(self) -> str:
        """A digest of all that the runtime knows could change the result, and of nothing else."""
