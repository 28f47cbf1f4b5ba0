"""A page's lines in reading order, as paragraphs and tables.

Wide gaps that line up may divide columns of prose, which are read one after the other, or the columns of an invoice,
which are read across. Only where both sides are filled with words are they taken as prose.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby
from statistics import median
from typing import Final, NamedTuple

from agentrun.runtime.files.documents import markdown
from agentrun.runtime.files.documents.pdf.canvas import Word
from agentrun.runtime.files.documents.pdf.lines import Line, lines_of
from agentrun.runtime.files.documents.pdf.tables import Table

_MIN_COLUMN_LINES: Final = 4
_MIN_PROSE_LETTERS: Final = 20
_BULLET: Final = re.compile(r"^[•◦▪‣●] ?")


class Block(NamedTuple):
    """A paragraph, or a table, which has no size."""

    text: str
    size: float = 0


def blocks_of(words: list[Word], tables: list[Table]) -> list[Block]:
    # A table is ordered as one phrase of no size.
    placed = [Line([Word(table.text, table.left, table.right, table.top, 0)]) for table in tables]
    lines = sorted([*lines_of(words), *placed], key=lambda line: line.main.baseline)
    return [block for column in _columns(lines) for block in _blocks(column)]


def _columns(lines: list[Line]) -> Iterator[list[Line]]:
    """The lines, as flows of text in reading order."""
    done = at = 0
    while at < len(lines):
        if not (found := _gutter_from(lines, at, done)):
            at += 1
            continue
        start, end, gutter = found
        yield lines[done:start]
        for side in _sides(lines[start:end], gutter):
            yield from _columns(side)
        done = at = end
    yield lines[done:]


def _gutter_from(lines: list[Line], at: int, earliest: int) -> tuple[int, int, float] | None:
    """The start and end of the lines around this one that are columns of prose, and where they divide."""
    for phrase in lines[at].phrases[1:]:
        if not _is_wordy(phrase.text):
            continue
        gutter = phrase.left - phrase.size / 2
        start, end = at, at
        while end < len(lines) and _is_clear(lines[end], gutter):
            end += 1
        while start > earliest and _is_clear(lines[start - 1], gutter):
            start -= 1
        left, right = _sides(lines[start:end], gutter)
        if _is_prose([line.phrases[-1] for line in left]) and _is_prose([line.phrases[0] for line in right]):
            return start, end, gutter
    return None


def _is_clear(line: Line, gutter: float) -> bool:
    return not any(phrase.left < gutter < phrase.right for phrase in line.phrases)


def _sides(lines: list[Line], gutter: float) -> Iterator[list[Line]]:
    for is_left in (True, False):
        parts = ([phrase for phrase in line.phrases if (phrase.left < gutter) == is_left] for line in lines)
        yield [Line(phrases) for phrases in parts if phrases]


def _is_wordy(text: str) -> bool:
    return sum(1 if letter < "\u2e80" else 2 for letter in text if letter.isalpha()) >= _MIN_PROSE_LETTERS


def _is_prose(phrases: list[Word]) -> bool:
    """Whether most are words that fill their column, and many start in the middle of a sentence."""
    if len(phrases) < _MIN_COLUMN_LINES:
        return False
    width = median(sorted(phrase.right - phrase.left for phrase in phrases)[len(phrases) // 2 :])
    full = [p.text for p in phrases if p.right - p.left > 0.75 * width and _is_wordy(p.text)]
    return 2 * len(full) > len(phrases) and 3 * sum(not text[0].isupper() for text in full) > len(full)


def _blocks(lines: list[Line]) -> Iterator[Block]:
    for is_divided, group in groupby(lines, key=lambda line: len(line.phrases) > 1):
        run = list(group)
        yield from [_aligned(run)] if is_divided else _paragraphs([line.main for line in run])


def _aligned(lines: list[Line]) -> Block:
    """Lines with wide gaps: a table if three or more columns line up, and otherwise lines with tabs."""
    lefts: list[float] = []
    reach = float("-inf")
    for phrase in sorted(
        (phrase for line in lines for phrase in line.phrases), key=lambda phrase: phrase.left
    ):
        if phrase.left > reach:
            lefts.append(phrase.left)
        reach = max(reach, phrase.right)
    rows = [{bisect_right(lefts, phrase.left) - 1: phrase.text for phrase in line.phrases} for line in lines]
    is_aligned = all(len(row) == len(line.phrases) for row, line in zip(rows, lines, strict=True))
    if is_aligned and len(lines) > 1 and len(lefts) > 2:
        return Block(markdown.table([[row.get(column, "") for column in range(len(lefts))] for row in rows]))
    return Block("\n".join("\t".join(phrase.text for phrase in line.phrases) for line in lines))


def _paragraphs(phrases: list[Word]) -> Iterator[Block]:
    groups: list[list[Word]] = []
    for phrase in phrases:
        if not groups or not _follows(groups[-1][-1], phrase):
            groups.append([])
        groups[-1].append(phrase)
    for group in groups:
        yield Block("\n".join(_BULLET.sub("- ", phrase.text) for phrase in group), round(group[0].size, 1))


def _follows(last: Word, phrase: Word) -> bool:
    return abs(phrase.size - last.size) < 0.5 and phrase.baseline - last.baseline < 1.6 * phrase.size
