"""Standard output carries only the result. Everything else goes to standard error."""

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


def use_utf8() -> None:
    """A stream that the shell has closed becomes the null device, so that no file takes its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


@cache
def results() -> BinaryIO:
    """The real standard output. From the first use on, what plans and their child processes print misses it."""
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
    text = to_text(value)
    _print(harmless(text.replace("\r\n", "\n")) if results().isatty() else text)


def print_lines(lines: Iterable[str]) -> None:
    """A result that is drawn for people. The lines may be painted, so their data must be harmless already."""
    text = "\n".join(lines)
    _print(text if has_colour(results()) else click.unstyle(text))


def _print(text: str) -> None:
    try:
        results().write((text if text.endswith("\n") else f"{text}\n").encode(errors="replace"))
        results().flush()
    except OSError:
        discard(results().fileno())
        raise


def discard(*descriptors: int) -> None:
    """Nobody reads these any more. Python would complain of that at its exit, and in each `print`."""
    null = os.open(os.devnull, os.O_WRONLY)
    for descriptor in descriptors:
        os.dup2(null, descriptor)
    os.close(null)


def harmless(text: str) -> str:
    """Text from a model or a file must not steer the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def paint(text: str, style: str) -> str:
    """In `dim`, `bold` or a colour. That is taken off again where it can't be shown."""
    if style in ("dim", "bold"):
        return text and click.style(text, dim=style == "dim" or None, bold=style == "bold" or None)
    return text and click.style(text, fg=style)


def is_live(stream: IO[Any]) -> bool:
    """Whether it is a terminal that can redraw."""
    return stream.isatty() and os.environ.get("TERM", "").lower() not in ("dumb", "unknown")


def has_colour(stream: IO[Any]) -> bool:
    return is_live(stream) and not os.environ.get("NO_COLOR")


class Channel:
    """Where messages go: as plain lines, unless a live view or a JSON log has taken its place."""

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
        try:
            click.echo(painted, file=sys.stderr, color=has_colour(sys.stderr))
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
