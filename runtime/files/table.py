"""Rows of text cells under a header, read by an input schema."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from agentrun.runtime.files.cells import CellType
from agentrun.runtime.files.columns import Wanted, unused
from agentrun.runtime.files.headers import Line
from agentrun.runtime.files.row import Row
from agentrun.runtime.files.spelling import Spelling, decimal_mark_of, is_day_first
from agentrun.runtime.files.text import file_error
from agentrun.schemas.errors import Mistake
from agentrun.schemas.values import quote


@dataclass(slots=True)
class _Column:
    name: str
    index: int
    type: CellType
    spelling: Spelling
    marks: set[str | None] = field(default_factory=set)
    orders: set[bool | None] = field(default_factory=set)

    def note(self, cell: str) -> None:
        """Learn from one cell how this column's numbers and dates are spelled."""
        if "number" in self.type.kinds or "integer" in self.type.kinds:
            self.marks.add(decimal_mark_of(cell))
        if "date" in self.type.kinds:
            self.orders.add(is_day_first(cell))


class Table:
    """Making one reads the file through, so its faults are raised before any row is given."""

    def __init__(
        self,
        name: str,
        read: Callable[[], Iterator[Line]],
        header_line: int,
        wanted: Wanted,
        spelling: Spelling,
        *,
        marks_are_known: bool = False,
    ) -> None:
        self._read, self._header_line, self._wanted = read, header_line, wanted
        header = next(line for line in read() if line.number >= header_line)
        titles = [cell.strip() for cell in header.cells]
        self._headers = _distinct(titles)
        try:
            wanted.check_present(self._headers[: header.extent])
            found = wanted.match(titles)
        except Mistake as mistake:
            raise file_error(name, mistake.message, mistake.hint, header_line) from None
        self._inputs = [
            _Column(key, index, CellType(wanted.schemas.get(key, {}), wanted.root), spelling)
            for key, index in (found | wanted.others(self._headers, found)).items()
        ]
        self.total, width = self._survey(header.extent)
        self.columns = self._headers[:width]
        self._settle_spellings(marks_are_known)

    def _body(self) -> Iterator[Line]:
        return (line for line in self._read() if line.number > self._header_line)

    def _survey(self, width: int) -> tuple[int, int]:
        """The number of rows, and of columns up to the last that has a header or a value."""
        typed = [column for column in self._inputs if not column.type.takes_text]
        total = 0
        for line in self._body():
            total += 1
            if len(line.cells) > width:
                width = max(width, line.extent)
            for column in typed:
                if column.index < len(line.cells):
                    column.note(line.cells[column.index].strip())
        return total, width

    def _settle_spellings(self, marks_are_known: bool) -> None:
        """A column follows its own clear cells, and if it has none, those of the whole file."""
        all_marks = {mark for column in self._inputs for mark in column.marks if mark}
        all_orders = {order for column in self._inputs for order in column.orders} - {None}
        for column in self._inputs:
            marks, orders = column.marks - {None} or all_marks, column.orders - {None} or all_orders
            if marks and not marks_are_known:
                decimal, thousands = ("", "") if len(marks) > 1 else ",." if "," in marks else ".,"
                column.spelling = Spelling(decimal, thousands)
            if len(orders) == 1:
                column.spelling = replace(column.spelling, day_first=True in orders)

    def __iter__(self) -> Iterator[Row]:
        return map(self._row, self._body())

    def _row(self, line: Line) -> Row:
        number, cells = line
        width = len(self.columns)
        record = dict(zip_longest(self.columns, cells[:width], fillvalue=""))
        if len(cells) > width and line.extent > width:
            count = f"{line.extent}, but the header has {width}; the first extra is {quote(cells[width])}"
            return Row(
                record, {}, f"line {number}: too many cells: {count} (put text with a separator in quotes)"
            )
        values, faults = {}, []
        for column in self._inputs:
            cell = cells[column.index] if column.index < len(cells) else ""
            try:
                if cell.strip():
                    values[column.name] = column.type.read(cell, column.spelling)
                elif column.name in self._wanted.required:
                    raise Mistake(f"the cell is empty, but the input `{column.name}` is required")
            except Mistake as mistake:
                faults.append(f"column `{self._headers[column.index]}`: {mistake}")
        return Row(record, values, f"line {number}, {'; '.join(faults)}" if faults else None)


def _distinct(titles: list[str]) -> list[str]:
    headers: dict[str, None] = {}
    for number, title in enumerate(titles, 1):
        headers[unused(title or f"column {number}", headers)] = None
    return list(headers)
