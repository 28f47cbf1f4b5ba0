"""A workflow's journal. It lives in memory, since replaying the history writes it again."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any, Final

from agentrun.runtime.journal.entries import Data, Entry, Kind
from agentrun.runtime.journal.events import Journal
from agentrun.runtime.temporal.wire import Page, encoded, to_wire
from agentrun.schemas.messages import Meta
from agentrun.schemas.values import Json

_LONGEST_PIECE: Final = 100_000
_LARGEST_PAGE: Final = 1_500_000

# These kinds are for the command that follows the workflow, which doesn't store them as they are.
EVENT: Final = Kind[object]("event")
EXCHANGE: Final = Kind[object]("exchange")
NOTICE: Final = Kind[str]("notice")
STOPPED: Final = Kind[object]("stopped")


class Transcript(Journal):
    """Entries are lines of JSON, cut into pieces so that a page of them fits in a payload."""

    is_cancelled = False

    def __init__(self) -> None:
        self.id = ""
        self.pieces: list[str] = []
        self._lines: defaultdict[int, list[tuple[str, str]]] = defaultdict(list)

    def append(self, part: int, kind: Kind[Data], key: str, data: Data, *, durable: bool = False) -> None:
        line = self.recall(part, kind, key, data)
        self.pieces += (line[at : at + _LONGEST_PIECE] for at in range(0, len(line), _LONGEST_PIECE))

    def recall(self, part: int, kind: str, key: str, data: Json) -> str:
        """Add an entry that came from the command, and so needn't go back to it."""
        line = to_wire([part, kind, key, data]) + "\n"
        self._lines[part].append((kind, line))
        return line

    def entries(
        self, kinds: Collection[str], part: int | None = 0, *, after: int = 0
    ) -> Iterator[Entry[Any]]:
        for number in sorted(self._lines) if part is None else [part]:
            for sequence, (kind, line) in enumerate(self._lines[number], 1):
                if kind in kinds:
                    yield Entry(sequence, *json.loads(line))

    def set_status(self, status: str, meta: Meta | None = None) -> None:
        """The `ended` entry has it too."""

    def commit(self, *, waits: bool = True) -> None:
        """The history is what lasts."""

    def page(self, start: int) -> Page:
        end = start + self._fitting(range(start, len(self.pieces)))
        return Page(start, self.pieces[start:end], end == len(self.pieces))

    def last_page(self) -> Page:
        return self.page(len(self.pieces) - self._fitting(reversed(range(len(self.pieces)))))

    def pages(self) -> Iterator[Page]:
        yield (page := self.page(0))
        while not page.is_last:
            yield (page := self.page(page.start + len(page.pieces)))

    def _fitting(self, places: Iterable[int]) -> int:
        count = size = 0
        for place in places:
            if (size := size + len(encoded(self.pieces[place])) + 1) > _LARGEST_PAGE:
                break
            count += 1
        return count


class PageReader:
    """Puts pages back together. An entry's sequence is the number of pieces up to its end."""

    def __init__(self) -> None:
        self.place = 0
        self._begun: list[str] = []

    def read(self, page: Page) -> Iterator[Entry[Any]]:
        for piece in page.pieces[self.place - page.start :]:
            self.place += 1
            self._begun.append(piece)
            if piece.endswith("\n"):
                line, self._begun = "".join(self._begun), []
                yield Entry(self.place, *json.loads(line))
