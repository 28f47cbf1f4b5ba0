"""Ruled tables, whose cells pdfplumber finds where the rules cross."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Final, NamedTuple

from pdfminer.utils import Point, Rect
from pdfplumber import table as finder

from agentrun.runtime.files.documents import markdown
from agentrun.runtime.files.documents.pdf.canvas import Word
from agentrun.runtime.files.documents.pdf.lines import Line, lines_of

_TOLERANCE: Final = 3
"""In points, as in pdfplumber's defaults."""
_MAX_CROSSINGS: Final = 4000
"""More than this is a map or a chart, and the search for cells grows with its square."""
_MAX_LINES: Final = 4
"""A cell with this many lines of several columns holds a table of its own."""
_AMOUNT: Final = re.compile(r"(?:[A-Z]{3})?\W*\d[\d\W]*(?:[A-Z]{3})?")


class Table(NamedTuple):
    """A table as Markdown, and where it starts."""

    text: str
    left: float
    right: float
    top: float


def take_tables(words: list[Word], rules: list[tuple[Point, Point]]) -> tuple[list[Table], list[Word]]:
    """The ruled tables, and the words that are in none."""
    tables = []
    for cells in sorted(_grids(rules), key=len, reverse=True):
        xs, ys = (sorted({cell[at] for cell in cells for at in sides}) for sides in ((0, 2), (1, 3)))
        columns, rows = ({edge: index for index, edge in enumerate(edges)} for edges in (xs, ys))
        owners = {
            (row, column): cell
            for cell in cells
            for row in range(rows[cell[1]], rows[cell[3]])
            for column in range(columns[cell[0]], columns[cell[2]])
        }
        contents: dict[Rect | None, list[Word]] = defaultdict(list)
        for word in words:
            x, y = (word.left + word.right) / 2, word.baseline - word.size / 3
            contents[owners.get((bisect_right(ys, y) - 1, bisect_right(xs, x) - 1))].append(word)
        outside = contents.pop(None, [])
        if grid := _grid({cell: inside for cell, inside in contents.items() if cell}):
            tables.append(Table(markdown.table(grid), xs[0], xs[-1], ys[0]))
            words = outside
    return tables, words


def _grid(contents: dict[Rect, list[Word]]) -> list[list[str]]:
    """The rows of text, or none if lines say it better: the rules may only frame the page."""
    lefts, tops = (sorted({cell[side] for cell in contents}) for side in (0, 1))
    if len(lefts) < 2 or len(tops) < 2:
        return []
    lines = {cell: lines_of(words) for cell, words in contents.items()}
    if any(sum(len(line.phrases) > 2 for line in inside) >= _MAX_LINES for inside in lines.values()):
        return []
    columns = {left: index for index, left in enumerate(lefts)}
    bands: list[list[list[Line]]] = [[[] for _ in lefts] for _ in tops]
    for (left, top, _, bottom), inside in lines.items():
        for band in bands[bisect_left(tops, top) : bisect_left(tops, bottom)]:
            band[columns[left]] = inside
    return [["\n".join(line.text for line in cell) for cell in row] for band in bands for row in _rows(band)]


def _rows(band: list[list[Line]]) -> list[list[list[Line]]]:
    """The rows between two rules. Invoices often rule only their columns, and then each amount starts a row."""
    amounts = [cell for cell in band if len(cell) > 1 and all(_AMOUNT.fullmatch(line.text) for line in cell)]
    starts = [line.main.baseline - line.main.size / 2 for line in max(amounts, key=len, default=[])[1:]]
    if not starts or sum(len(cell) > len(starts) for cell in band) < 2:
        return [band]
    rows: list[list[list[Line]]] = [[[] for _ in band] for _ in range(len(starts) + 1)]
    for column, cell in enumerate(band):
        for line in cell:
            rows[bisect_right(starts, line.main.baseline)][column].append(line)
    return rows


def _grids(rules: list[tuple[Point, Point]]) -> list[list[Rect]]:
    edges = finder.merge_edges(list(_edges(rules)), _TOLERANCE, _TOLERANCE, _TOLERANCE, _TOLERANCE)
    edges = [edge for edge in edges if edge["width"] + edge["height"] >= _TOLERANCE]
    if len(edges) > _MAX_CROSSINGS:
        return []
    crossings = finder.edges_to_intersections(edges, _TOLERANCE, _TOLERANCE)
    if len(crossings) > _MAX_CROSSINGS:
        return []
    return finder.cells_to_tables(finder.intersections_to_cells(crossings))


def _edges(rules: list[tuple[Point, Point]]) -> Iterator[dict[str, Any]]:
    for start, end in rules:
        (left, right), (top, bottom) = map(sorted, zip(start, end, strict=True))
        if (is_level := bottom - top < 0.5) != (right - left < 0.5):
            right, bottom = (right, top) if is_level else (left, bottom)
            box = {"x0": left, "x1": right, "top": top, "bottom": bottom}
            yield box | {
                "width": right - left,
                "height": bottom - top,
                "orientation": "h" if is_level else "v",
            }
