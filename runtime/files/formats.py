"""Data to and from a file, in the format that its extension names."""

import io
import json
from pathlib import Path

from agentrun.runtime.files.json import parse_json
from agentrun.runtime.files.tables.columns import Wanted
from agentrun.runtime.files.tables.rows import JSON_LINES, WORKBOOKS, read_rows
from agentrun.runtime.files.tables.sheets import SEPARATORS, write_sheet
from agentrun.runtime.files.tables.workbook import EmptyWorkbook
from agentrun.runtime.files.tables.xlsx import Sheet, is_xlsx, write_workbook
from agentrun.runtime.files.text import file_error, read_text
from agentrun.runtime.files.yaml import dump_yaml, parse_yaml
from agentrun.schemas.values import Json, quote, to_json

_UNWRITABLE = (".xlsm", ".xls", ".ods", ".toml", ".xml", ".ini", ".pdf", ".docx", ".parquet")


def read_data(path: Path, name: str) -> Json:
    """Parse a file in the format that the extension of `name` says.

    A table gives a list of objects whose values are text. Any other file is YAML or JSON.
    """
    suffix = Path(name).suffix.lower()
    if suffix in JSON_LINES:
        return _parse_lines(read_text(path), name)
    if suffix not in (*SEPARATORS, *WORKBOOKS):
        return parse_yaml(read_text(path), name).value
    try:
        rows = read_rows(path, name, Wanted(None))
    except EmptyWorkbook:
        return []
    records = []
    for row in rows:
        if row.error:
            raise file_error(name, row.error)
        records.append(row.record)
    return records


def _parse_lines(text: str, name: str) -> list[Json]:
    values = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                values.append(parse_json(line))
        except ValueError as error:
            reason = getattr(error, "msg", error)
            raise file_error(name, f"this line is not valid JSON: {reason}", line=number) from None
    return values


def encode_data(value: Json, name: str) -> bytes:
    """A value as a file's bytes: JSON, unless the extension of `name` says another format."""
    suffix = Path(name).suffix.lower()
    items = value if isinstance(value, list) else [value]
    if suffix in _UNWRITABLE:
        raise file_error(
            name, f"data can't be written as `{suffix}`", "use `.json`, `.jsonl`, `.yaml`, `.csv` or `.xlsx`"
        )
    if is_xlsx(name):
        workbook = io.BytesIO()
        write_workbook(workbook, _sheets(value, name), name)
        return workbook.getvalue()
    if suffix in SEPARATORS:
        sheet = io.BytesIO()
        write_sheet(sheet, _grid(items, name), SEPARATORS[suffix])
        return sheet.getvalue()
    if suffix in JSON_LINES:
        return "".join(f"{to_json(item)}\n" for item in items).encode()
    if suffix in (".yaml", ".yml"):
        return dump_yaml(value).encode()
    return f"{json.dumps(value, ensure_ascii=False, indent=2)}\n".encode()


def _sheets(value: Json, name: str) -> list[Sheet]:
    """A sheet for each key of an object that holds only lists of objects, or else one sheet."""
    if isinstance(value, dict) and value and all(map(_is_table, value.values())):
        return [Sheet(_grid(rows, name), title) for title, rows in value.items()]
    items = value if isinstance(value, list) else [value]
    return [Sheet(_grid(items, name), has_header=_is_table(items))]


def _is_table(value: Json) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _grid(items: list[Json], name: str) -> list[list[Json]]:
    if not any(isinstance(item, dict) for item in items):
        return [item if isinstance(item, list) else [item] for item in items]
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise file_error(name, f"row {number} is {quote(item)}, but other rows are objects")
    header = list(dict.fromkeys(key for item in items for key in item))
    return [header, *([item.get(key) for key in header] for item in items)]
