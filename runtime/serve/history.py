"""Reading the stored runs of the served plans. No other run can be seen."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import dropwhile, islice
from pathlib import Path
from typing import cast

from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.journal.blobs import Unpacking
from agentrun.runtime.journal.entries import STARTED, USAGE
from agentrun.runtime.journal.runs import RunInfo, find_run, list_runs
from agentrun.runtime.journal.store import Store
from agentrun.runtime.journal.writer import stored_requests
from agentrun.runtime.launch.moving import where_it_is_now
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.runtime.serve.bodies import Exchange, Refusal, RunLine, Status
from agentrun.runtime.serve.run_state import WatchedRun, request_view, run_line
from agentrun.runtime.serve.stored_run import Stored, picture_of
from agentrun.schemas.errors import PlanError, Problem
from agentrun.schemas.settings import Usage
from agentrun.schemas.values import quote


class History:
    """Each method opens the store for itself, so that it can be called in a thread."""

    def __init__(self, store: Path, plans: Mapping[str, PlanBundle]) -> None:
        self._store, self._plans = store, plans
        self._by_path = {str(bundle.path): bundle for bundle in plans.values()}

    @contextmanager
    def opened(self, id: str) -> Iterator[Stored]:
        with Store(self._store) as store:
            if (stored := self._find(store, id)) is None:
                raise Refusal(404, Problem(f"the served plans have no run {quote(id)}"))
            yield stored

    def lines(self, plan: str | None, before: str | None, limit: int) -> list[RunLine]:
        names = self._plans if plan is None else [plan]
        with Store(self._store) as store:
            infos = list_runs(store)
            if before:
                infos = list(dropwhile(lambda info: info.id != before, infos))[1:]
            lines = (self._line(store, info) for info in infos if info.name in names)
            return list(islice(filter(None, lines), limit))

    def watched(self, id: str) -> WatchedRun:
        with self.opened(id) as stored:
            return picture_of(stored)

    def exchange(self, id: str, number: int) -> Exchange:
        with self.opened(id) as stored:
            for count, (request, usage) in enumerate(stored_requests(stored.journal), 1):
                if count == number:
                    return Exchange(
                        **dict(request_view(number, request, usage)),
                        messages=Unpacking(stored.journal.store).chain(request["messages"]),
                        reply_schema=request["schema"],
                        thinking=request.get("thinking", ""),
                        reply=request["reply"],
                    )
        raise Refusal(404, Problem(f"the run {id} has no request {number}"))

    def _find(self, store: Store, id: str) -> Stored | None:
        try:
            journal = find_run(store, id)
        except PlanError:
            return None
        if journal.id != id or (first := next(journal.all(STARTED), None)) is None:
            return None
        spec = where_it_is_now(RunSpec.model_validate(first.data), store.path)
        bundle = self._by_path.get(str(spec.path))
        return Stored(journal, spec, bundle) if bundle and spec.batch is None else None

    def _line(self, store: Store, info: RunInfo) -> RunLine | None:
        if (stored := self._find(store, info.id)) is None:
            return None
        usage = sum((Usage(**entry.data) for entry in stored.journal.all(USAGE)), Usage())
        return run_line(stored.bundle.root.name, stored.spec, cast(Status, info.status), usage)
