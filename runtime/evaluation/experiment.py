"""Running an evaluation's variants one after another, and then scoring them."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryFile
from typing import Final

from agentrun.runtime.evaluation.answers import AnswerKey
from agentrun.runtime.evaluation.comparisons import CompareFunction, Rubric
from agentrun.runtime.evaluation.counting import Counts
from agentrun.runtime.evaluation.definition import Definition, Membership
from agentrun.runtime.evaluation.fields import PlanColumns, scored_fields
from agentrun.runtime.evaluation.judging import Judge, judge_for
from agentrun.runtime.evaluation.ledger import unfinished_in
from agentrun.runtime.evaluation.results import Evaluation
from agentrun.runtime.evaluation.scoring import Scorer
from agentrun.runtime.evaluation.source import Source
from agentrun.runtime.evaluation.trial import Trial, Watch, open_run
from agentrun.runtime.evaluation.variants import variants_of
from agentrun.runtime.files.tables.columns import loosely
from agentrun.runtime.journal.runs import new_run_id
from agentrun.runtime.launch.options import Options
from agentrun.runtime.launch.prepared import PreparedRun
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.schemas.errors import PlanError, Problem
from agentrun.schemas.values import to_compact_json

_SHAPING_LIMITS: Final = {"batch", "turns", "depth"}
"""The others can change between starts, since they change no result."""

log = logging.getLogger("agentrun")


class Experiment:
    """An evaluation that has been checked, and can be carried out once."""

    def __init__(
        self,
        definition: Definition,
        bundles: Sequence[PlanBundle],
        source: Source,
        options: Options,
        functions: Mapping[str, CompareFunction] | None = None,
    ) -> None:
        """Raises PlanError. `functions` are the comparisons that were given as Python objects, by field."""
        self.definition, self._options = definition, options
        self.variants = variants_of(definition, bundles, source, options)
        self.trials: list[Trial] = []
        """Of the variants that have started."""
        rows = {variant.plan: variant.rows for variant in self.variants}
        if not rows[0].total:
            raise PlanError(Problem("there are no rows to score", file=source.name))
        plans = [
            PlanColumns(name, bundle.root, rows[index].columns, definition)
            for index, (name, bundle) in enumerate(zip(definition.plans, bundles, strict=True))
        ]
        self.fields = scored_fields(plans, definition, functions or {})
        self.withheld = plans[0].withheld.union(*(plan.withheld for plan in plans))
        self.answers = AnswerKey(source, self.fields, [n for p in plans for n in p.inputs], definition.head)
        self._check_rows_agree(source)
        self._warn_of_reading_answers(bundles)
        self.judge = None
        if any(isinstance(field.comparison, Rubric) for field in self.fields):
            self.judge = judge_for(self.variants[0], definition.judge, definition.default_model)
        elif definition.judge:
            hint = "give a field one, as in `--compare 'reply=rubric:It is polite'`"
            raise PlanError(Problem("there is no rubric to judge by", hint, "--judge"))
        self.key = self._digest()

    async def carry_out(
        self, watch: Watch, out: Path | None = None, resumed: PreparedRun | None = None
    ) -> Evaluation | None:
        """The scores, or None if a variant has stopped or has rows that wait. `trials` then says how they stand.

        It goes on with an unfinished evaluation of the same things, or with the one that `resumed` is part of.
        Raises Fatal if a judge or a function can't score a row.
        """
        with ExitStack() as stack:
            unfinished = stack.enter_context(unfinished_in(self._options.store))
            runs = Membership.of(resumed.spec).runs if resumed else unfinished.get(self.key)
            unfinished[self.key] = runs = runs or [new_run_id() for _ in self.variants]
            membership = Membership(definition=self.definition, key=self.key, runs=runs)
            for variant, run in zip(self.variants, runs, strict=True):
                if resumed and resumed.spec.id == run:
                    prepared = resumed
                else:
                    prepared = open_run(variant, run, membership, out, stack)
                trial = Trial(variant, prepared, self.withheld, stack.enter_context(TemporaryFile()))
                self.trials.append(trial)
                await watch(trial, trial.run())
                if trial.is_stopped:
                    return None
            if any(trial.batch.tally.waiting for trial in self.trials):
                return None
            evaluation = await self._score()
            unfinished.pop(self.key, None)
            return evaluation

    async def _score(self) -> Evaluation:
        judge = Judge(self.judge, self.trials[0].ledger) if self.judge else None
        scorer = Scorer(self.fields, [variant.plan for variant in self.variants], judge)
        counts = Counts(self.fields, len(self.variants))
        rows = zip(self.answers, *(trial.outcomes() for trial in self.trials), strict=True)
        async for example, row in scorer.score_all(rows):
            counts.add(example, row)
        scores = [
            counts.score(index, trial.identity(self.definition.plans[trial.variant.plan]), trial.costs())
            for index, trial in enumerate(self.trials)
        ]
        return Evaluation(
            source=self.definition.rows,
            variants=scores,
            pairs=counts.pairs([score.name for score in scores]),
            unscored=counts.unscored,
            judge=judge.usage if judge else None,
            wrong_rows=counts.wrong_rows,
            right_rows=counts.right_rows,
        )

    def _check_rows_agree(self, source: Source) -> None:
        """Results and answers are matched by row number, and which lines are rows depends on the schema."""
        ours = self.answers.rows
        for theirs in (variant.rows for variant in self.variants):
            if (theirs.total, theirs.columns) != (ours.total, ours.columns):
                cause = "the inputs and the right answers aren't in the same rows of one table"
                hint = "keep them under one header, with no empty column between them"
                raise PlanError(Problem(cause, hint, source.name))

    def _warn_of_reading_answers(self, bundles: Sequence[PlanBundle]) -> None:
        for name, bundle in zip(self.definition.plans, bundles, strict=True):
            program = bundle.root
            references = [found for call in program.calls for found in call.references()]
            references += program.returns.references() if program.returns else []
            read = {each.path[1] for _, each, _ in references if each.path[0] == "input" and each.path[1:]}
            for key in sorted(key for key in read if loosely(key) in self.withheld):
                log.warning(
                    "%s reads †input.%s, but isn't given that column, which holds right answers. "
                    "If it is input, name it in the plan's `input`",
                    *(name, key),
                )

    def _digest(self) -> str:
        shaping = [
            [
                variant.bundle.digest,
                variant.unstarted.fingerprints(),
                variant.spec.model_dump(mode="json", include={"data", "cache"}),
                variant.spec.limits_for(variant.bundle.root).model_dump(include=_SHAPING_LIMITS),
                variant.bundle.env(),
                variant.rows.fingerprint,
            ]
            for variant in self.variants
        ]
        text = to_compact_json([shaping, self.definition.head, sorted(self.withheld)])
        return blake2b(text.encode(errors="replace"), digest_size=16).hexdigest()
