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
from agentrun.runtime.journal.runs import new_run_id
from agentrun.runtime.journal.store import Store, StoreError
from agentrun.runtime.launch.fingerprints import fingerprints
from agentrun.runtime.launch.moving import where_it_is_now
from agentrun.runtime.launch.options import Options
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

    def fingerprints(self) -> dict[str, str]:
        return fingerprints(self.library, self.models())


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
    return order.changed(data=order.data | {"input": given}, latent=library.latent, digests_items=True)


def check_input(library: Library, order: Order, locate: Locate | None = None) -> None:
    if mistakes := starting_data(library.root, order.data)[1]:
        raise PlanError(*(locate(m) if locate else Problem(m.message, m.hint) for m in mistakes))


@contextmanager
def new_job(library: Library, order: Order, options: Options) -> Iterator[Job]:
    order = options.applied_to(order, library)
    check_can_start(Job(library, order, options))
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
            order = order.changed(written=None if order.path else _if_plain(library.written))
            record_start(job := Job(library, order, options, journal))
        yield job


def order_of(journal: Journal) -> Order:
    """That of its latest start, with the paths at which its project is now."""
    with refusing_bad_store():
        if (stored := journal.latest("started")) is None or stored["id"] != journal.id:
            raise journal.store.damaged(f"the run {journal.id} has no start")
        return where_it_is_now(Order.model_validate(stored), journal.store.path)


@contextmanager
def refusing_bad_store() -> Iterator[None]:
    """Before anything has run, a store that can't be used is a bad command."""
    try:
        yield
    except StoreError as error:
        raise PlanError(str(error)) from error


def record_start(job: Job) -> None:
    journal = job.journal
    assert journal
    order = job.order.changed(store=str(journal.store.path.resolve()), fingerprints=job.fingerprints())
    journal.append(0, "started", "", order.model_dump(mode="json", exclude_defaults=True))
    journal.set_status("running")
    journal.commit()


def _if_plain(written: object) -> Json:
    try:
        return plain if (plain := to_plain(written)) == written else None
    except ValueError:
        return None


def check_can_start(job: Job) -> None:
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
