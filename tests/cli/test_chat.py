"""`agentrun chat` and `agentrun sessions`."""

import signal

import pytest

from tests.cli.speaking import said, speaking
from tests.terminal import Terminal

CHAT = ("chat", "plan.json", "--trace", "trace.jsonl")
PAYING = {"tools": {"pay": {"_activity": "std.set", "_confirm": True}, "std.ask": None}}
PAY = {"calls": [{"_tool": "pay", "value": 5}]}
READY = "\x1b[?2004h"
"""Bracketed paste is turned on once a prompt reads keys."""


class Chat(Terminal):
    prompts = 0

    def enter(self, keys):
        """Type at the next prompt."""
        self.prompts += 1
        while self.raw.count(READY) < self.prompts:
            assert self._more(), f"there is no prompt in:\n{self.text}"
        self.type(keys)


def test_lines_are_edited_pasted_and_recalled_and_a_failure_or_ctrl_c_ends_nothing(shell):
    speaking(shell, "**One.**", None, "Never PAUSE ends", "Four.")
    with Chat(shell, *CHAT) as chat:
        chat.enter("dropped\x03")
        chat.enter("ello\x01H\r")
        chat.enter("\x1b[200~two\rlines\x1b[201~\r")
        chat.enter("Third\r")
        chat.expect("it is down", "Never")
        chat.type("\x03")
        chat.enter("\x1b[A again\r")
        chat.enter("\x04")
        assert chat.status() == 0
    typed = [text for message in said(shell) for text in message.split("\n\n") if text[0] != "("]
    assert typed == ["Hello", "two\nlines", "Third", "Third again"]
    assert "> Hello\nOne.\n\n" in chat.screen and "Never" not in chat.screen and "Stopped." in chat.screen
    [session] = shell("sessions", "--json").json
    assert chat.screen.endswith(f"To come back: agentrun {' '.join(CHAT)} --session {session['name']}")


def test_questions_are_asked_in_line_and_one_that_waits_is_asked_again_on_coming_back(shell):
    ask = {"calls": [{"_tool": "std.ask", "question": "How much?"}]}
    speaking(shell, PAY, PAY, ask, PAY, "Paid.", **PAYING)
    with Chat(shell, *CHAT, "--session", "ann") as chat:
        for keys in ["Pay\r", "l\r", "Again\r", "\x03", "Once more\r", "five\r", "y\r", "\x04"]:
            chat.enter(keys)
        assert chat.status() == 0
    assert "How much?" in chat.screen and "✓ c4 pay" in chat.screen and "five" in "".join(said(shell))
    with Chat(shell, *CHAT, "--session", "ann", "--yes") as chat:
        chat.enter("\x04")
        assert chat.status() == 0
    speaking(shell, "Paid at last.", "Yes.", **PAYING)
    with Chat(shell, *CHAT, "--session", "ann") as chat:
        chat.expect("> Pay", "c1 is waiting", "agentrun approve", "> Again", "interrupted", "Paid.")
        chat.enter("y\r")
        chat.expect("Paid at last.")
        chat.enter("\x1b[A\r")
        chat.enter("\x04")
        assert chat.status() == 0
    assert said(shell)[-1].endswith("Once more")


def test_what_is_typed_ahead_approves_nothing(shell):
    speaking(shell, {"calls": [{"_tool": "pay", "value": "PAUSE5"}]}, "Not paid.", **PAYING)
    with Chat(shell, *CHAT) as chat:
        chat.enter("Pay\ryes\r")
        while not (shell.folder / "paused").exists():
            assert chat._more()
        chat.type("yes\r")
        shell.write({"go": ""})
        for keys in ["n\r", "too much\r", "\x04"]:
            chat.enter(keys)
        assert chat.status() == 0
    assert "Rejected: too much" in chat.screen and "> yes" not in chat.screen


def test_a_secret_is_masked_in_the_earlier_answers_too(shell):
    call, env = {"_tool": "std.exec", "argv": ["true", "†secret.KEY"]}, {"KEY": "hunter2-hunter2"}
    speaking(shell, "It is hunter2-hunter2", output="string", plan=[call], tools={"std.set": None})
    shell(*CHAT, "--session", "ann", stdin="The key?", env=env)
    assert shell("sessions", "show", "ann").out.endswith("> The key?\nIt is [secret KEY]\n")


def test_sigterm_ends_the_chat_and_not_only_the_answer(shell):
    speaking(shell, "Never PAUSE ends")
    with Chat(shell, *CHAT) as chat:
        chat.enter("Hi\r")
        chat.expect("Never")
        chat.send_signal(signal.SIGTERM)
        assert chat.status() == 130


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_pipe_gives_a_message_a_line_and_gets_only_answers(shell, encoding):
    speaking(shell, "**One**", "Two")
    shell.write({"lines": "Héllo\r\n\r\n  \r\nBye".encode(encoding)})
    with (shell.folder / "lines").open() as lines:
        process = shell.start(*CHAT, "--no-store", stdin=lines)
    assert process.communicate() == ("**One**\nTwo\n", "") and process.returncode == 0
    assert said(shell) == ["Héllo", "Bye"] and not (shell.folder / ".agentrun").exists()


@pytest.mark.parametrize(("first", "status"), [(None, 1), (PAY, 3)])
def test_a_pipe_goes_on_after_an_answer_that_fails_or_waits_and_its_status_says_so(shell, first, status):
    speaking(shell, first, "Two", **PAYING)
    assert shell(*CHAT, stdin="a\nb\n", status=status).out == "Two\n"


def test_the_field_that_is_left_is_dialogue_and_a_bad_message_is_only_refused(shell):
    question = {"type": "string", "minLength": 6}
    speaking(shell, "One", "Two", input={"properties": {"user": "string", "question": question}})
    done = shell(*CHAT, "-i", "user=ann", stdin="First?\nNo\nSecond?\n", status=1)
    assert done.out == "One\nTwo\n" and "question" in done.err
    assert said(shell)[-1] == "Second?" and "ann" in said(shell)[0]


@pytest.mark.parametrize(
    ("properties", "words", "error"),
    [
        ({"user": "string", "question": "string"}, [], "give all but one text of `user`, `question` with -i"),
        ({"message": "integer"}, [], "one required text field"),
        ({"text": "string", "age": "integer"}, [], "-i age="),
        ({"message": "string"}, ["-i", "message=Hi"], "each message of the chat goes to `message`"),
        ({}, ["--model", "nobody:x"], "nobody"),
        ({}, ["--session", " "], "a session's name"),
        ({}, ["--session", "ann", "--no-store"], "leave out one"),
        ({}, ["-o", "out"], "many answers"),
    ],
)
def test_a_chat_that_could_not_work_is_refused_before_any_message(shell, properties, words, error):
    speaking(shell, input={"properties": properties})
    assert error in shell(*CHAT, *words, status=2).err


def test_sessions_are_listed_shown_and_deleted_by_plan(shell):
    assert "No sessions" in shell("sessions").err
    for name in ("shop", "desk"):
        speaking(shell, f"This is the {name}.", name=name)
        shell(*CHAT, "--session", "ann", stdin="Who are you?\n")
    assert [line.split()[:2] for line in shell("sessions").out.splitlines()[1:]] == [
        ["ann", "desk"],
        ["ann", "shop"],
    ]
    assert "session ann" in shell("show").out and shell("show", "--json").json["session"] == "ann"
    assert "say which with --plan" in shell("sessions", "delete", "ann", status=2).err
    assert "did you mean `ann`" in shell("sessions", "show", "anne", status=2).err
    assert shell("sessions", "show", "ann", "--plan", "shop").out.endswith(
        "> Who are you?\nThis is the shop.\n"
    )
    shell("sessions", "delete", "ann", "--plan", "plan.json")
    [exchange] = shell("sessions", "show", "ann", "--json").json["exchanges"]
    assert exchange["output"] == "This is the shop."
    assert [run["id"] for run in shell("runs", "--json").json] == [exchange["run"]]
