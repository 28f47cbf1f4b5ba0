"""What the commands that serve plans have in common."""

from collections.abc import Sequence
from pathlib import Path

from agentrun.runtime.cli.flags import Driving, without_cases
from agentrun.runtime.cli.logs import configure_logs, report_warnings
from agentrun.runtime.journal.store import Store
from agentrun.runtime.launch.job import new_order, refusing_bad_store
from agentrun.runtime.loading.library import Library, load_library
from agentrun.schemas.errors import PlanError, Problem


def load_served(plans: Sequence[Path], driving: Driving) -> dict[str, Library]:
    """By name. A bad plan, model, limit or store is refused now, and not at the first run."""
    configure_logs(driving)
    served: dict[str, Library] = {}
    for library in map(load_library, without_cases(plans)):
        report_warnings(library.warnings, driving)
        driving.options().applied_to(new_order(library), library)
        if (other := served.setdefault(library.root.name, library)).path != library.path:
            cause = f"{other.path} and {library.path} are both named `{library.root.name}`"
            raise PlanError(Problem(cause, "give one of them another `name`"))
    if driving.store:
        with refusing_bad_store():
            Store(driving.store).db.close()
    return served
