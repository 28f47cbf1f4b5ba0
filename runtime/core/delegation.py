"""Running a delegate as a frame of its own, with the retries and time-out of the Call that made it."""

from functools import partial
from typing import TYPE_CHECKING

from agentrun.acts.delegate import input_for
from agentrun.runtime.core.effects import Sleep
from agentrun.runtime.core.invocation import Invocation
from agentrun.runtime.core.machine import Scope, Signal
from agentrun.runtime.core.partition import check_delegate
from agentrun.runtime.core.starting_data import starting_data
from agentrun.schemas.events import CallEnded
from agentrun.schemas.outcome import Failure, Outcome, back_off

if TYPE_CHECKING:
    from agentrun.runtime.core.frame import Frame


async def run_delegate(parent: "Frame", invocation: Invocation) -> Outcome:
    run, retries = parent.run, invocation.node.call.retries
    if len(parent.lineage) > (depth := run.limits.depth):
        raise Failure(
            "LimitReached", f"delegates nest more than {depth} deep; raise it with `--limit depth=N`"
        )
    attempt = 0
    while isinstance(ending := await _attempt(_frame_for(parent, invocation, attempt), invocation), Failure):
        if attempt == retries or ending.type == "Rejected":
            raise ending
        parent.handle(ending)
        await run.machine.perform(Sleep(f"{invocation.key}:pause{attempt}", back_off(attempt)), parent.scope)
        attempt += 1
    return ending


def _frame_for(parent: "Frame", invocation: Invocation, attempt: int) -> "Frame":
    tool, node, scoped = invocation.tool, invocation.node, invocation.scoped
    assert tool.delegate
    program = parent.run.programs[tool.delegate]
    # An agent can bridge names that its schema lacks, and a workflow can't.
    given = input_for(invocation.params, scoped, {} if program.is_agent else program.schemas.get("input", {}))
    check_delegate(program, given, parent.run.partition)
    data, mistakes = starting_data(program, scoped | {"input": given}, is_delegate=True)
    if mistakes and not program.is_agent:
        raise Failure("BadParameters", "; ".join(map(str, mistakes)))
    frame = type(parent)(
        parent.run,
        program,
        data,
        lineage=(*parent.lineage, program.address),
        model=tool.model or program.model or parent.model,
        output=tool.output if program.output is None else program.output,
        key=invocation.key.removesuffix(parent.attempt),
        attempt=parent.attempt + (f"^{len(parent.lineage)}.{attempt}" if attempt else ""),
        prefix=f"{invocation.id}{f'^{attempt + 1}' if attempt else ''}.",
        parent=node.record.id,
        instance=node.record.instance or parent.instance,
        order=(*parent.order, node.index, invocation.item or 0),
        scope=Scope(parent.scope) if node.call.timeout else parent.scope,
        once=parent.once or tool.once,
        caller=parent,
    )
    parent.children[node].append(frame)
    return frame


async def _attempt(frame: "Frame", invocation: Invocation) -> Outcome | Failure:
    machine, seconds = frame.run.machine, invocation.node.call.timeout
    first: Signal[Outcome | Failure] = Signal()

    async def execute() -> None:
        try:
            first.set(Outcome(await frame.execute()))
        except Failure as failure:
            first.set(failure)

    async def time_out(seconds: float) -> None:
        timer = Sleep(f"{frame.key}{frame.attempt}:timeout", seconds, fails=True)
        await machine.perform(timer, frame.scope)
        first.set(Failure("TimeoutError", f"no result within {seconds:g} s", records=(timer.key,)))

    machine.spawn(execute, frame.scope)
    if seconds:
        machine.spawn(partial(time_out, seconds), frame.scope)
    ending = await first
    if frame.loop and (origin := frame.origin_of_recursion):
        if isinstance(ending, Outcome):
            origin.dead_ends = 0
        elif ending.type in ("Stalled", "LimitReached"):
            origin.dead_ends += 1
    if seconds and frame.scope:
        machine.cancel(frame.scope)
        for node in frame.walk():
            if node.record.status == "pending":
                node.record.status, node.record.note = "skipped", "its delegate timed out"
                machine.emit(CallEnded(node.record))
    for node in frame.nodes:
        if started := node.record.started:
            invocation.note_time(started, started + (node.record.seconds or 0))
    if frame.loop:
        invocation.note_time(*frame.loop.span)
    return ending
