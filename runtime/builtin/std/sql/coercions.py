"""Checking text wherever a query uses it as a number.

SQLite multiplies "1,200" as 1, and holds any computed text to be greater than every number. So such an operand is
put inside one of the checks of `functions`.
"""

from collections.abc import Iterator
from typing import Final

from agentrun.runtime.builtin.std.sql.functions import CHECK_ENDS, COMPARAND, FRACTION, NUMERAL, OPERAND
from agentrun.runtime.builtin.std.sql.operands import ARITHMETIC, Operands

_TAKE_A_NUMBER: Final = ("abs", "ceil", "ceiling", "floor", "round", "total", "trunc")
_ORDERINGS: Final = ("<", "<=", ">", ">=", "between")
_EQUALITIES: Final = ("=", "==", "!=", "<>")


def with_numbers_checked(tokens: list[str], operands: Operands) -> list[str]:
    """The tokens, with more around some of them."""
    starts: list[list[str]] = [[] for _ in tokens]
    ends: list[list[str]] = [[] for _ in tokens]
    checks = [*_in_arithmetic(operands), *_in_calls(operands), *_in_comparisons(operands)]
    for span, check in sorted(checks, key=lambda each: -len(each[0])):
        starts[span.start] += [check, "("]
        ends[span[-1]] += [CHECK_ENDS.removesuffix(")"), ")"]
    checked = []
    for token, before, after in zip(tokens, starts, ends, strict=True):
        text = token.lstrip()
        pieces = [*before, text, *after]
        checked += [token.removesuffix(text) + pieces[0], *pieces[1:]]
    return checked


def _in_arithmetic(operands: Operands) -> Iterator[tuple[range, str]]:
    for operand in operands.starting_at.values():
        if _is_computed_with(operand, operands) and not operands.is_number(operand):
            cells = (cell for table, name in operands.columns(operand) for cell in table.column(name))
            # Or else only some of the column's rows would be divided as integers.
            has_fractions = any(isinstance(cell, str) and "." in cell for cell in cells)
            yield operand, FRACTION if has_fractions else OPERAND


def _is_computed_with(operand: range, operands: Operands) -> bool:
    before = operands.words[operand.start - 1]
    if before in ("+", "-") and operand.start - 1 not in operands.ending_at:
        # A sign binds tighter than `||`, and a plus changes nothing.
        if any(operands.words[at] == "||" for at in operands.outermost(operand)):
            return False
        before = before.strip("+")
    return before in ARITHMETIC or operands.words[operand.stop] in ARITHMETIC


def _in_calls(operands: Operands) -> Iterator[tuple[range, str]]:
    for at, name in enumerate(operands.words):
        if (name in _TAKE_A_NUMBER and operands.words[at + 1] == "(") or operands.casts_to_number(at):
            argument = operands.argument(at)
            if argument and not (
                operands.starting_at.get(argument.start) == argument and operands.is_number(argument)
            ):
                yield argument, OPERAND


def _in_comparisons(operands: Operands) -> Iterator[tuple[range, str]]:
    def is_number(side: range) -> bool:
        return _is_computed_with(side, operands) or operands.is_number(side)

    for left, operator, right in _comparisons(operands):
        for side, other in ((left, right), (right, left)):
            if is_number(side) or not is_number(other):
                continue
            if operator in _ORDERINGS:
                yield side, COMPARAND
            # A column finds its equals by itself, and a check would keep a join from its index.
            elif not operands.columns(side) and operands.is_constant_number(other):
                yield side, NUMERAL


def _comparisons(operands: Operands) -> Iterator[tuple[range, str, range]]:
    """Each operator with the operands next to it. BETWEEN counts for each bound, and IN for its first item."""
    words = operands.words
    for left in operands.starting_at.values():
        at = left.stop + (words[left.stop] == "not")
        is_list = words[at : at + 2] == ["in", "("]
        if not (is_list or words[at] in (*_ORDERINGS, *_EQUALITIES)):
            continue
        right = _operand_from(at + 1 + is_list, operands)
        if not right or words[right.stop] in ("preceding", "following"):
            continue
        if not is_list or operands.is_constant_number(right):
            yield left, words[at], right
        is_bound = words[at] == "between" and words[right.stop] == "and"
        if is_bound and (upper := _operand_from(right.stop + 1, operands)):
            yield left, words[at], upper


def _operand_from(at: int, operands: Operands) -> range | None:
    return operands.starting_at.get(at + (operands.words[at] in ("+", "-")))
