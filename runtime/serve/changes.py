"""What has changed in a run since a watcher last asked. It suits a watcher that can't keep a connection open."""

import anyio.to_thread

from agentrun.runtime.serve.bodies import CallView, Changes, RequestView, TextView, TurnView
from agentrun.runtime.serve.runs import Runs
from agentrun.runtime.serve.stored_run import epoch_of


async def changes_since(runs: Runs, id: str, cursor: str) -> Changes:
    live = runs.live(id)
    if live and live.watched.state.status != "running":
        await live.ended.wait()  # Until then, it can't be resumed.
    if not live and await anyio.to_thread.run_sync(_is_current, runs, id, cursor):
        return Changes(cursor=cursor)
    watched = await runs.watched(id)
    if cursor == watched.cursor:
        return Changes(cursor=cursor)
    version = watched.version_at(cursor)
    items = watched.since(version)
    return Changes(
        cursor=watched.cursor,
        is_whole=not version,
        state=watched.state,
        calls=[item for item in items if isinstance(item, CallView)],
        turns=[item for item in items if isinstance(item, TurnView)],
        requests=[item for item in items if isinstance(item, RequestView)],
        texts=[item for item in items if isinstance(item, TextView)],
    )


def _is_current(runs: Runs, id: str, cursor: str) -> bool:
    """Whether a stored run is as it was, which is far cheaper to learn than how it is."""
    with runs.history.opened(id) as stored:
        return cursor.startswith(f"{epoch_of(stored.journal)}-")
