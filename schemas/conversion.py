"""Turning Python objects into JSON values, within the limits on size and depth."""

from math import isfinite
from typing import Final

from pydantic_core import ValidationError, from_json, to_json

from agentrun.schemas.values import MAX_DEPTH, MAX_VALUE_BYTES, Json, spell

TOO_LARGE: Final = f"it is larger than the limit of {MAX_VALUE_BYTES >> 20} MB for one value"
TOO_DEEP: Final = f"it nests deeper than the limit of {MAX_DEPTH}, or contains itself"

VALIDATOR_FAULTS: Final = (Exception, SystemExit)
"""What validating with a user's type may raise. pydantic wraps only ValueError and AssertionError."""


def to_plain(value: object) -> Json:
    """A copy that is only JSON. Raises ValueError, with the reason, if there can be none."""
    if value is None or type(value) is bool or (type(value) is float and isfinite(value)):
        return value
    if type(value) is int and value.bit_length() <= 64:  # Thousands of digits can't be written as text.
        return value
    try:
        text = to_json(value, by_alias=True, inf_nan_mode="null")
    except ValueError as error:
        cause = str(error).removeprefix("Error serializing to JSON: ")
        raise ValueError(TOO_DEEP if "Circular reference" in cause else f"it isn't JSON: {cause}") from None
    if len(text) > MAX_VALUE_BYTES:
        raise ValueError(TOO_LARGE)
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
        raise ValueError(TOO_DEEP if "recursion limit" in str(error) else str(error)) from None


def describe_invalid(error: BaseException, *subject: str) -> str:
    """Why a Python type refused a value. pydantic's own text is long, and quotes pieces of the value."""
    if isinstance(error, ValidationError):
        return "; ".join(f"{spell((*subject, *fault['loc']))}: {fault['msg']}" for fault in error.errors())
    return (
        f"a validator of {spell(subject) or 'the parameters'} raised {type(error).__name__}: {text_of(error)}"
    )


def text_of(error: BaseException) -> str:
    """An exception's message, as text that can be stored, even if its `__str__` is broken."""
    try:
        return str(error).encode(errors="replace").decode()
    except Exception:
        return "(its message can't be read)"
