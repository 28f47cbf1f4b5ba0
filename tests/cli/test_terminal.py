"""What a person sees and types."""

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
