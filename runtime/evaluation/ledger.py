"""What an evaluation keeps in the store, so that it can go on after an interruption."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Final

from agentrun.runtime.journal.act_data import ActStore, Notes
from agentrun.runtime.journal.entries import NOTES, NoteChanges
from agentrun.runtime.journal.events import Journal
from agentrun.runtime.journal.store import Store
from agentrun.runtime.launch.options import FilePath
from agentrun.runtime.launch.prepared import refusing_bad_store
from agentrun.schemas.settings import Usage
from agentrun.schemas.values import Json

_OWNER: Final = "agentrun eval"
"""In the place of an Act's type, under which notes and stored data are kept."""
_CALL: Final = "call "


class Ledger:
    """The totals of one variant that its batch doesn't record. They are notes in its journal, if it has one."""

    def __init__(self, journal: Journal | None) -> None:
        self.journal = journal
        self._notes = Notes.stored_in(journal).of(_OWNER) if journal else {}

    @property
    def seconds(self) -> float:
        """How long it has run, over all its starts."""
        return float(self._notes.get("seconds", 0))

    @seconds.setter
    def seconds(self, seconds: float) -> None:
        self._note("seconds", seconds)

    @property
    def judging(self) -> Usage:
        """What the judge has used."""
        return Usage(**self._notes.get("judging", {}))

    @judging.setter
    def judging(self, usage: Usage) -> None:
        self._note("judging", usage.model_dump(exclude_defaults=True))

    @property
    def calls(self) -> dict[str, Json]:
        """What `note_call` was given, by Call."""
        return {name.removeprefix(_CALL): v for name, v in self._notes.items() if name.startswith(_CALL)}

    def note_call(self, id: str, facts: Json) -> None:
        self._note(_CALL + id, facts)

    def _note(self, name: str, value: Json) -> None:
        self._notes[name] = value
        if self.journal:
            self.journal.append(0, NOTES, _OWNER, NoteChanges(set={name: value}, deleted=[]))
            self.journal.try_commit()


@contextmanager
def unfinished_in(store: FilePath | None, owner: str = _OWNER) -> Iterator[ActStore]:
    """The runs of each evaluation that hasn't given its scores, by its key. Another `owner` has a table apart."""
    if store is None:
        yield ActStore(owner)
        return
    with refusing_bad_store():
        opened = Store(store)
    with opened, closing(ActStore(owner, opened)) as unfinished:
        yield unfinished
