"""Reading a JSON reply while it streams, in time linear in its length.

The scanner only finds where a piece ends. Each piece is then parsed whole, so half of one is never used.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

from pydantic_core import from_json

from agentrun.runtime.models.lead_in import LeadIn
from agentrun.schemas.conversion import parse_json
from agentrun.schemas.values import MISSING, Json, Position

_STRUCTURE: Final = re.compile(r'["{}\[\],:]')
_STRING_END: Final = re.compile(r'["\\]')
_STRING: Final = re.compile(r'"(?:[^"\\]++|\\.)*+"', re.DOTALL)
_STRING_SO_FAR: Final = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_ESCAPE_OR_CONTROL: Final = re.compile(r"\\.|[\x00-\x1f]", re.DOTALL)


@dataclass(slots=True)
class _Level:
    """The reply's object, or one of its values that is a container."""

    is_object: bool
    start: int | None
    """Where the next key or value begins. None once it has been read."""
    key: str | None = None
    index: int = 0

    @property
    def expects_value(self) -> bool:
        return self.start is not None and (self.key is not None or not self.is_object)


class ReplyParser:
    """An incremental parser of a reply's JSON object.

    `feed` gives each top-level property when it is complete, after each of its own items or keys.
    """

    def __init__(self) -> None:
        self.fault: str | None = None
        self.is_complete = False
        self.lead_in = LeadIn()
        self._text = io.StringIO(newline="")
        self._length = 0
        self._levels: list[_Level] = []
        self._depth = 0
        self._in_string = self._in_escape = False

    @property
    def has_begun(self) -> bool:
        return self._length > 0

    @property
    def text(self) -> str:
        """What it has read, from the opening brace on."""
        return self._text.getvalue()

    def so_far(self) -> Json:
        """The object as far as it has come, with its last text perhaps unfinished. MISSING if that can't be told."""
        text = _STRING_SO_FAR.sub(_with_escapes, self.text)
        try:
            return from_json(text, allow_partial="trailing-strings")
        except (TypeError, ValueError):
            return MISSING

    def feed(self, chunk: str) -> list[tuple[Position, Json]]:
        if (
            self.fault
            or self.is_complete
            or not (chunk := chunk if self.has_begun else self.lead_in.skip(chunk))
        ):
            return []
        offset, self._length = self._length, self._length + len(chunk)
        self._text.seek(offset)
        self._text.write(chunk)
        pieces: list[tuple[Position, Json]] = []
        try:
            for mark, place in self._marks(chunk):
                pieces += self._take(mark, offset + place)
                if self.is_complete:
                    break
        except ValueError as error:
            self.fault = f"it isn't valid JSON: {error}"
        return pieces

    def _marks(self, chunk: str) -> Iterator[tuple[str, int]]:
        """The structural characters outside strings, and each string's closing quote."""
        place, self._in_escape = int(self._in_escape), False
        while match := (_STRING_END if self._in_string else _STRUCTURE).search(chunk, place):
            place = match.end()
            if match[0] == "\\":
                place += 1
                self._in_escape = place > len(chunk)
                continue
            if match[0] == '"':
                self._in_string = not self._in_string
            if not self._in_string:
                yield match[0], match.start()

    def _take(self, mark: str, place: int) -> Iterator[tuple[Position, Json]]:
        if mark in "{[":
            self._depth += 1
            if self._depth <= 2:
                self._levels.append(_Level(mark == "{", place + 1))
            return
        if mark in "}]":
            if self._depth <= 2:
                yield from self._end_value(place)
                self._levels.pop()
            self._depth -= 1
            self.is_complete = self._depth == 0
        if not 1 <= self._depth <= 2:
            return
        level = self._levels[-1]
        if mark == ",":
            yield from self._end_value(place)
            level.start, level.key = place + 1, None
        elif mark == ":":
            key = parse_json(self._between(level.start, place) or "null")
            if not isinstance(key, str) or level.key is not None:
                raise ValueError("a key or a comma is missing")
            level.start, level.key = place + 1, key
        elif level.expects_value:
            yield from self._end_value(place + 1)

    def _end_value(self, end: int) -> Iterator[tuple[Position, Json]]:
        level = self._levels[-1]
        if text := self._between(level.start, end):
            if not level.expects_value:
                raise ValueError("a key has no value")
            position = tuple(open.index if open.key is None else open.key for open in self._levels)
            yield position, _parsed(text)
            level.index += 1
        level.start = None

    def _between(self, start: int | None, end: int) -> str:
        if start is None:
            return ""
        self._text.seek(start)
        return self._text.read(end - start).strip()


def _parsed(text: str) -> Json:
    """Where nothing enforces JSON, models write line breaks and tabs inside text as they are. That has one meaning."""
    try:
        return parse_json(text)
    except ValueError:
        return parse_json(_STRING.sub(_with_escapes, text))


def _with_escapes(string: re.Match[str]) -> str:
    return _ESCAPE_OR_CONTROL.sub(_escaped, string[0])


def _escaped(found: re.Match[str]) -> str:
    return found[0] if len(found[0]) == 2 else f"\\u{ord(found[0]):04x}"
