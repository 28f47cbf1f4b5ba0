"""Finding the operands in a query that SQLite has compiled, and what is known of each before it runs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Final

from agentrun.runtime.builtin.std.sql.tables import NUMBER, Table
from agentrun.runtime.builtin.std.sql.tokens import folded, unquoted, word
from agentrun.schemas.values import Json

ARITHMETIC: Final = ("+", "-", "*", "/", "%")

_BINDS_TIGHTER: Final = (".", "||", "->", "->>", "collate")
_KEYWORD: Final = re.compile(
    "all|and|as|between|case|distinct|else|escape|from|having|in|is|join|limit|not|on|or|select|then|using"
    "|values|when|where"
)
_KEYWORD_AFTER_A_VALUE: Final = ("by", "glob", "like", "offset")
"""Elsewhere, these may name a column."""
_NAME_OR_VALUE: Final = re.compile(r"""[\w:'"`\[\x80-\U0010ffff]""")
_GIVES_A_NUMBER: Final = re.compile("abs|avg|ceil|ceiling|count|floor|julianday|length|round|sum|total|trunc")
_NOT_A_NUMERIC_TYPE: Final = re.compile("char|clob|text|blob")


class Operands:
    """Each operand is a range of tokens: a name, a value, a call, a bracket or a CASE, or several joined by `||`."""

    def __init__(self, tokens: list[str], tables: Sequence[Table], values: Mapping[str, Json]) -> None:
        self._tokens, self._tables, self._values = tokens, tables, values
        self.words = [*map(word, tokens), "", ""]
        """The blanks are what lies beyond either end."""
        self._closers = dict(self._pairs())
        self.starting_at = {operand.start: operand for operand in self._find()}
        self.ending_at = {operand.stop: operand for operand in self.starting_at.values()}

    def outermost(self, span: range) -> Iterator[int]:
        """The places in `span` that are in none of its brackets."""
        at = span.start
        while at < span.stop:
            yield at
            at = self._closers.get(at, at) + 1

    def argument(self, name: int) -> range:
        """The first argument of the call whose name is at this place."""
        inside = range(name + 2 + (self.words[name + 2] in ("distinct", "all")), self._closers[name + 1])
        ends = (at for at in self.outermost(inside) if self.words[at] in (",", "as"))
        return range(inside.start, next(ends, inside.stop))

    def casts_to_number(self, at: int) -> bool:
        if self.words[at : at + 2] != ["cast", "("]:
            return False
        type_name = " ".join(self.words[self.argument(at).stop : self._closers[at + 1]])
        return not _NOT_A_NUMERIC_TYPE.search(type_name)

    def is_constant_number(self, operand: range) -> bool:
        if len(operand) == 1 and self.words[operand.start].startswith(":"):
            return isinstance(self._values[self._tokens[operand.start].lstrip()[1:]], int | float)
        return bool(re.fullmatch(r"\.?\d[\w.]*", "".join(self.words[at] for at in operand)))

    def is_number(self, operand: range) -> bool:
        """Whether it can't be text."""
        first, second = self.words[operand.start : operand.start + 2]
        if any(self.words[at] == "||" for at in self.outermost(operand)):
            return False
        if first == "(":
            inner = self.starting_at.get(operand.start + 1 + (second == "select"))
            is_alone = inner and self.words[inner.stop] in (")", "from", *ARITHMETIC)
            return bool(
                inner and is_alone and (self.words[inner.stop] in ARITHMETIC or self.is_number(inner))
            )
        if second == "(":
            return bool(_GIVES_A_NUMBER.fullmatch(first)) or self.casts_to_number(operand.start)
        types = {table.types[name] for table, name in self.columns(operand)}
        return types <= {"INTEGER", "REAL", NUMBER} if types else self.is_constant_number(operand)

    def columns(self, operand: range) -> list[tuple[Table, str]]:
        """The columns of the parameters that it may name."""
        is_qualified = len(operand) == 3 and self.words[operand[1]] == "."
        if not (is_qualified or len(operand) == 1) or self.words[operand[-1]].startswith("'"):
            return []
        named = [table for table in self._tables if is_qualified and self._is_called(table, operand.start)]
        wanted = self._name(operand[-1])
        return [
            (table, key) for table in named or self._tables for key in table.types if folded(key) == wanted
        ]

    def _is_called(self, table: Table, qualifier: int) -> bool:
        names = [self._name(at) for at in range(len(self._tokens)) if self.words[at] != "as"]
        own, wanted = folded(table.name), self._name(qualifier)
        return own == wanted or (own, wanted) in pairwise(names)

    def _name(self, at: int) -> bytes:
        return folded(unquoted(self._tokens[at]))

    def _pairs(self) -> Iterator[tuple[int, int]]:
        """Where each bracket and each CASE starts and ends. A column may be named `end`."""
        opened: list[int] = []
        for at, each in enumerate(self.words):
            is_in_case = bool(opened) and self.words[opened[-1]] == "case"
            if each in ("(", "case"):
                opened.append(at)
            elif each == ")" or (each == "end" and is_in_case and self._may_end_a_value(at - 1)):
                yield opened.pop(), at

    def _may_end_a_value(self, at: int) -> bool:
        is_decimal_point = self.words[at] == "." and self.words[at - 1].isdigit()
        return self.words[at] == ")" or is_decimal_point or self._is_name_or_value(at)

    def _is_name_or_value(self, at: int) -> bool:
        if self.words[at] in _KEYWORD_AFTER_A_VALUE:
            return not self._may_end_a_value(at - 1 - (self.words[at - 1] == "not"))
        return bool(_NAME_OR_VALUE.match(self.words[at])) and not _KEYWORD.fullmatch(self.words[at])

    def _find(self) -> Iterator[range]:
        taken = set(self._closers.values())
        for start in range(len(self._tokens)):
            if start in taken or self._is_no_value(start) or not (stop := self._end_of_part(start)):
                continue
            while self.words[stop] in _BINDS_TIGHTER and (further := self._end_of_part(stop + 1)):
                stop = further
            taken.update(self.outermost(range(start, stop)))
            yield range(start, stop)

    def _is_no_value(self, at: int) -> bool:
        """Whether a list, a row such as `(a, b)`, or the end of a test for null starts here."""
        before, first = self.words[at - 1], self.words[at]
        if first == "(" and self.words[at + 1] not in ("select", "with"):
            inside = self.outermost(range(at + 1, self._closers[at]))
            return before == "in" or any(self.words[each] == "," for each in inside)
        return before == "in" or first in ("isnull", "notnull") or (before, first) == ("not", "null")

    def _end_of_part(self, at: int) -> int | None:
        if at in self._closers:
            return self._closers[at] + 1
        if self.words[at] == "." and self.words[at + 1][:1].isdigit():
            return at + 2
        if not self._is_name_or_value(at):
            return None
        if self.words[at + 1] != "(":
            return at + 1
        stop = self._closers[at + 1] + 1
        for clause in ("filter", "over"):
            if self.words[stop] == clause:
                stop = self._closers.get(stop + 1, stop + 1) + 1
        return stop
