"""Loading and running plans."""

import os
from collections.abc import AsyncGenerator, AsyncIterable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar, Unpack, overload

from agentrun.runtime.api.calling import DriveOptions, RunOptions, blocking, options_from, result_of
from agentrun.runtime.api.streaming import streamed
from agentrun.runtime.core.spec import paths_left
from agentrun.runtime.journal.store import until_free
from agentrun.runtime.launch import stored
from agentrun.runtime.launch.lineage import inheritance
from agentrun.runtime.launch.options import FilePath
from agentrun.runtime.launch.prepared import check_input, in_session, new_spec, prepare_run
from agentrun.runtime.launch.sessions import sessions_in_memory
from agentrun.runtime.loading.bundle import PlanBundle, load_bundle
from agentrun.runtime.loading.given import Activities, Acts, Given
from agentrun.schemas.errors import Problem
from agentrun.schemas.events import Event
from agentrun.schemas.result import Result, RowResult
from agentrun.schemas.session import Exchange, SessionInfo
from agentrun.schemas.values import DataPath

Output = TypeVar("Output")
Written: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
"""A plan file's path, or its content."""


@dataclass(frozen=True)
class Plan(Generic[Output]):
    """A checked plan. It can run many times, and concurrently."""

    _bundle: PlanBundle

    @property
    def name(self) -> str:
        return self._bundle.root.name

    @property
    def warnings(self) -> list[Problem]:
        return list(self._bundle.warnings)

    def __repr__(self) -> str:
        return f"<Plan {self.name}>"

    def run(self, input: object = None, **options: Unpack[RunOptions]) -> Result[Output]:
        return blocking(self.arun(input, **options))

    async def arun(self, input: object = None, **options: Unpack[RunOptions]) -> Result[Output]:
        driving = options_from(options, RunOptions)
        await until_free(driving.store)
        spec = in_session(
            new_spec(self._bundle, input, _inherited(options)), self._bundle, options.get("session")
        )
        check_input(self._bundle, spec)
        with prepare_run(self._bundle, spec, driving) as prepared:
            return await result_of(prepared)

    def stream(
        self, input: object = None, **options: Unpack[RunOptions]
    ) -> AsyncGenerator[Event | Result[Output], None]:
        """The run's events as they happen, and last its Result. It raises as `arun` does."""
        options_from(options, RunOptions)
        return streamed(
            lambda on_event: self.arun(input, **options | {"on_event": on_event}), options.get("on_event")
        )

    def sessions(self, *, store: FilePath | None = None) -> list[SessionInfo]:
        """The one that was used last comes first. With no `store`, those in memory, as for `run`."""
        if store is not None:
            return stored.stored_sessions(store, self.name)
        logs = list(sessions_in_memory(self._bundle).values())  # Another thread may be adding one.
        return sorted((log.info for log in logs), key=lambda info: -info.updated)

    def history(self, session: str, *, store: FilePath | None = None) -> list[Exchange]:
        """A session's messages, each with what came of it."""
        if store is not None:
            return stored.stored_exchanges(store, self.name, session)
        return log.exchanges if (log := sessions_in_memory(self._bundle).get(session)) else []

    def delete_session(self, session: str, *, store: FilePath | None = None) -> bool:
        """Delete a session and its runs. False if there was none."""
        if store is not None:
            return stored.delete_session(store, self.name, session)
        return sessions_in_memory(self._bundle).pop(session, None) is not None

    def each(
        self,
        rows: str | os.PathLike[str] | Iterable[object] | AsyncIterable[object],
        input: object = None,
        **options: Unpack[DriveOptions],
    ) -> AsyncGenerator[RowResult[Output], None]:
        """One result for each row, in order. `rows` is what `--each` takes, or the rows themselves."""
        from agentrun.runtime.batch.python import each

        return each(self._bundle, rows, input, options_from(options, DriveOptions))


@overload
def load(
    plan: Written,
    *,
    output: type[Output],
    latent: Collection[str] = (),
    acts: Acts = (),
    activities: Activities = (),
) -> Plan[Output]: ...
@overload
def load(
    plan: Written,
    *,
    output: object = None,
    latent: Collection[str] = (),
    acts: Acts = (),
    activities: Activities = (),
) -> Plan[Any]: ...
def load(
    plan: Written,
    *,
    output: object = None,
    latent: Collection[str] = (),
    acts: Acts = (),
    activities: Activities = (),
) -> Plan[Any]:
    """Load and check a plan. Raises PlanError.

    `output` replaces its schema, and the model stands in for `latent` Tools. `acts` and `activities` are for
    this plan and its delegates alone.
    """
    latent = [latent] if isinstance(latent, str) else latent
    return Plan(load_bundle(plan, output=output, latent=latent, given=Given.of(acts, activities)))


@overload
async def arun(plan: Plan[Output], input: object = None, **options: Unpack[RunOptions]) -> Result[Output]: ...
@overload
async def arun(
    plan: Written, input: object = None, *, output: type[Output], **options: Unpack[RunOptions]
) -> Result[Output]: ...
@overload
async def arun(
    plan: Written, input: object = None, *, output: object = None, **options: Unpack[RunOptions]
) -> Result[Any]: ...
async def arun(
    plan: Written | Plan[Any], input: object = None, *, output: object = None, **options: Unpack[RunOptions]
) -> Result[Any]:
    """Raises PlanError for a bad plan or input, and RunFailed if the run fails."""
    if not isinstance(plan, Plan):
        left: list[DataPath] = paths_left(_inherited(options).get("data", {}))
        plan = Plan(load_bundle(plan, output=output, supplied=left))
    elif output is not None:
        raise TypeError("a loaded plan has its output already: give `output` to `load`")
    return await plan.arun(input, **options)


@overload
def run(plan: Plan[Output], input: object = None, **options: Unpack[RunOptions]) -> Result[Output]: ...
@overload
def run(
    plan: Written, input: object = None, *, output: type[Output], **options: Unpack[RunOptions]
) -> Result[Output]: ...
@overload
def run(
    plan: Written, input: object = None, *, output: object = None, **options: Unpack[RunOptions]
) -> Result[Any]: ...
def run(
    plan: Any, input: object = None, *, output: object = None, **options: Unpack[RunOptions]
) -> Result[Any]:
    """The blocking form of `arun`."""
    return blocking(arun(plan, input, output=output, **options))


def _inherited(options: RunOptions) -> dict[str, Any]:
    return inheritance(options.get("store"), options.get("from_run"), options.get("branch"))
