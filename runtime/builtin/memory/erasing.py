"""Taking the text of forgotten records out of stored runs."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, reduce
from typing import Final

from agentrun.acts.memory import label
from agentrun.runtime.builtin.memory.copies import Needle, without
from agentrun.runtime.builtin.memory.naming import is_in_partition, is_users_space
from agentrun.runtime.journal.act_data import delete_holding
from agentrun.runtime.journal.blobs import Unpacking
from agentrun.runtime.journal.cache_table import CacheTable
from agentrun.runtime.journal.entries import STANDING, STARTED
from agentrun.runtime.journal.rewriting import Edit, rewrite, texts_of
from agentrun.runtime.journal.store import Store
from agentrun.schemas.memory import FORGOTTEN, Record
from agentrun.schemas.values import Json, strings_in, to_compact_json, to_json

Change = Callable[[str, str], str]
"""Takes a string, and the key that it is under."""

_BULKY: Final = ("data", "history", "written", "meta", "state", "opening")


class Eraser:
    """A distinctive text goes wherever it is. Any other goes only from the places that are known to be copies.

    Forgetting a user's record never changes another user's runs or sessions.
    """

    def __init__(
        self, store: Store, records: Sequence[Record], writers: Mapping[str, int], space: str
    ) -> None:
        """`writers` holds the number of the run that wrote each record, where one did."""
        self._space = space
        self._store, self._records, self._writers = store, records, writers
        self.needles = {record.id: Needle(record.text) for record in records if record.text.strip()}

    def erase(self) -> set[int]:
        """The numbers of the runs that were changed."""
        settings = self._settings_of_runs()
        common = {
            id for id, needle in self.needles.items() if not needle.is_distinctive or needle.is_in(settings)
        }
        # A batch, or a run that is nobody's, may have the other holder's copy.
        plain, only_here = common | self._held_by_others, self._held_by_others - common
        distinctive = [needle for id, needle in self.needles.items() if id not in plain]
        lines = [_from_its_line(record) for record in self._records if record.id in plain]
        everywhere = _edit(
            self.needles.values(), [lambda text, key: without(text, distinctive, self.kept), *lines]
        )
        changes = defaultdict[int, list[Change]](list)
        for record in self._records:
            if record.id in plain and record.id in self._writers:
                changes[self._writers[record.id]].append(_from_its_call(record))
        needles = [self.needles[id] for id in only_here]
        for run in self._users_runs.keys() - self._others_runs if needles else ():
            changes[run].append(lambda text, key: without(text, needles, self.kept))
        by_run = {run: _edit([self.needles[id] for id in plain], own) for run, own in changes.items()}
        delete_holding(self._store, lambda text: any(needle.is_in(text) for needle in distinctive))
        changed = rewrite(self._store, everywhere, by_run, self._others_runs) if self.needles else set()
        # An entry can be made again, so even a word that may be there by chance is reason enough.
        CacheTable(self._store).delete_tainted(
            lambda text: any(needle.is_in(text) for needle in self.needles.values()), changed
        )
        return changed

    @cached_property
    def holders(self) -> list[tuple[str, str, str]]:
        """The space, id and text of each other record that has one of the texts in it."""
        rows = self._store.db.execute("SELECT space, id, json_extract(record, '$.text') FROM memories")
        return [row for row in rows if self.is_in(row[2])]

    @cached_property
    def shared(self) -> set[str]:
        """The ids of the records whose text stays in the store, since another user has it too."""
        found = [text for text in texts_of(self._store, self._others_runs) if self.is_in(text)]
        return self._held_by_others | {id for id, each in self.needles.items() if any(map(each.is_in, found))}

    @cached_property
    def _users_runs(self) -> dict[int, dict[str, str]]:
        """The partition of each run and session that has one, if the space is a user's."""
        query = "SELECT run, data FROM events WHERE kind IN (?, ?)"
        rows = self._store.db.execute(query, (STARTED, STANDING)) if is_users_space(self._space) else ()
        read = ((run, Unpacking(self._store).without(packed, _BULKY)) for run, packed in rows)
        return {run: entry["partition"] for run, entry in read if entry.get("partition")}

    @cached_property
    def _others_runs(self) -> set[int]:
        return {run for run, whose in self._users_runs.items() if not is_in_partition(self._space, whose)}

    @cached_property
    def _held_by_others(self) -> set[str]:
        """The ids of one user's records whose text another user's record has too. A match may be the other's."""
        others = [text for space, _, text in self.holders if self.is_another_users(space)]
        return {id for id, needle in self.needles.items() if any(map(needle.is_in, others))}

    def is_another_users(self, space: str) -> bool:
        return space != self._space and is_users_space(space) and is_users_space(self._space)

    @cached_property
    def kept(self) -> list[Needle]:
        """Their copies stay whole, or they couldn't be found when their own turn comes."""
        return [Needle(text) for text in {text for _, _, text in self.holders}]

    def is_in(self, text: str) -> bool:
        return any(needle.is_in(text) for needle in self.needles.values())

    def is_left_in(self, text: str) -> bool:
        """Whether it has one of the texts that no other user has."""
        return any(needle.is_in(text) for id, needle in self.needles.items() if id not in self.shared)

    def _settings_of_runs(self) -> str:
        """Their folders, files and models, without which they couldn't be resumed."""
        found: set[str] = set()
        for (packed,) in self._store.db.execute("SELECT data FROM events WHERE kind = 'started'"):
            settings = Unpacking(self._store).without(packed, _BULKY)
            found.update(text for _, text in strings_in(settings))
        return "\n".join(found)


def _edit(needles: Collection[Needle], changes: Sequence[Change]) -> Edit:
    """Makes the changes in any packed text that holds one of the needles."""

    def edit(packed: str) -> str:
        if not any(needle.is_in(packed) for needle in needles):
            return packed
        edited = reduce(_changed, changes, value := json.loads(packed))
        return packed if edited == value else to_compact_json(edited)

    return edit


def _changed(value: Json, change: Change, key: str = "") -> Json:
    if isinstance(value, list):
        return [_changed(item, change) for item in value]
    if isinstance(value, dict):
        # `v` is the wrapper of a packed value, which is still under its own key.
        return {
            change(name, ""): _changed(item, change, key if name == "v" else name)
            for name, item in value.items()
        }
    return change(value, key) if isinstance(value, str) else value


def _from_its_line(record: Record) -> Change:
    text = record.text.strip()
    line = re.compile(rf"^{re.escape(label(record.id))}({re.escape(text)}|{re.escape(to_json(text))})$", re.M)
    return lambda string, key: line.sub(lambda _: label(record.id) + FORGOTTEN, string)


def _from_its_call(record: Record) -> Change:
    """Where it is the whole of a `text`, as a value or in the JSON of a reply."""
    spellings = "|".join(map(re.escape, {json.dumps(record.text), to_json(record.text)}))
    written = re.compile(rf'("text"\s*:\s*)(?:{spellings})')
    return lambda string, key: (
        FORGOTTEN if (key, string) == ("text", record.text) else written.sub(rf'\1"{FORGOTTEN}"', string)
    )
