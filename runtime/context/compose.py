"""From a context to a Request: every message goes through its handler."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Final, NamedTuple

from agentrun.acts.isolation import copy_of
from agentrun.acts.short_answers import short_answers
from agentrun.acts.short_calls import short_calls
from agentrun.acts.tool import IMPLIED, switched_off
from agentrun.runtime.context.run_scope import HandlerFailed, call_hook, call_users, handler_in_run, name_of
from agentrun.runtime.core.program import Program
from agentrun.runtime.models.choice import config_of
from agentrun.runtime.support.changes import origins_of
from agentrun.schemas.act import Act, has_hook
from agentrun.schemas.call import Reject
from agentrun.schemas.conversion import to_plain
from agentrun.schemas.handler import Handler
from agentrun.schemas.messages import EarlierTurns, Message, Tools
from agentrun.schemas.request import Change, Purpose, Request, ShortForm, empty_schema
from agentrun.schemas.settings import ModelSettings
from agentrun.schemas.values import JsonObject, clone


class Step(NamedTuple):
    """A message, its handler, and the plan that it belongs to."""

    message: Message
    handler: Handler
    program: Program


def _send_again(earlier: EarlierTurns, request: Request) -> Request:
    for attachment in earlier.attachments:
        request = request.with_attachment(attachment)
    stretch = len(request.messages), len(request.messages) + len(earlier.messages), earlier.tokens
    return replace(request, messages=request.messages + earlier.messages, counted=stretch)


_AGAIN: Final = Handler(_send_again)
"""For the one type of message that no plan can write."""


def steps_for(context: Sequence[Message], programs: Sequence[Program]) -> list[Step]:
    """The handlers in the order in which they run. The context is the last program's, and the others called it."""
    handlers, off = programs[-1].registry.handlers, switched_off(context)
    messages = [message for message in context if message.type not in IMPLIED]
    if any(isinstance(message, Tools) for message in context) and "tool" not in off:
        given = {message.type: message for message in context if message.type in IMPLIED}
        messages += [given.get(act) or handlers[act].message_class(type=act) for act in IMPLIED]
    steps = [
        Step(message, handlers.get(message.type, _AGAIN), programs[-1])
        for message in messages
        if message.type not in off
    ]
    own_finals = [step for step in steps if step.handler.final and step.message not in programs[-1].context]
    return [*(step for step in steps if not step.handler.final), *own_finals, *_final_steps(programs)]


def _final_steps(programs: Sequence[Program]) -> Iterable[Step]:
    """A caller's come after its delegate's, so that a delegate can't undo them."""
    for program in {program.address: program for program in reversed(programs)}.values():
        off = switched_off(program.context)
        for message in program.context:
            if (handler := program.registry.handlers[message.type]).final and message.type not in off:
                yield Step(copy_of(message), handler, program)


def has_custom_handlers(context: Sequence[Message], programs: Sequence[Program]) -> bool:
    """Whether any handler that isn't built in will run."""
    if not any(program.custom_handlers for program in programs):
        return False
    types = {*IMPLIED, *(message.type for message in context)}
    return bool(types & programs[-1].custom_handlers) or any(_final_steps(programs))


def blank_request(
    context: Sequence[Message],
    settings: ModelSettings,
    purpose: Purpose,
    turn: int = 0,
    *,
    short: bool = False,
) -> Request:
    blank = Request(context=tuple(context), purpose=purpose, turn=turn, is_short=short)
    return blank.with_config(config_of(settings))


async def compose(request: Request, programs: Sequence[Program]) -> Request:
    changes = []
    if has_custom_handlers(request.context, programs):
        request = replace(request, context=copy_of(request.context), data=copy_of(dict(request.data)))
    steps, partition = steps_for(request.context, programs), request.partition
    for message, handler, program in steps:
        what = f"the handler for `{message.type}`"
        function = handler_in_run(handler, message.type, program, partition)
        before, request = request, await call_users(what, function, message, request)
        if not isinstance(request, Request):
            raise HandlerFailed(f"{what} must return the Request, not {type(request).__name__}")
        old, new = before.messages, request.messages
        origins = origins_of(old, new) if new is not old and new[: len(old)] != old else None
        schemas, configs = (before.schema, request.schema), (before.config, request.config)
        authors = message.authors if isinstance(message, EarlierTurns) else ()
        changes.append(Change(message.type, len(new) - len(old), origins, schemas, configs, authors))
    plans = tuple(program.address for program in programs)
    reviews = tuple(
        partial(_reviewed, act, program)
        for act, _, program in reversed(steps)
        if isinstance(act, Act) and has_hook(act, "after_reply")
    )
    short_form = _short_form_of(request)
    return replace(request, changes=tuple(changes), plans=plans, reviews=reviews, short_form=short_form)


async def _reviewed(act: Act, program: Program, reply: JsonObject, request: Request) -> JsonObject:
    """A reply after one Act's `after_reply`, which may also have changed it in place."""
    returned = await call_hook(act, "after_reply", program, reply := clone(reply), request)
    try:
        if not isinstance(reply if returned is None else returned, dict):
            raise ValueError(f"it is {type(returned).__name__}")
        plain: JsonObject = to_plain(reply if returned is None else returned)
    except ValueError as error:
        remedy = '; to send a reply back, `raise Retry("why")`' if isinstance(returned, Reject) else ""
        what = name_of(act, "after_reply")
        raise HandlerFailed(f"{what} must return a reply or None: {error}{remedy}") from None
    return plain


async def in_short_form(full: Request, programs: Sequence[Program]) -> Request:
    """The same Request, composed again in the short form, as a model is sent it."""
    blank = replace(
        full,
        schema=empty_schema(),
        messages=(),
        counted=(0, 0, 0),
        attachments=(),
        callbacks=(),
        is_short=True,
    )
    return replace(await compose(blank, programs), config=full.config).as_sent()


def _short_form_of(request: Request) -> ShortForm | None:
    """It is made from what the handlers left, so whatever they narrow or add holds in it too."""
    if request.is_short and request.purpose == "turn":
        return short_calls(request)
    if request.is_short and request.purpose == "latent":
        return short_answers(request)
    return None
