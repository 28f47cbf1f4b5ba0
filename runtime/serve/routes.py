"""The HTTP API."""

from functools import partial
from typing import Annotated

import anyio.to_thread
from fastapi import APIRouter, Depends, Header, Query, Request
from fastapi.responses import StreamingResponse

from agentrun.acts.session import message_field
from agentrun.runtime.engine.approvals import answered, approved, rejected
from agentrun.runtime.journal.entries import Decided
from agentrun.runtime.serve import bodies, stream
from agentrun.runtime.serve.changes import changes_since
from agentrun.runtime.serve.drawing import draw, plan_view
from agentrun.runtime.serve.runs import Runs
from agentrun.schemas.conversion import to_plain
from agentrun.schemas.errors import Mistake
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.result import Question
from agentrun.schemas.values import MISSING, Json, equal

api = APIRouter()


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


async def _runs(request: Request) -> Runs:
    return Runs(request.app.state.dispatcher, request.scope["caller"])


Served = Annotated[Runs, Depends(_runs)]


IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="A repeat of the request gives the same run."),
]


@api.get("/me")
def get_caller(runs: Served) -> bodies.Me:
    return bodies.Me(
        name=runs.caller.name, is_operator=runs.caller.is_operator, may_approve=runs.caller.may_approve
    )


@api.get("/plans")
def list_plans(runs: Served) -> list[bodies.PlanView]:
    """The fields that your key fixes are left out of each `input_schema`."""
    schemas = ((bundle, runs.input_schema(bundle)) for bundle in runs.plans.values())
    return [
        plan_view(bundle).model_copy(update={"input_schema": schema, "message_field": message_field(schema)})
        for bundle, schema in schemas
    ]


@api.post("/runs", status_code=202)
async def start_run(
    runs: Served, body: bodies.NewRun, idempotency_key: IdempotencyKey = None
) -> bodies.RunState:
    """It is in the journal when this returns, and goes on whether or not anyone watches."""
    return (await runs.start(body, idempotency_key)).state


@api.get("/runs")
def list_runs(runs: Served, wanted: Annotated[bodies.RunFilter, Query()]) -> list[bodies.RunLine]:
    """The latest first."""
    if wanted.plan is not None:
        runs.plan(wanted.plan)
    return runs.history.lines(wanted)


@api.get("/waiting")
async def list_waiting(runs: Served) -> list[bodies.RunState]:
    """The runs that have a question for a person, over all plans, the oldest first."""
    return await runs.waiting()


@api.get("/runs/{run}")
async def get_run(runs: Served, run: str) -> bodies.WholeRun:
    return (await runs.watched(run)).whole()


@api.get("/runs/{run}/events", response_class=EventStream)
async def watch_run(runs: Served, run: str, last_event_id: Annotated[str, Header()] = "") -> EventStream:
    """`call`, `turn`, `request`, `text` and `run` events, each with the whole of that thing as it is now.

    It begins with all that has happened, and ends with a `run` event whose status isn't `running`.
    """
    return EventStream(stream.events(runs, await runs.watched(run), last_event_id))


@api.get("/runs/{run}/changes")
async def get_changes(runs: Served, run: str, since: str = "") -> bodies.Changes:
    """What `events` would send, without waiting. `since` is the `cursor` of an earlier reply."""
    return await changes_since(runs, run, since)


@api.get("/runs/{run}/graph")
async def get_graph(runs: Served, run: str) -> bodies.Layout:
    watched = await runs.watched(run)
    return await anyio.to_thread.run_sync(draw, list(watched.calls.values()), list(watched.turns.values()))


@api.get("/runs/{run}/requests/{number}")
async def get_request(runs: Served, run: str, number: int) -> bodies.Exchange:
    """What the model saw, thought and replied."""
    if live := runs.live(run):
        live.journal.commit()
    return await anyio.to_thread.run_sync(runs.history.exchange, run, number)


@api.get("/runs/{run}/decisions")
def list_decisions(runs: Served, run: str) -> list[Decided]:
    """Who approved, rejected or answered each of its questions here."""
    return runs.history.decisions(run)


@api.post("/runs/{run}/approve", status_code=202)
async def approve_call(runs: Served, run: str, body: bodies.Approval) -> bodies.RunState:
    return (await runs.answer(run, body.question, partial(_approval, body.params))).current().state


@api.post("/runs/{run}/reject", status_code=202)
async def reject_call(runs: Served, run: str, body: bodies.Rejection) -> bodies.RunState:
    return (await runs.answer(run, body.question, lambda _: rejected(_plain(body.reason)))).current().state


@api.post("/runs/{run}/answer", status_code=202)
async def answer_question(runs: Served, run: str, body: bodies.Answer) -> bodies.RunState:
    """For `std.ask`."""
    return (await runs.answer(run, body.question, partial(_answer, body.value))).current().state


@api.post("/runs/{run}/resume", status_code=202)
async def resume_run(runs: Served, run: str) -> bodies.RunState:
    """Nothing that was recorded runs again."""
    return (await runs.resume(run)).current().state


@api.post("/runs/{run}/cancel")
async def cancel_run(runs: Served, run: str) -> bodies.RunState:
    """A run that is running or waiting. It is then `interrupted`, and can be resumed."""
    return (await runs.cancel(run)).state


def _approval(params: Json, question: Question) -> Outcome:
    if question.kind == "answer":
        raise Mistake(f"{question.call.id} needs an answer, not an approval", "use `answer`")
    shown = question.call.params
    params = shown if params is None else _plain(params)
    changes = {key: value for key, value in params.items() if not equal(value, shown.get(key, MISSING))}
    return approved(question, changes, without=shown.keys() - params.keys())


def _answer(value: Json, question: Question) -> Outcome:
    if question.kind != "answer":
        raise Mistake(f"{question.call.id} needs an approval, not an answer", "use `approve` or `reject`")
    return answered(question, _plain(value))


def _plain(value: Json) -> Json:
    try:
        return to_plain(value)
    except ValueError as error:
        raise Mistake(f"this can't be used: {error}") from None
