"""What can't fit in Temporal's payloads and histories."""

import re
from typing import Final

from agentrun.runtime.core.effects import AskLatent, AskPerson, Effect, RunActivity
from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.runtime.temporal.wire import encoded
from agentrun.schemas.act import Act
from agentrun.schemas.errors import Fatal, PlanError, Problem
from agentrun.schemas.outcome import Outcome

MOST_CALLS: Final = 2000
LARGEST_VALUE: Final = 1_000_000
LARGEST_PAYLOAD: Final = 2_080_000
"""A cluster refuses one of over 2 MiB."""

MOST_EVENTS: Final = 20_000
LARGEST_HISTORY: Final = 25_000_000
"""A cluster ends a workflow at 51,200 events or 50 MB. The rest is room for the activities in flight."""

_ELSEWHERE: Final = "run it without `--engine temporal`"
_ITEM: Final = re.compile(r"c\d+/(\d+)")


class TooLarge(Fatal):
    pass


class HistoryFull(Fatal):
    """The run can go on in a new workflow."""


def check_plan(bundle: PlanBundle) -> None:
    for program in bundle.programs.values():
        for act in (each for each in program.context if isinstance(each, Act) and each.needs_store):
            cause = f"`{program.name}` uses `{act.type}`, which is kept in one machine's store"
            raise PlanError(Problem(f"{cause}, so it can't run on Temporal", _ELSEWHERE))
        for tool in (each for each in program.tools.values() if each.classifier and each.classifier.check):
            cause = f"the spot checks of `{tool.name}` are kept in one machine's store, so they can't run on Temporal"
            raise PlanError(Problem(cause, f"remove `check` from its `_classifier`, or {_ELSEWHERE}"))
        if (count := len(program.calls) * max(len(program.instances), 1)) > MOST_CALLS:
            hint = f"give the items to --each as rows, or {_ELSEWHERE}"
            raise PlanError(Problem(too_many(f"`{program.name}` has {count:,} Calls"), hint))


def check_run(bundle: PlanBundle, spec: RunSpec) -> None:
    check_plan(bundle)
    if complaint := oversize("the input", [spec.data, spec.history]):
        raise PlanError(Problem(complaint, f"pass a path or a URL in its place, or {_ELSEWHERE}"))


def check_items(effect: Effect) -> None:
    """An id holds the number of each `_each` item that its Call is under."""
    if isinstance(effect, RunActivity | AskLatent | AskPerson):
        id = (effect.question if isinstance(effect, AskPerson) else effect).call.id
        for item in _ITEM.finditer(id):
            if int(item[1]) >= MOST_CALLS:
                cause = too_many(f"the `_each` of {id[: item.start(1) - 1]} has too many items")
                raise TooLarge(f"{cause}; give the items to --each as rows, or {_ELSEWHERE}")


def too_many(cause: str) -> str:
    return f"{cause}, and on Temporal a list may have at most {MOST_CALLS:,} Calls"


def oversize(name: str, value: object, limit: int = LARGEST_VALUE) -> str | None:
    if (size := len(encoded(value))) <= limit:
        return None
    return f"{name} has {size:,} bytes, and on Temporal the limit is {limit // 1_000_000} MB"


def refusal(name: str, value: object, limit: int = LARGEST_VALUE) -> Outcome | None:
    """The failure of a Call whose value doesn't fit."""
    complaint = oversize(name, value, limit)
    return Outcome.failed(TooLarge.__name__, complaint) if complaint else None
