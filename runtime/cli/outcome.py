"""What the command prints when a run is done, has failed, is waiting or was interrupted."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Final

from agentrun.runtime.cli import formatting, streams
from agentrun.runtime.cli.answer_view import AnswerView
from agentrun.runtime.cli.env_file import env_files
from agentrun.runtime.cli.flags import Driving
from agentrun.runtime.cli.logs import log_line
from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.files.atomic import check_writable, write_atomically
from agentrun.runtime.files.tables.xlsx import check_extra, is_xlsx
from agentrun.runtime.journal.store import default_store
from agentrun.runtime.launch.prepared import PreparedRun
from agentrun.runtime.support.shells import shell_word
from agentrun.schemas.errors import PlanError, Problem, some_of
from agentrun.schemas.result import Question, Result, describe_errors
from agentrun.schemas.shapes import describe_type, types_of
from agentrun.schemas.values import Json, to_text

EXIT_STATUS: Final = {"done": 0, "failed": 1, "waiting": 3, "interrupted": 130}
_MOST_SHOWN: Final = 20
_LONGEST_PARAMS: Final = 2000


def check_can_write(spec: RunSpec) -> None:
    if spec.out:
        check_extra(spec.out)
        check_can_write_to(Path(spec.out))


def check_can_write_to(out: Path) -> None:
    try:
        check_writable(out)
        folder = next(parent for parent in out.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise OSError(0, f"{folder} is {'read-only' if folder.is_dir() else 'not a folder'}")
    except OSError as error:
        raise PlanError(Problem(f"the result can't be written: {error.strerror}", file=str(out))) from None


def report(
    result: Result[Any], prepared: PreparedRun, driving: Driving, answer: AnswerView | None = None
) -> int:
    """Print or save a run's result, or else its errors and next steps. Gives the exit status."""
    is_unsaved = result.status == "done" and prepared.spec.out and not _save(result.output, prepared.spec.out)
    if driving.as_json:
        streams.print_result(result.as_json())
    elif result.status == "done" and answer and answer.has_text:
        answer.print(result.output)
    elif result.status == "done" and (is_unsaved or not prepared.spec.out):
        streams.print_result(result.output)
    if result.status != "done":
        errors = describe_errors(result) if result.status == "failed" else []
        for line in [*errors[:_MOST_SHOWN], *_more(errors, "errors")]:
            log_line(driving, "error", line)
        for line in next_steps(result.id, result.status, result.waiting, driving):
            log_line(driving, "", line)
    return EXIT_STATUS["failed" if is_unsaved else result.status]


def _save(output: Json, file: str) -> bool:
    try:
        write_atomically(Path(file), _encoded(output, file))
    except OSError as error:
        tell_unsaved([Problem(str(error.strerror), file=file)])
    except PlanError as error:
        tell_unsaved(error.problems)
    else:
        return True
    return False


def _encoded(output: Json, file: str) -> bytes:
    if is_xlsx(file):
        from agentrun.runtime.files.formats import encode_data

        return encode_data(output, file)
    text = to_text(output)
    return (text if text.endswith("\n") else f"{text}\n").encode(errors="replace")


def tell_unsaved(problems: Sequence[Problem]) -> None:
    for problem in problems:
        cause = f"the result can't be written, so it is printed: {problem.message}"
        streams.tell_problems([Problem(cause, problem.hint, problem.file)])


def next_steps(run: str, status: str, waiting: Sequence[Question], driving: Driving) -> Iterator[str]:
    """What is waiting, and the commands that go on from here."""
    files = "".join(f" --env-file {shell_word(str(file))}" for file in env_files())
    store, shown = store_words(driving.store) + files, waiting if status != "interrupted" else ()
    for question in shown[:_MOST_SHOWN]:
        yield describe_question(question)
        yield from answering_commands(run, question, store) if driving.store else ()
    yield from _more(shown, f"waiting Calls, which `agentrun show {run}{store}` lists")
    if driving.store is None and status == "waiting":
        yield "Nothing was stored, so it can't be answered. Run it without --no-store, or approve with --yes."
    elif driving.store and status != "waiting":
        yield f"The run {'failed' if status == 'failed' else 'was stopped'}. To go on: agentrun resume {run}{store}"


def store_words(store: Path | None) -> str:
    """The ` --store FILE` to add to a suggested command, or nothing for the default store."""
    is_usual = store is None or store.absolute() == default_store().absolute()
    return "" if is_usual else f" --store {shell_word(str(store))}"


def describe_question(question: Question) -> str:
    if question.kind != "answer":
        detail = f" {formatting.params_line(question.call.params, _LONGEST_PARAMS)}"
    elif choices := question.schema.get("enum"):
        detail = f" ({some_of(map(to_text, choices))})"
    else:
        detail = "" if "string" in types_of(question.schema) else f" ({describe_type(question.schema)})"
    return f"{question.call.id} is waiting: {question.text}{detail}"


def answering_commands(run: str, question: Question, store: str) -> list[str]:
    target = f"{run} {shell_word(question.call.id)}"
    if question.kind == "answer":
        return [f"  agentrun answer {target} VALUE{store}"]
    return [f"  agentrun approve {target}{store}", f"  agentrun reject {target} --reason TEXT{store}"]


def _more(items: Sequence[object], name: str) -> list[str]:
    return [f"and {len(items) - _MOST_SHOWN} more {name}"] if len(items) > _MOST_SHOWN else []
