"""Foretelling what a candidate will spend on some rows, so that no step starts which the budget can't finish."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Final

from agentrun.runtime.batch.batch import Batch
from agentrun.runtime.batch.local import run_locally
from agentrun.runtime.estimate.dry_engine import make_dry
from agentrun.runtime.estimate.reckoning import Reckoning
from agentrun.runtime.evaluation.variants import Variant
from agentrun.runtime.launch.options import Options
from agentrun.runtime.launch.prepared import PreparedRun
from agentrun.runtime.tuning.allowance import Allowance, Spending
from agentrun.runtime.tuning.split import Labelled

_SAMPLE: Final = 40
_MARGIN: Final = 1.2
"""For answers that must be asked for again."""


class Forecaster:
    """Dry runs, corrected by how far the earlier ones fell short. They take no account of the cache."""

    def __init__(self, allowance: Allowance, rubrics: int) -> None:
        """`rubrics` is how many of a row's fields the judge scores."""
        self._allowance, self._rubrics = allowance, rubrics
        self._dry_runs: dict[tuple[str, bytes, int], Spending] = {}
        self._foretold = self._found = self._verdict = Spending()

    async def forecast(self, variant: Variant, rows: Sequence[Labelled]) -> Spending:
        if not (rows and self._allowance.limits):
            return Spending()
        dry, foretold, found = (
            asdict(await self._dry(variant, rows)),
            asdict(self._foretold),
            asdict(self._found),
        )
        dry = {unit: dry[unit] * max(found[unit] / (foretold[unit] or math.inf), 1) for unit in dry}
        cost = dry["cost"] or dry["tokens"] * self._allowance.cost_per_token
        verdicts = self._verdict.or_more(Spending(requests=1)) * (self._rubrics * len(rows))
        return Spending(dry["requests"], dry["tokens"], cost) * _MARGIN + verdicts

    async def learn(
        self, variant: Variant, rows: Sequence[Labelled], found: Spending, verdicts: Spending
    ) -> None:
        """From what a step really took."""
        if self._allowance.limits:
            self._foretold, self._found = self._foretold + await self._dry(variant, rows), self._found + found
            self._verdict = self._verdict.or_more(verdicts * (1 / (verdicts.requests or 1)))

    async def _dry(self, variant: Variant, rows: Sequence[Labelled]) -> Spending:
        sample = rows[:_SAMPLE]
        if (key := (variant.bundle.digest, sample[0].key, len(sample))) not in self._dry_runs:
            limits = variant.spec.limits | dict.fromkeys(("cost", "tokens", "seconds"))
            spec = variant.spec.changed(limits=limits, trace=None, cache=False, confirming=False)
            batch = Batch(
                PreparedRun(variant.bundle, spec, Options()), [each.row for each in sample], lambda *_: None
            )
            reckoning = Reckoning()
            await batch.carry_out(
                partial(run_locally, adapt=lambda engine: make_dry(engine, reckoning, None))
            )
            usage = reckoning.usage
            self._dry_runs[key] = Spending(usage.requests, usage.tokens, usage.cost or 0)
        return self._dry_runs[key] * (len(rows) / len(sample))
