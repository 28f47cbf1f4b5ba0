"""`agentrun distill`."""

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Final

import click

from agentrun.runtime.builtin.classifier.loading import embedder_named, planned_embeddings
from agentrun.runtime.builtin.classifier.task import labels_by_field, text_of
from agentrun.runtime.cli import streams
from agentrun.runtime.cli.flags import FILE, Driving, store_flag
from agentrun.runtime.cli.logs import configure_logs
from agentrun.runtime.cli.outcome import check_can_write_to
from agentrun.runtime.cli.signals import until_stopped
from agentrun.runtime.core.program import Program
from agentrun.runtime.distilling.answers import Answers, latent_tool, recorded_answers
from agentrun.runtime.distilling.rows import answers_in_rows
from agentrun.runtime.evaluation.source import source_of
from agentrun.runtime.files.atomic import write_atomically
from agentrun.runtime.loading.bundle import PlanBundle, load_bundle
from agentrun.runtime.support.extras import require_extra
from agentrun.schemas.errors import Mistake, PlanError, Problem, some_of
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import equal, to_text

if TYPE_CHECKING:
    from agentrun.runtime.distilling.training import Trained

log = logging.getLogger("agentrun")

_DEFAULT_EMBEDDINGS: Final = "local:Xenova/all-MiniLM-L6-v2"


@click.command()
@click.argument("plan", type=FILE)
@click.argument("name", metavar="TOOL")
@click.option(
    "-o", "--out", type=FILE, required=True, metavar="FILE", help="Write the classifier to this file."
)
@click.option("--rows", metavar="FILE", help="Learn from these labelled rows, and not from the journal.")
@click.option(
    "--agreement",
    type=click.FloatRange(0.5, 1, max_open=True),
    default=0.95,
    show_default=True,
    help="The least share of its answers that must be right.",
)
@store_flag
def distill(plan: Path, name: str, out: Path, rows: str | None, agreement: float, store: Path) -> int:
    """Train a classifier on a latent Tool's answers, to answer its easy Calls with no request."""
    configure_logs(Driving.unattended(None, (), store))
    require_extra("distill", "`agentrun distill`", "sklearn", "numpy")
    tool, program = latent_tool(bundle := load_bundle(plan, reads_classifiers=False), name)
    _check_out(out)
    try:
        labels_by_field(tool)
        _check_sees_only_parameters(tool, bundle)
        embedder = embedder_named(embeddings := planned_embeddings(program) or _DEFAULT_EMBEDDINGS, program)
    except Mistake as mistake:
        raise PlanError(Problem(mistake.message, mistake.hint, str(plan))) from None
    if rows:
        with source_of(rows) as source:
            answers = answers_in_rows(source, tool)
    else:
        answers = recorded_answers(store, tool, bundle)
    for warning in answers.warnings:
        log.warning("%s", warning)
    by_text = {text: each.result for each in answers.all if (text := text_of(tool, each.params))}
    from agentrun.runtime.distilling.training import Examples, check_enough, train

    check_enough(len(by_text), agreement)
    streams.tell(f"Embedding {len(by_text):,} texts with {embeddings}")
    texts = sorted(by_text)  # So that the order of the runs or the rows has no say.
    if (vectors := until_stopped(embedder.embed(texts))) is None:
        return 130
    trained = train(tool, Examples(texts, vectors, [by_text[text] for text in texts]), embeddings, agreement)
    _warn_of_unseen_labels(tool, trained)
    write_atomically(out, f"{trained.classifier.model_dump_json()}\n".encode())
    streams.print_lines([*_report(trained, answers), _next_step(tool, program, out)])
    return 0


def _check_out(out: Path) -> None:
    """Only an earlier classifier may be replaced."""
    check_can_write_to(out)
    with suppress(FileNotFoundError), out.open("rb") as file:
        if (start := file.read(100)) and b'"agentrun classifier ' not in start:
            raise PlanError(
                Problem("-o would write over a file that is no classifier", "give -o another name", str(out))
            )


def _check_sees_only_parameters(tool: Tool, bundle: PlanBundle) -> None:
    calls = (call for each in bundle.programs.values() for call in each.calls if call.name == tool.name)
    if "_scopes" in (*tool.fixed, *tool.choices) or any(call.scopes for call in calls):
        cause = f"a classifier sees only parameters, and `{tool.name}` is also given `_scopes`"
        raise Mistake(cause, "pass that data as parameters")


def _warn_of_unseen_labels(tool: Tool, trained: "Trained") -> None:
    for field, labels in labels_by_field(tool).items():
        seen = trained.classifier.heads[field].answers
        if unseen := [to_text(label) for label in labels if not any(equal([label], each) for each in seen)]:
            where = f" in `{field}`" if field else ""
            log.warning(
                "it has learnt no example of these labels%s, and will never give them: %s",
                where,
                some_of(unseen),
            )


def _report(trained: "Trained", answers: Answers) -> Iterator[str]:
    share, promised = trained.covered / trained.held_out, trained.classifier.agreement
    yield f"It learnt from {trained.learnt_from:,} answers, and was tried on {trained.held_out:,} others."
    yield f"It covers {share:.1%} of those, and agrees on {trained.agreed / trained.covered:.1%} of what it covers."
    yield f"On more texts like these, it agrees on at least {promised:.1%}, with 95% confidence."
    saving = f"{1000 * share:,.0f} Calls to the model"
    if answers.tokens:
        saving += f", about {1000 * share * answers.tokens / answers.asked:,.0f} tokens"
        saving += f" and ${1000 * share * answers.cost / answers.asked:,.4f}" if answers.cost else ""
    yield f"Of each 1,000 Calls, it saves {saving}."


def _next_step(tool: Tool, program: Program, out: Path) -> str:
    path = Path(os.path.relpath(out, program.folder)).as_posix()
    if tool.classifier and Path(tool.classifier.file) == Path(path):
        return f"`{tool.name}` uses it from its next run on."
    return f"To use it, add this to `{tool.name}`:  _classifier: {path}"
