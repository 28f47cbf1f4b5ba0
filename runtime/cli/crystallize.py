"""`agentrun crystallize`."""

import logging
import shlex
from collections.abc import Iterator
from pathlib import Path

import click

from agentrun.runtime.builtin.classifier.loading import embedder_named, planned_embeddings
from agentrun.runtime.cases.suite import cases_of
from agentrun.runtime.cli import streams
from agentrun.runtime.cli.flags import FILE, Driving, store_flag
from agentrun.runtime.cli.logs import configure_logs
from agentrun.runtime.cli.outcome import check_can_write_to
from agentrun.runtime.cli.signals import until_stopped
from agentrun.runtime.core.program import ROOT, Program
from agentrun.runtime.distilling.answers import latent_tool, recorded_answers
from agentrun.runtime.distilling.function import function_source
from agentrun.runtime.distilling.harness import cases_source, harness_source, usable
from agentrun.runtime.distilling.python_text import literal, words_in
from agentrun.runtime.distilling.variety import USUAL_COUNT, varied
from agentrun.runtime.files.atomic import write_atomically
from agentrun.runtime.files.text import read_text
from agentrun.runtime.loading.bundle import PlanBundle, load_bundle
from agentrun.schemas.errors import Mistake, PlanError, Problem
from agentrun.schemas.tool import INLINE, Tool

log = logging.getLogger("agentrun")


@click.command()
@click.argument("plan", type=FILE)
@click.argument("name", metavar="TOOL")
@click.option(
    "--cases",
    "count",
    type=click.IntRange(1),
    metavar="N",
    help=f"Write at most this many cases.  [default: {USUAL_COUNT}, or enough for every label]",
)
@store_flag
def crystallize(plan: Path, name: str, count: int | None, store: Path) -> int:
    """Start a Python function for a latent Tool, with test cases from the model's recorded answers."""
    configure_logs(Driving.unattended(None, (), store))
    tool, program = latent_tool(bundle := load_bundle(plan, reads_classifiers=False), name)
    home = _file_of(program, plan)
    code = home.with_name("_".join([*words_in(home.stem), *(words_in(name) or ["tool"])]).lower() + ".py")
    harness = code.with_suffix(".yaml")
    _check_is_ours(code, "Activity.register", literal(name)[1:-1])
    _check_is_ours(harness, code.name)
    if is_scoped := _is_scoped(tool, bundle):
        log.warning("the model was also given `_scopes`, and the cases hold only parameters")
    sources = {
        code: function_source(tool, home.name, program.named_schemas, is_scoped=is_scoped),
        harness: harness_source(tool, code.name),
    }
    if harness.exists() and read_text(harness) != sources[harness]:
        log.warning(
            "%s no longer matches `%s`: delete it and run this again, and check %s", harness, name, code
        )
    about = {code: "the function, whose body is yours to write", harness: "a plan that calls only that"}
    if not (cases := cases_of(harness)).exists():
        recorded = recorded_answers(store, tool, bundle)
        answers, warnings = usable(recorded.all, tool)
        for warning in (*recorded.warnings, *warnings):
            log.warning("%s", warning)
        try:
            embeddings = planned_embeddings(program)
            embedder = embedder_named(embeddings, program) if embeddings else None
        except Mistake as mistake:
            raise PlanError(Problem(mistake.message, mistake.hint, str(home))) from None
        if (chosen := until_stopped(varied(answers, tool, embedder, count))) is None:
            return 130
        if chosen:
            sources[cases] = cases_source(chosen)
            about[cases] = f"{len(chosen):,} of the model's {len(recorded.all):,} answers"
    new = [path for path in sources if not path.exists()]
    for path in new:
        check_can_write_to(path)
    for path in new:
        write_atomically(path, sources[path].encode())
    lines = [f"Wrote {path}: {about[path]}." if path in new else f"Kept {path} as it is." for path in sources]
    streams.print_lines(
        [*lines, *_about_cases(harness, plan, is_new=cases in new), *_switch(tool, home, code)]
    )
    return 0


def _file_of(program: Program, plan: Path) -> Path:
    """The file of the plan that defines the Tool."""
    address = program.address.partition(INLINE)[0]
    if "://" in address:
        raise PlanError(
            Problem(f"{address} was fetched, so it can't run code", "use a copy of it", str(plan))
        )
    return plan if address == ROOT else plan.parent / address


def _check_is_ours(path: Path, *signs: str) -> None:
    """A file from an earlier time is kept, but one that only has the same name can't stand in for it."""
    if (path.exists() or path.is_symlink()) and not all(sign in read_text(path) for sign in signs):
        raise PlanError(
            Problem("this name is needed, and another file has it", "rename that file", str(path))
        )


def _is_scoped(tool: Tool, bundle: PlanBundle) -> bool:
    calls = (call for each in bundle.programs.values() for call in each.calls if call.name == tool.name)
    return "_scopes" in (*tool.fixed, *tool.choices) or any(call.scopes for call in calls)


def _about_cases(harness: Path, plan: Path, *, is_new: bool) -> Iterator[str]:
    if not (cases := cases_of(harness)).exists():
        yield f"There are no recorded answers that a case can use. Run {plan} on some inputs, and then this again."
        return
    if not is_new:
        yield f"Kept {cases} as it is. For new cases, delete it and run this again."
    yield f"To see how far the code agrees:  agentrun test {shlex.quote(str(harness))}"


def _switch(tool: Tool, home: Path, code: Path) -> Iterator[str]:
    """What to change in the plan, once the code is good enough."""
    yield f"To switch to the code, add this to {home}, or add the file to its `imports`:"
    yield f"  imports: [{code.name}]"
    if tool.settings.get("_activity") == "":
        yield f'and remove `_activity: ""` from `{tool.name}`.'
    if tool.classifier:
        yield f"and remove `_classifier` from `{tool.name}`."
