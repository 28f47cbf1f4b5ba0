"""Splitting a document into passages that can be read by themselves."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Final

from agentrun.runtime.files.documents import Page, is_rich, read_pages, scan_warning
from agentrun.runtime.files.text import read_text
from agentrun.schemas.errors import PlanError

_MOST_BYTES: Final = 1000
_LONGEST_HEADING: Final = 200
_WITH_HEADINGS: Final = frozenset({"", ".md", ".markdown", ".mdx", ".rst", ".text", ".txt"})

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(={3,}|-{3,})[ \t]*")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_FRONT_MATTER = re.compile(r"---\n(?:.*\n){1,100}?---(?:\n|$)")
_BREAKS: Final = (r"\n[ \t]*\n", r"[.!?]\s|[\u3002\uff01\uff1f\u0964]", r"\n", r"\s")
"""Where to cut, the best first."""


@dataclass(frozen=True, slots=True)
class Passage:
    source: str
    line: int
    heading: str
    text: str

    def __str__(self) -> str:
        return f"[{self.place}] {self.heading}".rstrip() + f"\n{self.text}"

    @property
    def place(self) -> str:
        return f"{self.source}:{self.line}" if self.line else self.source


def passages_of(file: Path, source: str) -> tuple[list[Passage], str | None]:
    """A file's passages, and a warning if a part of it wasn't read. Raises PlanError."""
    if not is_rich(file):
        has_headings = PurePosixPath(source).suffix.lower() in _WITH_HEADINGS
        return list(_split(source, read_text(file), {} if has_headings else None)), None
    pages = read_pages(file, source)
    return list(_passages_by_page(pages, source)), scan_warning(pages)


def _passages_by_page(pages: list[Page], source: str) -> Iterator[Passage]:
    """The lines of a converted file mean nothing to its reader, so its page is cited instead."""
    trail: dict[int, str] = {}
    for page in pages:
        cited = f"{source}, page {page.number}" if page.number else source
        yield from (replace(passage, line=0) for passage in _split(cited, page.text, trail))


def passages_of_source(file: Path, source: str) -> Iterator[Passage]:
    """For a file that can't be converted: those of its own text, if it is HTML."""
    with suppress(PlanError):
        yield from _split(source, read_text(file), None) if "htm" in file.suffix.lower() else ()


def _split(source: str, text: str, trail: dict[int, str] | None) -> Iterator[Passage]:
    """`trail` has the headings that the text is under, by level, and is left as it is at the text's end."""
    lines = text.split("\n")
    headings, trail = ([], {}) if trail is None else (list(_headings(text, lines)), trail)
    start, level = 0, 0
    for end, after, next_level, title in [*headings, (len(lines), 0, 0, "")]:
        heading, body = " > ".join(trail.values()), "\n".join(lines[start:end])
        if body.strip():
            yield from (Passage(source, start + line, heading, piece) for line, piece in _pieces(body))
        elif level and next_level <= level:  # No passage beneath it will carry this heading.
            yield Passage(source, start, heading, trail[level])
        if next_level:
            for depth in [depth for depth in trail if depth >= next_level]:
                del trail[depth]
            trail[next_level] = title
        start, level = after, next_level


def _headings(text: str, lines: list[str]) -> Iterator[tuple[int, int, int, str]]:
    """Each one's first line, the line after it, its level and its title."""
    front_matter = _FRONT_MATTER.match(text)
    first, fence, paragraph = front_matter[0].count("\n") if front_matter else 0, "", 0
    for number, line in enumerate(lines[first:], first):
        if fence:
            fence = "" if line.strip().startswith(fence) and not line.strip().strip(fence[0]) else fence
        elif opening := _FENCE.match(line):
            fence = opening[1]
        elif len(line) <= _LONGEST_HEADING and (heading := _HEADING.fullmatch(line)):
            yield number, number + 1, len(heading[1]), re.sub(r"\s#+$", "", heading[2].rstrip()).rstrip()
        elif paragraph == 1 and _UNDERLINE.fullmatch(line) and len(lines[number - 1]) <= _LONGEST_HEADING:
            yield number - 1, number + 1, 1 if "=" in line else 2, lines[number - 1].strip()
        elif line.strip():
            paragraph += 1
            continue
        paragraph = 0


def _pieces(text: str) -> Iterator[tuple[int, str]]:
    """Each with the number of its first line."""
    start, line = 0, 1
    while start < len(text):
        piece = text[start : start + _MOST_BYTES].encode()[:_MOST_BYTES].decode(errors="ignore")
        if start + len(piece) < len(text):
            piece = piece[: _best_cut(piece)]
        if piece.strip():
            yield line + piece[: len(piece) - len(piece.lstrip())].count("\n"), piece.strip("\n").rstrip()
        start, line = start + len(piece), line + piece.count("\n")


def _best_cut(text: str) -> int:
    for pattern in _BREAKS:
        if ends := [match.end() for match in re.compile(pattern).finditer(text, len(text) // 3)]:
            return ends[-1]
    return len(text)
