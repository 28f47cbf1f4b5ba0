"""Measuring a candidate on some rows, as one stored batch."""

from collections.abc import MutableMapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from tempfile import TemporaryFile

from agentrun.runtime.engine.local import LocalEngine
from agentrun.runtime.evaluation.comparisons import Rubric
from agentrun.runtime.evaluation.definition import Membership
from agentrun.runtime.evaluation.experiment import Experiment
from agentrun.runtime.evaluation.judging import Judge
from agentrun.runtime.evaluation.results import Answer
from agentrun.runtime.evaluation.scoring import Scorer
from agentrun.runtime.evaluation.trial import Trial, Watch, open_run
from agentrun.runtime.evaluation.variants import Variant
from agentrun.runtime.files.tables.rows import Rows
from agentrun.runtime.journal.runs import new_run_id
from agentrun.runtime.tuning.allowance import Allowance, Spending
from agentrun.runtime.tuning.candidates import Candidate
from agentrun.runtime.tuning.forecast import Forecaster
from agentrun.runtime.tuning.plan_text import PlanText
from agentrun.runtime.tuning.recorder import Recorder, SeenCall, calls_by_row
from agentrun.runtime.tuning.split import Labelled
from agentrun.schemas.errors import Fatal
from agentrun.schemas.values import Json


class RowsWait(Fatal):
    """Rows wait for a person, so they have no score."""


@dataclass(frozen=True)
class Measured:
    """How a candidate did on some rows. Tokens and cost include what the cache saved."""

    rights: list[bool] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    tokens: int = 0
    cost: float | None = 0.0
    calls: list[list[SeenCall]] = field(default_factory=list)
    """Each row's latent Calls, if they were asked for."""

    def __add__(self, other: "Measured") -> "Measured":
        cost = None if self.cost is None or other.cost is None else self.cost + other.cost
        return Measured(
            self.rights + other.rights, self.errors + other.errors, self.tokens + other.tokens, cost
        )

    @property
    def right(self) -> int:
        return sum(self.rights)


class Bench:
    """Runs the steps of one tuning. `ledger` has the run of each, so that a later start finds it again."""

    def __init__(
        self,
        experiment: Experiment,
        text: PlanText,
        allowance: Allowance,
        ledger: MutableMapping[str, Json],
        watch: Watch,
    ) -> None:
        self._experiment, self._text, self._ledger, self._watch = experiment, text, ledger, watch
        self.allowance = allowance
        self._forecaster = Forecaster(
            allowance, sum(isinstance(f.comparison, Rubric) for f in experiment.fields)
        )

    def variant(self, candidate: Candidate) -> Variant:
        return replace(
            self._experiment.variants[0], name=candidate.name, bundle=self._text.bundle_of(candidate)
        )

    def has_finished(self, candidate: Candidate, rows: Sequence[Labelled]) -> bool:
        return f"finished {_step(candidate, rows)}" in self._ledger

    def has_begun(self, candidate: Candidate, rows: Sequence[Labelled]) -> bool:
        return _step(candidate, rows) in self._ledger

    def forget(self, candidate: Candidate, rows: Sequence[Labelled]) -> None:
        """Have a later start take this finished step afresh."""
        step = _step(candidate, rows)
        del self._ledger[f"finished {step}"], self._ledger[step]

    async def forecast(self, candidate: Candidate, rows: Sequence[Labelled]) -> Spending:
        if self.has_finished(candidate, rows):
            return Spending()
        return await self._forecaster.forecast(self.variant(candidate), rows)

    async def measure(
        self, candidate: Candidate, rows: Sequence[Labelled], *, with_calls: bool = False
    ) -> Measured:
        """Raises Fatal if it can't be finished. `allowance.refusal` then says if that was for the budget."""
        step, self.allowance.refusal = _step(candidate, rows), None
        variant = _on_rows(self.variant(candidate), rows, step)
        run = self._ledger.setdefault(step, new_run_id())
        experiment = self._experiment
        membership = Membership(definition=experiment.definition, key=step, runs=[run], is_tuning=True)
        with ExitStack() as stack:
            prepared = open_run(variant, run, membership, None, stack)
            trial = Trial(variant, prepared, experiment.withheld, stack.enter_context(TemporaryFile()))

            def adapt(engine: LocalEngine) -> None:
                self.allowance.meter(engine)
                if with_calls and engine.around.cache:
                    engine.around.cache = Recorder(cache=engine.around.cache, ledger=trial.ledger)

            await self._watch(trial, trial.run(adapt))
            if trial.is_stopped:
                raise trial.batch.fatal or Fatal(f"{variant.name} stopped before its last row")
            if questions := trial.batch.tally.questions:
                raise RowsWait(f"rows wait for a person, at `{questions[0].call.tool}`")
            answers = await self._score(trial, rows)
        self._ledger[f"finished {step}"] = True
        costs, judging = trial.costs(), trial.ledger.judging
        await self._forecaster.learn(
            variant,
            rows,
            Spending(costs.requests, costs.tokens, costs.cost or 0),
            Spending(judging.requests, judging.tokens, judging.cost or 0),
        )
        return Measured(
            rights=[not answer.wrong for answer in answers],
            errors=[answer.error for answer in answers if answer.error is not None],
            tokens=costs.tokens,
            cost=costs.cost,
            calls=calls_by_row(trial.ledger, len(rows)),
        )

    async def _score(self, trial: Trial, rows: Sequence[Labelled]) -> list[Answer]:
        experiment = self._experiment
        parts = {row.answers.number: part for part, row in enumerate(rows, 1)}
        judge = (
            Judge(experiment.judge, trial.ledger, self.allowance.gateway, parts) if experiment.judge else None
        )
        pairs = zip((row.answers for row in rows), trial.outcomes(), strict=True)
        return [row.answers[0] async for _, row in Scorer(experiment.fields, [0], judge).score_all(pairs)]


def _step(candidate: Candidate, rows: Sequence[Labelled]) -> str:
    text = repr([candidate.key, [row.answers.number for row in rows]])
    return blake2b(text.encode(errors="replace"), digest_size=16).hexdigest()


def _on_rows(variant: Variant, rows: Sequence[Labelled], step: str) -> Variant:
    spec = variant.spec.changed(batch=(variant.spec.batch or {}) | {"total": len(rows), "head": None})
    return replace(
        variant,
        spec=spec,
        rows=Rows(lambda: (each.row for each in rows), variant.rows.columns, len(rows), step),
    )
