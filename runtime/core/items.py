"""Telling a run's watchers how far an `_each` has got."""

from collections.abc import Callable, Sequence
from typing import Final

from agentrun.runtime.core.reading import Skip
from agentrun.schemas.events import ItemsProgressed
from agentrun.schemas.outcome import Failure, Outcome
from agentrun.schemas.values import Json, JsonObject

_MOST_TOLD: Final = 100


class ItemProgress:
    """Announces the first items and the first failures one by one, and the others in steps of a hundredth."""

    def __init__(self, call: str, items: Sequence[Json], emit: Callable[[ItemsProgressed], None]) -> None:
        self._call, self._items, self._emit = call, items, emit
        self._ended = self._done = self._failed = 0
        self._announce([self._item(index, "pending") for index in range(min(len(items), _MOST_TOLD))])

    def end(self, index: int, ending: Outcome | Failure | Skip) -> None:
        self._ended += 1
        self._done += isinstance(ending, Outcome)
        self._failed += isinstance(ending, Failure)
        if isinstance(ending, Failure) and (index < _MOST_TOLD or self._failed <= _MOST_TOLD):
            self._announce([self._item(index, "failed", ending.as_json())])
        elif index < _MOST_TOLD:
            self._announce([self._item(index, "skipped" if isinstance(ending, Skip) else "done")])
        elif (len(self._items) - self._ended) % (len(self._items) // 100) == 0:
            self._announce([])

    def _item(self, index: int, status: str, error: JsonObject | None = None) -> JsonObject:
        return {"index": index, "value": self._items[index], "status": status, "error": error}

    def _announce(self, items: list[JsonObject]) -> None:
        self._emit(ItemsProgressed(self._call, len(self._items), self._done, self._failed, items))
