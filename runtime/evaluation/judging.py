"""Having a model score the fields that have a rubric."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from hashlib import blake2b
from typing import TypeAlias, cast

from agentrun.runtime.cases.judge import Judgement, judge
from agentrun.runtime.evaluation.ledger import Ledger
from agentrun.runtime.evaluation.results import JudgeUsage
from agentrun.runtime.evaluation.variants import Variant, model_name
from agentrun.runtime.journal.entries import REWARD, Reward
from agentrun.runtime.launch.listeners import Trace
from agentrun.runtime.launch.options import ModelChoice, Options
from agentrun.runtime.launch.prepared import PreparedRun, check_can_start
from agentrun.runtime.models.budget import Budget
from agentrun.runtime.models.choice import Models
from agentrun.runtime.models.gateway import Gateway
from agentrun.schemas.errors import Fatal, PlanError
from agentrun.schemas.events import Event
from agentrun.schemas.values import Json, JsonObject

GatewayMaker: TypeAlias = Callable[[Models, Budget, Callable[[Event], object]], Gateway]


def judge_for(first: Variant, choice: ModelChoice | None, default: str | None) -> PreparedRun:
    """The first variant, with the judge as its model. Unless one is chosen, that is the variant's own."""
    spec, planned = first.spec, next(iter(first.models), None)
    if chosen := choice or (None if planned else default):
        spec = Options(model=chosen).applied_to(spec, first.bundle)
    models = replace(first.unstarted, spec=spec).models()
    # A limit that suits the plan's answers may be too short for a verdict.
    max_tokens = spec.model.max_tokens if choice and spec.model else None
    settings = models.settings_for(planned).model_copy(update={"max_tokens": max_tokens})
    prepared = replace(first.unstarted, spec=spec.changed(model=settings))
    check_can_start(prepared)
    try:
        models.get(settings)
    except Fatal as fatal:
        raise PlanError(str(fatal)) from None
    return prepared


class Judge:
    """The one judge of all variants. Its verdicts are kept in the first one's journal, as rewards of its rows."""

    def __init__(
        self,
        prepared: PreparedRun,
        ledger: Ledger,
        make_gateway: GatewayMaker = Gateway,
        parts: Mapping[int, int] | None = None,
    ) -> None:
        """`parts` has each row's number in the journal, if the batch has only some of the rows."""
        self._parts = parts or {}
        self._program, self._ledger, self._models = prepared.bundle.root, ledger, prepared.models()
        self._settings = self._models.settings_for(None)
        budget = Budget(prepared.spec.limits_for(self._program), ledger.judging)
        trace = Trace(prepared.spec.trace) if prepared.spec.trace else lambda event: None
        self._gateway = make_gateway(self._models, budget, trace)

    @property
    def usage(self) -> JudgeUsage:
        return JudgeUsage(model_name(self._settings), self._gateway.budget.usage)

    async def score(
        self, row: int, rubric: str, input: JsonObject, output: Json, expected: Json
    ) -> Judgement:
        """`expected` may be MISSING. Raises Fatal if the judge gives no verdict."""
        asked = repr([self._settings.name, rubric, output, expected]).encode(errors="replace")
        key = blake2b(asked, digest_size=16).hexdigest()
        for earlier in self._verdicts(row, key):
            return earlier
        async with self._gateway.slots:
            try:
                verdict = await judge(rubric, input, output, self._program, self._gateway, expected)
            except Fatal as fatal:  # There will be no scores, so no other row is asked about.
                budget = self._gateway.budget
                budget.stopped = budget.stopped or Fatal(f"on row {row}, {fatal}")
                raise budget.stopped from None
            finally:
                self._ledger.judging = self._gateway.budget.usage
        if journal := self._ledger.journal:
            reward = {"value": verdict.score, "by": "model", "model": verdict.model, "reason": verdict.reason}
            journal.append(self._parts.get(row, row), REWARD, key, cast(Reward, reward))
            await journal.flush()
        return verdict

    async def aclose(self) -> None:
        await self._models.aclose()

    def _verdicts(self, row: int, key: str) -> Iterator[Judgement]:
        part = self._parts.get(row, row)
        for entry in self._ledger.journal.all(REWARD, part) if self._ledger.journal else ():
            if entry.key == key:
                stored = cast(JsonObject, entry.data)
                yield Judgement(stored["value"], stored["reason"], stored["model"])
