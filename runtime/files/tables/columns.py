"""Matching a file's headers to the names in an input schema."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from agentrun.runtime.files.tables.cells import CellType, fold, parts_of
from agentrun.runtime.files.tables.spelling import Spelling
from agentrun.schemas.errors import Mistake, near_match, some_of
from agentrun.schemas.values import Json, JsonObject


@lru_cache(maxsize=4096)
def loosely(header: str) -> str:
    """A header without its case, spaces, `-` and `_`."""
    return re.sub(r"[\s_\u200b\ufeff-]", "", fold(header))


def unused(name: str, taken: Collection[str]) -> str:
    """The name, or else `name (2)`, `name (3)` and so on."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name} ({number})"
    return candidate


class Wanted:
    """The inputs that a schema asks for, to be matched to a file's columns.

    Those in `given` have a value already, and need no column.
    """

    how_to_share = "with `-i {}=…`"
    """How every row is given one value for an input, as a hint puts it."""

    def __init__(self, schema: JsonObject | None, given: Collection[str] = ()) -> None:
        self.root = schema or {}
        self.schemas: dict[str, Json] = {}
        parts = list(parts_of(self.root, self.root))
        branches = [branch for part in parts for branch in (*part.get("anyOf", ()), *part.get("oneOf", ()))]
        for part in [*parts, *(part for branch in branches for part in parts_of(branch, self.root))]:
            for name, item in part.get("properties", {}).items():
                self.schemas.setdefault(name, item)
        self._names_properties = bool(self.schemas)
        required = dict.fromkeys(name for part in parts for name in part.get("required", ()))
        self.schemas |= {name: {} for name in required if name not in self.schemas}
        self.required = [name for name in required if name not in given and not self._has_default(name)]
        self._loose = set(map(loosely, self.schemas))
        types = {name: CellType(item, self.root) for name, item in self.schemas.items()}
        self.dates = {
            name: Spelling() for name, type in types.items() if "date" in type.kinds and not type.takes_text
        }
        """The inputs that are dates, and how a file of records spells each, once that is known."""

    def _has_default(self, name: str) -> bool:
        return any("default" in part for part in parts_of(self.schemas[name], self.root))

    def count_in(self, cells: Sequence[str]) -> int:
        """How many of the inputs' names a row of cells holds."""
        return len(self._loose.intersection(loosely(cell) for cell in cells if len(cell) < 500))

    def match(self, headers: Sequence[str]) -> dict[str, int]:
        """The column of each input that has one."""
        columns = {}
        for name in self.schemas:
            found = [index for index, header in enumerate(headers) if header == name] or [
                index
                for index, header in enumerate(headers)
                if header not in self.schemas and loosely(header) == loosely(name)
            ]
            if len(found) > 1:
                rivals = " and ".join(f"`{headers[index]}`" for index in found)
                raise Mistake(
                    f"the input `{name}` is ambiguous: it has duplicate columns, {rivals}", "rename one"
                )
            if found:
                columns[name] = found[0]
        return columns

    def others(self, headers: Sequence[str], columns: dict[str, int]) -> dict[str, int]:
        """The unmatched columns that the plan sees all the same, because its schema names no properties."""
        if self._names_properties:
            return {}
        return {header: index for index, header in enumerate(headers) if index not in columns.values()}

    def check_present(self, headers: Sequence[str]) -> None:
        known = set(map(loosely, headers))
        if missing := [name for name in self.required if loosely(name) not in known]:
            near = near_match(
                missing[0], [header for header in headers if loosely(header) not in self._loose]
            )
            remedy = f"rename `{near}` to `{missing[0]}`" if near else "add it"
            raise Mistake(
                f"missing column {some_of(f'`{name}`' for name in missing)}; "
                f"the headers are: {some_of([header[:60] for header in headers], 100)}",
                f"{remedy}, or give every row one value {self.how_to_share.format(missing[0])}",
            )
