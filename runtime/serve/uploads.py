"""The rows that a caller has sent, read as `--each` reads a file."""

import logging
import threading
from base64 import b64decode
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from agentrun.runtime.batch.batch import complaint_about
from agentrun.runtime.batch.spec import BatchSpec, global_input
from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.files.tables.columns import Wanted
from agentrun.runtime.files.tables.rows import Row, read_rows
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.runtime.serve.batch_bodies import Column, NewBatch, Preview
from agentrun.runtime.serve.bodies import Refusal
from agentrun.schemas.errors import PlanError, Problem
from agentrun.schemas.values import JsonObject, to_json

MOST_ROWS: Final = 50_000
"""They are stored in one transaction, for which the server's other runs must wait."""
_MOST_COMPLAINTS: Final = 5

log = logging.getLogger("agentrun")


@dataclass(frozen=True)
class Upload:
    rows: list[Row]
    batching: BatchSpec
    preview: Preview


class _Wanted(Wanted):
    """A plan's inputs, of which those that a key fixes may have anything in their cells."""

    how_to_share = "for `{}` in the request's `input`"

    def __init__(self, schema: JsonObject | None, given: Collection[str], fixed: Collection[str]) -> None:
        super().__init__(schema, given)
        for name in self.schemas.keys() & fixed:
            self.schemas[name] = {}
            self.dates.pop(name, None)


def read_upload(asked: NewBatch, bundle: PlanBundle, spec: RunSpec, fixed: Collection[str]) -> Upload:
    """`fixed` names the inputs that no row may set."""
    (name, content), shared = _content_of(asked), global_input(bundle, spec)
    wanted = _Wanted(bundle.root.schemas.get("input"), shared, fixed)
    with _warnings_caught() as warnings:
        columns, rows = _read(name, content, wanted)
    inputs = {column: input for row in rows for column, input in row.names.items()}
    rows = [_without(fixed, row) for row in rows] if fixed else rows
    faults = (complaint_about(row, bundle.root, shared) for row in rows)
    complaints = [f"row {number}: {fault}" for number, fault in enumerate(faults, 1) if fault]
    preview = Preview(
        rows=len(rows),
        columns=[Column(name=c, input=inputs.get(c), is_fixed=inputs.get(c) in fixed) for c in columns],
        unmatched=[input for input in wanted.schemas if input not in {*inputs.values(), *shared}],
        bad_rows=len(complaints),
        complaints=complaints[:_MOST_COMPLAINTS],
        warnings=warnings,
    )
    batching = BatchSpec(source=name, upload=sha256(content).hexdigest(), columns=columns, total=len(rows))
    return Upload(rows, batching, preview)


def _content_of(asked: NewBatch) -> tuple[str, bytes]:
    if asked.file is None:
        return "rows.json", to_json(asked.rows).encode(errors="backslashreplace")
    if not asked.file.name.isprintable():
        raise Refusal(422, Problem("the file's name has a character that can't be shown", "rename it"))
    try:
        return asked.file.name, b64decode("".join(asked.file.base64.split()), validate=True)
    except ValueError:
        hint = "send the file's bytes in Base64, with no `data:` before them"
        raise Refusal(422, Problem("`file.base64` isn't Base64", hint)) from None


def _read(name: str, content: bytes, wanted: Wanted) -> tuple[list[str], list[Row]]:
    """The columns and the rows."""
    try:
        with TemporaryDirectory() as folder:
            (path := Path(folder, "upload")).write_bytes(content)
            rows = read_rows(path, name, wanted)
            if not rows.total:
                raise Refusal(422, Problem(f"{name} has no rows"))
            if rows.total > MOST_ROWS:
                cause = f"{name} has {rows.total:,} rows, and a served batch takes up to {MOST_ROWS:,}"
                raise Refusal(413, Problem(cause, "split it, or run it with `agentrun PLAN --each`"))
            return rows.columns, list(rows)
    except PlanError as error:
        placed = (Problem(f"{replace(p, file=name).place}: {p.message}", p.hint) for p in error.problems)
        raise Refusal(422, *placed) from None


def _without(fixed: Collection[str], row: Row) -> Row:
    return replace(
        row,
        input={name: value for name, value in row.input.items() if name not in fixed},
        names={column: name for column, name in row.names.items() if name not in fixed},
    )


@contextmanager
def _warnings_caught() -> Iterator[list[str]]:
    """What a reader warns of in this thread, such as a sheet left unread, is for the caller and not the log."""
    warnings: list[str] = []
    thread = threading.get_ident()

    def is_for_the_log(record: logging.LogRecord) -> bool:
        if is_ours := record.thread == thread:
            warnings.append(record.getMessage())
        return not is_ours

    log.addFilter(is_for_the_log)
    try:
        yield warnings
    finally:
        log.removeFilter(is_for_the_log)
