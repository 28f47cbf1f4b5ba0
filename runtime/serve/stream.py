"""A run as Server-Sent Events: all that a watcher hasn't seen, then each change, until it stops running."""

from collections.abc import AsyncIterator
from typing import Final

import anyio
from pydantic import BaseModel

from agentrun.runtime.serve.bodies import CallView, RequestView, TextView, TurnView
from agentrun.runtime.serve.live import Live
from agentrun.runtime.serve.run_state import WatchedRun
from agentrun.runtime.serve.runs import Runs

_NAMES: Final = {CallView: "call", TurnView: "turn", RequestView: "request", TextView: "text"}
_GATHERING_SECONDS: Final = 0.04
_KEEP_ALIVE_SECONDS: Final = 15
_POLL_SECONDS: Final = 1


async def events(runs: Runs, watched: WatchedRun, last_id: str) -> AsyncIterator[str]:
    """The event stream for one watcher. A run that another process drives is polled from the store."""
    id, sent = watched.state.id, ""
    while (live := runs.live(id)) is None:
        if (news := _news(watched, 0)) != sent:
            yield (sent := news)
        if watched.state.status != "running" or runs.is_closing:
            return
        await anyio.sleep(_POLL_SECONDS)
        watched = await runs.watched(id)
    async for news in _follow(live, live.watched.version_at(last_id)):
        yield news


async def _follow(live: Live, version: int) -> AsyncIterator[str]:
    while True:
        if live.watched.state.status != "running":
            await live.ended.wait()
        is_last, watched = live.ended.is_set(), live.current()
        news, version = _news(watched, version, watched.cursor), watched.version
        yield news
        if is_last:
            return
        with anyio.move_on_after(_KEEP_ALIVE_SECONDS):
            await live.changed(version)
        with anyio.move_on_after(_GATHERING_SECONDS):
            await live.ended.wait()


def _news(watched: WatchedRun, version: int, id: str = "") -> str:
    """The events for all that has changed since `version`.

    Only the `run` event, which comes last, has an id, so a reconnect never skips half of a change.
    """
    items = "".join(_event(_NAMES[type(item)], item) for item in watched.since(version))
    return items + (f"id: {id}\n" if id else "") + _event("run", watched.state)


def _event(name: str, body: BaseModel) -> str:
    return f"event: {name}\ndata: {body.model_dump_json()}\n\n"
