"""The routes for a caller's sessions. A message is sent by starting a run with `session`."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Final

from fastapi import APIRouter, Query

from agentrun.acts.session import message_field, split
from agentrun.runtime.journal.entries import EXCHANGE
from agentrun.runtime.journal.sessions import find_session
from agentrun.runtime.journal.store import Store
from agentrun.runtime.launch import stored
from agentrun.runtime.serve.bodies import Refusal, SessionLine
from agentrun.runtime.serve.routes import Served
from agentrun.schemas.errors import Problem
from agentrun.schemas.session import Exchange, SessionInfo
from agentrun.schemas.values import quote

api = APIRouter(prefix="/sessions")

_LONGEST_TITLE: Final = 80


@api.get("")
def list_sessions(
    runs: Served, plan: str | None = None, limit: Annotated[int | None, Query(ge=1)] = None
) -> list[SessionLine]:
    """The one that was used last comes first. The operator sees another caller's as `CALLER/NAME`."""
    found = stored.stored_sessions(runs.store, None if plan is None else runs.plan(plan).root.name)
    own = [info for info in found if info.plan in runs.plans and info.name.startswith(runs.caller.prefix)]
    fields = {name: message_field(runs.input_schema(bundle)) for name, bundle in runs.plans.items()}
    with Store(runs.store) as store:
        return [
            SessionLine(
                name=info.name.removeprefix(runs.caller.prefix),
                plan=info.plan,
                created=info.created,
                updated=info.updated,
                title=_title(runs.store, info, fields[info.plan], session[0].last_sequence()),
            )
            for info in own[:limit]
            if (session := find_session(store, info.plan, info.name))
        ]


@lru_cache(maxsize=4096)
def _title(path: Path, info: SessionInfo, field: str, mark: int) -> str:
    """The start of a session's first message, which may come with large files. A new `mark` reads it again."""
    with Store(path) as store:
        session = find_session(store, info.plan, info.name)
        first = next(session[0].all(EXCHANGE), None) if session else None
    return split(first.data["input"], field)[0][:_LONGEST_TITLE] if first else ""


@api.get("/{plan}/{name:path}")
def get_session(runs: Served, plan: str, name: str) -> list[Exchange]:
    """Its messages, each with what came of it."""
    if not (
        exchanges := stored.stored_exchanges(runs.store, runs.plan(plan).root.name, runs.caller.prefix + name)
    ):
        raise _absent(name)
    return exchanges


@api.delete("/{plan}/{name:path}", status_code=204)
def delete_session(runs: Served, plan: str, name: str) -> None:
    """Its runs go with it."""
    if not stored.delete_session(runs.store, runs.plan(plan).root.name, runs.caller.prefix + name):
        raise _absent(name)


def _absent(name: str) -> Refusal:
    return Refusal(404, Problem(f"you have no session {quote(name)} with this plan"))
