"""Noting each latent Call of a batch with its result, for examples to be made from."""

import re
from typing import NotRequired, TypedDict

from pydantic import InstanceOf

from agentrun.runtime.evaluation.ledger import Ledger
from agentrun.schemas.act import Act
from agentrun.schemas.call import Call
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.run_context import RunContext
from agentrun.schemas.values import Json, JsonObject
from agentrun.schemas.work import Work


class SeenCall(TypedDict):
    """One latent Call. One that failed, or picked an output path, has no `result`."""

    row: int
    tool: str
    home: str
    params: JsonObject
    result: NotRequired[Json]


class Recorder(Act):
    """Stands around the cache. Its notes are in the journal, since a resume doesn't run the finished rows."""

    cache: InstanceOf[Act]
    ledger: InstanceOf[Ledger]

    async def around_call(self, call: Call, work: Work, run: RunContext) -> Outcome:
        outcome: Outcome = await self.cache.around_call(call, work, run)
        if (tool := work.tool).is_latent and (row := _row_of(call)):
            seen = SeenCall(row=int(row), tool=tool.name, home=tool.home, params=tool.unbound(call.params))
            if outcome.error is None and outcome.form == "plain":
                seen["result"] = outcome.value
            self.ledger.note_call(call.id, seen)
        return outcome


def calls_by_row(ledger: Ledger, rows: int) -> list[list[SeenCall]]:
    """In the order of their ids, which doesn't depend on when they ended."""
    found: list[list[SeenCall]] = [[] for _ in range(rows)]
    for _, seen in sorted(ledger.calls.items()):
        found[seen["row"] - 1].append(seen)
    return found


def _row_of(call: Call) -> str | None:
    """A workflow's ids begin with their row. An agent's rows share a Loop, and only its own Calls name theirs."""
    if match := re.match(r"(\d+):", call.id):
        return match[1]
    return None if "." in call.id else call.instance
