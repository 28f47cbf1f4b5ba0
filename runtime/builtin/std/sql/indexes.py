"""Indexes for a subquery that runs once for each row. SQLite makes its own for a join, but not for that."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping

from agentrun.runtime.builtin.std.sql.tables import Cell, Table
from agentrun.runtime.builtin.std.sql.tokens import folded, names_in, quoted, word


def add_indexes(
    connection: sqlite3.Connection, tokens: list[str], bound: Mapping[str, Cell], tables: Iterable[Table]
) -> None:
    """Index the columns that stand by an `=` in brackets. No others, since an index may change the rows' order."""
    steps = connection.execute(f"explain query plan {''.join(tokens)}", bound).fetchall()
    if not any("CORRELATED" in step[-1] for step in steps):
        return
    inner = list(_in_brackets(tokens))
    signs = (at for at, token in enumerate(inner) if word(token) == "=")
    # On the right, the column may come after a table's name and a dot.
    named, compared = names_in(inner), names_in(token for at in signs for token in inner[at - 1 : at + 4])
    for table in tables:
        for column in table.types:
            if folded(table.name) in named and folded(column) in compared:
                index = quoted(repr((table.name, column)))
                connection.execute(f"create index {index} on {quoted(table.name)} ({quoted(column)})")


def _in_brackets(tokens: list[str]) -> Iterator[str]:
    depth = 0
    for token in tokens:
        depth += (word(token) == "(") - (word(token) == ")")
        if depth:
            yield token
