"""One tuning, from its checks to its last measurement."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from hashlib import sha256
from itertools import product

from agentrun.runtime.evaluation.experiment import Experiment
from agentrun.runtime.evaluation.ledger import unfinished_in
from agentrun.runtime.evaluation.report.wording import counted
from agentrun.runtime.evaluation.results import Pair
from agentrun.runtime.evaluation.trial import Watch
from agentrun.runtime.evaluation.variants import check_variant
from agentrun.runtime.tuning.aim import Aim
from agentrun.runtime.tuning.allowance import FLAGS, Allowance, Spending
from agentrun.runtime.tuning.bench import Bench, Measured
from agentrun.runtime.tuning.candidates import Candidate, Change, example_changes, model_changes, pack_changes
from agentrun.runtime.tuning.examples import example_sets
from agentrun.runtime.tuning.plan_text import PlanText
from agentrun.runtime.tuning.results import Figures, Tuning
from agentrun.runtime.tuning.search import Search
from agentrun.runtime.tuning.split import split_rows
from agentrun.runtime.tuning.tools import Tunable
from agentrun.schemas.errors import Fatal, PlanError, Problem
from agentrun.schemas.settings import ModelSettings

log = logging.getLogger("agentrun")


class Tuner:
    """A tuning that has been checked. `experiment` has one variant, which is the plan as it is."""

    def __init__(
        self,
        experiment: Experiment,
        tools: Sequence[Tunable],
        text: PlanText,
        *,
        models: Sequence[ModelSettings],
        pack_sizes: Sequence[int],
        budget: Mapping[str, float],
    ) -> None:
        """Raises PlanError for whatever would otherwise go wrong only after it was paid for."""
        self._experiment, self._tools, self._text = experiment, tools, text
        self._pack_sizes, self._budget = pack_sizes, budget
        plan = experiment.variants[0]
        every = (tool for program in plan.bundle.programs.values() for tool in program.tools.values())
        self.split = split_rows(
            experiment, [each for tool in every if tool.is_latent for each in tool.examples]
        )
        self._models = {tool.at: list(model_changes(tool, models, plan)) for tool in tools}
        self._is_priced = plan.is_priced
        for change in (change for changes in self._models.values() for change in changes):
            check_variant(variant := replace(plan, bundle=text.bundle_of(Candidate().changed(change))))
            self._is_priced &= variant.is_priced
        cap = plan.bundle.root.file.limits.batch
        if cap and max(pack_sizes, default=0) > cap:
            cause = f"the plan's `limits.batch` is {cap}, so no Tool can have packs of {max(pack_sizes)}"
            raise PlanError(Problem(cause, "raise it in the plan", "--limit"))
        text.check(self._rehearsal())

    async def carry_out(self, watch: Watch, tell: Callable[[str], None]) -> Tuning:
        """Search, measure and write the file. It goes on with an unfinished tuning of the same plan and rows.

        Raises Fatal if it can't be finished, and PlanError if the budget is too small to begin.
        """
        experiment = self._experiment
        with unfinished_in(experiment.variants[0].options.store, f"agentrun tune {experiment.key}") as ledger:
            if ledger:
                tell("Going on with an unfinished search")
            bench = Bench(experiment, self._text, Allowance(self._budget, ledger), ledger, watch)
            aim = Aim(experiment.definition.min_accuracy)
            # A search that has ended stays ended, or the unseen rows could be shown to a second winner.
            choices = repr([aim, self._models, self._pack_sizes, experiment.definition.compare])
            asked = sha256(choices.encode()).hexdigest()
            search = Search(bench, self.split, aim, tell, is_closed=ledger.get("searched") == asked)
            if not ledger:
                await self._check_budget(bench, search)
            await self._search(bench, search, tell)
            ledger["searched"] = asked
            tell(f"Measuring on the {counted(len(self.split.unseen), 'row')} that the search never saw")
            before, after = await self._measure_unseen(bench, search.best.candidate)
            tuning = self._tuning(search, bench.allowance, before, after)
            ledger.clear()
            return tuning

    def _rehearsal(self) -> Candidate:
        """A candidate with every kind of change, to find out early if the file can't take one."""
        changes = []
        for tool in self._tools:
            changes.append(Change(tool.name, (*tool.at, "examples"), [*tool.tool.examples] * 2, ""))
            changes += [*self._models[tool.at][:1], Change(tool.name, (*tool.at, "_batch"), 1, "")]
        return Candidate().changed(*changes)

    async def _check_budget(self, bench: Bench, search: Search) -> None:
        """It must pay for the last measurement, the examples, and one round with one candidate."""
        plan, split = Candidate(), self.split
        least = (await search.reserve() + await bench.forecast(plan, split.for_search[:10])) * 2
        least += await bench.forecast(plan, split.for_examples)
        if unit := bench.allowance.lacks(least):
            amount = f"${least.cost:.2g}" if unit == "cost" else f"{math.ceil(asdict(least)[unit]):,} {unit}"
            cause = f"the budget is too small: one candidate and the last measurement take about {amount}"
            raise PlanError(Problem(cause, f"raise it with `{FLAGS[unit]}`, or take fewer rows with --head"))

    async def _search(self, bench: Bench, search: Search, tell: Callable[[str], None]) -> None:
        """One Tool at a time. A model and its examples are tried together, since a weak model gains most by them."""
        experiment, split, seen = self._experiment, self.split, None
        if any(tool.takes_examples for tool in self._tools):
            seen = await search.step(Candidate(), split.for_examples, Candidate(), with_calls=True)
        if seen and len(seen.errors) == len(seen.rights) and not any(seen.calls):
            bench.forget(Candidate(), split.for_examples)  # The cause may be mended outside the plan.
            raise Fatal(f"the plan fails on every row before any latent Call: {seen.errors[0]}")
        for tool in self._tools:
            sets = example_sets(tool, experiment.fields, split, seen) if seen and tool.takes_examples else {}
            if not sets and (seen or not tool.takes_examples):
                log.warning("no examples are tried for `%s`: %s", tool.name, _why_no_examples(tool))
            examples: list[Change | None] = [None, *example_changes(tool, sets)]
            models: list[Change | None] = [None, *self._models[tool.at]]
            best = search.best.candidate
            await search.race(best.changed(model, each) for each, model in product(examples, models))
            best, may_grow = search.best.candidate, experiment.definition.min_accuracy is not None
            sizes = pack_changes(tool, bench.variant(best), self._pack_sizes, may_grow=may_grow)
            await search.race(map(best.changed, sizes))

    async def _measure_unseen(self, bench: Bench, winner: Candidate) -> tuple[Measured, Measured]:
        bench.allowance.kept_back = Spending()
        try:
            before = await bench.measure(Candidate(), self.split.unseen)
            return before, await bench.measure(winner, self.split.unseen) if winner.changes else before
        except Fatal:
            if unit := bench.allowance.refusal:
                cause = "the budget ran out in the last measurement, which took more than was kept for it"
                raise Fatal(f"{cause}; raise it with `{FLAGS[unit]}`") from None
            raise

    def _tuning(self, search: Search, allowance: Allowance, before: Measured, after: Measured) -> Tuning:
        winner, split, by_model = search.best.candidate, self.split, self._experiment.judge is not None
        names = self._experiment.definition.plans[0], str(self._text.target)
        pairs = list(zip(before.rights, after.rights, strict=True))
        parts = {"examples": split.for_examples, "search": split.for_search, "unseen": split.unseen}
        return Tuning(
            is_changed=bool(winner.changes),
            before=Figures.of(names[0], before, by_model=by_model),
            after=Figures.of(names[1], after, by_model=by_model),
            pair=Pair.tested(*names, pairs.count((True, False)), pairs.count((False, True))),
            candidates=[
                Figures.of(each.candidate.name, each.steps[each.rows], by_model=by_model)
                for each in search.entrants
                if each.rows
            ],
            rows={name: sorted(row.answers.number for row in rows) for name, rows in parts.items()},
            is_cut_short=search.is_cut_short,
            spent=asdict(allowance.spent) | ({} if self._is_priced else {"cost": None}),
            diff=self._text.write(winner),
        )


def _why_no_examples(tool: Tunable) -> str:
    if not tool.takes_examples:
        return "its Calls have `_scopes`, which an example can't show"
    return "none of its Calls in the rows for examples has a result that is known to be right, and is short and new"
