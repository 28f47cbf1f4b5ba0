"""Going on from an earlier run: its state, meta and conversation."""

import re

from agentrun.acts.meta import branched
from agentrun.runtime.journal.runs import find_run
from agentrun.runtime.journal.store import Store
from agentrun.runtime.launch.job import order_of, refusing_bad_store
from agentrun.runtime.launch.options import FilePath
from agentrun.schemas.errors import PlanError, Problem
from agentrun.schemas.messages import Meta
from agentrun.schemas.values import JsonObject


def inheritance(store: FilePath | None, run: str | None, branch: str | None) -> JsonObject:
    """The fields that an Order takes from the run that it goes on from."""
    if run is None:
        if branch is not None:
            raise PlanError(Problem("a branch needs a run to branch from", "name it with --from RUN"))
        return {}
    if store is None:
        raise PlanError("going on from a run needs the store that holds it")
    with refusing_bad_store(), Store(store, create=False) as opened:
        journal = find_run(opened, run)
        ended, history = journal.latest("ended"), journal.latest("conversation")
        if order_of(journal).batch is not None:
            raise PlanError(f"the run {journal.id} is a batch, which has no single state to go on from")
    if ended is None:
        raise PlanError(Problem(f"the run {journal.id} has no state yet", f"`agentrun resume {journal.id}`"))
    meta = ended["meta"] and Meta.model_validate(ended["meta"])
    if branch is not None:
        if not re.fullmatch(r"[^\W\d][\w-]*", branch):
            raise PlanError(
                f"a branch's name is letters, digits, `_` and `-`, with a letter first: `{branch}`"
            )
        meta = branched(meta or Meta(), branch)
    return {"origin": journal.id, "data": {"state": ended["state"]}, "meta": meta, "history": history or []}
