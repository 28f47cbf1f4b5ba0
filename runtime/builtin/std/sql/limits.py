"""What a query may do, and for how long, with how much memory."""

import mmap
import sqlite3
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Final

SECONDS: Final = 10
"""Of the processor's time, so that a busy machine fails no query."""
MEMORY: Final = 1024**3
"""How much the process may grow during a query. SQLite's own limit would bind the store and the host program too."""
STEPS_BETWEEN_CHECKS: Final = 2000

_READING: Final = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE)
_UNSAFE_FUNCTIONS: Final = ("load_extension", "fts3_tokenizer")
_SECONDS_BETWEEN_MEASURES: Final = 0.01
_USUAL_CAUSE: Final = "look for a join with no condition, or a recursion with no end"
_SLOW_JOIN: Final = "To join numbers with a column of text, write cast(number as text)"


def authorize(action: int, _: str | None, function: str | None, *__: str | None) -> int:
    """SQLite's authorizer, which allows nothing but reading."""
    is_allowed = (
        function not in _UNSAFE_FUNCTIONS if action == sqlite3.SQLITE_FUNCTION else action in _READING
    )
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


class Watch:
    """One query's use of time and memory, from now on."""

    def __init__(self, is_over: Event) -> None:
        self._is_over = is_over
        self._started = self._measured = time.thread_time()
        self._memory = _memory_in_use()

    def reason_to_stop(self) -> str | None:
        if self._is_over.is_set():
            return "the query was cancelled"
        if (now := time.thread_time()) - self._started > SECONDS:
            return f"the query was stopped after {SECONDS} seconds: {_USUAL_CAUSE}. {_SLOW_JOIN}"
        if now - self._measured > _SECONDS_BETWEEN_MEASURES:
            self._measured = now
            if _memory_in_use() - self._memory > MEMORY:
                return f"the query was stopped at {MEMORY // 1024**2:,} MB of memory: {_USUAL_CAUSE}"
        return None


def _memory_in_use() -> int:
    """The process's resident bytes. macOS tells only their peak, and Windows nothing."""
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * mmap.PAGESIZE
    return 0
