"""Handing work to workers as Temporal activities, within what a history and a message can hold."""

import asyncio
from datetime import timedelta
from typing import Any, Final

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, CancelledError

from agentrun.runtime.temporal import limits
from agentrun.runtime.temporal.limits import HistoryFull, TooLarge
from agentrun.runtime.temporal.wire import Done, Work, encoded
from agentrun.schemas.errors import Fatal

HEARTBEAT_SECONDS: Final = 1
_SILENCE: Final = timedelta(seconds=10)
"""After this long with no heartbeat, a worker is taken to be lost."""
_NO_LIMIT: Final = timedelta(days=365)
_MOST_LOSSES: Final = 10
_LARGEST_MESSAGE: Final = 3_000_000
"""All that one workflow task starts goes in one message, and gRPC allows 4 MB."""


class WorkerLost(Fatal):
    pass


class Dispatcher:
    def __init__(self) -> None:
        self._has_sent = False
        self._message = (0, 0)
        """The length of the history when the current message began, and its size."""

    async def make_room(self, size: int) -> None:
        """Raises Fatal if the history is full."""
        info = workflow.info()
        while True:
            length = info.get_current_history_length()
            if length > limits.MOST_EVENTS or info.get_current_history_size() > limits.LARGEST_HISTORY:
                raise self._full()
            taken = self._message[1] if self._message[0] == length else 0
            if taken + size <= _LARGEST_MESSAGE:
                self._message = length, taken + size
                return
            await workflow.sleep(0.01)

    def _full(self) -> Fatal:
        if self._has_sent:
            return HistoryFull("its history on Temporal is full, and a resume goes on in a new one")
        size = limits.LARGEST_HISTORY // 1_000_000
        return TooLarge(f"its recorded results pass {size} MB, which is all that fits in a Temporal history")

    async def send(self, activity: str, work: Work[Any], summary: str, *, once: bool = False) -> Done:
        """A Call's own retries and time-out are kept by its worker. Temporal repeats only what a worker lost."""
        self._has_sent = True
        try:
            done: Done = await workflow.execute_activity(
                activity,
                work,
                result_type=Done,
                summary=summary[:100],
                start_to_close_timeout=_NO_LIMIT,
                heartbeat_timeout=_SILENCE,
                retry_policy=RetryPolicy(backoff_coefficient=1, maximum_attempts=1 if once else _MOST_LOSSES),
            )
        except ActivityError as error:
            if isinstance(error.cause, CancelledError):
                raise asyncio.CancelledError from None
            if isinstance(error.cause, ApplicationError) and error.cause.non_retryable:
                raise Fatal(f"a worker couldn't do {summary}: {error.cause}") from None
            raise WorkerLost(f"{summary} lost its worker {_MOST_LOSSES} times in a row") from None
        return done


def size_of(work: Work[Any]) -> int:
    """With the command around it."""
    return len(encoded(work)) + 1000
