"""What the handlers did to a Request, in words."""

from collections.abc import Iterator, Sequence

from agentrun.acts.tool import offered_calls
from agentrun.schemas.errors import some_of
from agentrun.schemas.request import Change
from agentrun.schemas.values import JsonObject


def authors_of(changes: Sequence[Change]) -> list[str]:
    """For each message, the type of the handler that added it."""
    authors: list[str] = []
    for change in changes:
        authors += [change.type] * change.added
        del authors[len(authors) + min(change.added, 0) :]
    return authors


def edits_of(changes: Sequence[Change]) -> list[JsonObject]:
    """All that they did besides adding messages."""
    return [{"handler": change.type, "did": did} for change in changes if (did := list(_edits(change)))]


def _edits(change: Change) -> Iterator[str]:
    if change.rewrote:
        yield "rewrote the messages before it"
    old, new = change.configs
    if keys := [key for key in {**old, **new} if old.get(key) != new.get(key)]:
        yield f"changed the settings {some_of(keys)}"
    before, after = change.schemas
    if before is not after and before != after:
        yield from list(_schema_edits(before, after)) or ["changed the schema"]


def _schema_edits(before: JsonObject, after: JsonObject) -> Iterator[str]:
    yield from _difference(before.get("properties", {}), after.get("properties", {}), "the property")
    old, new = offered_calls(before), offered_calls(after)
    yield from _difference(old, new, "the Tool")
    kept = [name for name in new if name in old and old[name] != new[name]]
    fields = [
        {key: None for name in kept for key in calls[name].get("properties", {})} for calls in (old, new)
    ]
    yield from list(_difference(*fields, "the field")) or [f"changed the schema of {some_of(kept)}"] * bool(
        kept
    )


def _difference(old: JsonObject, new: JsonObject, noun: str) -> Iterator[str]:
    for verb, names in (
        ("added", [key for key in new if key not in old]),
        ("removed", [key for key in old if key not in new]),
    ):
        if names:
            plural = noun.replace("property", "propertie") + "s"
            yield f"{verb} {plural if len(names) > 1 else noun} {some_of(names)}"
