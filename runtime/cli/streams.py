"""The command's output streams. Standard output carries only the result, and standard error all the rest."""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from threading import RLock
from typing import IO, Any, BinaryIO, Final, TextIO

import click

from agentrun.schemas.errors import Problem
from agentrun.schemas.values import Json, to_text

_CONTROL: Final = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PAINT: Final = re.compile(r"(\x1b\[(?:[012]|3[1-6])m)")
_SEQUENCE: Final = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_USUAL_COLUMNS: Final = 80


def use_utf8() -> None:
    """Set standard output and standard error to UTF-8.

    A stream that the shell has closed becomes the null device, so that no file takes its number.
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


class _EscapedText:
    """A wrapper of a terminal's text stream that escapes control characters.

    It is for what others print: activities, their libraries, Python's warnings and tracebacks.
    """

    def __init__(self, stream: TextIO) -> None:
        self.unescaped = stream

    def write(self, text: str) -> int:
        # A carriage return is let through, for progress bars.
        self.unescaped.write("\r".join(map(harmless, without_sequences(text).split("\r"))))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unescaped, name)


class _EscapedBytes(io.BufferedWriter):
    """A terminal's binary stream that escapes control characters, for results in whole lines of UTF-8."""

    def write(self, data: Any) -> int:
        super().write(harmless(bytes(data).decode(errors="replace").replace("\r\n", "\n")).encode())
        return len(data)


def escape_what_is_printed() -> None:
    """Make `print` escape control characters wherever it reaches a terminal."""
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)).isatty() and not isinstance(stream, _EscapedText):
            setattr(sys, name, _EscapedText(stream))


@cache
def results() -> BinaryIO:
    """Where results go. A pipe or a file gets them exactly, and a terminal with control characters escaped."""
    real = _standard_output()
    return _EscapedBytes(io.FileIO(real.fileno(), "w", closefd=False)) if real.isatty() else real


@cache
def _standard_output() -> BinaryIO:
    """The real standard output. From the first call on, what plans and their children print goes to stderr."""
    sys.stdout.flush()
    real = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return real


@cache
def messages() -> TextIO:
    """The real standard error, which stays so while what is printed is being captured."""
    return os.fdopen(os.dup(2), "w", buffering=1, encoding="utf-8", errors="replace")


def print_result(value: Json) -> None:
    _print(to_text(value), results())


def print_lines(lines: Iterable[str]) -> None:
    """Print a result that is drawn for people. The lines may be painted, and any other control is escaped."""
    print_rendered([_only_painted("\n".join(lines))])


def print_rendered(lines: Iterable[str]) -> None:
    """Print lines that may have any style. Whoever drew them must have escaped their text."""
    text, output = "\n".join(lines), _standard_output()
    _print(text if has_colour(output) else click.unstyle(text), output)


def tell_rendered(lines: Iterable[str]) -> None:
    """The same, on standard error."""
    click.echo("\n".join(lines), messages(), color=has_colour(messages()))


def columns() -> int:
    """The terminal's width, even while what is printed is being captured."""
    if (given := os.environ.get("COLUMNS", "")).isdecimal() and int(given):
        return int(given)
    for stream in (_standard_output(), messages()):
        with suppress(OSError):
            return os.get_terminal_size(stream.fileno()).columns or _USUAL_COLUMNS
    return _USUAL_COLUMNS


def _print(text: str, output: BinaryIO) -> None:
    try:
        output.write((text if text.endswith("\n") else f"{text}\n").encode(errors="replace"))
        output.flush()
    except OSError:
        discard(output.fileno())
        raise


def discard(*descriptors: int) -> None:
    """Point file descriptors that nobody reads any more at the null device.

    Python would otherwise complain at its exit, and in each `print`.
    """
    null = os.open(os.devnull, os.O_WRONLY)
    for descriptor in descriptors:
        os.dup2(null, descriptor)
    os.close(null)


def harmless(text: str) -> str:
    """Text with its control characters escaped, so that a model or a file can't steer the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def without_sequences(text: str) -> str:
    """Text without the sequences that set colours and move the cursor."""
    return _SEQUENCE.sub("", text)


def _only_painted(text: str) -> str:
    return "".join(part if index % 2 else harmless(part) for index, part in enumerate(_PAINT.split(text)))


def paint(text: str, style: str) -> str:
    """Text in a style: `dim`, `bold` or a colour. The style is taken off again where it can't be shown."""
    if style in ("dim", "bold"):
        return text and click.style(text, dim=style == "dim" or None, bold=style == "bold" or None)
    return text and click.style(text, fg=style)


def is_live(stream: IO[Any]) -> bool:
    """Whether a stream is a terminal that can redraw."""
    return stream.isatty() and os.environ.get("TERM", "").lower() not in ("dumb", "unknown")


def has_colour(stream: IO[Any]) -> bool:
    return is_live(stream) and not os.environ.get("NO_COLOR")


class Channel:
    """The destination of messages. This one prints plain lines, and a live view or a JSON log may replace it."""

    def __init__(self) -> None:
        self._held: list[str] | None = None
        self._lock = RLock()

    def tell(self, text: str) -> None:
        self.write(harmless(text))

    def tell_problem(self, problem: Problem) -> None:
        word = f"{problem.severity}:"
        colour = "red" if problem.severity == "error" else "yellow"
        self.write(harmless(str(problem)).replace(word, click.style(word, fg=colour, bold=True), 1))

    def write(self, painted: str) -> None:
        with self._lock:
            if self._held is None:
                self._show(painted)
            else:
                self._held.append(painted)

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Leave the terminal to someone else. Messages are held back meanwhile."""
        with self._lock:
            outer, self._held = self._held, []
        try:
            yield
        finally:
            with self._lock:
                held, self._held = self._held, outer
                if held:
                    self.write("\n".join(held))

    def _show(self, painted: str) -> None:
        stream = sys.stderr.unescaped if isinstance(sys.stderr, _EscapedText) else sys.stderr
        if stream.closed:  # An activity has closed it.
            stream = messages()
        try:
            click.echo(_only_painted(painted), file=stream, color=has_colour(stream))
        except OSError:
            discard(2, *([1] if sys.stdout is sys.stderr else []))


_channels = [Channel()]


def channel() -> Channel:
    return _channels[-1]


@contextmanager
def diverted(to: Channel) -> Iterator[None]:
    _channels.append(to)
    try:
        yield
    finally:
        _channels.remove(to)


def tell(text: str) -> None:
    channel().tell(text)


def tell_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        channel().tell_problem(problem)


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
