"""The indexes that SQLite doesn't make by itself: for a subquery of each row, and a left join from numbers to text."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from typing import Final

from agentrun.runtime.builtin.std.sql.operands import Operands
from agentrun.runtime.builtin.std.sql.tables import Cell, Table
from agentrun.runtime.builtin.std.sql.tokens import folded, names_in, quoted, unquoted, word

_AFTER_A_CONDITION: Final = (
    "",
    ")",
    "and",
    "left",
    "inner",
    "join",
    "where",
    "group",
    "order",
    "limit",
    "union",
)


def add_indexes(
    connection: sqlite3.Connection, tokens: list[str], bound: Mapping[str, Cell], tables: Iterable[Table]
) -> None:
    """Index the columns that stand by an `=` in brackets. No others, since an index may change the rows' order."""
    steps = connection.execute(f"explain query plan {''.join(tokens)}", bound).fetchall()
    if not any("CORRELATED" in step[-1] for step in steps):
        return
    inner = list(_in_brackets(tokens))
    signs = (at for at, token in enumerate(inner) if word(token).endswith("="))
    # On the right, the column may come after a table's name and a dot.
    named, compared = names_in(inner), names_in(token for at in signs for token in inner[at - 1 : at + 4])
    for table in tables:
        for column in table.types:
            if folded(table.name) in named and folded(column) in compared:
                index = quoted(repr((table.name, column)))
                connection.execute(f"create index {index} on {quoted(table.name)} ({quoted(column)})")


def with_joins_indexed(connection: sqlite3.Connection, tokens: list[str], operands: Operands) -> list[str]:
    """The tokens, with a condition that an index can serve before each `number = text` of a left join.

    That condition follows from the written one, so the rows are the same.
    """
    words, indexed = operands.words, list(tokens)
    for left in operands.starting_at.values() if "left" in words else ():
        right = operands.starting_at.get(left.stop + 1)
        if not right or words[left.stop] not in ("=", "==") or words[left.start - 1] not in ("on", "and"):
            continue
        number, text = (left, right) if operands.is_number(left) else (right, left)
        columns = [each for each in operands.columns(text) if _is_left_joined(each[0], tokens)]
        is_whole_condition = words[right.stop] in _AFTER_A_CONDITION
        if columns and is_whole_condition and operands.is_number(number) and not operands.is_number(text):
            for table, column in columns:
                index, key = (
                    quoted(repr((table.name, column, "numeric"))),
                    f"cast({quoted(column)} as numeric)",
                )
                connection.execute(f"create index if not exists {index} on {quoted(table.name)} ({key})")
            one, other = ("".join(tokens[at] for at in side) for side in (number, text))
            indexed[left.start - 1] += f" cast({one} as numeric) = cast({other} as numeric) and "
    return indexed


def _is_left_joined(table: Table, tokens: list[str]) -> bool:
    threes = zip(tokens, tokens[1:], tokens[2:], strict=False)
    return any(
        word(kind) in ("left", "outer") and folded(unquoted(name)) == folded(table.name)
        for kind, _, name in threes
    )


def _in_brackets(tokens: list[str]) -> Iterator[str]:
    depth = 0
    for token in tokens:
        depth += (word(token) == "(") - (word(token) == ")")
        if depth:
            yield token
