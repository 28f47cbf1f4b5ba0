"""Drawing a stored session's exchanges."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from agentrun.runtime.cli import formatting
from agentrun.runtime.cli.answer_view import answer_lines
from agentrun.runtime.cli.outcome import answering_commands, describe_question, store_words
from agentrun.runtime.cli.streams import harmless, paint
from agentrun.runtime.launch.questions import waiting_in
from agentrun.runtime.launch.stored import opened_run
from agentrun.schemas.errors import PlanError
from agentrun.schemas.session import Exchange
from agentrun.schemas.values import JsonObject, to_text


def transcript(
    exchanges: Sequence[Exchange], store: Path, field: str | None = None, last: int | None = None
) -> list[str]:
    """The exchanges as painted lines. With `last`, only so many, and any earlier one that still waits."""
    first = max(len(exchanges) - last, 0) if last else 0
    shown = [each for at, each in enumerate(exchanges) if at >= first or each.status == "waiting"]
    lines = []
    if hidden := len(exchanges) - len(shown):
        lines += [paint(f"({formatting.count(hidden, 'earlier message')} not shown)", "dim"), ""]
    for exchange in shown:
        lines += [*_message(exchange.input, field), *_outcome(exchange, store), ""]
    return lines[:-1]


def _message(input: JsonObject, field: str | None) -> Iterator[str]:
    """The field that holds the message, if that is known, and otherwise every field."""
    values = [input[field]] if field in input else list(input.values())
    if len(values) != 1:
        values = [f"{name}: {to_text(value)}" for name, value in input.items()]
    for at, line in enumerate(harmless("\n".join(map(to_text, values))).split("\n")):
        yield ("  " if at else paint("> ", "cyan")) + paint(line, "bold")


def _outcome(exchange: Exchange, store: Path) -> Iterator[str]:
    if exchange.status == "done":
        yield from answer_lines(exchange.output)
        return
    yield f"{formatting.status_word(exchange.status)} · {paint(f'run {exchange.run}', 'dim')}"
    if exchange.status == "waiting":
        yield from map(harmless, _questions(exchange.run, store))


def _questions(run: str, store: Path) -> Iterator[str]:
    try:
        with opened_run(store, run) as journal:
            questions = [waiting.question for waiting in waiting_in(journal)]
    except PlanError as error:  # It may have been pruned.
        yield error.problems[0].message
        return
    for question in questions:
        yield describe_question(question)
        yield from answering_commands(run, question, store_words(store))
