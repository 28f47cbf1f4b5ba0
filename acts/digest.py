"""Digests: what a model is told of a value that is too large to show, and `std.read` to look inside."""

from itertools import islice
from typing import Annotated, Any, Final

from pydantic import Field

from agentrun.schemas.activity import Activity
from agentrun.schemas.errors import some_of
from agentrun.schemas.values import Json, clip, to_json

READ: Final = "std.read"
_LONGEST_SAMPLE: Final = 600


@Activity.register(READ)
async def read(
    value: Any, offset: Annotated[int, Field(ge=0)] = 0, limit: Annotated[int | None, Field(ge=1)] = None
) -> Any:
    """Look inside a large value, given as a reference. offset and limit count its items, keys or characters."""
    end = None if limit is None else offset + limit
    if isinstance(value, dict):
        return dict(list(value.items())[offset:end])
    return value[offset:end] if isinstance(value, str | list) else value


def outline(value: Json, tokens: int) -> str:
    return f"(not shown: {_shape(value)}, about {tokens:,} tokens)"


def digest(value: Json, tokens: int, room: int) -> str:
    """Its size and shape, with a sample that takes about half of the room."""
    sample = _sample(value, min(2 * room, _LONGEST_SAMPLE))
    return f"{outline(value, tokens)} Sample: {sample}" if sample else outline(value, tokens)


def advice(value: Json, tokens: int, limit: int) -> str:
    """How to get at it, with a page that will be shown whole."""
    page = len(value) * limit * 4 // (tokens * 5) if isinstance(value, str | list | dict) else 0
    how = f"a limit of up to {page}" if page else "a reference to one of its parts"
    return f"Pass it on by reference, or look inside with {READ} and {how}."


def _shape(value: Json) -> str:
    if isinstance(value, str):
        lines = value.count("\n") + 1
        return f"text of {len(value):,} characters" + (f" in {lines:,} lines" if lines > 1 else "")
    if isinstance(value, dict):
        return f"an object with the {len(value):,} keys {_keys(value)}"
    if not isinstance(value, list):
        return "a number"
    first = value[0] if value else None
    return f"a list of {len(value):,} " + (
        f"objects with {_keys(first)}" if isinstance(first, dict) else "items"
    )


def _keys(value: dict[str, Json]) -> str:
    return some_of((clip(key, 30) for key in islice(value, 10)), 10) + (", …" if len(value) > 10 else "")


def _sample(value: Json, length: int) -> str:
    for items, characters in ((3, length - 10), (3, length // 4), (2, 60), (1, 30)):
        if characters > 0 and len(text := to_json(_thinned(value, items, characters, 4))) <= length:
            return text
    return clip(to_json(_thinned(value, 1, 30, 2)), length) if length else ""


def _thinned(value: Json, items: int, characters: int, depth: int) -> Json:
    if isinstance(value, str):
        return clip(value, characters)
    if not isinstance(value, list | dict) or not value:
        return value
    if not depth:
        return "…"
    if isinstance(value, list):
        kept = [_thinned(item, items, characters, depth - 1) for item in value[:items]]
        return kept + ["…"] * (len(value) > items)
    members = islice(value.items(), 4 * items)
    return {key: _thinned(item, items, characters, depth - 1) for key, item in members}
