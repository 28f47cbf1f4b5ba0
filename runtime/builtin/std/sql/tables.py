"""JSON values as SQLite holds them, and back.

SQLite has no booleans, lists, objects or integers beyond 64 bits. A boolean is held as 1 or 0, and is known again by
its column's declared type. The others are held as JSON text, and are known again by that text.
"""

import json
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Final, TypeAlias

from agentrun.runtime.builtin.std.errors import QueryError
from agentrun.runtime.builtin.std.sql.functions import collation_for
from agentrun.runtime.builtin.std.sql.tokens import folded, quoted
from agentrun.schemas.values import Json, JsonObject

Cell: TypeAlias = str | int | float | bytes | None

# SQLite finds how to compare a column in its type's name: BLOB converts nothing, and REAL holds 4 as 4.0.
BOOLEAN: Final = "BOOLEAN_BLOB"
NUMBER: Final = "NUMBER_REAL"
"""Integers among fractions. Held as they are, only some of the column's rows would be divided as integers."""

NO_COLUMN: Final = "(no column)"
"""The column of a table that has none, since SQLite needs one."""
TWIN: Final = "\u200b"
"""It is added to a column's name that differs from another only by case."""

_INTEGERS: Final = range(-(2**63), 2**63)
_EXACT_AS_FLOAT: Final = 2**53


def is_table(value: Json) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


class Codec:
    """Converts one query's values to cells, and its result's cells to values."""

    def __init__(self, values: Iterable[Json], *, makes_json: bool) -> None:
        self._makes_json = makes_json
        self._look_alikes = set(_texts_like_json(values))
        self._encoded: set[str] = set()

    def encode(self, value: Json) -> Cell:
        if value is None or isinstance(value, str | float) or (isinstance(value, int) and value in _INTEGERS):
            return value
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        while text in self._look_alikes:
            text += " "
        self._encoded.add(text)
        return text

    def decode(self, cell: Cell, declared: str) -> Json:
        """Raises ValueError for a cell that JSON can't hold."""
        if isinstance(cell, str):
            if cell in self._encoded or (
                self._makes_json and cell.startswith(("[", "{")) and cell not in self._look_alikes
            ):
                with suppress(ValueError):
                    return json.loads(cell)
        elif isinstance(cell, bytes):
            raise ValueError("is binary, which JSON can't hold: use hex(), or cast it as text")
        elif isinstance(cell, float):
            if not math.isfinite(cell):
                raise ValueError("is infinite, which JSON can't hold")
            if declared in (BOOLEAN, NUMBER) and cell.is_integer() and abs(cell) <= _EXACT_AS_FLOAT:
                return int(cell)
        elif declared == BOOLEAN and cell in (0, 1):
            return bool(cell)
        return cell


def _texts_like_json(values: Iterable[Json]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            if value.startswith(("[", "{")) or (len(value) > 18 and value[1:19].isdigit()):
                yield value
        elif isinstance(value, dict | list):
            yield from _texts_like_json(value.values() if isinstance(value, dict) else value)


@dataclass
class Table:
    """A list of objects as a table, which has a column for each key of any row."""

    name: str
    types: dict[str, str]
    """Each column's declared type."""
    columns: list[list[Cell]]
    is_empty: bool

    @classmethod
    def of(cls, name: str, rows: list[JsonObject], codec: Codec, named: set[bytes]) -> "Table":
        """`named` has the names that the query uses."""
        table, first_keys = cls(name, {}, [], not rows), dict[bytes, str]()
        for number, key in enumerate(dict.fromkeys(key for row in rows for key in row)):
            first = first_keys.setdefault(folded(key), key)
            if first != key and folded(key) in named:
                raise QueryError(
                    f"the table `{name}` has the keys `{first}` and `{key}`, which are one name in SQL: "
                    "rename one before the query"
                )
            values = [row.get(key) for row in rows]
            table.types[key if first == key else key + TWIN * number] = declared = _type_of(values)
            if declared == BOOLEAN:  # The numbers 0 and 1 must not come back as booleans.
                values = [float(each) if type(each) is int and each in (0, 1) else each for each in values]
            table.columns.append(list(map(codec.encode, values)))
        if not table.types:
            table.types, table.columns = {NO_COLUMN: ""}, [[None] * len(rows)]
        return table

    def column(self, name: str) -> list[Cell]:
        return [] if self.is_empty else self.columns[list(self.types).index(name)]

    def definition(self) -> str:
        columns = ", ".join(f"{quoted(name)} {declared}" for name, declared in self.types.items())
        return f"create table {quoted(self.name)} ({columns})"

    def insertion(self) -> str:
        return f"insert into {quoted(self.name)} values ({', '.join('?' * len(self.types))})"


def _type_of(values: list[Json]) -> str:
    kinds = set(map(type, values)) - {type(None)}
    if bool in kinds:
        return BOOLEAN
    if kinds == {str}:
        return f"TEXT COLLATE {collation_for(set(values) - {None, ''})}"
    if kinds == {float}:
        return "REAL"
    if kinds == {int} and all(value in _INTEGERS for value in values if value):
        return "INTEGER"
    if kinds == {int, float} and all(abs(value) <= _EXACT_AS_FLOAT for value in values if value):
        return NUMBER
    return "BLOB"
