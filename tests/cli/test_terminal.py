"""What a person sees and types."""

import json

import pytest

from tests.command import ROOT
from tests.terminal import Terminal

REFUND = ROOT / "plans/refund.yaml"


def test_an_approval_is_edited_and_a_bad_value_is_asked_for_again(shell):
    with Terminal(shell, REFUND) as terminal:
        terminal.expect("Run `refund`?", "amount: 420", "Approve?")
        for typed, shown in [
            ("e", "order"),
            ("", "amount"),
            ("lots", "amount"),
            ("90", "Approve?"),
            ("y", "c2 refund"),
        ]:
            terminal.type(f"{typed}\n")
            terminal.expect(shown)
        terminal.expect("Refunded 90.00 for A-1002")
        assert terminal.status() == 0


def test_a_rejection_has_its_reason_and_later_leaves_it_waiting(shell):
    with Terminal(shell, REFUND) as terminal:
        terminal.expect("Approve?")
        terminal.type("l\n")
        assert terminal.status() == 3
    with Terminal(shell, "resume") as terminal:
        terminal.expect("Approve?")
        terminal.type("n\nit was used\n")
        terminal.expect("Rejected: it was used")
        assert terminal.status() == 0


def test_a_question_is_answered_by_its_schema(shell):
    shell.write(
        {"plan.yaml": "plan: [{_tool: std.ask, question: Size, schema: [S, M], _outputPath: †state.a}]"}
    )
    with Terminal(shell, "plan.yaml") as terminal:
        terminal.expect("(S, M)")
        terminal.type("XL\nM\n")
        terminal.expect('{"a": "M"}')


def test_the_live_view_shows_a_call_while_it_runs_and_no_value_steers_the_terminal(shell):
    call = {"_tool": "std.exec", "argv": ["sleep", "600"]}
    shell.write({"plan.yaml": {"plan": [{"_tool": "std.read_file", "path": "\x1b]0;title\x07"}, call]}})
    with Terminal(shell, "plan.yaml", env={"NO_COLOR": "1"}) as terminal:
        terminal.expect("✗ c1 std.read_file", "c2 std.exec", "1 running")
        terminal.type("\x03")
        assert terminal.status() == 130
    assert "\x1b]" not in terminal.raw and "\x1b[31m" not in terminal.raw


STEERING = "<\x1b]0;title\x07\x9b2J\u202e\x1b[8m>"


@pytest.mark.parametrize(
    "words",
    [
        ["plan.yaml"],
        ["plan.yaml", "-q"],
        ["plan.yaml", "-vv", "--json"],
        ["plan.yaml", "--each", "rows.jsonl"],
        ["plan.yaml", f"--{STEERING}"],
        ["show"],
        ["runs"],
        ["export", "RUN"],
        ["graph", "plan.yaml"],
        ["explain", "agent.yaml"],
        ["test", "plan.yaml"],
        ["memory", "list"],
    ],
    ids=lambda words: ascii(" ".join(words)),
)
def test_every_command_escapes_control_characters_on_a_terminal(shell, words):
    code = """
        import time, warnings
        from agentrun import Activity

        @Activity.register
        def echo(text: str) -> str:
            time.sleep(0.3)  # A batch's bar is drawn by then.
            print(text)
            warnings.warn(text)
            return text
    """
    call = {"_tool": "echo", "text": STEERING, "_outputPath": "†state.it"}
    files = {
        "tools.py": code,
        "plan.yaml": {"name": STEERING, "imports": ["tools.py"], "plan": [call], "return": "†state.it"},
        "plan.test.yaml": {"cases": [{"name": STEERING, "output": "other"}]},
        "agent.yaml": {"instructions": STEERING, "output": "string"},
        "rows.jsonl": {},
    }
    shell.write({name: json.dumps(it) if isinstance(it, dict) else it for name, it in files.items()})
    piped = shell("plan.yaml", "--json").json
    assert piped["output"] == STEERING
    shell("memory", "add", "notes", STEERING)
    with Terminal(shell, *(piped["id"] if word == "RUN" else word for word in words)) as terminal:
        terminal.status()
    assert "0;title" in terminal.raw
    assert not [part for part in ("\x1b]", "\x07", "\x9b", "\u202e", "\x1b[8m") if part in terminal.raw]
