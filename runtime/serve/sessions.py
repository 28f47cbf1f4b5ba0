"""The routes for a caller's sessions. A message is sent by starting a run with `session`."""

from dataclasses import replace

from fastapi import APIRouter

from agentrun.runtime.launch import stored
from agentrun.runtime.serve.bodies import Refusal
from agentrun.runtime.serve.routes import Served
from agentrun.schemas.errors import Problem
from agentrun.schemas.session import Exchange, SessionInfo
from agentrun.schemas.values import quote

api = APIRouter(prefix="/sessions")


@api.get("")
def list_sessions(runs: Served, plan: str | None = None) -> list[SessionInfo]:
    """The one that was used last comes first. The operator sees another caller's as `CALLER/NAME`."""
    found = stored.stored_sessions(runs.store, None if plan is None else runs.plan(plan).root.name)
    own = (info for info in found if info.plan in runs.plans and info.name.startswith(runs.caller.prefix))
    return [replace(info, name=info.name.removeprefix(runs.caller.prefix)) for info in own]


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
