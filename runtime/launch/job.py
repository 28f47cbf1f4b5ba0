"""A run that is ready to be driven: checked, in the store, and held by this process."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from agentrun.runtime.core.start import starting_data
from agentrun.runtime.engine.local import models_for
from agentrun.runtime.journal.events import Journal
from agentrun.runtime.journal.locks import hold
from agentrun.runtime.journal.runs import find_run, new_run_id
from agentrun.runtime.journal.store import Store, StoreError
from agentrun.runtime.launch.options import FilePath, Options
from agentrun.runtime.launch.order import Order
from agentrun.runtime.loading.library import Library
from agentrun.runtime.models.choice import Models
from agentrun.schemas.conversion import to_plain
from agentrun.schemas.errors import Fatal, Mistake, PlanError, Problem
from agentrun.schemas.values import Json, JsonObject, quote

Locate = Callable[[Mistake], Problem]


@dataclass(frozen=True)
class Job:
    library: Library
    order: Order
    options: Options
    journal: Journal | None = None
    is_resumed: bool = False
    is_answering: bool = False
    """Whether it goes on because a person has answered, and not to try failures again."""

    def models(self) -> Models:
        return models_for(self.library.programs, self.order.model, self.order.default_model)


def new_order(library: Library, input: object = None, inherited: JsonObject | None = None) -> Order:
    """`inherited` holds what another run passes on."""
    try:
        given = to_plain({} if input is None else input)
    except ValueError as error:
        raise PlanError(f"the input can't be used: {error}") from None
    if not isinstance(given, dict):
        raise PlanError(f"the input must be a mapping of names to values, not {quote(given)}")
    path = library.path and str(library.path)
    order = Order(id=new_run_id(), time=time.time(), folder=str(Path.cwd()), path=path, **(inherited or {}))
    return order.changed(data=order.data | {"input": given}, latent=library.latent)


def check_input(library: Library, order: Order, locate: Locate | None = None) -> None:
    if mistakes := starting_data(library.root, order.data)[1]:
        raise PlanError(*(locate(m) if locate else Problem(m.message, m.hint) for m in mistakes))


@contextmanager
def new_job(library: Library, order: Order, options: Options) -> Iterator[Job]:
    order = options.applied_to(order, library)
    _check_can_start(Job(library, order, options))
    if options.store is None:
        yield Job(library, order, options)
        return
    with ExitStack() as stack:
        with refusing_bad_store():
            store = stack.enter_context(Store(options.store))
            stack.enter_context(hold(store, order.id))
            name = library.root.name + (f" (test: {order.case})" if order.case else "")
            journal = Journal.create(store, order.id, name, order.origin)
            if order.case:
                journal.append(0, "case", "", order.case)
            _record_start(journal, order.changed(written=None if order.path else _if_plain(library.written)))
        yield Job(library, order, options, journal)


@contextmanager
def held_run(store: FilePath, run: str | None) -> Iterator[Journal]:
    """A stored run, which no other process can drive meanwhile. With no name, the latest."""
    with ExitStack() as stack:
        with refusing_bad_store():
            journal = find_run(stack.enter_context(Store(store, create=False)), run)
            stack.enter_context(hold(journal.store, journal.id))
        yield journal


def order_of(journal: Journal) -> Order:
    with refusing_bad_store():
        if (stored := journal.latest("started")) is None or stored["id"] != journal.id:
            raise journal.store.damaged(f"the run {journal.id} has no start")
        return Order.model_validate(stored)


def resumed_job(journal: Journal, order: Order, options: Options, library: Library | None = None) -> Job:
    """Nothing is written until `record_resume`, so a refusal leaves the run as it was."""
    if order.case:
        raise PlanError(
            Problem(f"the run {order.id} is a test case's, so it can't go on", "run `agentrun test` again")
        )
    library = library or order.load()
    job = Job(library, options.applied_to(order, library), options, journal, is_resumed=True)
    if order.batch is None:
        check_input(library, order)
    _check_can_start(job)
    return job


def record_resume(job: Job) -> None:
    assert job.journal
    with refusing_bad_store():
        _record_start(job.journal, job.order)


@contextmanager
def refusing_bad_store() -> Iterator[None]:
    """Before anything has run, a store that can't be used is a bad command."""
    try:
        yield
    except StoreError as error:
        raise PlanError(str(error)) from error


def _record_start(journal: Journal, order: Order) -> None:
    journal.append(0, "started", "", order.model_dump(mode="json", exclude_defaults=True))
    journal.set_status("running")
    journal.commit()


def _if_plain(written: object) -> Json:
    try:
        return plain if (plain := to_plain(written)) == written else None
    except ValueError:
        return None


def _check_can_start(job: Job) -> None:
    if trace := job.order.trace:
        try:
            Path(trace).parent.mkdir(parents=True, exist_ok=True)
            Path(trace).open("ab").close()
        except OSError as error:
            raise PlanError(Problem(f"the trace can't be written: {error.strerror}", file=trace)) from None
    if job.order.limits_for(job.library).cost is None:
        return
    models = job.models()
    for planned in job.library.models_named:
        for settings in models.settings_for(planned).with_fallbacks():
            try:
                is_priced = models.get(settings).priced
            except Fatal as fatal:
                raise PlanError(str(fatal)) from None
            if not is_priced:
                cause = f"a `cost` budget can't be kept, since the price of {settings.name} is unknown"
                raise PlanError(Problem(cause, "use a `tokens` budget"))
