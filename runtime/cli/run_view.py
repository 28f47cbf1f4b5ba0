"""The live view of a run: its turns and Calls as a tree, cut down to those that matter now."""

import time
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice
from operator import attrgetter
from typing import Final

from agentrun.runtime.cli import formatting
from agentrun.runtime.cli.streams import paint
from agentrun.runtime.core.run import owners
from agentrun.schemas.events import (
    CallEnded,
    CallListed,
    CallStarted,
    CallWaiting,
    Event,
    RequestEnded,
    RunEnded,
    TurnEnded,
    TurnStarted,
)
from agentrun.schemas.result import CallRecord
from agentrun.schemas.settings import Usage

_SPINNER: Final = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_DEEPEST_INDENT: Final = 8


@dataclass(slots=True, eq=False)
class _Row:
    """One line of the view: a Call, or else a turn."""

    parent: "_Row | None"
    place: tuple[int, ...]
    call: CallRecord | None = None
    turn: int = 0
    status: str = "pending"
    since: float = 0
    takers: int = 0
    """How many Loops are in this turn now. The delegates of one `_each` Call share their turns' rows."""

    def lineage(self) -> list["_Row"]:
        rows = [self]
        while parent := rows[-1].parent:
            rows.append(parent)
        return rows


class RunView:
    """A listener that draws a run as a tree of turns and Calls.

    The run only queues its events. They are taken in by the thread that draws.
    """

    def __init__(self, *, shows_turns: bool = True) -> None:
        self._shows_turns = shows_turns
        self._events: deque[Event] = deque()
        self._rows: dict[str | tuple[str | None, int], _Row] = {}
        self._by_status: dict[str, dict[_Row, None]] = {
            status: {} for status in ("pending", "running", "waiting", "done", "failed", "skipped")
        }
        self._calls: Counter[str] = Counter()
        self._usage, self._started, self._has_ended = Usage(), time.monotonic(), False

    def __call__(self, event: Event) -> None:
        self._events.append(event)

    def draw(self, height: int) -> list[str]:
        for _ in range(len(self._events)):
            self._take(self._events.popleft())
        rows = self._chosen(height - 1 if len(self._rows) < height else height - 2)
        lines = formatting.aligned([self._cells(row) for row in rows])
        if hidden := self._calls.total() - sum(row.call is not None for row in rows):
            lines.append(paint(f"  and {formatting.count(hidden, 'more Call')}", "dim"))
        return lines if self._has_ended else [*lines, self._footer()]

    def _take(self, event: Event) -> None:
        match event:
            case CallListed(call) | CallStarted(call) | CallEnded(call):
                row = self._rows.get(call.id) or self._add_call(call)
                row.call = call
                if not isinstance(event, CallListed):
                    self._move(row, "running" if isinstance(event, CallStarted) else call.status)
            case CallWaiting(question):
                for id in self._rows.keys() & owners(question):
                    self._move(self._rows[id], "waiting")
            case TurnStarted(turn, parent) | TurnEnded(turn, parent) if self._shows_turns:
                row = self._rows.get((parent, turn)) or self._add(
                    (parent, turn), self._rows.get(parent or "")
                )
                row.turn, row.takers = turn, row.takers + (1 if isinstance(event, TurnStarted) else -1)
                self._move(row, "running" if row.takers else "done")
            case RequestEnded():
                self._usage += event.usage
            case RunEnded(result):
                hits = result.usage.model_dump(include={"cache_hits", "saved_tokens", "saved_cost"})
                self._usage += Usage(**hits)
                self._has_ended = True

    def _add_call(self, call: CallRecord) -> _Row:
        self._calls["pending"] += 1
        return self._add(
            call.id, self._rows.get((call.parent, call.turn)) or self._rows.get(call.parent or "")
        )

    def _add(self, key: str | tuple[str | None, int], parent: _Row | None) -> _Row:
        row = self._rows[key] = _Row(parent, (*(parent.place if parent else ()), len(self._rows)))
        self._by_status["pending"][row] = None
        return row

    def _move(self, row: _Row, status: str) -> None:
        if row.call:
            self._calls[row.status] -= 1
            self._calls[status] += 1
        del self._by_status[row.status][row]
        self._by_status[status][row] = None
        row.status, row.since = status, time.monotonic()

    def _chosen(self, room: int) -> list[_Row]:
        """The rows that fit: first what needs attention, then what has just ended, and then what comes next."""
        rows = self._by_status
        urgent = [islice(rows["waiting"], room // 3), islice(rows["failed"], room // 3), rows["running"]]
        rest: list[Iterable[_Row]] = [rows["waiting"], rows["failed"], islice(rows["pending"], room // 3)]
        rest += [reversed(rows["done"]), reversed(rows["skipped"]), rows["pending"]]
        chosen: set[_Row] = set()
        for row in islice(chain(*urgent, *rest), 4 * room):
            if len(wider := chosen.union(row.lineage()[:room])) <= room:
                chosen = wider
        return sorted(chosen, key=attrgetter("place"))

    def _cells(self, row: _Row) -> list[str]:
        is_moving = row.status == "running" and not self._has_ended
        status = "pending" if row.status == "running" else row.status
        sign = self._spinner() if is_moving else formatting.mark(status)
        head = "  " * min(len(row.place) - 1, _DEEPEST_INDENT) + sign
        seconds = time.monotonic() - row.since if is_moving else row.call and row.call.seconds
        took = paint(formatting.duration(seconds), "dim") if seconds else ""
        if (call := row.call) is None:
            return [f"{head} {paint(f'turn {row.turn}', 'bold')}", "", took, ""]
        name = f"{head} {paint(formatting.one_line(call.id, 30), 'dim')} {formatting.one_line(call.tool, 40)}"
        via = "" if call.via == "activity" else formatting.via_word(call.via)
        return [
            name,
            via,
            took,
            formatting.status_word(status) if status == "waiting" else formatting.remark(call),
        ]

    def _footer(self) -> str:
        elapsed = formatting.duration(time.monotonic() - self._started)
        parts = filter(None, [elapsed, formatting.tally(self._calls), formatting.usage_words(self._usage)])
        return paint(" · ".join(parts), "dim")

    def _spinner(self) -> str:
        return paint(_SPINNER[int(time.monotonic() * 10) % len(_SPINNER)], "cyan")
