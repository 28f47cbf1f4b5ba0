"""A run's outline: what a picture of it needs besides its Calls' records. Nothing in it is replayed.

It holds the edges between Calls, how each turn went, and the items of each `_each`. Working these out again
would take the plan as it was, which isn't stored.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, TypeAlias

from agentrun.runtime.journal.entries import OUTLINE
from agentrun.runtime.journal.events import Journal
from agentrun.schemas import events
from agentrun.schemas.values import MISSING, JsonObject

Place: TypeAlias = tuple[Literal["calls", "turns", "items"], str]
"""A section of the outline, and an id."""
Outline: TypeAlias = dict[Place, JsonObject]


def turn_id(number: int, parent: str | None) -> str:
    return f"{parent}.t{number}" if parent else f"t{number}"


def facts_in(event: events.Event) -> Iterator[tuple[Place, JsonObject]]:
    """The fields of the outline that an event sets."""
    match event:
        case events.CallListed(call, after):
            yield ("calls", call.id), {"after": list(after), "progress": None}
        case events.ItemsProgressed(id, total, done, failed, items):
            yield ("calls", id), {"progress": {"total": total, "done": done, "failed": failed}}
            for item in items:
                yield ("items", f"{id}/{item['index']}"), item
        case events.TurnStarted(number, parent):
            afresh: JsonObject = {"status": "running", "solution": None, "votes": {}, "problem": None}
            yield ("turns", turn_id(number, parent)), {"turn": number, "parent": parent} | afresh
        case events.TurnReplied(number, parent, solution):
            yield ("turns", turn_id(number, parent)), {"solution": solution}
        case events.TurnEnded(number, parent, _, votes, problem):
            status = "refused" if problem else "done"
            yield ("turns", turn_id(number, parent)), {"status": status, "votes": votes, "problem": problem}


def stored_outline(journal: Journal) -> Outline:
    """Empty for a run of a release that recorded none."""
    outline: Outline = {}
    for entry in journal.all(OUTLINE):
        for id, fields in entry.data.items():
            place: Place = entry.key, id  # type: ignore[assignment]
            if fields is None:
                outline.pop(place, None)
            else:
                outline.setdefault(place, {}).update(fields)
    return outline


class OutlineWriter:
    """Records a run's outline as it grows. Only what has changed is written, so a replay writes nothing."""

    def __init__(self, journal: Journal, *, is_resumed: bool) -> None:
        self._journal = journal
        self._stored = stored_outline(journal) if is_resumed else {}
        self._unheard = set(self._stored)
        self._heard: Outline = {}

    def hear(self, event: events.Event) -> None:
        for place, fields in facts_in(event):
            self._heard.setdefault(place, {}).update(fields)

    def append_changes(self) -> None:
        if not self._heard:
            return
        sections: defaultdict[str, dict[str, JsonObject | None]] = defaultdict(dict)
        for place, fields in self._heard.items():
            self._unheard.discard(place)
            stored = self._stored.setdefault(place, {})
            if changes := {name: new for name, new in fields.items() if new != stored.get(name, MISSING)}:
                stored |= changes
                sections[place[0]][place[1]] = changes
        self._heard.clear()
        for section, changed in sections.items():
            self._journal.append(0, OUTLINE, section, changed)

    def drop_the_rest(self) -> None:
        """Remove what an earlier start had and this one lacks, as after an edit or a `--redo`."""
        self.append_changes()
        for section, id in sorted(self._unheard):
            del self._stored[section, id]
            removal: dict[str, JsonObject | None] = {id: None}
            self._journal.append(0, OUTLINE, section, removal)
        self._unheard.clear()
