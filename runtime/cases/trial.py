"""Running one case."""

import os
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from agentrun.runtime.cases.case import Case
from agentrun.runtime.cases.cassette import CaseModels, Cassette, note_asker
from agentrun.runtime.cases.expectations import disagreement, unmet
from agentrun.runtime.cases.judge import Judgement, judge
from agentrun.runtime.cases.stubs import StubActivities, reply_of
from agentrun.runtime.cases.suite import Suite
from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.core.starting_data import starting_data
from agentrun.runtime.journal.trajectory import add_reward
from agentrun.runtime.launch.options import Options
from agentrun.runtime.launch.prepared import PreparedRun, new_spec, prepare_run
from agentrun.runtime.launch.runner import LocalRunner, open_runner
from agentrun.runtime.models.budget import Budget, LimitReached
from agentrun.runtime.models.gateway import Gateway
from agentrun.runtime.models.providers import DEFAULT_MODEL
from agentrun.runtime.models.script import Replies, Script
from agentrun.schemas.errors import Fatal
from agentrun.schemas.result import Result
from agentrun.schemas.settings import Limits, ModelSettings, Usage
from agentrun.schemas.values import Json, JsonObject


@dataclass
class CaseReport:
    plan: str
    case: str
    run: str | None = None
    """Its id in the store."""
    complaints: list[str] = field(default_factory=list)
    is_broken: bool = False
    """Whether it couldn't be run or judged to the end."""
    judgement: Judgement | None = None
    seconds: float = 0.0
    is_models: bool = False
    """Whether the expected output is a model's."""
    disagreement: list[str] = field(default_factory=list)
    """How the output differs from that model's. It doesn't fail the case."""

    @property
    def is_ok(self) -> bool:
        return not (self.complaints or self.disagreement)


async def run_suite(suite: Suite, word: str, options: Options, *, records: bool) -> AsyncIterator[CaseReport]:
    """One case at a time, since activities may share files. A reply that was paid for is saved at once."""
    for case in suite.chosen(word):
        report = await _Trial(suite, case, options, records=records).run()
        if records:
            suite.recording.write(suite.recording_file, [case.name for case in suite.cases])
        yield report


class _Trial:
    def __init__(self, suite: Suite, case: Case, options: Options, *, records: bool) -> None:
        self._suite, self._case, self._options = suite, case, options
        secrets = {name for program in suite.bundle.programs.values() for name in program.secret_names}
        self._cassette = Cassette(suite.recording, case.name, secrets, records=records)
        self._script = None
        if isinstance(case.script, Replies):
            self._script = Script(ModelSettings(name=f"script:{suite.file}"))
            self._script.replies = case.script

    async def run(self) -> CaseReport:
        started = time.monotonic()
        report = CaseReport(str(self._suite.plan), self._case.name, is_models=self._case.by == "model")
        options = replace(
            self._options,
            prompt=partial(reply_of, self._case.people),
            listeners=[note_asker, *self._options.listeners],
        )
        with prepare_run(self._suite.bundle, self._spec(), options) as prepared:
            try:
                async with open_runner(prepared) as runner:
                    await self._assess(await self._carry_out(runner), runner, report)
            except Fatal as fatal:
                report.complaints, report.is_broken = str(fatal).split("\n"), True
            if prepared.journal:
                report.run = prepared.journal.id
                self._reward(prepared, report)
        if self._cassette.records and not report.is_broken:
            self._cassette.keep()
        report.seconds = time.monotonic() - started
        return report

    def _spec(self) -> RunSpec:
        spec = new_spec(self._suite.bundle, self._case.input).changed(case=self._case.name)
        if self._cassette.records and not self._script:
            return spec.changed(limits={"batch": 1})
        # Nothing here is paid for, and the environment's model isn't needed.
        spec = spec.changed(limits={"cost": None})
        if self._script:
            return spec.changed(default_model=self._script.settings)
        if self._cassette.plays:
            recorded = ModelSettings(name=next(iter(self._cassette.models), DEFAULT_MODEL))
            return spec.changed(default_model=recorded, limits=spec.limits | {"batch": 1})
        return spec

    async def _carry_out(self, runner: LocalRunner) -> Result[Any]:
        engine = runner.engine
        engine.skips_sleep = True
        engine.activities = StubActivities(engine.programs, engine.budget, self._case.stand_ins)
        engine.gateway.models = CaseModels(
            engine.gateway.models, self._script, self._cassette, engine.programs
        )
        drive, is_interrupted = runner.drive(), True
        try:
            await drive.to_rest()
            is_interrupted = False
        finally:
            result = runner.conclude(drive, is_interrupted=is_interrupted)
        if (fatal := engine.budget.stopped) and not isinstance(fatal, LimitReached):
            raise fatal
        return result

    async def _assess(self, result: Result[Any], runner: LocalRunner, report: CaseReport) -> None:
        case, prepared = self._case, runner.prepared
        input = starting_data(prepared.bundle.root, prepared.spec.data)[0][None]["input"]
        report.complaints = list(unmet(case, result, input))
        if case.by and result.status == "done":
            report.disagreement = list(disagreement(case, result.as_json()["output"]))
        if case.rubric and not report.complaints:
            report.judgement = verdict = await self._judge(case.rubric, input, result.output, runner)
            if verdict.score < case.min_score:
                cause = f"the judge's score of {verdict.score:g} is under {case.min_score:g}"
                report.complaints.append(f"{cause}: {verdict.reason}")

    async def _judge(self, rubric: str, input: JsonObject, output: Json, runner: LocalRunner) -> Judgement:
        prepared, script = (
            runner.prepared,
            self._script if self._script and self._script.replies.judge else None,
        )
        if not script and not self._cassette.plays:
            choice = prepared.options.model or prepared.bundle.root.model or os.environ.get("AGENTRUN_MODEL")
            prepared = replace(
                prepared,
                spec=Options(model=choice or DEFAULT_MODEL).applied_to(prepared.spec, prepared.bundle),
            )
        models = CaseModels(prepared.models(), script, self._cassette, prepared.bundle.programs, is_live=True)
        try:
            gateway = Gateway(models, Budget(Limits(), Usage()), runner.engine.emit)
            return await judge(rubric, input, output, prepared.bundle.root, gateway)
        finally:
            await models.aclose()

    def _reward(self, prepared: PreparedRun, report: CaseReport) -> None:
        assert prepared.journal
        if verdict := report.judgement:
            add_reward(prepared.journal, verdict.score, "model", model=verdict.model, reason=verdict.reason)
        elif not report.is_broken:
            add_reward(prepared.journal, int(report.is_ok), self._case.by or "test", case=report.case)
        prepared.journal.commit()
