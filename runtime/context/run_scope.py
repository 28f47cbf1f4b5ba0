"""Calling users' hooks, handlers and callbacks, and making the RunContext that they may ask for."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from traceback import extract_tb
from typing import Any, Final

from agentrun.acts.isolation import copy_of
from agentrun.runtime.core.program import Program
from agentrun.runtime.journal.act_data import ActStore, Notes
from agentrun.schemas.act import Act, Hook, hook_run_parameter
from agentrun.schemas.call import Call
from agentrun.schemas.errors import Fatal, Retry
from agentrun.schemas.handler import Handler
from agentrun.schemas.request import Request
from agentrun.schemas.run_context import RunContext

_RAISED_VERDICT: Final = re.compile(r"raise (\w+\.)?(Answer|Confirm|Reject)\b")


class HandlerFailed(Fatal):
    """A fault in a user's hook, handler or callback. It stops the run, which can be resumed."""


@dataclass
class RunScope:
    """All that the RunContexts of one run are made from."""

    run_id: str = ""
    deps: object = field(default=None, repr=False)
    notes: Notes = field(default_factory=Notes)
    open_store: Callable[[str], ActStore] = ActStore
    """Given an Act's type."""
    _stores: dict[str, ActStore] = field(default_factory=dict)
    _contexts: dict[tuple[str, str], RunContext] = field(default_factory=dict)

    def context_for(
        self, program: Program, act: str, partition: Mapping[str, str] | None = None
    ) -> RunContext:
        """`act` is empty for the activities that no Act supplied, which share their notes and their store."""
        if (program.address, act) not in self._contexts:
            if act not in self._stores:
                self._stores[act] = self.open_store(act)
            self._contexts[program.address, act] = RunContext(
                self.run_id,
                self.deps,
                plan=program.name,
                messages=copy_of(program.context),
                notes=self.notes.of(act),
                store=self._stores[act],
            )
        context = self._contexts[program.address, act]
        if partition:  # The rows of a batch share all the rest.
            context = copy(context)
            context.partition = dict(partition)
        return context

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Make this the scope of the current task, and of those that it starts."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)
            for store in self._stores.values():
                store.close()


_current: ContextVar[RunScope] = ContextVar("run_scope")


def current_scope() -> RunScope:
    """Outside a run, an empty one."""
    return _current.get(None) or RunScope()


def handler_in_run(
    handler: Handler, type: str, program: Program, partition: Mapping[str, str] | None = None
) -> Callable[..., Any]:
    """A handler as a function of a message and a Request."""
    if (parameter := handler.run_parameter) is None:
        return handler.function
    return partial(
        handler.function, **{parameter.name: current_scope().context_for(program, type, partition)}
    )


async def call_hook(act: Act, hook: Hook, program: Program, *arguments: object) -> Any:
    """`program` is the plan that the Act belongs to."""
    function = getattr(act, hook)
    if parameter := hook_run_parameter(type(act), hook):
        function = partial(function, **{parameter.name: current_scope().context_for(program, act.type)})
    try:
        return await call_users(name_of(act, hook), function, *arguments, may_retry=hook == "after_reply")
    except HandlerFailed as failed:
        raise HandlerFailed(f"{failed}{_where_and_why(failed.__cause__, arguments[0])}") from failed.__cause__


def _where_and_why(error: BaseException | None, subject: object) -> str:
    """The line of the hook itself, the Call that it was given, and a remedy for the commonest slip."""
    frames = extract_tb(error.__traceback__)[1:] if error else []
    on_call = f", on the Call {subject.id}" if isinstance(subject, Call) else ""
    place = f" ({Path(frames[0].filename).name}:{frames[0].lineno}{on_call})" if frames else ""
    is_raised_verdict = (
        isinstance(error, TypeError) and frames and _RAISED_VERDICT.match(frames[0].line or "")
    )
    return place + ("; return a verdict instead of raising it" if is_raised_verdict else "")


def name_of(act: Act, hook: Hook) -> str:
    return f"`{hook}` of the Act `{act.type}`"


async def call_users(what: str, function: Any, *arguments: Any, may_retry: bool = False) -> Any:
    """Call a hook, a handler or a callback, which may be async. A fault in it stops the run."""
    try:
        result = function(*arguments)
        return result if type(result) is Request or not inspect.isawaitable(result) else await result
    except Fatal:
        raise
    except (Exception, SystemExit) as error:
        if may_retry and isinstance(error, Retry):
            raise
        raise HandlerFailed(f"{what} raised {type(error).__name__}: {error}") from error
