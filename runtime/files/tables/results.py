"""Writing a batch's result lines, `{instance, input, output | error | waiting}`, as they come."""

import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from agentrun.runtime.files.atomic import check_writable, replacing
from agentrun.runtime.files.tables.columns import unused
from agentrun.runtime.files.tables.sheets import SEPARATORS, write_sheet
from agentrun.runtime.files.tables.xlsx import Sheet, check_extra, is_xlsx, write_workbook
from agentrun.runtime.files.text import file_error
from agentrun.schemas.errors import PlanError, Problem
from agentrun.schemas.values import Json, JsonObject, to_json, to_text


class Results:
    """A writer of a batch's results as JSON Lines. Each line is flushed, so a pipe's reader gets it at once."""

    def __init__(self, stream: BinaryIO, file: Path | None = None) -> None:
        self._stream = stream
        self.file = file
        """The file that the results replace when they are closed. If this is set to None, they are dropped."""
        self.problems: Sequence[Problem] = ()
        """Why the results went to the fallback, if they did."""

    def write(self, line: JsonObject) -> None:
        self._stream.write(to_json(line).encode(errors="backslashreplace") + b"\n")
        self._stream.flush()


@contextmanager
def open_results(
    target: Path | BinaryIO,
    columns: Iterable[str] = (),
    outputs: Iterable[str] = (),
    fallback: BinaryIO | None = None,
) -> Iterator[Results]:
    """Write to a stream, or replace a file when the block ends. After an exception the file is as it was.

    A table starts with the input's `columns` and the keys in `outputs`, and gains any others that turn up.
    A file that can't be written raises PlanError at once, and a later fault OSError.
    Results that don't fit in a workbook go to `fallback` as JSON Lines, so that none is lost.
    """
    if not isinstance(target, Path):
        yield Results(target)
        return
    with ExitStack() as stack:
        is_device = target.is_char_device() or target.is_fifo()
        with _preparing(target):
            stream = stack.enter_context(target.open("wb") if is_device else _spool_beside(target))
        yield (results := Results(stream, None if is_device else target))
        if results.file:
            try:
                _publish(stream, results.file, columns, outputs)
            except PlanError as error:
                if fallback is None:
                    raise
                stream.seek(0)
                shutil.copyfileobj(stream, fallback)
                fallback.flush()
                results.file, results.problems = None, error.problems


@contextmanager
def _preparing(target: Path) -> Iterator[None]:
    if (suffix := target.suffix.lower()) in (".xls", ".xlsm", ".ods"):
        hint = "name an `.xlsx`, `.csv` or `.jsonl` file"
        raise file_error(target, f"results can't be written as a `{suffix}` workbook", hint)
    check_extra(target)
    try:
        yield
    except OSError as error:
        raise file_error(
            target, f"the file can't be written: {(error.strerror or str(error)).lower()}"
        ) from None


def _spool_beside(target: Path) -> BinaryIO:
    """A temporary file in the target's folder, since the system's temporary folder may be in memory.

    It has no name, so a kill leaves nothing behind.
    """
    check_writable(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    return TemporaryFile(dir=target.parent)


def _publish(spool: BinaryIO, target: Path, columns: Iterable[str], outputs: Iterable[str]) -> None:
    with replacing(target) as file:
        table = _table(spool, dict.fromkeys(columns), dict.fromkeys(outputs))
        if separator := SEPARATORS.get(target.suffix.lower()):
            write_sheet(file, table, separator)
        elif is_xlsx(target):
            write_workbook(file, [Sheet(table, "Results")], target)
        else:
            spool.seek(0)
            shutil.copyfileobj(spool, file)


def _table(spool: BinaryIO, inputs: JsonObject, outputs: JsonObject) -> Iterator[list[Json]]:
    for record, output, _ in _parts(spool):
        inputs.update(dict.fromkeys(record))
        outputs.update(dict.fromkeys(output))
    yield _header(inputs, outputs)
    for record, output, error in _parts(spool):
        yield [*map(record.get, inputs), *map(output.get, outputs), error]


def _parts(spool: BinaryIO) -> Iterator[tuple[JsonObject, JsonObject, str]]:
    spool.seek(0)
    for line in map(json.loads, spool):
        yield _cells(line.get("input"), "input"), _cells(line.get("output"), "output"), _error(line)


def _cells(value: Json, name: str) -> JsonObject:
    return value if isinstance(value, dict) else {} if value is None else {name: value}


def _error(line: JsonObject) -> str:
    if "waiting" in line:
        return "waiting: " + "; ".join(f"{call['call']} {call['question']}" for call in line["waiting"])
    error = line.get("error") or ""
    return to_text(error.get("message") or error if isinstance(error, dict) else error)


def _header(inputs: JsonObject, outputs: JsonObject) -> list[str]:
    """The result table's column names. One that is taken gets a prefix, as in `output.text`."""
    header: dict[str, None] = {"error": None}
    for side, names in (("input", inputs), ("output", outputs)):
        for name in names:
            header[unused(f"{side}.{name}" if name in header else name, header)] = None
    return [*list(header)[1:], "error"]
