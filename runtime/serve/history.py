"""Reading the stored runs of the served plans. A caller sees only their own."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import dropwhile, islice
from pathlib import Path
from typing import cast

from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.journal.blobs import Unpacking
from agentrun.runtime.journal.entries import DECIDED, ENDED, STARTED, USAGE, Decided
from agentrun.runtime.journal.runs import (
    RunInfo,
    describe_run,
    find_run,
    list_runs,
    run_with_ticket,
)
from agentrun.runtime.journal.store import Store
from agentrun.runtime.journal.writer import stored_requests
from agentrun.runtime.launch.moving import where_it_is_now
from agentrun.runtime.launch.prepared import spec_of
from agentrun.runtime.launch.questions import waiting_in
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.runtime.serve.bodies import Exchange, Refusal, RunFilter, RunLine, RunState, Status
from agentrun.runtime.serve.callers import Caller
from agentrun.runtime.serve.run_state import WatchedRun, request_view, run_line
from agentrun.runtime.serve.stored_batch import picture_of_batch, stored_rows
from agentrun.runtime.serve.stored_run import Stored, picture_of
from agentrun.schemas.errors import PlanError, Problem
from agentrun.schemas.settings import Usage
from agentrun.schemas.values import Json, equal, quote, to_text


class History:
    """Each method opens the store for itself, so that it can be called in a thread."""

    def __init__(self, store: Path, plans: Mapping[str, PlanBundle], caller: Caller) -> None:
        self._store, self._plans, self._caller = store, plans, caller
        self._by_path = {str(bundle.path): bundle for bundle in plans.values() if bundle.path}

    @contextmanager
    def opened(self, id: str) -> Iterator[Stored]:
        with Store(self._store) as store:
            if (stored := self._find(store, id)) is None:
                raise Refusal(404, Problem(f"the served plans have no run {quote(id)}"))
            # Only a later start says where its session stood.
            yield replace(stored, spec=spec_of(stored.journal)) if stored.spec.session else stored

    def lines(self, wanted: RunFilter) -> list[RunLine]:
        with Store(self._store) as store:
            infos = self._listed(store, wanted.status)
            if wanted.before:
                infos = list(dropwhile(lambda info: info.id != wanted.before, infos))[1:]
            found = self._found(store, (info for info in infos if wanted.plan in (None, info.name)))
            words = wanted.q.casefold().split()
            return [
                _line(*each)
                for each in islice((each for each in found if _has(each[0], words)), wanted.limit)
            ]

    def waiting(self) -> list[RunState]:
        states = []
        with Store(self._store) as store:
            unfinished = (info for info in self._listed(store) if info.status not in ("done", "running"))
            for stored, info in self._found(store, unfinished):
                if not (questions := {item.key: item.question for item in waiting_in(stored.journal)}):
                    continue
                if stored.spec.batch:
                    states.append(picture_of_batch(stored).state)
                else:
                    (watched := WatchedRun(info.name, stored.spec)).set_waiting(questions)
                    states.append(watched.state.model_copy(update=dict(_line(stored, info))))
        return states

    def cut_short(self) -> list[tuple[str, PlanBundle]]:
        """The interrupted runs that a server began and nobody has cancelled, the oldest first."""
        with Store(self._store) as store:
            found = self._found(store, reversed(self._listed(store, "interrupted")))
            return [(info.id, s.bundle) for s, info in found if s.spec.caller and not s.journal.is_cancelled]

    def repeated_by(self, bundle: PlanBundle, spec: RunSpec) -> str | None:
        """The run that an earlier request with the same idempotency key began."""
        if spec.ticket is None:
            return None
        with Store(self._store) as store:
            if (id := run_with_ticket(store, spec.ticket)) is None:
                return None
            stored = self._find(store, id)
        if not (stored and stored.bundle is bundle and equal(_asked_for(stored.spec), _asked_for(spec))):
            hint = "use a new key for each new run"
            raise Refusal(
                422, Problem(f"this `Idempotency-Key` began the run {id}, with another request", hint)
            )
        return id

    def decisions(self, id: str) -> list[Decided]:
        with self.opened(id) as stored:
            return [entry.data for entry in stored.journal.all(DECIDED)]

    def watched(self, id: str) -> WatchedRun:
        with self.opened(id) as stored:
            return picture_of_batch(stored) if stored.spec.batch else picture_of(stored)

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
        bundle = self._by_path.get(spec.path) if spec.path else self._plans.get(describe_run(journal).name)
        is_served = bundle and bool(bundle.path) == bool(spec.path) and (spec.batch is None or spec.caller)
        return (
            Stored(journal, spec, bundle)
            if bundle and is_served and self._caller.may_see(spec.caller)
            else None
        )

    def _listed(self, store: Store, status: Status | None = None) -> list[RunInfo]:
        infos = list_runs(store, None if self._caller.is_operator else self._caller.name)
        return [info for info in infos if info.name in self._plans and status in (None, info.status)]

    def _found(self, store: Store, infos: Iterable[RunInfo]) -> Iterator[tuple[Stored, RunInfo]]:
        return ((stored, info) for info in infos if (stored := self._find(store, info.id)))


def _line(stored: Stored, info: RunInfo) -> RunLine:
    usage = sum((Usage(**entry.data) for entry in stored.journal.all(USAGE)), Usage())
    return run_line(stored.bundle.root.name, stored.spec, cast(Status, info.status), usage)


def _has(stored: Stored, words: Sequence[str]) -> bool:
    """Whether each word is somewhere in the run's id, caller, session, input, output, errors or rows."""
    if not words:
        return True
    spec, ended = stored.spec, stored.journal.latest(ENDED)
    parts = [
        spec.id,
        spec.caller,
        spec.session,
        spec.data.get("input"),
        ended and [ended["output"], ended["errors"]],
    ]
    if spec.batch:
        parts += [
            spec.batch["source"],
            *([row.record, outcome] for row, outcome in stored_rows(stored.journal)),
        ]
    text = "\n".join(_values_in(parts)).casefold()
    return all(word in text for word in words)


def _values_in(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _values_in(item)
    elif value is not None and not (text := to_text(value)).startswith("data:"):
        yield text


def _asked_for(spec: RunSpec) -> Json:
    return [spec.data["input"], spec.session, spec.batch and spec.batch["upload"]]
