"""One generation step of an agent, with nothing run."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Final, TypeVar

import anyio

from agentrun.acts.loop import reply_error
from agentrun.acts.syntax import ParseRules
from agentrun.acts.variables import answer_template
from agentrun.runtime.core.effects import TakeTurn
from agentrun.runtime.core.instructions import instructions_of_loop
from agentrun.runtime.core.partition import partition_of
from agentrun.runtime.core.program import ROOT
from agentrun.runtime.core.reading import resolve
from agentrun.runtime.core.starting_data import data_messages, starting_data
from agentrun.runtime.core.turn_results import (
    CallProposed,
    Progress,
    RequestComposed,
    TurnResult,
)
from agentrun.runtime.engine.turns import TurnReporter
from agentrun.runtime.launch.prepared import PreparedRun
from agentrun.runtime.launch.runner import LocalRunner, open_runner
from agentrun.schemas.errors import Fatal
from agentrun.schemas.outcome import Failure
from agentrun.schemas.request import Callback
from agentrun.schemas.result import Result, RunError, RunFailed, Solution

_ATTEMPTS: Final = 3
Value = TypeVar("Value")


def first_turn(prepared: PreparedRun, **request: Any) -> TakeTurn:
    """The plan's own Calls are shown as pending. `request` holds fields of the `request` message."""
    program = prepared.bundle.root
    views, mistakes = starting_data(program, prepared.spec.data)
    data = data_messages(views)
    calls = [call.written for call in program.calls]
    history = [*prepared.spec.history, *([{"type": "plan", "plan": calls, "_turn": 0}] if calls else [])]
    return TakeTurn(
        "turn",
        (ROOT,),
        1,
        data,
        history,
        data,
        {"schema": program.output} | request,
        prepared.spec.model_for(program),
        partition={} if mistakes else partition_of(program, views),
        is_alone=True,
        instructions=None if mistakes else instructions_of_loop(program, views),
    )


async def sample(prepared: PreparedRun, n: int, callbacks: Mapping[str, Callback]) -> list[Solution[Any]]:
    """Raises RunFailed if one of them can't be had."""
    solutions: dict[int, Solution[Any]] = {}
    errors: list[RunError] = []

    async def take(number: int) -> None:
        try:
            solutions[number] = await valid_reply(
                runner, first_turn(prepared), partial(_accepted, prepared), callbacks
            )
        except (Fatal, Failure) as error:
            errors.append(RunError(None, getattr(error, "type", type(error).__name__), str(error)))
            tasks.cancel_scope.cancel()

    async with open_runner(prepared) as runner, anyio.create_task_group() as tasks:
        for number in range(n):
            tasks.start_soon(take, number)
    if errors:
        raise RunFailed(
            Result(prepared.spec.id, "failed", None, errors=errors, usage=runner.engine.budget.usage)
        )
    return [solutions[number] for number in range(n)]


async def valid_reply(
    runner: LocalRunner,
    effect: TakeTurn,
    accept: Callable[[TurnResult, ParseRules], Value],
    callbacks: Mapping[str, Callback] | None = None,
) -> Value:
    """An invalid reply is asked for again, with the reason. `accept` is told how to parse it."""
    reason = ""
    for _ in range(_ATTEMPTS):
        heard: list[Progress] = []
        try:
            outcome = await runner.engine.turns.take(effect, TurnReporter(heard.append), callbacks)
        except Fatal as fatal:
            raise Fatal(f"{reason}; then {fatal}") if reason else fatal from None
        if outcome.error:
            raise Failure(outcome.error["type"], outcome.error["message"])
        reply = TurnResult(**outcome.value)
        try:
            _check_reply(reply, heard)
            return accept(reply, next(each.rules for each in heard if isinstance(each, RequestComposed)))
        except Failure as failure:
            reason = failure.message
        told = [
            {"type": "text", "role": "assistant", "text": reply.text or "(no reply)"},
            reply_error(reason),
        ]
        effect = replace(effect, history=[*effect.history, *(message | {"_turn": 0} for message in told)])
    raise Failure("InvalidReply", f"after {_ATTEMPTS} attempts, {reason}")


def _check_reply(reply: TurnResult, heard: list[Progress]) -> None:
    refusals = (progress.problem for progress in heard if isinstance(progress, CallProposed))
    if reason := reply.problem or reply.set_aside or next(filter(None, refusals), None):
        raise Failure("InvalidReply", reason)


def _accepted(prepared: PreparedRun, reply: TurnResult, rules: ParseRules) -> Solution[Any]:
    program, solution = prepared.bundle.root, Solution.of(reply.solution)
    template = answer_template(solution.output, rules)
    if solution.output is None or (template.holes and solution.calls):
        return solution  # Its references can be resolved only once its Calls have run.
    output = resolve(template, starting_data(program, prepared.spec.data)[0][None])
    validator = program.output_validator if template.holes else None
    if reason := (validator and validator.complaint(output, "output")) or program.complaint_about_type(
        output
    ):
        raise Failure("InvalidReply", reason)
    return replace(solution, output=program.typed(output))
