"""A run's answer on a terminal: a draft while the model writes it, and then the whole of it, once.

The draft stays inside the live view, which shows its end. A line that had scrolled away couldn't be withdrawn.
"""

from collections.abc import Iterator, Mapping
from typing import Final

import click

from agentrun.runtime.cli import formatting, streams
from agentrun.runtime.cli.flags import Driving
from agentrun.runtime.cli.streams import harmless, paint
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.runtime.support.masking import masked
from agentrun.schemas.events import Event, OutputStreamed, OutputWithdrawn
from agentrun.schemas.values import Json, to_json

_INDENT: Final = "  "


class AnswerView:
    """A listener that keeps what has been streamed. Another thread draws it."""

    def __init__(self, bundle: PlanBundle) -> None:
        self._bundle = bundle
        self._pieces: dict[str, list[str]] = {}

    def __call__(self, event: Event) -> None:
        if isinstance(event, OutputStreamed):
            self._pieces.setdefault(event.path, []).append(event.text)
        elif isinstance(event, OutputWithdrawn):
            self._pieces = {}

    @property
    def has_text(self) -> bool:
        return bool(self._pieces)

    def draw(self, height: int) -> list[str]:
        texts = {path: "".join(pieces) for path, pieces in self._pieces.copy().items()}
        return answer_lines(texts.get("", texts), height) if texts else []

    def print(self, output: Json) -> None:
        """Print the whole output. Its texts are those that were streamed, masked in the same way."""
        streams.print_rendered(answer_lines(masked(output, self._bundle.secret_names)))


def is_rendered(driving: Driving) -> bool:
    """Whether answers are drawn for a person, and not printed exactly."""
    is_exact = driving.as_json or driving.quiet or driving.out or driving.log_format == "json"
    return not is_exact and streams.is_live(streams.results())


def answer_lines(value: Json, last: int | None = None) -> list[str]:
    """Text as Markdown, and an object or a list as an outline. With `last`, only so many lines at the end."""
    lines = _lines(value, streams.columns(), last)
    return lines[-last:] if last else lines


def _lines(value: Json, width: int, last: int | None) -> list[str]:
    from agentrun.runtime.cli.markdown import markdown_lines

    if isinstance(value, str) and value.strip():
        return markdown_lines(value, width, last)
    if isinstance(value, dict) and value:
        return list(_fields(value, width, last))
    if isinstance(value, list) and value:
        items = (_lines(item, width - len(_INDENT), last) for item in value)
        return [(_INDENT if at else "• ") + line for lines in items for at, line in enumerate(lines)]
    return [harmless(to_json(value))]


def _fields(fields: Mapping[str, Json], width: int, last: int | None) -> Iterator[str]:
    for name, value in fields.items():
        label = f"{formatting.one_line(name, len(name))}:"
        lines = _lines(value, width - len(_INDENT), last)
        is_nested = isinstance(value, dict | list) and value
        if len(lines) == 1 and not is_nested and len(label) + len(click.unstyle(lines[0])) < width:
            yield f"{paint(label, 'cyan')} {lines[0]}"
        else:
            yield paint(label, "cyan")
            yield from (line and _INDENT + line for line in lines)
