"""Excel workbooks, as the text of their cells."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime, time
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from agentrun.runtime.extras import needs_extra
from agentrun.runtime.files.columns import Wanted
from agentrun.runtime.files.headers import SAMPLE, Line, find_header
from agentrun.runtime.files.spelling import Spelling
from agentrun.runtime.files.table import Table
from agentrun.runtime.files.text import file_error, reading


def open_workbook(path: Path, name: str, wanted: Wanted) -> Table:
    """The first visible sheet among those with most of the schema's names."""
    with _workbook(path, name) as book:
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        samples = {sheet.title: list(islice(_lines_in(sheet), SAMPLE)) for sheet in visible}
    headers = {title: find_header(lines, wanted) for title, lines in samples.items() if lines}
    if not headers:
        raise file_error(name, "the workbook is empty", "it needs a header, then one line for each row")
    title = max(headers, key=lambda title: (headers[title].matches, len(samples[title]) > 1))
    read = partial(_lines, path, name, title)
    return Table(name, read, headers[title].line.number, wanted, Spelling())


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
            with closing(load_workbook(file, read_only=True, data_only=True)) as book:
                yield book
        except Exception as error:  # Damage shows as the error of whichever parser meets it.
            hint = "save it again as `.xlsx` without a password, or as CSV"
            raise file_error(name, f"the workbook can't be read: {error}", hint) from None


def _lines(path: Path, name: str, title: str) -> Iterator[Line]:
    with _workbook(path, name) as book:
        yield from _lines_in(book[title])


def _lines_in(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # Some programs state too small a size.
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_text(cell) for cell in row]
        if any(map(str.strip, cells)):
            yield Line(number, cells, [index for index, cell in enumerate(row) if cell.data_type == "n"])


def _text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int() | float() if value == int(value):
            padded = re.fullmatch("0+", cell.number_format or "")
            return str(int(value)).zfill(padded.end() if padded else 0)
        case float():
            return f"{value:.15g}"  # The digits that a spreadsheet shows.
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case date() | time():
            return value.isoformat()
    return str(value).replace("_x000D_", "")
