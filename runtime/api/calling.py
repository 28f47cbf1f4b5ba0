"""What all of the functions share: their options, their endings, and their blocking form."""

import asyncio
import contextvars
from collections.abc import Coroutine, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any, Final, TypedDict, TypeVar

from agentrun.runtime.engine.approvals import AskFunction, ConfirmFunction
from agentrun.runtime.launch.options import FilePath, Listener, ModelChoice, Options
from agentrun.runtime.launch.prepared import PreparedRun
from agentrun.runtime.launch.runner import carry_out
from agentrun.schemas.errors import suggest
from agentrun.schemas.result import Result, RunFailed
from agentrun.schemas.values import clone

Value = TypeVar("Value")

_POLL_SECONDS: Final = 0.05


class ModelOptions(TypedDict, total=False):
    model: ModelChoice | None
    limits: Mapping[str, Any] | None
    trace: FilePath | None
    on_event: Listener | None
    deps: Any


class DriveOptions(ModelOptions, total=False):
    store: FilePath | None
    cache: bool | None
    confirm: ConfirmFunction | None
    ask: AskFunction | None


class RunOptions(DriveOptions, total=False):
    from_run: str | None
    branch: str | None
    session: str | None


def options_from(given: Mapping[str, Any], allowed: Any) -> Options:
    for name in given.keys() - allowed.__optional_keys__:
        raise TypeError(f"there is no option `{name}`: {suggest(name, sorted(allowed.__optional_keys__))}")
    shared = {name: value for name, value in given.items() if name in Options.__dataclass_fields__}
    return Options(**shared, listeners=[given["on_event"]] if given.get("on_event") else [])


async def result_of(prepared: PreparedRun) -> Result[Any]:
    """A run that waits is returned, and one that has failed is raised."""
    result = await carry_out(prepared)
    result = replace(
        result, output=clone(result.output), state=clone(result.state)
    )  # They may be the plan's own.
    if prepared.spec.session is not None:  # Its history holds the very values that these do.
        calls, solutions, waiting = deepcopy((result.calls, result.solutions, result.waiting))
        result = replace(result, calls=calls, solutions=solutions, waiting=waiting)
    if result.status == "failed":
        raise RunFailed(result)
    if result.status != "done" or (program := prepared.bundle.root).output_type is None:
        return result
    if program.instances and not program.is_agent:
        return replace(result, output={name: program.typed(own) for name, own in result.output.items()})
    return replace(result, output=program.typed(result.output))


def blocking(work: Coroutine[Any, Any, Value]) -> Value:
    """Run a coroutine to its end, whether or not this thread has an event loop running, as a notebook has."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _in_thread(work)
    return asyncio.run(work)


def _in_thread(work: Coroutine[Any, Any, Value]) -> Value:
    """Run it on a loop of its own. An interrupt cancels it, and is raised once the run is recorded as stopped."""
    is_stopping: Future[None] = Future()

    async def until_stopped() -> Value:
        task, loop = asyncio.create_task(work), asyncio.get_running_loop()

        def cancel(_: object) -> None:
            with suppress(RuntimeError):  # The work has just ended, and its loop is closed.
                loop.call_soon_threadsafe(task.cancel)

        is_stopping.add_done_callback(cancel)
        return await task

    thread = ThreadPoolExecutor(1, "agentrun")
    ending = thread.submit(contextvars.copy_context().run, asyncio.run, until_stopped())
    try:
        _wait_unless_cancelled(ending)
    except BaseException:
        is_stopping.set_result(None)
        wait([ending])
        raise
    finally:
        thread.shutdown(wait=False)
    return ending.result()


def _wait_unless_cancelled(ending: Future[Any]) -> None:
    """Under `asyncio.run`, Ctrl-C raises nothing here. It only cancels the task that is blocked in this wait."""
    caller = asyncio.current_task()
    earlier = caller.cancelling() if caller else 0
    while not wait([ending], _POLL_SECONDS).done:
        if caller and caller.cancelling() > earlier:
            raise asyncio.CancelledError
