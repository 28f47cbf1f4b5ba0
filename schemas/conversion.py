"""Turning Python objects into JSON values, within the limits on size and depth."""

from math import isfinite

from pydantic_core import from_json, to_json

from agentrun.schemas.values import MAX_DEPTH, MAX_VALUE_BYTES, Json


def to_plain(value: object) -> Json:
    """A copy that is only JSON. Raises ValueError, with the reason, if there can be none."""
    if value is None or type(value) in (int, bool) or (type(value) is float and isfinite(value)):
        return value
    try:
        text = to_json(value, by_alias=True, inf_nan_mode="null")
    except ValueError as error:
        cause = str(error).removeprefix("Error serializing to JSON: ")
        raise ValueError(
            _too_deep() if "Circular reference" in cause else f"it isn't JSON: {cause}"
        ) from None
    if len(text) > MAX_VALUE_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_VALUE_BYTES >> 20} MB for one value")
    return _parsed(text)


def parse_json(text: str | bytes) -> Json:
    value = _parsed(text)
    if b"Infinity" in (written := to_json(value)) and written != to_json(value, inf_nan_mode="null"):
        raise ValueError("a number in it is too large")
    return value


def _parsed(text: str | bytes) -> Json:
    try:
        return from_json(text, allow_inf_nan=False)
    except (ValueError, TypeError) as error:
        raise ValueError(_too_deep() if "recursion limit" in str(error) else str(error)) from None


def _too_deep() -> str:
    return f"it nests deeper than the limit of {MAX_DEPTH}, or contains itself"
