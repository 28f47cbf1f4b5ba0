"""Markdown's blocks, as all the readers write them. Text is not escaped, since a model reads it as it is."""

from collections.abc import Iterable, Sequence
from typing import Final

MAX_SPAN: Final = 64
"""The most columns that a merged cell is repeated in, so that a false span can't fill the memory."""
EMBEDDED: Final = "[An embedded file, which was not read]"


def one_line(text: str) -> str:
    return " ".join(text.split())


def blocks(texts: Iterable[str]) -> str:
    """The texts that aren't blank, with an empty line between them."""
    return "\n\n".join(text.rstrip() for text in texts if text.strip())


def heading(level: int, text: str) -> str:
    return f"{'#' * min(level, 6)} {one_line(text)}" if text.strip() else ""


def list_item(depth: int, marker: str, text: str) -> str:
    return f"{'    ' * min(depth, 8)}{marker} {text.strip()}" if text.strip() else ""


def link(text: str, address: str) -> str:
    return f"[{text}]({address})" if text.strip() and address and address != text.strip() else text


def picture(description: str) -> str:
    return f"[Picture: {one_line(description)}]" if description.strip() else "[Picture]"


def has_text(text: str) -> bool:
    """Whether there is more than pictures."""
    return any(line.strip() and not line.startswith("[Picture") for line in text.splitlines())


def table(rows: Sequence[Sequence[str]]) -> str:
    """A table whose first row is its header. One with a single column is only a frame around its text."""
    rows = [row for row in rows if any(cell.strip() for cell in row)]
    width = max(map(len, rows), default=0)
    if width <= 1:
        return blocks(row[0] for row in rows)
    header, *body = ([_cell(text) for text in row] for row in rows)
    header += [""] * (width - len(header))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * width, *body))


def _cell(text: str) -> str:
    """A cell's text on one line. A table inside it keeps its rows, with their bars escaped."""
    lines = (one_line(line) for line in text.splitlines() if not line.startswith("| --- |"))
    return "<br>".join(filter(None, lines)).replace("\\|", "|").replace("|", "\\|")
