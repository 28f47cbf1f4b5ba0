"""Finding the declared type of each column that passes through a query.

SQLite traces that for a view, through aliases, joins and subqueries. But of a UNION it follows only the last SELECT.
So a view is made with each UNION cut after its first SELECT, another after its second, and so on, and all must agree.
"""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Final

from agentrun.runtime.builtin.std.sql.tables import BOOLEAN
from agentrun.runtime.builtin.std.sql.tokens import word
from agentrun.schemas.values import Json

_NULL: Final = "NULL_BLOB"
_COMPOUNDS: Final = ("union", "intersect", "except")


def declared_types(
    connection: sqlite3.Connection, tokens: list[str], values: Mapping[str, Json]
) -> dict[int, str]:
    """The types by the result's column numbers. A column that is computed has none."""
    connection.execute(f"create table `(constants)` (truth {BOOLEAN}, blank {_NULL})")
    traceable = list(_with_typed_constants(tokens, values))
    seen: dict[int, set[str]] = {}
    for count in range(1 + sum(word(token) in _COMPOUNDS for token in tokens)):
        shortened = "".join(_cut(traceable, count))
        with suppress(
            sqlite3.OperationalError
        ):  # Without its types a result is still right, as SQLite gives it.
            connection.execute(f"create view `(result {count})` as select * from ({shortened})")
            for number, _, declared, *_ in connection.execute(f"pragma table_info(`(result {count})`)"):
                seen.setdefault(number, set()).update({declared} - {_NULL})
    return {number: types.pop() for number, types in seen.items() if len(types) == 1}


def _with_typed_constants(tokens: list[str], values: Mapping[str, Json]) -> Iterator[str]:
    """The tokens with a typed column for each true, false and null, and no parameter, which a view can't have."""
    for before, token in zip(["", *tokens], tokens, strict=False):
        is_bound = word(token).startswith(":")
        if word(before) in ("not", ".", "as") and not is_bound:
            yield token
        elif word(token) in ("true", "false") or (is_bound and isinstance(values[token.lstrip()[1:]], bool)):
            yield " (select truth from `(constants)`) "
        elif word(token) == "null":
            yield " (select blank from `(constants)`) "
        else:
            yield " '' " if is_bound else token


def _cut(tokens: list[str], count: int) -> Iterator[str]:
    """The tokens, with each compound SELECT ended after `count` of its operators."""
    operators = [0]  # How many have been met in each open bracket.
    for token in tokens:
        if word(token) == ")":
            operators.pop()
        elif word(token) in _COMPOUNDS:
            operators[-1] += 1
        if max(operators) <= count:
            yield token
        if word(token) == "(":
            operators.append(0)
