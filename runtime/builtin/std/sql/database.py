"""Compiling and running one query, in a database of its own."""

import re
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import pairwise, product
from threading import Event
from typing import Final

from agentrun.runtime.builtin.std.errors import QueryError, TooLarge
from agentrun.runtime.builtin.std.sql import functions, limits
from agentrun.runtime.builtin.std.sql.coercions import with_numbers_checked
from agentrun.runtime.builtin.std.sql.indexes import add_indexes, with_joins_indexed
from agentrun.runtime.builtin.std.sql.messages import explained
from agentrun.runtime.builtin.std.sql.operands import Operands
from agentrun.runtime.builtin.std.sql.origins import declared_types
from agentrun.runtime.builtin.std.sql.tables import NO_COLUMN, TWIN, Codec, Table, is_table
from agentrun.runtime.builtin.std.sql.tokens import (
    bound_names,
    folded,
    names_in,
    quoted,
    strictly_quoted,
    tokenize,
    word,
)
from agentrun.runtime.files.text import spell_size
from agentrun.schemas.values import MAX_VALUE_BYTES, Json, JsonObject

_MISSING_COLUMN: Final = re.compile(
    r"no such column: (.*)|cannot join using column (.*) - column not present.*"
)
_TOO_LARGE: Final = f"larger than the limit of {spell_size(MAX_VALUE_BYTES)}: select fewer rows or columns"


def select(query: str, values: Mapping[str, Json], is_over: Event) -> list[JsonObject]:
    """Run a query until it ends or `is_over` is set. Raises QueryError or TooLarge."""
    with _opened(query, values) as database:
        database.compile()
        return database.run(is_over)


def fault_in(query: str, names: Collection[str]) -> tuple[str, bool] | None:
    """What is wrong with a query whatever its parameters hold, and whether that is its syntax."""
    try:
        with _opened(query, {name: [] for name in names}) as database:
            database.compile()
    except QueryError as error:
        if error.is_about != "data":
            return str(error), error.is_about == "syntax"
    return None


@contextmanager
def _opened(query: str, values: Mapping[str, Json]) -> Iterator["_Database"]:
    # A cached statement would not meet the authorizer again.
    with closing(sqlite3.connect(":memory:", cached_statements=0)) as connection:
        database = _Database(connection, tokenize(query, values), values)
        try:
            yield database
        except sqlite3.Error as error:
            raise database.failure(error) from None
        except UnicodeEncodeError:
            raise QueryError("the query or a parameter has text that isn't valid Unicode") from None


class _Database:
    """A query, with the tables and values that it names."""

    def __init__(self, connection: sqlite3.Connection, tokens: list[str], values: Mapping[str, Json]) -> None:
        self._connection, self._tokens, self._values = connection, tokens, values
        self._strict = strictly_quoted(tokens)
        self._complaint: str | None = None
        named, bound = names_in(tokens), bound_names(tokens, values)
        tables = {name: rows for name, rows in values.items() if folded(name) in named and is_table(rows)}
        makes_json = any(word(token).startswith(("json", "->")) for token in tokens)
        self._codec = Codec((values[name] for name in {*bound, *tables}), makes_json=makes_json)
        self._bound = {name: self._codec.encode(values[name]) for name in bound}
        self._tables = [Table.of(name, rows, self._codec, named) for name, rows in tables.items()]

    def compile(self) -> None:
        """Define the tables, still with no rows, and check the query against them."""
        connection = self._connection
        connection.execute("pragma temp_store = memory")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        functions.install(connection, self._tokens, self._complain)
        # The first use of each declares a table, which the authorizer would take for a write.
        connection.execute("select 1 from json_each('[]'), json_tree('[]')").close()
        for table in self._tables:
            connection.execute(table.definition())
        said = self._refusal()
        while said:
            said = self._give_columns(said)
        self._give_inner_columns()

    def _refusal(self) -> str | None:
        """Why SQLite can't compile the query, if it can't."""
        self._connection.set_authorizer(limits.authorize)
        try:
            self._connection.execute(f"explain {''.join(self._strict)}", self._bound).close()
        except sqlite3.Error as error:
            return str(error)
        finally:
            self._connection.set_authorizer(None)
        return None

    def _give_columns(self, said: str) -> str | None:
        """Get past a refusal by giving columns to an empty list, which has no keys to show them. Gives the next one."""
        for guess in self._guesses(said):
            before = [(table, table.types) for table, _ in guess]
            self._redefine(guess)
            if (now := self._refusal()) != said and not (now or "").startswith("ambiguous"):
                return now
            self._redefine(before)
        raise explained(said, self._tokens, self._tables, self._values)

    def _guesses(self, said: str) -> Iterator[list[tuple[Table, dict[str, str]]]]:
        """New columns for each empty table in turn, and then for all of them."""
        empty = [table for table in self._tables if table.is_empty]
        if missing := _MISSING_COLUMN.fullmatch(said):
            name = missing[1] or missing[2]
            name = name if folded(name) in names_in(self._tokens) else name.partition(".")[2]
            lacking = [table for table in empty if folded(name) not in map(folded, table.types)]
            changes = [(table, _real_columns(table) | {name: ""}) for table in lacking]
            yield from ([change] for change in changes)
            yield changes
        elif "same number of result columns" in said:  # As in `select * from old union select * from new`.
            for model in self._tables:
                yield [
                    (table, model.types)
                    for table in empty
                    if len(_real_columns(table)) < len(_real_columns(model))
                ]

    def _give_inner_columns(self) -> None:
        """Keep the `total` of `(select sum(total) from empty)` from meaning a column of the outer query."""
        pairs = pairwise(self._tokens)
        bare = names_in(token for before, token in pairs if word(before) not in (".", "as"))
        names = [name for table in self._tables for name in table.types if folded(name) in bare]
        for table, name in product(self._tables, names):
            if table.is_empty and folded(name) not in map(folded, before := table.types):
                self._redefine([(table, _real_columns(table) | {name: ""})])
                if self._refusal():
                    self._redefine([(table, before)])

    def _redefine(self, changes: list[tuple[Table, dict[str, str]]]) -> None:
        for table, types in changes:
            table.types = types
            self._connection.execute(f"drop table {quoted(table.name)}")
            self._connection.execute(table.definition())

    def run(self, is_over: Event) -> list[JsonObject]:
        connection = self._connection
        declared = declared_types(connection, self._strict, self._values)
        for table in self._tables:
            if not table.is_empty:
                connection.executemany(table.insertion(), zip(*table.columns, strict=True))
        add_indexes(connection, self._tokens, self._bound, self._tables)
        # The query keeps its own quotes, since a column with no alias is named by its text.
        operands = Operands(self._tokens, self._tables, self._values)
        checked = with_numbers_checked(with_joins_indexed(connection, self._tokens, operands), operands)
        watch = limits.Watch(is_over)
        connection.set_authorizer(limits.authorize)
        connection.set_progress_handler(lambda: self._must_stop(watch), limits.STEPS_BETWEEN_CHECKS)
        cursor = connection.execute(functions.with_sums_checked(checked), self._bound)
        return list(self._rows(cursor, declared))

    def _rows(self, cursor: sqlite3.Cursor, declared: Mapping[int, str]) -> Iterator[JsonObject]:
        names = {
            at: functions.as_written(each[0]).rstrip(TWIN)
            for at, each in enumerate(cursor.description)
            if each[0] != NO_COLUMN
        }
        for name, count in Counter(names.values()).items():
            if count > 1:
                raise QueryError(
                    f"the query gives {count} columns named `{name}`: rename one with AS, or join with USING"
                )
        size, size_of_keys = 0, sum(len(name) + 6 for name in names.values()) + 2
        for number, cells in enumerate(cursor, 1):
            size += size_of_keys + sum(len(str(cell)) for cell in cells)
            if size > MAX_VALUE_BYTES:
                raise TooLarge(f"the query's result is {_TOO_LARGE}")
            row = {}
            for at, name in names.items():
                try:
                    row[name] = self._codec.decode(cells[at], declared.get(at, ""))
                except ValueError as error:
                    raise QueryError(f"`{name}` in row {number} of the query's result {error}") from None
            yield row

    def _must_stop(self, watch: limits.Watch) -> bool:
        if reason := watch.reason_to_stop():
            self._complain(reason)
        return bool(reason)

    def _complain(self, reason: str) -> None:
        self._complaint = reason

    def failure(self, error: sqlite3.Error) -> QueryError | TooLarge:
        if self._complaint:
            return QueryError(self._complaint)
        if isinstance(error, sqlite3.DataError):
            return TooLarge(f"a value in the query is {_TOO_LARGE}")
        return explained(str(error), self._tokens, self._tables, self._values)


def _real_columns(table: Table) -> dict[str, str]:
    return {name: declared for name, declared in table.types.items() if name != NO_COLUMN}
