"""Putting a run's questions to the person at the terminal, one at a time."""

import asyncio
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import Final, TypeAlias

import anyio
import click

from agentrun.runtime.cli import formatting, streams
from agentrun.runtime.cli.flags import Driving
from agentrun.runtime.cli.streams import harmless, paint
from agentrun.runtime.engine.approvals import Prompt, answered, approved, rejected
from agentrun.runtime.files.tables.cells import CellType
from agentrun.runtime.files.text import decode
from agentrun.schemas.definitions import definitions_of, resolve
from agentrun.schemas.errors import Mistake
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.result import Question
from agentrun.schemas.shapes import describe_type, keys_of, schema_at, types_of
from agentrun.schemas.validation import Validator
from agentrun.schemas.values import MISSING, Json, JsonObject, to_json, to_text

ReadLine: TypeAlias = Callable[[str], Awaitable[str]]
"""A function that shows a painted label and reads one line. It raises EOFError at the end of the input."""

_LONGEST_SHOWN: Final = 20_000
_LONGEST_IN_BRIEF: Final = 120
_MOST_IN_VIEW: Final = 1000
_MOST_LINES_IN_VIEW: Final = 15
_VERDICTS: Final = {
    **dict.fromkeys(["y", "yes", "a", "approve"], "approve"),
    **dict.fromkeys(["n", "no", "r", "reject"], "reject"),
    **dict.fromkeys(["e", "edit"], "edit"),
    **dict.fromkeys(["l", "later"], "later"),
}


def is_attended(driving: Driving) -> bool:
    """Whether someone can both see a question and type the answer."""
    return sys.stdin.isatty() and streams.messages().isatty() and driving.log_format == "text"


def terminal_prompt(driving: Driving, read_line: ReadLine | None = None) -> Prompt | None:
    """A prompt that asks at the terminal, or None if nobody is there."""
    return _Terminal(read_line or _PlainReader().line).ask if is_attended(driving) else None


class _Terminal:
    """The dialogue in which a person approves, edits or answers waiting Calls."""

    def __init__(self, read_line: ReadLine) -> None:
        self._read_line, self._floor = read_line, anyio.Lock()
        self._is_closed = False

    async def ask(self, question: Question) -> Outcome | None:
        """Ask one question. None leaves it waiting, as every question is after the end of the input."""
        async with self._floor:
            if self._is_closed:
                return None
            with streams.channel().aside():
                try:
                    _say(f"{formatting.mark('waiting')} {paint(harmless(question.call.id), 'dim')} ", end="")
                    _say(paint(harmless(question.text), "bold"))
                    return await (self._answer if question.kind == "answer" else self._approval)(question)
                except EOFError:
                    self._is_closed = True
                    return None

    async def _approval(self, question: Question) -> Outcome | None:
        changes: JsonObject = {}
        may_edit = question.kind == "approve" and bool(_editable(question))
        if question.call.reasoning:
            _say(paint(f"  The model says: {formatting.one_line(question.call.reasoning, 500)}", "dim"))
        while True:
            shown = "\n".join(_parameter_lines(question.call.params | changes))
            if shown:
                _say(shown)
            if len(shown) > _MOST_IN_VIEW or shown.count("\n") > _MOST_LINES_IN_VIEW:
                # The question and the first parameters may have scrolled out of sight.
                brief = formatting.abridged(question.call.params | changes, _LONGEST_IN_BRIEF)
                _say(f"  {paint(harmless(question.text), 'bold')} {harmless(to_json(brief))}")
            match await self._verdict(may_edit):
                case "approve":
                    return approved(question, changes)
                case "reject":
                    return rejected((await self._line("Reason (optional): ")).strip())
                case "later":
                    return None
            changes = await self._edited(question, changes)

    async def _verdict(self, may_edit: bool) -> str:
        label = f"Approve? [y]es, [n]o, {'[e]dit, ' if may_edit else ''}[l]ater: "
        while True:
            verdict = _VERDICTS.get((await self._line(label)).strip().lower())
            if verdict and (may_edit or verdict != "edit"):
                return verdict
            _complain("type one of the letters in brackets")

    async def _edited(self, question: Question, changes: JsonObject) -> JsonObject:
        _say(paint("  Type a new value, or Enter to keep one.", "dim"))
        while True:
            edits, params = dict(changes), question.call.params | changes
            for key in _editable(question):
                schema, current = schema_at(question.schema, (key,)), params.get(key, MISSING)
                if (value := await self._value(key, schema, current, is_needed=False)) is not MISSING:
                    edits[key] = value
            try:
                approved(question, edits)
            except Mistake as mistake:
                _complain(str(mistake))
            else:
                return edits

    async def _answer(self, question: Question) -> Outcome:
        while True:
            try:
                return answered(question, await self._filled(question.schema))
            except Mistake as mistake:
                _complain(str(mistake))

    async def _filled(self, schema: JsonObject) -> Json:
        """Ask for a value of the schema. An object is asked for field by field."""
        if not (keys := keys_of(schema)):
            default = _plain(schema).get("default", MISSING)
            value = await self._value("Answer", schema, default, is_needed=default is MISSING)
            return default if value is MISSING else value
        fields = {}
        for key in keys:
            default = _plain(part := schema_at(schema, (key,))).get("default", MISSING)
            is_needed = default is MISSING and key in _plain(schema).get("required", ())
            fields[key] = await self._value(key, part, default, is_needed=is_needed)
        return {key: value for key, value in fields.items() if value is not MISSING}

    async def _value(self, name: str, schema: Json, current: Json, *, is_needed: bool) -> Json:
        """Ask for one value until it is valid. Gives MISSING if nothing was typed."""
        schema = schema if isinstance(schema, dict) else {}
        if description := _plain(schema).get("description"):
            _say(paint(f"  {formatting.one_line(str(description), 500)}", "dim"))
        cell, validator = CellType(schema, schema), Validator(schema)
        kept = "" if current is MISSING else f" [{formatting.value_line(current, 40)}]"
        label = f"{formatting.one_line(name)}{paint(_expected(cell, schema), 'dim')}{kept}: "
        while (text := await self._line(label)) or is_needed:
            try:
                value = _read(text, cell)
            except Mistake as mistake:
                _complain(str(mistake))
                continue
            if not (complaint := validator.complaint(value, "it")):
                return value
            _complain(complaint)
        return MISSING

    async def _line(self, label: str) -> str:
        return await self._read_line(f"  {label}")


class _PlainReader:
    """A reader of lines that leaves their editing to the terminal."""

    def __init__(self) -> None:
        self._typing: Future[bytes] | None = None

    async def line(self, label: str) -> str:
        """Read one typed line.

        A read that a time-out has abandoned serves the next question, since no thread can be stopped.
        """
        _say(label, end="")
        if self._typing is None or self._typing.done():
            self._typing = _start_reading()
        line = b""
        try:
            line = await asyncio.wrap_future(self._typing)
        finally:
            if not line.endswith(b"\n"):
                _say("")
        if not line.endswith(b"\n"):
            raise EOFError
        return decode(line).rstrip("\r\n")


def _start_reading() -> Future[bytes]:
    typing: Future[bytes] = Future()
    typing.set_running_or_notify_cancel()

    def read() -> None:
        line = b""
        with suppress(OSError):  # Unbuffered, because Python can't exit while a thread holds a buffer's lock.
            line = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer).readline()
        typing.set_result(line)

    threading.Thread(target=read, daemon=True).start()
    return typing


def _say(painted: str, end: str = "\n") -> None:
    with suppress(OSError):
        click.echo(painted + end, streams.messages(), nl=False, color=streams.has_colour(streams.messages()))


def _complain(cause: str) -> None:
    _say(f"  {paint(harmless(cause), 'red')}")


def _plain(schema: Json) -> JsonObject:
    return resolved if isinstance(resolved := resolve(schema, definitions_of(schema)), dict) else {}


def _editable(question: Question) -> list[str]:
    keys = dict.fromkeys([*keys_of(question.schema), *question.call.params])
    return [key for key in keys if not _plain(schema_at(question.schema, (key,))).get("readOnly")]


def _expected(cell: CellType, schema: JsonObject) -> str:
    if cell.choices:
        return f" ({formatting.one_line(', '.join(map(to_text, cell.choices)), 300)})"
    if cell.takes_text:
        return ""
    examples = {"boolean": "y or n", "array": "a list, as in [a, b]", "object": "an object, as in {a: 1}"}
    return f" ({examples.get('/'.join(types_of(schema))) or describe_type(schema)})"


def _read(text: str, cell: CellType) -> Json:
    if not text:
        raise Mistake("this needs an answer", "Ctrl-D leaves it for later")
    return cell.read(text)


def _parameter_lines(params: JsonObject) -> Iterator[str]:
    """A Call's parameters as lines. They are shown in full, since a person approves all of them."""
    for key, value in params.items():
        text = to_text(formatting.abridged(value, _LONGEST_SHOWN)) if value != "" else '""'
        lines = harmless(text).split("\n")
        yield f"    {paint(formatting.one_line(key) + ':', 'cyan')} {lines[0] if len(lines) == 1 else ''}"
        yield from (f"      {paint('│', 'dim')} {line}" for line in (lines if len(lines) > 1 else ()))
