"""What replaces SQLite's own behaviour where that gives a wrong answer with no error.

SQLite knows the case of ASCII letters only, sorts the "9" of a CSV file after its "10", and adds "1,200" as 1.
"""

import re
import sqlite3
from collections.abc import Callable, Collection
from decimal import Context, Decimal
from functools import cache, lru_cache, partial
from typing import Any, Final

from agentrun.runtime.builtin.std.sql.tokens import unquoted, word
from agentrun.schemas.values import quote

_PLAIN_NUMBER: Final = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?(e[-+]\d{1,3})?", re.ASCII)
"""A code such as 007 isn't one. The exponent is as SQLite writes it."""
_ANY_NUMBER: Final = re.compile(r"\s*[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?\s*", re.ASCII)
_EXACT: Final = Context(prec=60)
_ADDEND_STARTS: Final = "`(addend)`("
COMPARAND: Final = "`(comparand)`"
NUMERAL: Final = "`(numeral)`"
OPERAND: Final = "`(operand)`"
FRACTION: Final = "`(fraction)`"
CHECK_ENDS: Final = "/*checked*/)"


def install(connection: sqlite3.Connection, tokens: list[str], complain: Callable[[str], None]) -> None:
    """`complain` is given the reason before a function fails, since sqlite3 drops the exception."""
    for name, change in (("lower", str.lower), ("upper", str.upper)):
        connection.create_function(name, 1, partial(_in_case, change), deterministic=True)
    for count in (2, 3):
        connection.create_function("like", count, _like, deterministic=True)
    key = cache(_sort_key)
    connection.create_collation("by_value", lambda a, b: _compare(key(a), key(b)))
    connection.create_collation("by_value_then_text", lambda a, b: _compare((key(a), a), (key(b), b)))
    checks: dict[str, Callable[[Any], Any]] = {
        COMPARAND: partial(_comparand, complain),
        NUMERAL: _numeral,
        OPERAND: partial(_operand, complain),
        FRACTION: partial(_fraction, complain),
    }
    for name, check in checks.items():
        connection.create_function(unquoted(name), 1, check, deterministic=True)
    addend = partial(_addend, complain)
    # An aggregate can't be used over a window, and a window function in Python crashes on an empty frame.
    if _has_windows(tokens):
        connection.create_function("(addend)", 1, addend, deterministic=True)
    else:
        for name, aggregate in _SUMS.items():
            connection.create_aggregate(name, 1, partial(aggregate, addend))  # type: ignore[arg-type]


def with_sums_checked(tokens: list[str]) -> str:
    """The query's text. Where it uses SQLite's own sum and avg, their arguments go through `_addend`."""
    if not _has_windows(tokens):
        return "".join(tokens)
    pieces, words, is_sum = list(tokens), ["", *map(word, tokens), ""], []
    for at, token in enumerate(tokens):
        if word(token) == "(":
            is_sum.append(words[at] in _SUMS)
            if is_sum[-1]:
                pieces[at + (words[at + 2] in ("distinct", "all"))] += _ADDEND_STARTS
        elif word(token) == ")" and is_sum.pop():
            pieces[at] = CHECK_ENDS + token
    return "".join(pieces)


def as_written(name: str) -> str:
    """The name of a column that has no alias, without the checks that were put in its text."""
    return re.sub(r"`\(\w+\)`\(", "", name).replace(CHECK_ENDS, "")


def _has_windows(tokens: list[str]) -> bool:
    return "over" in map(word, tokens)


def collation_for(texts: Collection[str]) -> str:
    """How to compare a column with these distinct texts: by value if most are numbers, but never merging two."""
    numbers = list(filter(_PLAIN_NUMBER.fullmatch, texts))
    if not numbers or 2 * len(numbers) < len(texts):
        return "binary"
    return "by_value" if len(set(map(Decimal, numbers))) == len(numbers) else "by_value_then_text"


def _sort_key(text: str) -> tuple[bool, Decimal | str]:
    return (True, Decimal(text)) if _PLAIN_NUMBER.fullmatch(text) else (False, text)


def _compare(a: tuple[Any, ...], b: tuple[Any, ...]) -> int:
    return -1 if a < b else int(a != b)


def _in_case(change: Callable[[str], str], value: object) -> str | None:
    return None if value is None else change(str(value))


def _like(pattern: object, text: object, escape: object = "") -> bool | None:
    if pattern is None or text is None or escape is None:
        return None
    return bool(_like_pattern(str(pattern), str(escape)).fullmatch(str(text)))


@lru_cache(maxsize=1024)
def _like_pattern(pattern: str, escape: str) -> re.Pattern[str]:
    parts, letters = [""], iter(pattern)
    for letter in letters:
        if letter == escape:
            parts[-1] += re.escape(next(letters, ""))
        elif letter == "%":
            parts.append("")
        else:
            parts[-1] += "." if letter == "_" else re.escape(letter)
    # Atomic groups take each part where it first fits, so many a % can't make the search explode.
    middle = "".join(f"(?>.*?{part})" for part in parts[1:-1])
    return re.compile(parts[0] + (f"{middle}.*{parts[-1]}" if parts[1:] else ""), re.IGNORECASE | re.DOTALL)


def _addend(complain: Callable[[str], None], value: object) -> str | None:
    """A number's text, or None for a blank. Anything else fails the query."""
    if value is None or not (text := str(value).strip()):
        return None
    if not _ANY_NUMBER.fullmatch(text):
        remedy = "leave out its row, or mend it with replace() or nullif()"
        complain(f"sum() or avg() was given {quote(text)}, which isn't a number: {remedy}")
        raise ValueError(text)
    return text


def _numeral(value: Any) -> Any:
    """The number that a text spells. Any other value stays as it is."""
    if not isinstance(value, str) or not _ANY_NUMBER.fullmatch(value):
        return value
    return int(value) if value.strip().lstrip("+-").isdigit() and abs(float(value)) < 2**63 else float(value)


def _operand(complain: Callable[[str], None], value: Any) -> Any:
    """A value to compute with. A blank is null, and other text that isn't a number fails the query."""
    if not isinstance(number := _numeral(value), str):
        return number
    if number.strip():
        remedy = "leave out its row, or mend it with replace(), nullif() or, for a date, julianday()"
        complain(f"the query uses {quote(value)} as a number, but it isn't one: {remedy}")
        raise ValueError(value)
    return None


def _fraction(complain: Callable[[str], None], value: Any) -> Any:
    number = _operand(complain, value)
    return float(number) if isinstance(value, str) and number is not None else number


def _comparand(complain: Callable[[str], None], value: Any) -> Any:
    """A value to compare with a number. Text with no digit is null, and a number spelled otherwise fails the query."""
    if not isinstance(number := _numeral(value), str):
        return number
    if any(map(str.isdigit, value)):
        remedy = "mend it with replace(), or put the number in single quotes to compare as text"
        complain(f"the query compares {quote(value)} with a number, but it isn't one: {remedy}")
        raise ValueError(value)
    return None


class _Sum:
    """A sum in decimal, so that 0.1 and 0.2 make 0.3."""

    def __init__(self, addend: Callable[[object], str | None]) -> None:
        self._addend = addend
        self._total, self._count, self._is_whole = Decimal(), 0, True

    def step(self, value: object) -> None:
        if (text := self._addend(value)) is None:
            return
        self._total = _EXACT.add(self._total, Decimal(text))
        self._count += 1
        self._is_whole &= text.lstrip("+-").isdigit()

    def finalize(self) -> int | float | None:
        if not self._count:
            return None
        return int(self._total) if self._is_whole and abs(self._total) < 2**63 else float(self._total)


class _Average(_Sum):
    def finalize(self) -> float | None:
        return float(_EXACT.divide(self._total, self._count)) if self._count else None


_SUMS: Final = {"sum": _Sum, "avg": _Average}
