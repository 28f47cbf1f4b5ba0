"""The Act: a type of message with optional hooks, through which anyone can extend the runtime."""

import inspect
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, ClassVar, Final, Literal, Self, TypeAlias, TypeVar, overload

from pydantic import model_validator

from agentrun.schemas.call import Answer, Call, Confirm, Reject
from agentrun.schemas.errors import near_match
from agentrun.schemas.handler import Handler
from agentrun.schemas.load_context import LoadContext
from agentrun.schemas.messages import Message
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.registry import Registration, register
from agentrun.schemas.request import Request
from agentrun.schemas.result import CallRecord, Solution
from agentrun.schemas.run_context import run_parameter
from agentrun.schemas.values import JsonObject
from agentrun.schemas.work import Work

Value = TypeVar("Value")
MaybeAsync: TypeAlias = Value | Awaitable[Value]
ActClass = TypeVar("ActClass", bound="type[Act]")

Hook: TypeAlias = Literal[
    "prepare", "before_request", "after_reply", "before_call", "around_call", "after_call", "after_turn"
]
HOOKS: Final[Mapping[Hook, int]] = {
    "prepare": 2,
    "before_request": 2,
    "after_reply": 3,
    "before_call": 2,
    "around_call": 3,
    "after_call": 3,
    "after_turn": 2,
}
"""Each hook, with the number of its parameters that come before `run`."""


@dataclass(frozen=True)
class Turn:
    """A turn of the Loop whose Calls have all ended. Each `with_` method returns a changed copy."""

    number: int
    """From 1."""
    loop: str
    """Tells apart the Loops of one run, such as its delegates'. It is empty for the run's own."""
    solution: Solution[Any]
    calls: Sequence[CallRecord]
    problem: str | None
    """Why the reply as a whole was not accepted."""
    tools: Sequence[str]
    """The names of the plan's Tools that the model may call."""
    messages: tuple[Message | Mapping[str, Any], ...] = ()
    votes: Mapping[str, float] = field(default_factory=dict)
    is_first: bool = field(default=False, kw_only=True)
    """Whether its Loop began with it, or in a session the answer to a message did."""

    def with_message(self, message: Message | Mapping[str, Any]) -> Self:
        """Append a message, for the model to see from the next turn on."""
        return replace(self, messages=(*self.messages, message))

    def with_votes(self, votes: Mapping[str, float]) -> Self:
        """Score Tools by name. The scores are this turn's entry in the Result's `votes`."""
        return replace(self, votes={**self.votes, **votes})


class Act(Message):
    """A type of message that takes part in a run. Its fields are the message's, and its methods are hooks.

    Override only the hooks that you need. Each but `prepare` may be async, and may end with a parameter
    `run: RunContext`. The signatures here are open at the end, so that type checkers accept both forms.
    The type is the class's name in snake case, unless it declares one: `type: str = "guard"`.
    """

    final: ClassVar[bool] = False
    """Whether it handles every request of the run, its delegates' too, after all other Acts."""
    turns_only: ClassVar[bool] = False
    """Whether it stays out of the requests for latent Calls."""
    follows_input: ClassVar[bool] = False
    """Whether what it shows depends on the input. In a session it then comes after the earlier messages."""
    needs_store: ClassVar[bool] = False
    """Whether it uses `run.store`. A plan with such an Act is refused on Temporal, whose workers have none."""

    def prepare(self, plan: LoadContext) -> "Message | Sequence[Message] | None":
        """As the plan loads: check this message, and supply Tools and Call keys. It may return others in its place."""
        return None

    def before_request(self, request: Request, *run: Any, **named: Any) -> MaybeAsync[Request]:
        """Shape a Request, as a handler does."""
        return request

    def after_reply(
        self, reply: JsonObject, request: Request, *run: Any, **named: Any
    ) -> MaybeAsync[JsonObject | None]:
        """Before anything acts on a reply: return another in its place, or raise `Retry` to send it back."""
        return None

    def before_call(
        self, call: Call, *run: Any, **named: Any
    ) -> MaybeAsync[Call | Answer | Reject | Confirm | None]:
        """Before a Call is approved and run: pass it on, change it, answer it, reject it, or put it to a person."""
        return None

    async def around_call(self, call: Call, work: Work, *run: Any, **named: Any) -> Outcome:
        """In place of an approved Call's activity or latent request: return `await work()`, or another Outcome."""
        return await work()

    def after_call(
        self, call: Call, result: Any, *run: Any, **named: Any
    ) -> MaybeAsync[Answer | Reject | None]:
        """After a Call has succeeded, and before its result is written: keep that, replace it, or reject it."""
        return None

    def after_turn(self, turn: Turn, *run: Any, **named: Any) -> MaybeAsync[Turn | None]:
        """After a turn of this plan's Loop: return the Turn with messages or votes added."""
        return None

    @overload
    @staticmethod
    def register(act: ActClass, /) -> ActClass: ...
    @overload
    @staticmethod
    def register(type: str, /) -> Callable[[ActClass], ActClass]: ...
    @staticmethod
    def register(first: Any, /) -> Any:
        """Let plans use an Act, under its own type or the one given."""

        def add(act: ActClass) -> ActClass:
            for each in registrations_of(act, first if isinstance(first, str) else None):
                register(each.section, each.name, each.entry)
            return act

        return add if isinstance(first, str) else add(first)

    @model_validator(mode="before")
    @classmethod
    def _with_type(cls, fields: Any) -> Any:
        return {"type": type_of_act(cls), **fields} if isinstance(fields, dict) else fields


def type_of_act(act: type[Act]) -> str:
    declared: str = act.model_fields["type"].default
    return declared or re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", act.__name__).lower()


def registrations_of(act: type[Act], name: str | None = None) -> list[Registration]:
    """An Act is its type's handler too, so a later `Handler.register` replaces only how it composes."""
    if not (inspect.isclass(act) and issubclass(act, Act)):
        raise TypeError(f"an Act is a subclass of `agentrun.Act`, not {act!r}")
    _check_hooks(act)
    name = name or type_of_act(act)
    return [
        Registration("acts", name, act),
        Registration("handlers", name, Handler(act.before_request, act.final)),
    ]


def _check_hooks(act: type[Act]) -> None:
    """A misspelt hook would never be called, and a guardrail would then be missing in silence."""
    own = (base for base in act.__mro__ if base not in Act.__mro__)
    methods = {
        name: member for base in own for name, member in vars(base).items() if inspect.isfunction(member)
    }
    others = [name for name in methods if name not in HOOKS and not name.startswith(("_", "model_"))]
    for name in others:
        if meant := near_match(name, HOOKS, cutoff=0.88):
            raise TypeError(f"`{act.__name__}.{name}` is no hook: did you mean `{meant}`?")
    hooks = [hook for hook in HOOKS if hook in methods]
    if not hooks and (unused := [name for name in others if name not in _validators_of(act)]):
        raise TypeError(
            f"`{act.__name__}.{unused[0]}` is no hook, and nothing would call it; the hooks are {', '.join(HOOKS)}"
        )
    for hook in hooks:
        _check_parameters(act, hook)
    if inspect.iscoroutinefunction(act.prepare):
        raise TypeError(f"`{act.__name__}.prepare` can't be async, since a plan loads before its run begins")
    for name in ("final", "turns_only", "follows_input", "needs_store", *HOOKS):
        if name in act.model_fields:
            raise TypeError(f"`{name}` can't be a field of `{act.__name__}`: write it with no annotation")


def _validators_of(act: type[Act]) -> set[str]:
    found = act.__pydantic_decorators__
    return {*found.model_validators, *found.field_serializers, *found.model_serializers}


def _check_parameters(act: type[Act], hook: Hook) -> None:
    """A hook with a parameter too few would fail only once a Call had run, or take the result for the run."""
    leading = list(inspect.signature(getattr(Act, hook)).parameters)[: HOOKS[hook]]
    run = None if hook == "prepare" else hook_run_parameter(act, hook)
    signature = inspect.signature(getattr(act, hook))
    with suppress(TypeError):
        bound = signature.bind(*leading, **({run.name: None} if run else {})).arguments
        given = (signature.parameters[name] for name, value in bound.items() if value in leading)
        if not any("RunContext" in str(each.annotation) or each.name == "run" for each in given):
            return
    last = "" if hook == "prepare" else ", and then `run` if it needs that"
    raise TypeError(f"`{act.__name__}.{hook}` must take ({', '.join(leading)}){last}")


def has_hook(message: Message, hook: Hook) -> bool:
    return isinstance(message, Act) and getattr(type(message), hook) is not getattr(Act, hook)


def is_guard(message: Message) -> bool:
    """Whether it is an Act that can stop or change what a run does."""
    return any(
        has_hook(message, hook) for hook in ("after_reply", "before_call", "around_call", "after_call")
    )


@lru_cache(maxsize=1024)
def hook_run_parameter(act: type[Act], hook: Hook) -> inspect.Parameter | None:
    return run_parameter(getattr(act, hook), HOOKS[hook])
