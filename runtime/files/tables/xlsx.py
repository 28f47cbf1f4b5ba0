"""Writing Excel workbooks, in which every value keeps its type and no text runs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from itertools import chain, count, islice, zip_longest
from pathlib import Path
from typing import Any, BinaryIO, Final, NamedTuple

from agentrun.runtime.files.tables.escapes import escape
from agentrun.runtime.files.text import file_error
from agentrun.runtime.support.extras import needs_extra
from agentrun.schemas.errors import Mistake
from agentrun.schemas.values import Json, to_text

MOST_ROWS: Final = 1_048_576
MOST_COLUMNS: Final = 16_384
MOST_CHARACTERS: Final = 32_767
OTHER_FORMATS: Final = "write `.csv` or `.jsonl`, which have no such limit"

_ROUNDED_FROM: Final = 10**15
_SHOWN_WITH_AN_EXPONENT_FROM: Final = 10**11
_ROWS_MEASURED: Final = 100
_WIDEST_COLUMN: Final = 60
_LONGEST_TITLE: Final = 31
_NOT_IN_A_TITLE: Final = re.compile(r"[][:*?/\\\0-\x1f\ud800-\udfff\ufffe\uffff]")
_MAY_BE_CONVERTED: Final = re.compile(r"\s*[-=+@#'\d]")


class Sheet(NamedTuple):
    """One table of a workbook."""

    rows: Iterable[Sequence[Json]]
    title: str = "Sheet1"
    has_header: bool = True


def is_xlsx(name: str | Path) -> bool:
    return Path(name).suffix.lower() == ".xlsx"


def missing_extra() -> str | None:
    """What to install before a workbook can be written, if anything."""
    return None if find_spec("openpyxl") else needs_extra("xlsx", "Writing a workbook")


def check_extra(name: str | Path) -> None:
    """Raise PlanError if `name` is a workbook's, and none can be written here."""
    if is_xlsx(name) and (complaint := missing_extra()):
        raise file_error(name, complaint)


def write_workbook(file: BinaryIO, sheets: Sequence[Sheet], name: str | Path) -> None:
    """Raises PlanError for data that a workbook can't hold, and what is then in `file` must be dropped."""
    check_extra(name)
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    try:
        for sheet, title in zip(sheets, _titles(sheets), strict=True):
            _fill(book.create_sheet(title), sheet)
    except Mistake as mistake:
        place = f"in the sheet `{title}`, " if len(sheets) > 1 else ""
        raise file_error(name, place + mistake.message, OTHER_FORMATS) from None
    finally:
        book.save(file)  # Nothing else removes openpyxl's temporary files.


def _titles(sheets: Sequence[Sheet]) -> Iterator[str]:
    """The nearest titles that Excel allows."""
    taken = {"history"}  # Excel keeps this one for itself.
    for sheet in sheets:
        wanted = _NOT_IN_A_TITLE.sub("_", sheet.title)
        endings = chain([""], (f" ({number})" for number in count(2)))
        titles = ((wanted[: _LONGEST_TITLE - len(end)].strip("'") or "Sheet") + end for end in endings)
        title = next(title for title in titles if title.lower() not in taken)
        taken.add(title.lower())
        yield title


def _fill(worksheet: Any, sheet: Sheet) -> None:
    from openpyxl.utils import get_column_letter

    rows = iter(sheet.rows)
    top = list(islice(rows, _ROWS_MEASURED))
    header = top[0] if top and sheet.has_header else ()
    for number, column in enumerate(islice(zip_longest(*top), MOST_COLUMNS), 1):
        longest = max(len(to_text(value)) for value in column)
        worksheet.column_dimensions[get_column_letter(number)].width = min(longest + 4, _WIDEST_COLUMN)
    worksheet.freeze_panes = "A2" if header else None
    for number, row in enumerate(chain(top, rows), 1):
        if number > MOST_ROWS:
            raise Mistake(f"there are more than the {MOST_ROWS:,} rows that a sheet holds")
        if len(row) > MOST_COLUMNS:
            raise Mistake(f"there are {len(row):,} columns, and a sheet holds {MOST_COLUMNS:,}")
        cells = []
        for at, value in enumerate(row):
            try:
                cells.append(_cell(worksheet, value, is_title=bool(header) and number == 1))
            except Mistake as mistake:
                column_name = header[at] if header and number > 1 else get_column_letter(at + 1)
                raise Mistake(f"row {number}, column `{column_name}`: {mistake.message}") from None
        worksheet.append(cells)
    if header:
        worksheet.auto_filter.ref = f"A1:{get_column_letter(len(header))}{number}"


def _cell(worksheet: Any, value: Json, *, is_title: bool) -> Any:
    """A cell with its type set, since openpyxl would take `=1+1` for a formula, and `#N/A` for an error."""
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font

    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, float) or (isinstance(value, int) and abs(value) < _ROUNDED_FROM):
        cell = WriteOnlyCell(worksheet, repr(value))  # openpyxl would drop a float's last digit.
        cell.data_type = "n"
        if isinstance(value, int) and abs(value) >= _SHOWN_WITH_AN_EXPONENT_FROM:
            cell.number_format = "0"
        return cell
    text = escape(to_text(value))
    if (length := len(text.encode("utf-16-le")) // 2) > MOST_CHARACTERS:
        raise Mistake(f"the text has {length:,} characters, and a cell holds {MOST_CHARACTERS:,}")
    cell = WriteOnlyCell(worksheet, text)
    cell.data_type = "s"
    if _MAY_BE_CONVERTED.match(text):
        cell.quotePrefix = True  # It stays text even when someone edits the cell.
    if is_title:
        cell.font = Font(name="Calibri", size=11, bold=True)
    return cell
