"""What a hook, a handler or an activity may know of the run that calls it."""

import inspect
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, Generic, get_args, get_origin

from typing_extensions import TypeVar

from agentrun.schemas.messages import Message
from agentrun.schemas.values import Json, JsonObject

Deps = TypeVar("Deps", covariant=True, default=Any)


class RunContext(Generic[Deps]):
    """The run that a function is called in. Annotate a parameter with it, as `run: RunContext[MyDeps]`.

    It is no dataclass, so that returning it by mistake can't put `deps` in the store.
    """

    def __init__(
        self,
        run_id: str = "",
        deps: Deps = None,  # type: ignore[assignment]
        *,
        plan: str = "",
        messages: Sequence[Message] = (),
        notes: JsonObject | None = None,
        store: MutableMapping[str, Json] | None = None,
        partition: Mapping[str, str] | None = None,
    ) -> None:
        self.run_id = run_id
        self.deps = deps
        """What the host program gave as `deps=`. It is never stored, and never shown to a model."""
        self.plan = plan
        """The name of the plan that the Act or the Tool belongs to."""
        self.messages = messages
        """That plan's messages, as they were loaded."""
        self.notes = {} if notes is None else notes
        """The Act's own JSON data for this run. It is journalled, so a resume finds it as it was."""
        self.store = {} if store is None else store
        """The Act's own JSON data in the store, which all runs there share."""
        self.partition = partition or {}
        """The value of each reference given to `partition_by`. It is set for a Tool, and for composing a turn."""

    def __repr__(self) -> str:
        return f"<RunContext {self.run_id}>"


def is_run_context(annotation: object) -> bool:
    return annotation is RunContext or get_origin(annotation) is RunContext


def run_parameter(function: Callable[..., Any], leading: int) -> inspect.Parameter | None:
    """The parameter of a hook or a handler that takes the RunContext, after its `leading` other ones."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return None
    with suppress(Exception):  # An annotation may name what is imported only for typing.
        signature = inspect.signature(function, eval_str=True)
    for parameter in list(signature.parameters.values())[leading:]:
        is_needed = parameter.default is parameter.empty
        is_named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        if is_named and (is_needed or "RunContext" in str(parameter.annotation)):
            return parameter
    return None


def needed_deps(annotation: object) -> type | None:
    """The class in `RunContext[SomeClass]`, if None won't do in its place."""
    if get_origin(annotation) is Annotated:
        annotation = get_args(annotation)[0]
    if get_origin(annotation) is not RunContext:
        return None
    deps = get_args(annotation)[0]
    return deps if inspect.isclass(deps) and deps not in (Any, object, type(None)) else None
