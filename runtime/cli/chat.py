"""`agentrun chat`."""

import secrets
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Final

import click

from agentrun.runtime.cli import formatting, streams
from agentrun.runtime.cli.chat_input import ChatInput, piped_messages
from agentrun.runtime.cli.drive import watched_result
from agentrun.runtime.cli.flags import FILE, Driving, driving_flags, input_flag
from agentrun.runtime.cli.logs import configure_logs, report_warnings
from agentrun.runtime.cli.outcome import EXIT_STATUS, report
from agentrun.runtime.cli.overwriting import check_outputs
from agentrun.runtime.cli.prompt import ReadLine, is_attended
from agentrun.runtime.cli.streams import harmless, paint
from agentrun.runtime.cli.transcript import transcript
from agentrun.runtime.cli.watching import Display
from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.launch.guards import check_needs_no_deps
from agentrun.runtime.launch.prepared import (
    PreparedRun,
    check_can_start,
    check_input,
    in_session,
    new_spec,
    prepare_run,
)
from agentrun.runtime.launch.resuming import held_run
from agentrun.runtime.launch.stored import stored_exchanges
from agentrun.runtime.loading.bundle import PlanBundle, load_bundle
from agentrun.runtime.support.shells import shell_word
from agentrun.schemas.errors import PlanError, Problem
from agentrun.schemas.session import Exchange

_RECALLED: Final = 3
"""How many of a session's last exchanges are shown when it is taken up again."""


@click.command()
@click.argument("plan", type=FILE)
@click.option("--session", metavar="NAME", help="Go on with the conversation of this name, or begin it.")
@input_flag
@click.option("--no-store", is_flag=True, help="Keep the conversation only until the chat ends.")
@driving_flags
def chat(driving: Driving, plan: Path, session: str | None, pairs: tuple[str, ...], no_store: bool) -> int:
    """Talk to a plan. From a pipe, it takes a message a line and prints the answers.

    A message goes to the input's one required text field that -i hasn't given, or else to `message`.
    Ctrl-C stops an answer, Alt-Enter begins a new line, and Ctrl-D leaves.
    """
    streams.results()
    configure_logs(driving)
    if driving.out:
        hint = "redirect standard output, or see them later with `agentrun sessions show`"
        raise PlanError(Problem("a chat has many answers, and this takes one", hint, "-o"))
    if session is not None and no_store:
        cause = "a session is kept in the store, which --no-store leaves alone"
        raise PlanError(Problem(cause, "leave out one of them"))
    bundle = load_bundle(plan)
    report_warnings(bundle.warnings, driving)
    name = f"chat-{secrets.token_hex(4)}" if session is None else session
    talk = _Chat(bundle, ChatInput(bundle.root, pairs), name, driving)
    talk.check()
    talk.driving = replace(driving, store=None) if no_store else driving
    try:
        return talk.at_terminal() if is_attended(driving) else talk.from_pipe()
    finally:
        if not driving.quiet and talk.has_begun and not no_store:
            words = [*sys.argv[1:], *(["--session", name] if session is None else [])]
            streams.tell(f"To come back: agentrun {' '.join(map(shell_word, words))}")


@dataclass
class _Chat:
    """A session with one plan, in which each message is a run."""

    bundle: PlanBundle
    input: ChatInput
    name: str
    driving: Driving
    has_begun: bool = False

    def check(self) -> None:
        """Refuse, before anything is typed, whatever would refuse every message."""
        options = self.driving.options()
        spec = options.applied_to(self._spec(""), self.bundle)
        check_outputs(self.bundle, spec, self.driving)
        check_needs_no_deps(self.bundle)
        check_can_start(PreparedRun(self.bundle, spec, options))

    def from_pipe(self) -> int:
        statuses = set()
        for text in piped_messages():
            statuses.add(status := self._answer(self._sent(text)))
            if status == "interrupted":
                break
        return next((EXIT_STATUS[s] for s in ("interrupted", "failed", "waiting") if s in statuses), 0)

    def at_terminal(self) -> int:
        from agentrun.runtime.cli.line_editor import line_editor, without_echo

        store, signals = self.driving.store, set[int]()
        earlier = stored_exchanges(store, self.bundle.root.name, self.name) if store else []
        self.has_begun = bool(earlier)
        if not self.driving.quiet:
            self._greet(earlier)

        def on_signal(number: int) -> None:
            signals.add(number)
            restore_echo()  # A second signal ends the process at once.

        said = (exchange.input.get(self.input.field) for exchange in earlier)
        with line_editor(text for text in said if isinstance(text, str)) as editor:
            # With --yes, coming back would approve what a person has chosen to leave.
            waiting = [each.run for each in earlier if each.status == "waiting" and not self.driving.yes]
            for run in chain(map(self._taken_up, waiting), map(self._sent, editor.messages())):
                with suppress(KeyboardInterrupt), without_echo() as restore_echo:
                    self._answer(run, editor.reply, on_signal)
                if signals - {signal.SIGINT}:
                    return EXIT_STATUS["interrupted"]
                streams.tell("")
        return 0

    def _greet(self, earlier: list[Exchange]) -> None:
        store, title = self.driving.store, paint(formatting.one_line(self.bundle.root.name), "bold")
        kept = f"session {harmless(self.name)}" if store else "not stored"
        lines = [title + paint(f" · {kept} · Ctrl-C stops an answer, Ctrl-D leaves", "dim"), ""]
        if store and earlier:
            lines += [*transcript(earlier, store, self.input.field, _RECALLED), ""]
        streams.tell_rendered(lines)

    def _spec(self, text: str) -> RunSpec:
        spec = in_session(new_spec(self.bundle, self.input.with_message(text)), self.bundle, self.name)
        return spec.changed(message_field=self.input.field)

    @contextmanager
    def _sent(self, text: str) -> Iterator[PreparedRun]:
        check_input(self.bundle, spec := self._spec(text))
        with prepare_run(self.bundle, spec, self.driving.options()) as prepared:
            yield prepared

    @contextmanager
    def _taken_up(self, run: str) -> Iterator[PreparedRun]:
        """A run that was left waiting, which asks its questions again and retries no failure."""
        assert self.driving.store
        with held_run(self.driving.store, run) as held:
            yield held.resume(self.driving.options(), self.bundle, give_answers=lambda journal: None)

    def _answer(
        self,
        run: AbstractContextManager[PreparedRun],
        read_line: ReadLine | None = None,
        on_signal: Callable[[int], None] | None = None,
    ) -> str:
        """Carry out one message's run, show what comes of it, and give its status."""
        try:
            with run as prepared:
                self.has_begun = True
                display = Display(prepared, self.driving, is_chat=True, read_line=read_line)
                result = watched_result(prepared, display, on_signal)
        except PlanError as error:
            streams.tell_problems(error.problems)
            return "failed"
        if result.status == "interrupted" and read_line:
            streams.channel().write(paint("Stopped.", "dim"))
        else:
            report(result, prepared, self.driving, display.answer)
        return result.status
