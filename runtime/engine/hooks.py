"""Performing the effects that run Acts' hooks, and turning what a hook returns into an Outcome."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from agentrun.acts.isolation import copy_of
from agentrun.acts.loop import FROM_ACT
from agentrun.runtime.context.run_scope import HandlerFailed, call_hook, name_of
from agentrun.runtime.core.effects import CallHook, TurnHook
from agentrun.runtime.core.invocation import ASK
from agentrun.runtime.core.program import Program
from agentrun.runtime.loading.messages import read_appended
from agentrun.schemas.act import Act, Turn
from agentrun.schemas.call import Answer, Branch, Call, Confirm, Reject
from agentrun.schemas.conversion import to_plain
from agentrun.schemas.errors import Mistake
from agentrun.schemas.messages import Data
from agentrun.schemas.outcome import Failure, Outcome
from agentrun.schemas.registry import is_built_in
from agentrun.schemas.result import CallRecord, Solution
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import JsonObject, clip, clone, equal


async def run_call_hook(
    effect: CallHook, programs: Mapping[str, Program], outcome_of: Callable[[object, Tool], Outcome]
) -> Outcome:
    """`outcome_of` checks and converts an Act's Answer, as it does an activity's result."""
    act, tool = act_of(effect, programs), programs[effect.tool_plan].tools[effect.call.tool]
    call = replace(effect.call, params=clone(effect.call.params), options=clone(effect.call.options))
    result = () if effect.result is None else (_as_returned(Outcome(**clone(effect.result))),)
    returned = await call_hook(act, effect.hook, programs[effect.plan], call, *result)
    what, is_before = name_of(act, effect.hook), effect.hook == "before_call"
    if isinstance(returned, Reject):
        return Outcome.failed("Rejected", str(returned.reason or f"the Act `{act.type}` rejected this Call"))
    if isinstance(returned, Call) and returned.tool == call.tool and is_before:
        params = _plain(returned.params, what)
        return Outcome() if equal(params, effect.call.params) else Outcome({"params": params})
    if not equal(_plain(call.params, what), effect.call.params) and is_before:
        raise HandlerFailed(f"{what} changed the parameters in place: return `call.with_params(…)`")
    if returned is None:
        if result and not equal(
            _plain(result[0], what), to_plain(_as_returned(Outcome(**effect.result or {})))
        ):
            raise HandlerFailed(f"{what} changed the result in place: return `Answer(result)`")
        return Outcome()
    if isinstance(returned, Confirm) and is_before:
        return Outcome({"confirm": str(returned.reason)})
    if not isinstance(returned, Answer):
        allowed = (
            "the Call with changed parameters, Answer, Reject, Confirm" if is_before else "Answer, Reject"
        )
        only_people = ". Only a person can approve a Call" if returned is True else ""
        raise HandlerFailed(
            f"{what} must return {allowed} or None, not {clip(repr(returned), 80)}{only_people}"
        )
    if tool.activity == ASK:
        raise HandlerFailed(f"{what} answered `{tool.name}`, which only a person may do")
    try:
        return Outcome(
            {"answer": outcome_of(returned.value, replace(tool, output=tool.result_schema)).as_json()}
        )
    except Failure as failure:
        return Outcome.failed(failure.type, f"from {what}, {failure.message}")


def act_of(effect: CallHook, programs: Mapping[str, Program]) -> Act:
    act = programs[effect.plan].context[effect.act]
    assert isinstance(act, Act)
    return act


def _as_returned(outcome: Outcome) -> object:
    """A result as an activity would return it, so that an Act can keep it and answer with it later."""
    if outcome.form == "data":
        return Data(kind=outcome.target, data=outcome.value)
    return Branch(outcome.target, outcome.value) if outcome.form == "branch" else outcome.value


def _plain(value: object, what: str) -> Any:
    try:
        return to_plain(value)
    except ValueError as error:
        raise HandlerFailed(f"what {what} gave can't be used: {error}") from None


async def run_turn_hooks(effect: TurnHook, programs: Mapping[str, Program]) -> Outcome:
    """The outcome's value has the `messages` and the `votes` of all the Acts."""
    program = programs[effect.plan]
    calls = [CallRecord(**copy_of(record.as_json())) for record in effect.calls]
    solution = Solution.of(clone(effect.solution))
    tools, is_first = list(program.offered), effect.turn == effect.first_turn
    turn = Turn(effect.turn, effect.loop, solution, calls, effect.problem, tools, is_first=is_first)
    messages: list[JsonObject] = []
    for act in program.turn_acts:
        what, earlier = name_of(act, "after_turn"), len(turn.messages)
        returned = await call_hook(act, "after_turn", program, turn)
        if not isinstance(returned, Turn | None):
            raise HandlerFailed(f"{what} must return the Turn or None, not {type(returned).__name__}")
        turn = returned or turn
        if not all(isinstance(name, str) and type(n) in (int, float) for name, n in turn.votes.items()):
            raise HandlerFailed(f"{what} gave votes that aren't numbers by the names of Tools")
        try:
            for new in turn.messages[earlier:]:
                messages += [message | {FROM_ACT: act.type} for message in read_appended(new, program)]
        except Mistake as mistake:
            raise HandlerFailed(f"{what} gave a bad message: {mistake}") from None
    return Outcome({"messages": messages, "votes": to_plain(dict(turn.votes))})


def rerun_turn_hooks(effect: TurnHook, programs: Mapping[str, Program]) -> Outcome | None:
    """For reading a run of store format 1 or 2, which recorded no hooks. None if a user's code would run."""
    if not all(is_built_in(type(act).after_turn) for act in programs[effect.plan].turn_acts):
        return None
    try:
        run_turn_hooks(effect, programs).send(None)  # The built-in ones never wait.
    except StopIteration as ended:
        outcome: Outcome = ended.value
        return outcome
    return None
