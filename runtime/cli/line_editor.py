"""Reading what a person types in a chat, with editing, history and pasting, through prompt_toolkit."""

import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

import anyio
import click
from prompt_toolkit import ANSI, PromptSession
from prompt_toolkit.application import create_app_session
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.input import Input
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output

from agentrun.runtime.cli import streams


class _Interrupted(Exception):
    """Ctrl-C at a question. A KeyboardInterrupt would break out of the event loop."""


class LineEditor:
    """The reader of a chat's messages, and of the replies to its questions."""

    def __init__(self, earlier: Iterable[str]) -> None:
        keys = KeyBindings()

        @keys.add("escape", "enter")
        def break_line(event: KeyPressEvent) -> None:
            event.current_buffer.insert_text("\n")

        self._messages = PromptSession[str](
            _label(streams.paint("> ", "cyan")),
            history=InMemoryHistory(list(earlier)),
            key_bindings=keys,
            prompt_continuation="  ",
            enable_suspend=True,
        )

    def messages(self) -> Iterator[str]:
        """Each message that is typed, until Ctrl-D. Ctrl-C drops the line."""
        while True:
            try:
                text = self._messages.prompt()
            except KeyboardInterrupt:
                continue
            except EOFError:
                return
            if text.strip():
                yield _as_text(text)

    async def reply(self, label: str) -> str:
        """One line for a question of a run. Ctrl-C stops that run, as it does at any other time."""
        session = PromptSession[str](_label(label), interrupt_exception=_Interrupted)
        _drop_typed_ahead(session.input)
        with suppress(_Interrupted):
            return _as_text(await session.prompt_async(handle_sigint=False, set_exception_handler=False))
        signal.raise_signal(signal.SIGINT)
        await anyio.sleep_forever()
        raise EOFError


@contextmanager
def line_editor(earlier: Iterable[str]) -> Iterator[LineEditor]:
    """An editor that draws on standard error, and whose history begins with the `earlier` messages."""
    output = create_output(streams.messages())
    if isinstance(output, Vt100_Output):
        output.enable_cpr = False  # Only menus need the cursor's position, and not every terminal tells it.
    with create_app_session(output=output):
        yield LineEditor(earlier)


@contextmanager
def without_echo() -> Iterator[Callable[[], None]]:
    """Keep what is typed ahead from being drawn into an answer. Gives a function that ends this early."""
    if sys.platform == "win32":  # It echoes only while a line is being read.
        yield lambda: None
        return
    import termios

    before, silent = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
    silent[3] &= ~termios.ECHO

    def restore() -> None:
        with suppress(termios.error):  # The terminal has hung up.
            termios.tcsetattr(sys.stdin, termios.TCSANOW, before)

    try:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, silent)
        yield restore
    finally:
        restore()


def _drop_typed_ahead(input: Input) -> None:
    """A "yes" that was meant as the next message must not approve a Call that nobody has seen."""
    clear_typeahead(input)
    with input.raw_mode():
        while input.read_keys():
            pass


def _label(painted: str) -> ANSI:
    return ANSI(painted if streams.has_colour(streams.messages()) else click.unstyle(painted))


def _as_text(typed: str) -> str:
    """Bytes that weren't in the terminal's encoding arrive as surrogates, which no request can hold."""
    return typed.encode(errors="surrogateescape").decode(errors="replace")
