"""What all of the functions share: their options, their endings, and their blocking form."""

import asyncio
import contextvars
from collections.abc import Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypedDict, TypeVar

from agentrun.runtime.engine.people import Ask, Confirm
from agentrun.runtime.launch.job import Job
from agentrun.runtime.launch.options import FilePath, Listener, ModelChoice, Options
from agentrun.runtime.launch.session import carry_out
from agentrun.schemas.errors import suggest
from agentrun.schemas.result import Result, RunFailed
from agentrun.schemas.values import clone

Value = TypeVar("Value")


class ModelOptions(TypedDict, total=False):
    model: ModelChoice | None
    limits: Mapping[str, Any] | None
    trace: FilePath | None
    on_event: Listener | None


class DriveOptions(ModelOptions, total=False):
    store: FilePath | None
    confirm: Confirm | None
    ask: Ask | None


class RunOptions(DriveOptions, total=False):
    from_run: str | None
    branch: str | None


def options_from(given: Mapping[str, Any], allowed: Any) -> Options:
    for name in given.keys() - allowed.__optional_keys__:
        raise TypeError(f"there is no option `{name}`: {suggest(name, sorted(allowed.__optional_keys__))}")
    shared = {name: value for name, value in given.items() if name in Options.__dataclass_fields__}
    return Options(**shared, listeners=[given["on_event"]] if given.get("on_event") else [])


async def result_of(job: Job) -> Result[Any]:
    """A run that waits is returned, and one that has failed is raised."""
    result = await carry_out(job)
    result = replace(
        result, output=clone(result.output), state=clone(result.state)
    )  # They may be the plan's own.
    if result.status == "failed":
        raise RunFailed(result)
    if result.status != "done" or (program := job.library.root).output_type is None:
        return result
    if program.instances and not program.is_agent:
        return replace(result, output={name: program.typed(own) for name, own in result.output.items()})
    return replace(result, output=program.typed(result.output))


def blocking(work: Coroutine[Any, Any, Value]) -> Value:
    """A notebook already has an event loop running, so there the work gets a thread with one of its own."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(contextvars.copy_context().run, asyncio.run, work).result()
    return asyncio.run(work)
