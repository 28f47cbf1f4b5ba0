"""Stored runs: the Python forms of `resume`, `approve`, `reject`, `answer`, `runs`, `show` and `prune`."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import anyio.to_thread

from agentrun.runtime.api.calling import DriveOptions, blocking, options_from, result_of
from agentrun.runtime.api.plans import Plan
from agentrun.runtime.engine.approvals import answered, approved, rejected
from agentrun.runtime.journal.runs import RunInfo
from agentrun.runtime.journal.store import default_store, until_free
from agentrun.runtime.launch import questions, stored
from agentrun.runtime.launch.options import FilePath
from agentrun.runtime.launch.resuming import GiveAnswers, held_run
from agentrun.schemas.conversion import to_plain
from agentrun.schemas.errors import PlanError, Problem
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.result import Question, Result

log = logging.getLogger("agentrun")


async def aresume(
    run: str | None = None,
    *,
    plan: Plan[Any] | None = None,
    redo: str | Sequence[str] = (),
    **options: Unpack[DriveOptions],
) -> Result[Any]:
    """Go on with a stored run, by default the latest. Give its `plan` if that has Python types in it.

    The Calls to the Tools named in `redo` run again, and so does whatever then changes.
    """
    return await _resume(run, plan, options, None, [redo] if isinstance(redo, str) else redo)


def resume(
    run: str | None = None,
    *,
    plan: Plan[Any] | None = None,
    redo: str | Sequence[str] = (),
    **options: Unpack[DriveOptions],
) -> Result[Any]:
    """The blocking form of `aresume`."""
    return blocking(aresume(run, plan=plan, redo=redo, **options))


async def aapprove(
    run: str,
    *calls: str,
    params: Mapping[str, Any] | None = None,
    all: bool = False,
    plan: Plan[Any] | None = None,
    **options: Unpack[DriveOptions],
) -> Result[Any]:
    """Approve waiting Calls, with some of their `params` changed, and resume."""
    decide = partial(approved, changes=to_plain(params))
    return await _resume(run, plan, options, _answering("approve", calls, all, decide))


async def areject(
    run: str,
    *calls: str,
    reason: str = "",
    all: bool = False,
    plan: Plan[Any] | None = None,
    **options: Unpack[DriveOptions],
) -> Result[Any]:
    """Reject waiting Calls, and resume."""
    return await _resume(run, plan, options, _answering("reject", calls, all, lambda _: rejected(reason)))


async def aanswer(
    run: str,
    value: object,
    *,
    call: str | None = None,
    plan: Plan[Any] | None = None,
    **options: Unpack[DriveOptions],
) -> Result[Any]:
    """Answer a waiting `std.ask`, and resume."""
    decide = partial(answered, value=to_plain(value))
    return await _resume(run, plan, options, _answering("answer", (call,) if call else (), False, decide))


def approve(
    run: str,
    *calls: str,
    params: Mapping[str, Any] | None = None,
    all: bool = False,
    plan: Plan[Any] | None = None,
    **options: Unpack[DriveOptions],
) -> Result[Any]:
    """The blocking form of `aapprove`."""
    return blocking(aapprove(run, *calls, params=params, all=all, plan=plan, **options))


def reject(
    run: str,
    *calls: str,
    reason: str = "",
    all: bool = False,
    plan: Plan[Any] | None = None,
    **options: Unpack[DriveOptions],
) -> Result[Any]:
    """The blocking form of `areject`."""
    return blocking(areject(run, *calls, reason=reason, all=all, plan=plan, **options))


def answer(
    run: str,
    value: object,
    *,
    call: str | None = None,
    plan: Plan[Any] | None = None,
    **options: Unpack[DriveOptions],
) -> Result[Any]:
    """The blocking form of `aanswer`."""
    return blocking(aanswer(run, value, call=call, plan=plan, **options))


def runs(*, store: FilePath | None = None) -> list[RunInfo]:
    """The latest first."""
    return stored.stored_runs(store or default_store())


def show(run: str | None = None, *, store: FilePath | None = None) -> Result[Any]:
    with stored.opened_run(store or default_store(), run) as journal:
        return stored.stored_result(journal)


async def aruns(*, store: FilePath | None = None) -> list[RunInfo]:
    return await anyio.to_thread.run_sync(partial(runs, store=store))


async def ashow(run: str | None = None, *, store: FilePath | None = None) -> Result[Any]:
    return await anyio.to_thread.run_sync(partial(show, run, store=store))


def prune(*runs: str, older_than: float | None = None, store: FilePath | None = None) -> list[str]:
    """Delete the runs named, or the finished ones that are older than some days. Gives their ids."""
    return stored.prune_runs(store or default_store(), runs, older_than)


def _answering(
    verb: str, calls: tuple[str, ...], every: bool, decide: Callable[[Question], Outcome]
) -> GiveAnswers:
    return lambda journal: questions.record(
        journal, questions.choose(journal, calls, every=every, verb=verb), decide
    )


async def _resume(
    run: str | None,
    plan: Plan[Any] | None,
    options: DriveOptions,
    give_answers: GiveAnswers | None,
    redo: Sequence[str] = (),
) -> Result[Any]:
    driving = options_from(options, DriveOptions)
    await until_free(store := driving.store or default_store())
    with held_run(store, run) as held:
        if (spec := held.spec).batch is not None or spec.engine != "local":
            what = "is a batch" if spec.engine == "local" else "is on Temporal"
            raise PlanError(
                Problem(f"the run {spec.id} {what}", f"use the command: `agentrun resume {spec.id}`")
            )
        prepared = held.resume(driving, plan._bundle if plan else None, give_answers, redo=redo)
        if spec.working_folder != Path.cwd():  # The working directory is the host's, so it isn't changed.
            log.warning(
                "the run %s began in %s. The built-in Tools act there, but your own activities act in %s",
                *(spec.id, spec.folder, Path.cwd()),
            )
        return await result_of(prepared)
