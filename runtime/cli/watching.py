"""Showing a run on standard error while it goes on."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from agentrun.runtime.cli import formatting, streams
from agentrun.runtime.cli.answer_view import AnswerView, is_rendered
from agentrun.runtime.cli.flags import Driving
from agentrun.runtime.cli.narration import Brief, Records, Verbose
from agentrun.runtime.launch.options import Listener, Options
from agentrun.runtime.launch.prepared import PreparedRun
from agentrun.schemas.events import Event, RunEnded

if TYPE_CHECKING:
    from agentrun.runtime.cli.prompt import ReadLine
    from agentrun.runtime.cli.run_view import RunView


class Display:
    """What a person sees of one run. A chat leaves out the turns and the summary."""

    def __init__(
        self,
        prepared: PreparedRun,
        driving: Driving,
        *,
        is_chat: bool = False,
        read_line: "ReadLine | None" = None,
    ) -> None:
        self._prepared, self._driving, self._read_line = prepared, driving, read_line
        self._is_brief = is_chat and not driving.verbose
        self._has_ended = False
        self.answer = AnswerView(prepared.bundle) if is_rendered(driving) and not prepared.spec.out else None

    @contextmanager
    def watching(self) -> Iterator[Options]:
        """The run's options, with listeners that show progress, and a prompt if a person is there."""
        options = self._prepared.options
        if sys.stdin.isatty():
            from agentrun.runtime.cli.prompt import terminal_prompt

            options = replace(options, prompt=terminal_prompt(self._driving, self._read_line))
        with self._listening() as listeners:
            yield replace(options, listeners=[*options.listeners, *listeners])

    @contextmanager
    def _listening(self) -> Iterator[list[Listener]]:
        driving, is_stored = self._driving, self._prepared.journal is not None
        if driving.quiet or driving.log_format == "json":
            yield [] if driving.quiet else [Records(driving.verbose)]
            return
        started, last_lines = time.monotonic(), []

        def sum_up(event: Event) -> None:
            if isinstance(event, RunEnded) and not self._is_brief:
                last_lines.append(
                    formatting.summary(event.result, time.monotonic() - started, is_stored=is_stored)
                )

        listeners: list[Listener] = [sum_up, Verbose(driving.verbose)] if driving.verbose else [sum_up]
        listeners += [self.answer] if self.answer else []
        with ExitStack() as stack:
            if streams.is_live(sys.stderr):
                from agentrun.runtime.cli.live import live_screen
                from agentrun.runtime.cli.run_view import RunView

                listeners.append(view := RunView(shows_turns=not self._is_brief))
                stack.enter_context(live_screen(lambda height: self._draw(view, height)))
            elif not driving.verbose:
                listeners.append(Brief(shows_turns=not self._is_brief))
            try:
                yield listeners
            finally:
                self._has_ended = True
        for line in last_lines:
            streams.channel().write(line)

    def _draw(self, view: "RunView", height: int) -> list[str]:
        """The Calls, and the end of the draft. The last drawing stays on the screen, so it has no draft."""
        if self._has_ended or not (self.answer and self.answer.has_text):
            return view.draw(height)
        calls = view.draw(max(height // 3, 3))
        return [*calls, *self.answer.draw(max(height - len(calls), 1))][-height:]
