"""Making `total > 100` read a column's text as a number, so that no row with "1,200" is dropped silently."""

import re
from collections.abc import Mapping
from typing import Final

from agentrun.runtime.builtin.std.sql.functions import CHECK_ENDS, COMPARAND_STARTS
from agentrun.runtime.builtin.std.sql.tokens import folded, unquoted, word
from agentrun.schemas.values import Json

_BEFORE_A_CONDITION: Final = ("where", "and", "or", "not", "on", "having", "when", "select", "(", ",")
_AGAINST_A_NUMBER: Final = re.compile(r"(?:[<>] (?:= )?|(?:not )?between )(?:- )?(?:\. )?(?:\d|:(\w+))")


def with_comparisons_checked(tokens: list[str], columns: set[bytes], values: Mapping[str, Json]) -> list[str]:
    """The tokens, with a check around each of `columns` that is tested for being above or below a number."""
    checked = list(tokens)
    for at, token in enumerate(tokens):
        if folded(unquoted(token)) not in columns or word(token).startswith("'"):
            continue
        start = at - 2 if word(tokens[at - 1]) == "." else at
        following = " ".join(each.lstrip() if ":" in each else word(each) for each in tokens[at + 1 : at + 6])
        found = _AGAINST_A_NUMBER.match(following)
        is_number = found and (not found[1] or isinstance(values.get(found[1]), int | float))
        if is_number and word(tokens[start - 1]) in _BEFORE_A_CONDITION:
            name = checked[start].lstrip()
            checked[start] = checked[start].removesuffix(name) + COMPARAND_STARTS + name
            checked[at] += CHECK_ENDS
    return checked
