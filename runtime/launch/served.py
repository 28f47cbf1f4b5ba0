"""The plans that a server offers."""

from collections.abc import Iterable

from agentrun.runtime.journal.store import Store
from agentrun.runtime.launch.options import Options
from agentrun.runtime.launch.prepared import new_spec, refusing_bad_store
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.schemas.errors import PlanError, Problem


def by_name(bundles: Iterable[PlanBundle], options: Options) -> dict[str, PlanBundle]:
    """A bad model, limit or store is refused now, and not at the first run."""
    served: dict[str, PlanBundle] = {}
    for bundle in bundles:
        options.applied_to(new_spec(bundle), bundle)
        other = served.setdefault(bundle.root.name, bundle)
        if other is not bundle and (other.path is None or other.path != bundle.path):
            cause = f"{other.path or 'one plan'} and {bundle.path or 'another'} are both named `{bundle.root.name}`"
            raise PlanError(Problem(cause, "give one of them another `name`"))
    if options.store:
        with refusing_bad_store():
            Store(options.store).db.close()
    return served
