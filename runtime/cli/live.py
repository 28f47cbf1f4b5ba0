"""Keeping a drawing at the foot of the terminal, while messages and printed lines scroll by above it."""

import io
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Final, TypeAlias

import click
from rich.console import Console, Group
from rich.live import Live
from rich.segment import Segment, Segments
from rich.text import Text

from agentrun.runtime.cli import streams
from agentrun.runtime.cli.capture import Capture, captured
from agentrun.runtime.models.local import show_progress

Draw: TypeAlias = Callable[[int], list[str]]
"""A function that gives the drawing's lines, up to the number that it is passed. Another thread calls it."""

_FRAME_SECONDS: Final = 0.1
_TALLEST: Final = 24


class _Screen(streams.Channel):
    """The Channel that prints messages above a drawing, and redraws that."""

    def __init__(self, draw: Draw) -> None:
        super().__init__()
        self.capture: Capture | None = None
        self._draw, self._above = draw, list[str]()
        self._has_colour = streams.has_colour(streams.messages())
        self._console = Console(file=streams.messages(), force_terminal=True)
        self._live: Live | None = None

    def _show(self, painted: str) -> None:
        self._above.append(painted)

    @contextmanager
    def aside(self) -> Iterator[None]:
        with super().aside():
            self.clear()
            yield

    def refresh(self) -> None:
        with self._lock, suppress(OSError):
            if self._held is not None:
                return
            if self._live is None:
                self._live = Live(
                    console=self._console,
                    auto_refresh=False,
                    transient=True,
                    redirect_stdout=False,
                    redirect_stderr=False,
                )
                self._live.start()
                self._console.show_cursor()  # A process that is killed could never bring it back.
            self._measure()
            self._live.update(self._frame())
            self._print_above()
            self._live.refresh()

    def clear(self) -> None:
        with self._lock, suppress(OSError):
            if self._live:
                self._live.stop()
            self._live = None
            self._print_above()

    def _measure(self) -> None:
        """Rich looks only at the standard streams, which are captured now."""
        self._console.width = streams.columns()
        with suppress(OSError):
            if (
                not os.environ.get("LINES")
                and (size := os.get_terminal_size(streams.messages().fileno())).lines
            ):
                self._console.height = size.lines

    def _frame(self) -> Group:
        unfinished = streams.harmless(self.capture.unfinished) if self.capture else ""
        height = max(min(self._console.height - 2, _TALLEST), 2)
        lines = [unfinished, *self._draw(height - 1)] if unfinished.strip() else self._draw(height)
        return Group(*(Text.from_ansi(self._fit(line), no_wrap=True, overflow="ellipsis") for line in lines))

    def _print_above(self) -> None:
        text, self._above = "".join(f"{line}\n" for line in self._above), []
        if text:
            # As one segment, since laying out each of a flood of lines would hold up the run.
            self._console.print(Segments([Segment(self._fit(text))]), crop=False, end="")

    def _fit(self, painted: str) -> str:
        return painted if self._has_colour else click.unstyle(painted)

    def leave_last_frame(self) -> None:
        self.clear()
        with suppress(OSError):
            self._console.print(self._frame())


class _AsTerminal(io.TextIOWrapper):
    """A stream that claims to be a terminal, so that libraries draw their progress bars for the screen to show."""

    def isatty(self) -> bool:
        return True


@contextmanager
def live_screen(draw: Draw) -> Iterator[None]:
    """Keep redrawing `draw` at the foot of the terminal during the block. The last drawing stays."""
    screen, has_ended = _Screen(draw), threading.Event()

    def keep_drawing() -> None:
        while not has_ended.wait(_FRAME_SECONDS):
            screen.refresh()

    drawing = threading.Thread(target=keep_drawing, daemon=True)
    printer = _AsTerminal(io.FileIO(sys.stderr.fileno(), "w", closefd=False), "utf-8", "replace")
    printer.reconfigure(write_through=True)
    token = show_progress.set(True)
    drawing.start()
    try:
        with (
            streams.diverted(screen),
            captured(lambda lines: screen.tell("\n".join(lines))) as screen.capture,
            redirect_stdout(printer),
            redirect_stderr(printer),
        ):
            yield
    finally:
        show_progress.reset(token)
        has_ended.set()
        drawing.join()
        screen.leave_last_frame()
