"""One variant's run."""

import pickle
import time
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO, TypeAlias

from agentrun.runtime.batch.batch import Batch
from agentrun.runtime.batch.local import run_locally
from agentrun.runtime.batch.tally import stored_tally
from agentrun.runtime.engine.local import LocalEngine
from agentrun.runtime.evaluation.definition import Membership
from agentrun.runtime.evaluation.ledger import Ledger
from agentrun.runtime.evaluation.results import Costs, Identity
from agentrun.runtime.evaluation.variants import Variant, model_name
from agentrun.runtime.files.tables.row import Row
from agentrun.runtime.journal.entries import RowOutcome
from agentrun.runtime.journal.runs import has_run
from agentrun.runtime.launch.prepared import PreparedRun, prepare_run
from agentrun.runtime.launch.resuming import held_run

Watch: TypeAlias = Callable[["Trial", Awaitable[None]], Awaitable[None]]
"""Awaits a variant's work, and may show its progress meanwhile."""


def open_run(
    variant: Variant, run: str, membership: Membership, out: Path | None, stack: ExitStack
) -> PreparedRun:
    """Start a variant's run, or go on with it if it is in the store."""
    store, member = variant.options.store, {"evaluation": membership.model_dump(exclude_defaults=True)}
    changes = {"id": run, "out": out and str(out.absolute())}
    if store is None or not has_run(Path(store), run):
        spec = variant.spec.changed(**changes, batch=(variant.spec.batch or {}) | member)
        return stack.enter_context(prepare_run(variant.bundle, spec, variant.options))
    held = stack.enter_context(held_run(store, run))
    batch = (held.spec.batch or {}) | member
    held = replace(held, spec=held.spec.changed(**changes, batch=batch, limits=variant.spec.limits))
    tally = stored_tally(held.journal)
    # A variant that reached its last row keeps its failures. A second try would give it an advantage.
    keeps_failures = (lambda journal: None) if tally.ended == tally.total else None
    return held.resume(variant.options, variant.bundle, keeps_failures)


class Trial:
    """A variant's batch. Its results wait in a temporary file until all variants have theirs."""

    def __init__(
        self, variant: Variant, prepared: PreparedRun, withheld: Collection[str], file: BinaryIO
    ) -> None:
        self.variant, self.ledger, self._file = variant, Ledger(prepared.journal), file
        self.batch = Batch(prepared, variant.rows_without(withheld), self._keep)

    @property
    def is_stopped(self) -> bool:
        """Whether it ended before its last row."""
        return bool(self.batch.fatal) or not self.batch.is_whole

    async def run(self, adapt: Callable[[LocalEngine], None] = lambda engine: None) -> None:
        """`adapt` may change the engine before the first row starts."""
        began, tally = time.monotonic(), self.batch.tally
        try:
            await self.batch.carry_out(partial(run_locally, adapt=adapt))
        finally:
            if tally.earlier != tally.total:  # Reading results again is no part of its time.
                self.ledger.seconds += time.monotonic() - began

    def outcomes(self) -> Iterator[RowOutcome]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self.batch.tally.ended))

    def identity(self, plan: str) -> Identity:
        variant, journal = self.variant, self.batch.prepared.journal
        return Identity(
            name=variant.name,
            plan=plan,
            models=list(map(model_name, variant.models)),
            batch=variant.spec.limits_for(variant.bundle.root).batch,
            run=journal.id if journal else None,
        )

    def costs(self) -> Costs:
        spent = self.batch.usage()
        # The cache counts an unknown price as 0, which would make the variant look free.
        cost = None if spent.cache_hits and not self.variant.is_priced else spent.cost
        return Costs(
            requests=spent.requests,
            cache_hits=spent.cache_hits,
            tokens=spent.tokens + spent.saved_tokens,
            cost=None if cost is None else cost + spent.saved_cost,
            seconds=self.ledger.seconds,
            spent=spent,
        )

    def _keep(self, instance: str, row: Row, outcome: RowOutcome) -> None:
        pickle.dump(outcome, self._file)
