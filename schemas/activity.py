"""Registering code as a Tool's implementation."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

from agentrun.schemas.registry import register

Function = TypeVar("Function", bound=Callable[..., Any])


class Activity:
    @overload
    @staticmethod
    def register(function: Function, /) -> Function: ...
    @overload
    @staticmethod
    def register(name: str, /) -> Callable[[Function], Function]: ...
    @overload
    @staticmethod
    def register(name: str, function: Function, /) -> Function: ...
    @staticmethod
    def register(first: str | Function, function: Function | None = None, /) -> Any:
        """Register a function, under its own name or the one given."""

        def add(function: Function) -> Function:
            if not callable(function):
                raise TypeError(f"an activity must be a function, not {function!r}")
            register("activities", first if isinstance(first, str) else function.__name__, function)
            return function

        if not isinstance(first, str):
            return add(first)
        return add if function is None else add(function)


class ActivityError(Exception):
    """A failure that knows whether trying again could help. The built-in activities raise it."""

    retryable: bool = True
    retry_after: float | None = None
    status: int | None = None
    """The HTTP status, which a catching alternative receives."""
