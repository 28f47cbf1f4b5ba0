"""Excel workbooks, as the text of their cells."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime, time, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from zipfile import ZipFile

from agentrun.runtime.files.archives import MAX_WORKBOOK_BYTES, Allowance
from agentrun.runtime.files.tables.columns import Wanted
from agentrun.runtime.files.tables.escapes import unescape
from agentrun.runtime.files.tables.headers import SAMPLE, Header, Line, find_header
from agentrun.runtime.files.tables.number_formats import Number, spell_number
from agentrun.runtime.files.tables.spelling import Spelling
from agentrun.runtime.files.tables.table import Table
from agentrun.runtime.files.text import file_error, reading
from agentrun.runtime.support.extras import needs_extra
from agentrun.schemas.errors import PlanError, Problem, some_of

if TYPE_CHECKING:
    from agentrun.runtime.files.tables.sheet_layout import Merge, SheetLayout

log = logging.getLogger("agentrun")


class EmptyWorkbook(PlanError):
    """No visible sheet has a cell, as in the workbook that is written for an empty list."""


class _Cell(NamedTuple):
    """One cell of a worksheet, as text, with what the workbook knows about it."""

    text: str = ""
    number: Number | None = None
    is_error: bool = False
    is_uncalculated: bool = False


def open_workbook(path: Path, name: str, wanted: Wanted) -> Table:
    """Open as a Table the first visible sheet among those with most of the schema's names."""
    with _workbook(path, name) as book:
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        layouts = {sheet.title: _layout_of(sheet) for sheet in visible}
        samples = {title: list(islice(_lines_in(book[title], layouts[title]), SAMPLE)) for title in layouts}
    headers = {title: find_header(lines, wanted) for title, lines in samples.items() if lines}
    if not headers:
        raise EmptyWorkbook(
            Problem("the workbook is empty", "it needs a header, then one line for each row", name)
        )
    title = max(headers, key=lambda title: (headers[title].matches, len(samples[title]) > 1))
    read = partial(_lines, path, name, title, layouts[title])
    table = Table(name, read, headers[title].line.number, wanted, Spelling())
    if twins := [other for other in headers if other != title and _is_alike(headers[other], headers[title])]:
        log.warning(
            "%s: only the sheet %s is read, and not %s with the same columns", name, title, some_of(twins)
        )
    if layouts[title].hidden_rows and (
        hidden := layouts[title].hidden_rows.intersection(table.line_numbers())
    ):
        rows = some_of(map(str, sorted(hidden)))
        log.warning("%s: hidden rows are read too (%s); delete them to leave them out", name, rows)
    return table


def _is_alike(other: Header, chosen: Header) -> bool:
    return other.matches == chosen.matches > 0 or other.line.cells == chosen.line.cells


@contextmanager
def _workbook(path: Path, name: str) -> Iterator[Any]:
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise file_error(name, needs_extra("xlsx", "Reading a workbook")) from None
    # It warns of every style and extension that it doesn't know, none of which changes a value.
    warnings.filterwarnings("ignore", module="openpyxl")
    with reading(path), path.open("rb") as file:
        try:
            with ZipFile(file) as archive:
                Allowance(name, MAX_WORKBOOK_BYTES).admit(archive, *archive.infolist())
            with closing(load_workbook(file, read_only=True, data_only=True)) as book:
                yield book
        except PlanError:
            raise
        except Exception as error:  # Damage shows as the error of whichever parser meets it.
            hint = "save it again as `.xlsx` without a password, or as CSV"
            raise file_error(name, f"the workbook can't be read: {error}", hint) from None


def _layout_of(sheet: Any) -> "SheetLayout":
    from agentrun.runtime.files.tables.sheet_layout import read_layout

    # openpyxl has no public way to a sheet's XML, and it reports `fullCalcOnLoad` even where that isn't set.
    archive = sheet.parent._archive
    settings = archive.read("xl/workbook.xml") if "xl/workbook.xml" in archive.namelist() else b""
    with sheet._get_source() as xml:
        return read_layout(
            xml, asks_to_be_calculated=bool(re.search(rb'fullCalcOnLoad="(1|true)"', settings))
        )


def _lines(path: Path, name: str, title: str, layout: "SheetLayout") -> Iterator[Line]:
    """A sheet's lines, all padded to its width, so that a note beside the table is in a column like any other."""
    with _workbook(path, name) as book:
        for line in _lines_in(book[title], layout):
            line.cells.extend([""] * (layout.width - len(line.cells)))
            yield line


def _lines_in(sheet: Any, layout: "SheetLayout") -> Iterator[Line]:
    sheet.reset_dimensions()  # Some programs state too small a size.
    merged: dict[Merge, _Cell] = {}
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = {index: _read(cell) for index, cell in enumerate(row) if cell.value is not None}
        for index, formula in layout.uncalculated.get(number, {}).items():
            cells[index] = _Cell(formula, is_uncalculated=True)
        merged = {merge: cell for merge, cell in merged.items() if number in merge.rows}
        for merge in layout.merges.get(number, ()):
            if cell := cells.get(merge.columns.start):
                merged[merge] = cell
        for merge, cell in merged.items():
            cells[merge.columns.start] = cell
        if any(cell.text.strip() for cell in cells.values()):
            yield _line(number, cells, list(merged))


def _line(number: int, cells: dict[int, _Cell], merges: list["Merge"]) -> Line:
    return Line(
        number,
        [cells[index].text if index in cells else "" for index in range(max(cells) + 1)],
        stored_numbers={index: cell.number for index, cell in cells.items() if cell.number},
        errors=[index for index, cell in cells.items() if cell.is_error],
        uncalculated=[index for index, cell in cells.items() if cell.is_uncalculated],
        spans=[merge.columns for merge in merges if len(merge.columns) > 1],
        from_above={merge.columns.start: merge.rows for merge in merges if merge.rows.start < number},
    )


def _read(cell: Any) -> _Cell:
    match value := cell.value:
        case bool():
            return _Cell(str(value).lower())
        case int() | float():
            number = spell_number(value, cell.number_format or "General")
            return _Cell(number.full, number)
        case datetime() if value.time() == time():
            return _Cell(value.date().isoformat())
        case date() | time():
            return _Cell(value.isoformat())
        case timedelta():
            minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
            return _Cell(f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}")
    return _Cell(unescape(str(value)), is_error=cell.data_type == "e")
