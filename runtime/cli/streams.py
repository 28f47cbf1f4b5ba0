"""Standard output carries only the result. Everything else goes to standard error."""

import io
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import BinaryIO, Final

import click

from agentrun.schemas.errors import Problem
from agentrun.schemas.values import Json, to_text

_CONTROL: Final = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def use_utf8() -> None:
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


def print_result(value: Json) -> None:
    text = to_text(value)
    results().write((text if text.endswith("\n") else f"{text}\n").encode(errors="replace"))
    results().flush()


def harmless(text: str) -> str:
    """Text from a model or a file must not steer the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def tell(text: str) -> None:
    click.echo(harmless(text), file=sys.stderr)


def tell_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        text, word = harmless(str(problem)), f"{problem.severity}:"
        if not os.environ.get("NO_COLOR"):
            colour = "red" if problem.severity == "error" else "yellow"
            text = text.replace(word, click.style(word, fg=colour, bold=True), 1)
        click.echo(text, file=sys.stderr)


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
