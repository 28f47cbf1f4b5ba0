"""`agentrun test`."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import click

from agentrun.runtime.cases.junit import junit_xml
from agentrun.runtime.cases.suite import Suite, read_suites
from agentrun.runtime.cases.trial import CaseReport, run_suite
from agentrun.runtime.cli import streams
from agentrun.runtime.cli.flags import FILE, store_flag, trace_flag
from agentrun.runtime.cli.outcome import check_can_write_to
from agentrun.runtime.cli.overwriting import Needed, plan_files, refuse_overwriting, store_files
from agentrun.runtime.cli.signals import until_stopped
from agentrun.runtime.files.atomic import write_atomically
from agentrun.runtime.files.yaml import read_yaml
from agentrun.runtime.launch.options import Options
from agentrun.schemas.errors import PlanError, Problem, some_of
from agentrun.schemas.values import strings_in


@click.command()
@click.argument("plans", nargs=-1, required=True, type=FILE)
@click.option("-k", "word", default="", metavar="TEXT", help="Run only the cases with this in their name.")
@click.option("--record", is_flag=True, help="Ask a model where there is no script, and keep its replies.")
@click.option("--model", "-m", metavar="PROVIDER:NAME", help="The model that is recorded, and that judges.")
@click.option("--junit", type=FILE, metavar="FILE", help="Write the results as JUnit XML.")
@trace_flag
@store_flag
@click.option("--no-store", is_flag=True, help="Keep neither the runs nor their rewards.")
@click.option(
    "--quiet", "-q", is_flag=True, help="Show only the failures, the disagreements and the summary."
)
def test(
    plans: tuple[Path, ...],
    word: str,
    record: bool,
    model: str | None,
    junit: Path | None,
    trace: Path | None,
    store: Path,
    no_store: bool,
    quiet: bool,
) -> int:
    """Run the cases in PLAN.test.yaml beside each plan."""
    streams.results()
    suites = read_suites(plans)
    if not any(suite.chosen(word) for suite in suites):
        names = some_of(case.name for suite in suites for case in suite.cases)
        raise PlanError(Problem(f"no case has `{word}` in its name", f"the cases are: {names}", "-k"))
    for path in filter(None, [junit, *(suite.recording_file for suite in suites if record)]):
        check_can_write_to(path)
    files = (_files_of(suite, model) for suite in suites)
    refuse_overwriting({"--junit": junit, "--trace": trace}, store_files(store), *files)
    options = Options(model=model, trace=trace, store=None if no_store else store)

    async def run_all() -> list[CaseReport]:
        reports = []
        for suite in suites:
            streams.tell_problems(() if quiet else suite.bundle.warnings)
            async for report in run_suite(suite, word, options, records=record):
                reports.append(report)
                if not (report.is_ok and quiet):
                    _show(report)
        return reports

    if (reports := until_stopped(run_all())) is None:
        return 130
    if junit:
        write_atomically(junit, junit_xml(reports))
    streams.print_result(streams.harmless("\n".join([*_agreement(reports), *_tally(reports)])))
    return int(any(report.complaints for report in reports))


def _files_of(suite: Suite, model: str | None) -> Needed:
    yield suite.file, "the test cases"
    yield suite.recording_file, "the recording of the test cases"
    for at, text in strings_in(read_yaml(suite.file).value):
        if at[-1] == "script" and not {"input", "output"} & set(at):
            yield suite.file.parent / text, "the script of a test case"
    yield from plan_files(suite.bundle, model)


def _show(report: CaseReport) -> None:
    notes = [f"scored {report.judgement.score:g} by a model"] if report.judgement else []
    notes += [f"run {report.run}"] if report.run and not report.is_ok else []
    mark = (
        "FAIL"
        if report.complaints
        else "diff"
        if report.disagreement
        else "same"
        if report.is_models
        else "ok"
    )
    heading = f"{mark:4} {report.plan}: {report.case}"
    heading += f" ({', '.join(notes)})" if notes else ""
    lines = [heading, *report.complaints, *report.disagreement]
    streams.print_result(streams.harmless("\n".join(lines).replace("\n", "\n     ")))


def _agreement(reports: Sequence[CaseReport]) -> Iterator[str]:
    """For each plan with cases that are a model's, the share that it agrees with."""
    for plan, group in groupby(
        (report for report in reports if report.is_models), lambda report: report.plan
    ):
        agreed = [report.is_ok for report in group]
        share = 100 * sum(agreed) // len(agreed)  # Rounded down, so that 100% means all.
        yield f"{plan} agrees with a model on {sum(agreed)} of {len(agreed)} ({share}%)"


def _tally(reports: Sequence[CaseReport]) -> Iterator[str]:
    """A case that is a model's can fail, but to agree with it isn't to pass."""
    passed = sum(not (report.complaints or report.is_models) for report in reports)
    failed = sum(bool(report.complaints) for report in reports)
    if passed or failed:
        yield f"{passed} passed" + (f", {failed} failed" if failed else "")
