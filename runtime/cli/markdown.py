"""Rendering a model's Markdown for the terminal, with none of its text lost and its control characters escaped."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Final

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.color import ColorSystem
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, TableElement
from rich.segment import Segment
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from agentrun.runtime.cli.streams import harmless

_THEME: Final = Theme({"markdown.code": "cyan"})
_NARROWEST: Final = 10
_LONGEST_REDRAWN: Final = 150
"""The lines of a block above which a draft renders only its end, since that happens for every frame."""


class _Parser(MarkdownIt):
    """A parser that takes HTML, entities, images and link definitions as plain text, and leaves addresses alone."""

    def __init__(self) -> None:
        super().__init__("commonmark", {"html": False})
        self.enable(["table", "strikethrough"])
        self.disable(["autolink", "entity", "image", "reference", "text_join"])

    def normalizeLink(self, url: str) -> str:
        return url


class _Heading(Heading):
    LEVEL_ALIGN = {}


class _Code(CodeBlock):
    """Code in the terminal's own colours and with no margin, so that it can be copied."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if self.lexer_name != "text":
            yield Text(self.lexer_name, "dim")
        yield Syntax(str(self.text).rstrip(), self.lexer_name, theme="ansi_dark", word_wrap=True)


class _Table(TableElement):
    """A table that wraps a long word, where rich would cut it short."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            table.show_edge = False
            for column in table.columns:
                column.overflow = "fold"
            yield table


class _Block(Markdown):
    """One top-level block, such as a paragraph or a list."""

    elements = Markdown.elements | {
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }

    def __init__(self, source: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(source)
        for token in self.parsed:
            if token.children:
                token.children = list(_as_written(token.children))


_PARSER: Final = _Parser()


def markdown_lines(text: str, width: int, last: int | None = None) -> list[str]:
    """Markdown as painted lines. With `last`, only so many lines at its end are rendered."""
    lines: list[str] = []
    for source in reversed(_blocks_in(harmless(text.replace("\r\n", "\n")))):
        if last and len(own := source.split("\n")) > max(_LONGEST_REDRAWN, last + 2):
            source = "\n".join([*own[:2], *own[-last:]])  # Its first lines say whether it is code or a table.
        lines[:0] = [*_block_lines(source, max(width, _NARROWEST)), *([""] if lines else [])]
        if last and len(lines) >= last:
            return lines[-last:]
    return lines


@lru_cache(maxsize=16)
def _blocks_in(text: str) -> list[str]:
    tokens: list[Token] = []
    _PARSER.block.parse(text, _PARSER, {}, tokens)
    starts, lines = {token.map[0] for token in tokens if token.map and token.level == 0}, text.split("\n")
    blocks = ("\n".join(lines[start:end]) for start, end in pairwise(sorted({0, *starts, len(lines)})))
    return [block.rstrip() for block in blocks if block.strip()]


@lru_cache(maxsize=256)
def _block_lines(source: str, width: int) -> list[str]:
    """A block stays as it was written if rendering loses a letter or a digit, as in a row with a cell too many."""
    rows = _rows(_Block(source), width)
    shown = Counter("".join(segment.text for row in rows for segment in row))
    if not any(map(_is_not_blank, rows)) or Counter(filter(str.isalnum, source)) - shown:
        rows = _rows(Text(source), width)
    return "\n".join(map(_painted, rows)).strip("\n").split("\n")


def _as_written(tokens: list[Token]) -> Iterator[Token]:
    """Inline tokens that keep line breaks, backslashes, and the marks in `__init__` and `2*3*4`."""
    are_literal: list[bool] = []
    for before, token in pairwise([Token("text", "", 0), *tokens]):
        if token.type == "softbreak":
            yield Token("hardbreak", "br", 0)
        elif token.type == "text_special":
            yield Token("text", "", 0, content=token.markup)
        elif token.tag in ("em", "strong"):
            if token.nesting > 0:
                end = before.content[-1:]
                are_literal.append("_" in token.markup or (end.isascii() and end.isalnum()) or end == "/")
            is_literal = are_literal[-1] if token.nesting > 0 else are_literal.pop()
            yield Token("text", "", 0, content=token.markup) if is_literal else token
        else:
            yield token


def _rows(renderable: RenderableType, width: int) -> list[list[Segment]]:
    console = Console(width=width, height=1, theme=_THEME, legacy_windows=False)
    return console.render_lines(renderable, pad=False)


def _is_not_blank(row: list[Segment]) -> bool:
    return any(segment.text.strip() for segment in row)


def _painted(row: list[Segment]) -> str:
    """The text is escaped again, since the parser decodes entities in a link's address."""
    length = len("".join(segment.text for segment in row).rstrip(" "))
    parts = []
    for text, style, _ in row:
        text, length = harmless(text[: max(length, 0)]), length - len(text)
        parts.append(style.render(text, color_system=ColorSystem.STANDARD) if style else text)
    return "".join(parts)
