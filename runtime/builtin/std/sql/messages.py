"""SQLite's errors, reworded with the place and a remedy."""

import re
from collections.abc import Collection, Mapping

from agentrun.runtime.builtin.std.errors import QueryError
from agentrun.runtime.builtin.std.sql.tables import NO_COLUMN, Table, is_table
from agentrun.runtime.builtin.std.sql.tokens import ONLY_READS, folded, unquoted
from agentrun.schemas.errors import suggest
from agentrun.schemas.values import Json, quote


def explained(
    said: str, tokens: list[str], tables: Collection[Table], values: Mapping[str, Json]
) -> QueryError:
    kind, _, name = said.partition(": ")
    if kind == "no such column":
        key = name.rpartition(".")[2]
        known = dict.fromkeys(key for table in tables for key in table.types if key != NO_COLUMN)
        if name in values:
            hint = f"write the parameter as `:{name}`"
        elif key in known:
            hint = "check which table has it"
        else:
            hint = suggest(key, known, "the columns are")
        if f'"{name}"' in map(str.lstrip, tokens):
            hint = "; ".join(filter(None, ["text goes in single quotes", hint]))
        return QueryError(
            "; ".join(filter(None, [f"{_place(key, tokens)} has `{name}`, which is no column", hint]))
        )
    if kind == "no such table":
        cause = f"{_place(name, tokens)} has `{name}`, which is no table; {_why_no_table(name, values)}"
        return QueryError(cause, is_about="name")
    if kind == "no such function":
        return QueryError(
            f"{_place(name, tokens)} has `{name}`, which is no function of SQLite", is_about="name"
        )
    if kind == "ambiguous column name":
        return QueryError(f"`{name}` in the query is a column of several tables: write it as `table.{name}`")
    if near := re.fullmatch(r'near "(.*)": syntax error', said, re.DOTALL):
        hint = "a name that is a keyword or has a space goes in double quotes"
        cause = f"{_place(unquoted(near[1]), tokens)} has a syntax error at `{near[1]}` ({hint})"
        return QueryError(cause, is_about="syntax")
    if kind in ("incomplete input", "unrecognized token"):
        where = f"at {name}" if name else "at its end"
        cause = f"the query has a syntax error {where}: look for a missing part, or an open quote or bracket"
        return QueryError(cause, is_about="syntax")
    if "not authorized" in said or "may not be modified" in said:
        return QueryError(ONLY_READS, is_about="syntax")
    return QueryError(f"the query can't be run: {said}")


def _place(name: str, tokens: list[str]) -> str:
    """Where a name is in the query, if that is one of several lines."""
    line, lines = 1, set()
    for token in tokens:
        line += token.count("\n")
        if folded(unquoted(token)) == folded(name):
            lines.add(line)
    return f"line {lines.pop()} of the query" if line > 1 and len(lines) == 1 else "the query"


def _why_no_table(name: str, values: Mapping[str, Json]) -> str:
    if name not in values:
        tables = [key for key, value in values.items() if is_table(value)]
        return suggest(name, tables, "the tables are") or "give the Call a list of objects by that name"
    if not isinstance(value := values[name], list):
        return f"a table is a list of objects, and this parameter is {quote(value)}"
    number, item = next(each for each in enumerate(value, 1) if not isinstance(each[1], dict))
    return f"its item {number} is {quote(item)}, not an object. For plain values, write json_each(:{name})"
