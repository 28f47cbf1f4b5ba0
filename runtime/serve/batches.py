"""The API's routes for batches. A batch is a run, so those of runs watch, answer, cancel and resume it."""

from collections.abc import Callable
from typing import Annotated, Final, TypeVar

import anyio.to_thread
from fastapi import APIRouter, Query, Response

from agentrun.runtime.journal.runs import describe_run
from agentrun.runtime.serve.batch_bodies import Format, NewBatch, Preview, RowFilter, RowView
from agentrun.runtime.serve.bodies import Refusal, RunState
from agentrun.runtime.serve.routes import IdempotencyKey, Served
from agentrun.runtime.serve.runs import Runs
from agentrun.runtime.serve.stored_batch import results_file, row_views
from agentrun.runtime.serve.stored_run import Stored
from agentrun.schemas.errors import Problem

Found = TypeVar("Found")

api = APIRouter(prefix="/batches")

_MEDIA_TYPES: Final[dict[Format, str]] = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "jsonl": "application/jsonl",
}


@api.post("/preview")
async def preview_batch(runs: Served, body: NewBatch) -> Preview:
    """How the rows would be read. Nothing is run or stored."""
    _, upload = await runs.read(body)
    return upload.preview


@api.post("", status_code=202)
async def start_batch(runs: Served, body: NewBatch, idempotency_key: IdempotencyKey = None) -> RunState:
    """It is in the journal with all of its rows when this returns."""
    return (await runs.start_batch(body, idempotency_key)).state


@api.get("/{run}/rows")
async def list_rows(runs: Served, run: str, wanted: Annotated[RowFilter, Query()]) -> list[RowView]:
    """In the order of the input."""
    return await _read(runs, run, lambda stored: row_views(stored, wanted))


@api.get("/{run}/results", response_class=Response)
async def download_results(runs: Served, run: str, format: Format = "csv") -> Response:
    """The file that `-o` would write. A row that was never run says so as its error."""

    def write(stored: Stored) -> bytes:
        if describe_run(stored.journal).status == "running":
            raise Refusal(409, Problem(f"the batch {run} is still running", "wait for it, or cancel it"))
        return results_file(stored, format)

    content = await _read(runs, run, write)
    headers = {"Content-Disposition": f'attachment; filename="{run}.{format}"'}
    return Response(content, media_type=_MEDIA_TYPES[format], headers=headers)


async def _read(runs: Runs, id: str, read: Callable[[Stored], Found]) -> Found:
    def in_thread() -> Found:
        with runs.history.opened(id) as stored:
            if stored.spec.batch is None:
                raise Refusal(404, Problem(f"the run {id} is no batch"))
            return read(stored)

    if live := runs.live(id):
        await live.journal.flush()
    return await anyio.to_thread.run_sync(in_thread)
