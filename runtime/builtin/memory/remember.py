"""`std.remember`."""

import logging
from base64 import b32encode
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Annotated

from pydantic import Field

from agentrun.runtime.builtin.memory.act import memory_in
from agentrun.runtime.builtin.memory.space import space_of
from agentrun.schemas.activity import ActivityError
from agentrun.schemas.call import Call
from agentrun.schemas.errors import suggest
from agentrun.schemas.memory import FORGOTTEN, Amount, Chance, StoredRecord
from agentrun.schemas.run_context import RunContext

log = logging.getLogger("agentrun")


class RecordRefused(ActivityError):
    retryable = False


def id_from(key: str) -> str:
    return b32encode(blake2b(key.encode(), digest_size=7).digest()).decode()[:10].lower()


async def remember(
    text: Annotated[str, Field(max_length=20_000)],
    call: Call,
    run: RunContext,
    value: Annotated[float, Field(description="How useful it will be, beside other notes.")] = 1,
    p: Annotated[Chance, Field(description="The chance that it still holds.")] = 1,
    ttl: Annotated[Amount | None, Field(description="Seconds until it expires.")] = None,
    derived_from: Annotated[
        tuple[str, ...], Field(description="The ids of the records that it rests on.")
    ] = (),
    subject: str | None = None,
    version: str | int | float | None = None,
    source: str | None = None,
) -> str | None:
    """Keep a short note for later runs. Gives its id, or null if it wasn't kept."""
    if call.by_model and (subject, version, source) != (None, None, None):
        raise RecordRefused("only people and the plan's author can give `subject`, `version` or `source`")
    if not text.strip():
        raise RecordRefused("`text` is empty")
    if (subject, version) != (None, None) and (not subject or version in (None, "")):
        raise RecordRefused("authority needs both `subject` and `version`")
    memory, id = memory_in(run.messages), id_from(call.key)
    if (space := space_of(run, memory.space if memory else None)) is None:
        log.warning("%s keeps nothing, since this run has no store", call.tool)
        return None
    if FORGOTTEN in text or space.has_forgotten(id):
        return None
    parents = {each.id: each for each in (*space.named(derived_from), *(memory.records if memory else ()))}
    if unknown := [parent for parent in derived_from if parent not in parents]:
        hint = suggest(unknown[0], parents, "the plan has") or "use an id that memory shows"
        raise RecordRefused(f"`derived_from` names `{unknown[0]}`, which is no record ({hint})")
    # A note may restate any authority that its run was shown, so it must not outlive that authority.
    basis = {parent: parents[parent].fingerprint for parent in derived_from}
    basis |= {} if subject else space.shown_to(run.run_id)
    record = StoredRecord(
        id=id,
        text=text,
        value=value,
        p=p,
        written_at=datetime.now(UTC),
        ttl=ttl,
        source=source or f"run {run.run_id}",
        derived_from=list(basis),
        subject=subject,
        version=None if version is None else str(version),
        by_model=call.by_model,
        basis=basis,
    )
    await space.store.until_free()
    space.add([record], run.run_id)
    return id
