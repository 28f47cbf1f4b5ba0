"""Splitting text at its natural boundaries. Sizes are in bytes of UTF-8, and positions are in characters.

A chunk ends at the last of the largest boundaries in its reach. What it leaves of that reach has only smaller
ones, so no stretch of text is read more often than there are kinds of boundary, and the time is linear.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Final

import regex

_BLANKS: Final = r"[\t\p{Zs}]*+"
_NO_MARK: Final = r"(?![\p{GCB=Extend}\p{GCB=SpacingMark}\p{GCB=ZWJ}])"
"""A mark belongs to the character before it, even to a space."""
_CLOSERS: Final = r"""[\p{Pe}\p{Pf}"']"""

# Each of these matches where a chunk would end, which is before any white space.
_PARAGRAPH = regex.compile(rf"(?<=\S)(?={_BLANKS}(?:[\f\u2029]|(?>\R){_BLANKS}\R))")
_LINE = regex.compile(rf"(?<=\S)(?={_BLANKS}\R)")
_SENTENCE = regex.compile(
    rf"\p{{STerm}}{_CLOSERS}*+(?=\s++(?!\p{{Ll}}))"
    rf"|(?![.!?])\p{{STerm}}{_CLOSERS}*+(?![\d\p{{STerm}}]){_NO_MARK}"  # Chinese puts no space after one.
)
_WORD = regex.compile(
    rf"(?<=\S)(?=[^\S\xa0\u2007\u202f])"  # Those spaces are there to forbid a break.
    rf"|[\u0f0b\u1361\u200b\u3001\uff0c\uff1b]{_NO_MARK}"  # What scripts without spaces have instead.
)

_GAP = regex.compile(rf"(?:\s+{_NO_MARK})?")
_ALL_BUT_THE_LAST_GRAPHEME = regex.compile(r"(?s)\X*(?=.)")
_GRAPHEME = regex.compile(r"\X")
_HEADING_OR_FENCE = regex.compile(r"(?m)^ {0,3}(?:(?P<level>#{1,6})[ \t]|(?P<fence>`{3,}+(?!.*`)|~{3,})).*")


class Splitter:
    """One text, and where it can be cut."""

    def __init__(self, text: str) -> None:
        self._text = text.rstrip()
        self._before_headings: list[list[int]] = [[] for _ in range(6)]
        """For each level of heading, where the sections before those headings end."""
        self._after_headings: set[int] = set()
        """A cut at one of these would part a heading from its text."""
        last = 0
        for start, end, level in _headings(self._text):
            self._before_headings[level - 1].append(self._trimmed(last, start))
            self._after_headings.add(last := self._trimmed(start, end))

    def split(self, size: int, overlap: int = 0) -> Iterator[str]:
        start, previous = self._past_gap(0), None
        while start < len(self._text):
            end = self._end_of_chunk(start, size - overlap if previous else size)
            if previous and overlap:
                start = self._start_of_overlap(*previous, start, overlap)
            yield self._text[start:end]
            start, previous = self._past_gap(end), (start, end)

    def _end_of_chunk(self, start: int, size: int) -> int:
        reach = start + _fitting(self._text[start : start + size], size)
        if reach == len(self._text):
            return reach
        if cuts := self._largest_boundaries(start + 1, reach):
            return cuts[-1]
        whole = _ALL_BUT_THE_LAST_GRAPHEME.match(self._text[start : reach + 1])
        # Only a grapheme that is larger than a whole chunk is cut.
        return self._trimmed(start, start + whole.end()) if whole and whole[0].strip() else reach

    def _start_of_overlap(self, last_start: int, last_end: int, start: int, size: int) -> int:
        """Where a chunk begins, if it may have `size` of the last one before its own `start`."""
        reach = start - _fitting(self._text[max(last_start, start - size) : start][::-1], size)
        gap = self._trimmed(last_start, reach)  # A gap that ends within reach may begin before it.
        if cuts := self._largest_boundaries(gap if self._past_gap(gap) >= reach else reach, last_end - 1):
            return self._past_gap(cuts[0])
        starts = (last_start + each.start() for each in _GRAPHEME.finditer(self._text[last_start:last_end]))
        return self._past_gap(next((each for each in starts if each >= reach), start))

    def _largest_boundaries(self, first: int, last: int) -> list[int]:
        """The positions from `first` to `last` that have the largest kind of boundary there."""
        for ends in self._before_headings:
            cuts = ends[bisect_left(ends, first) : bisect_right(ends, last)]
            if cuts := [cut for cut in cuts if cut not in self._after_headings]:
                return cuts
        # The patterns look at what follows a boundary, as far as the next word.
        span = max(first - 1, 0), self._past_gap(last) + 2
        for pattern in (_PARAGRAPH, _LINE, _SENTENCE, _WORD):
            cuts = [found.end() for found in pattern.finditer(self._text, *span)]
            barred = () if pattern is _WORD else self._after_headings
            if cuts := [cut for cut in cuts if first <= cut <= last and cut not in barred]:
                return cuts
        return []

    def _past_gap(self, position: int) -> int:
        gap = _GAP.match(self._text, position)
        return gap.end() if gap else position

    def _trimmed(self, start: int, end: int) -> int:
        """The end of a stretch, without its last white space."""
        return start + len(self._text[start:end].rstrip())


def _fitting(text: str, size: int) -> int:
    """How many of the text's first characters fit in a size."""
    return len(text.encode(errors="replace")[:size].decode(errors="ignore"))


def _headings(text: str) -> Iterator[tuple[int, int, int]]:
    """The start, end and level of each Markdown heading. In fenced code, `#` starts a comment instead."""
    fence = ""
    for line in _HEADING_OR_FENCE.finditer(text):
        if fence:
            is_closing = line[0].strip() == line["fence"] and line["fence"].startswith(fence)
            fence = "" if is_closing else fence
        elif line["fence"]:
            fence = line["fence"]
        else:
            yield line.start(), line.end(), len(line["level"])
