"""A run that is ready to be driven: checked, in the store, and held by this process."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Final

from agentrun.runtime.core.partition import partition_of
from agentrun.runtime.core.spec import RunSpec, paths_left
from agentrun.runtime.core.starting_data import starting_data
from agentrun.runtime.engine.local import models_for
from agentrun.runtime.journal.entries import CALLER, CASE, REDO, STARTED, TICKET, Entry, Redo
from agentrun.runtime.journal.events import Journal
from agentrun.runtime.journal.locks import hold
from agentrun.runtime.journal.runs import new_run_id
from agentrun.runtime.journal.sessions import OpenSession, read_stored
from agentrun.runtime.journal.store import Store, StoreError
from agentrun.runtime.launch.caching import uses_cache
from agentrun.runtime.launch.fingerprints import fingerprints, latent_digests
from agentrun.runtime.launch.guards import check_needs_no_deps
from agentrun.runtime.launch.moving import where_it_is_now
from agentrun.runtime.launch.options import Options
from agentrun.runtime.loading.bundle import PlanBundle, load_bundle
from agentrun.runtime.models.choice import Models
from agentrun.schemas.conversion import to_plain
from agentrun.schemas.errors import Fatal, Mistake, PlanError, Problem
from agentrun.schemas.outcome import Failure
from agentrun.schemas.session import Conversation
from agentrun.schemas.settings import ModelSettings
from agentrun.schemas.values import Json, JsonObject, quote

Locate = Callable[[Mistake], Problem]

_LONGEST_NAME: Final = 500


@dataclass(frozen=True)
class PreparedRun:
    """A RunSpec together with what it takes to drive it here: its loaded plan, its caller and its journal."""

    bundle: PlanBundle
    spec: RunSpec
    options: Options
    journal: Journal | None = None
    is_resumed: bool = False
    is_answering: bool = False
    """Whether it goes on because a person has answered, and not to try failures again."""
    session: OpenSession | None = None
    """Set once its turn in that has come."""

    @cached_property
    def redos(self) -> list[Entry[Redo]]:
        """All that this run has been asked to do again. Read it only once the start is recorded."""
        with refusing_bad_store():
            return list(self.journal.all(REDO)) if self.journal and self.is_resumed else []

    def models(self) -> Models:
        return models_for(self.bundle.programs, self.spec.model, self.spec.default_model)

    @property
    def models_named(self) -> list[ModelSettings | None]:
        return self.bundle.models_under(self.spec.model_for(self.bundle.root))

    def fingerprints(self) -> dict[str, str]:
        return fingerprints(self.bundle, self.models(), self.models_named)


def new_spec(bundle: PlanBundle, input: object = None, inherited: JsonObject | None = None) -> RunSpec:
    """`inherited` holds what another run passes on."""
    try:
        given = to_plain({} if input is None else input)
    except ValueError as error:
        raise PlanError(f"the input can't be used: {error}") from None
    if not isinstance(given, dict):
        raise PlanError(f"the input must be a mapping of names to values, not {quote(given)}")
    path = bundle.path and str(bundle.path)
    spec = RunSpec(id=new_run_id(), time=time.time(), folder=str(Path.cwd()), path=path, **(inherited or {}))
    return spec.changed(data=spec.data | {"input": given}, latent=bundle.latent, digests_items=True)


def in_session(spec: RunSpec, bundle: PlanBundle, name: str | None, *, is_batch: bool = False) -> RunSpec:
    if name is None:
        return spec
    if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
        cause = f"a session's name is a line of 1 to {_LONGEST_NAME} characters, not {quote(str(name))}"
        raise PlanError(Problem(cause, "use something like the user's id"))
    clashes = {
        "go on --from a run, since it has a history of its own": spec.origin,
        "be a batch, since it takes one message at a time": is_batch,
        "run on Temporal, since it is kept in one machine's store": spec.engine == "temporal",
        "have a plan with instances, since it has one state": bundle.root.instances,
    }
    for cause in filter(clashes.get, clashes):
        raise PlanError(Problem(f"a session can't {cause}", "leave out one or the other"))
    return spec.changed(session=name, session_of=bundle.root.name)


def check_input(bundle: PlanBundle, spec: RunSpec, locate: Locate | None = None) -> None:
    if mistakes := starting_data(bundle.root, spec.data)[1]:
        raise PlanError(*(locate(m) if locate else Problem(m.message, m.hint) for m in mistakes))


@contextmanager
def prepare_run(
    bundle: PlanBundle,
    spec: RunSpec,
    options: Options,
    *,
    runs_calls: bool = True,
    fill: Callable[[Journal], None] = lambda journal: None,
) -> Iterator[PreparedRun]:
    """A new run, which is in the store and held by this process until the block ends.

    What `fill` appends is written together with its start.
    """
    spec = options.applied_to(spec, bundle)
    if bundle.root.partition_by and spec.batch is None:
        with suppress(Failure):  # The run itself fails on that.
            spec = spec.changed(partition=partition_of(bundle.root, starting_data(bundle.root, spec.data)[0]))
    if runs_calls and not (
        spec.has_deps or spec.case
    ):  # A case's stand-ins may take the place of what needs them.
        check_needs_no_deps(bundle)
    check_can_start(PreparedRun(bundle, spec, options))
    if options.store is None:
        yield PreparedRun(bundle, spec, options)
        return
    with ExitStack() as stack:
        with refusing_bad_store():
            store = stack.enter_context(Store(options.store))
            stack.enter_context(hold(store, spec.id))
            name = bundle.root.name + (f" (test: {spec.case})" if spec.case else "")
            journal = Journal.create(store, spec.id, name, spec.origin)
            if spec.case:
                journal.append(0, CASE, "", spec.case)
            for kind, key in ((CALLER, spec.caller), (TICKET, spec.ticket)):
                if key:
                    journal.append(0, kind, key, None)
            fill(journal)
            spec = spec.changed(written=None if spec.path else _if_plain(bundle.written))
            record_start(prepared := PreparedRun(bundle, spec, options, journal))
        yield prepared


def spec_of(journal: Journal) -> RunSpec:
    """That of its latest start, with the paths at which its project is now."""
    with refusing_bad_store():
        if (stored := journal.latest(STARTED)) is None or stored["id"] != journal.id:
            raise journal.store.damaged(f"the run {journal.id} has no start")
        spec = where_it_is_now(RunSpec.model_validate(stored), journal.store.path)
        if spec.session is None or spec.session_mark is None:
            return spec
        log = read_stored(journal.store, spec.session_of or "", spec.session, spec.session_mark)
        return spec.changed(earlier=log.now if log else Conversation())


@contextmanager
def refusing_bad_store() -> Iterator[None]:
    """Before anything has run, a store that can't be used is a bad command."""
    try:
        yield
    except StoreError as error:
        raise PlanError(str(error)) from error


def record_start(prepared: PreparedRun) -> None:
    journal = prepared.journal
    assert journal
    spec = prepared.spec.changed(
        store=str(journal.store.path.resolve()),
        fingerprints=prepared.fingerprints(),
        latent_tools=latent_digests(prepared.bundle),
    )
    journal.append(0, STARTED, "", spec.model_dump(mode="json", exclude_defaults=True))
    journal.set_status("running")
    journal.commit()


def _if_plain(written: object) -> Json:
    try:
        return plain if (plain := to_plain(written)) == written else None
    except ValueError:
        return None


def check_can_start(prepared: PreparedRun) -> None:
    if prepared.spec.engine == "temporal" and uses_cache(prepared.bundle, prepared.spec):
        cause = "the cache is kept in one machine's store, so it can't be used on Temporal"
        raise PlanError(Problem(cause, "add --no-cache"))
    if trace := prepared.spec.trace:
        try:
            Path(trace).parent.mkdir(parents=True, exist_ok=True)
            Path(trace).open("ab").close()
        except OSError as error:
            raise PlanError(Problem(f"the trace can't be written: {error.strerror}", file=trace)) from None
    if prepared.spec.limits_for(prepared.bundle.root).cost is None:
        return
    models = prepared.models()
    for planned in prepared.models_named:
        for settings in models.settings_for(planned).with_fallbacks():
            try:
                is_priced = settings.price or models.get(settings).priced
            except Fatal as fatal:
                raise PlanError(str(fatal)) from None
            if not is_priced:
                cause = f"a `cost` budget can't be kept, since the price of {settings.name} is unknown"
                raise PlanError(Problem(cause, "give the model a `price`, or use a `tokens` budget"))


def load_stored(spec: RunSpec) -> PlanBundle:
    """A stored run's plan as it is now, which may have been mended."""
    if spec.path is None and spec.written is None:
        cause = f"the run {spec.id} came from a plan in Python, which can't be stored"
        raise PlanError(Problem(cause, "pass it again: `agentrun.resume(run, plan=…)`"))
    plan = spec.written if spec.path is None else _shortest(Path(spec.path))
    return load_bundle(plan, latent=spec.latent, supplied=paths_left(spec.data), folder=spec.working_folder)


def _shortest(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
