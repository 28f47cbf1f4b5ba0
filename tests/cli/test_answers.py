"""A terminal shows an answer as it comes, as Markdown."""

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from agentrun.runtime.cli.markdown import markdown_lines
from agentrun.runtime.cli.streams import harmless
from tests.cli.speaking import speaking
from tests.terminal import Terminal


def test_a_tall_answer_shows_before_it_ends_and_is_left_whole_and_once(shell):
    lines = [f"line **{number}** of it" for number in range(80)]
    speaking(shell, "\n".join(lines[:60]) + "PAUSE\n" + "\n".join(lines[60:]))
    with Terminal(shell, "plan.json") as terminal:
        terminal.expect("line 59 of it")
        shell.write({"go": ""})
        assert terminal.status() == 0
    shown = [line for line in terminal.screen.split("\n") if "of it" in line]
    assert shown == [line.replace("*", "") for line in lines]


def test_a_withdrawn_answer_leaves_the_screen(shell):
    speaking(shell, "A wrong start PAUSE that goes on", "Right.", output={"type": "string", "maxLength": 20})
    with Terminal(shell, "plan.json") as terminal:
        terminal.expect("A wrong start")
        shell.write({"go": ""})
        assert terminal.status() == 0
    assert "wrong" not in terminal.screen and terminal.screen.endswith("\nRight.")


def test_the_answer_after_an_approval_is_streamed_too(shell):
    tools = {"pay": {"_activity": "std.set", "_confirm": True}}
    speaking(shell, {"calls": [{"_tool": "pay", "value": 5}]}, tools=tools)
    run = shell("plan.json", "--json", status=3).json["id"]
    speaking(shell, "It is **paid** PAUSEnow.", tools=tools)
    with Terminal(shell, "approve", run) as terminal:
        terminal.expect("It is paid")
        shell.write({"go": ""})
        assert terminal.status() == 0
    assert terminal.screen.count("It is") == 1 and terminal.screen.endswith("It is paid now.")


def test_an_object_is_an_outline_with_no_secret_and_no_control_sequence(shell):
    output = {"reply": "**Use** hunter2-hunter2\n\x1b]0;title\x07", "count": 2, "tags": ["a", "b"]}
    schema = {"properties": {"reply": "string", "count": "integer", "tags": {"type": "array"}}}
    call = {"_tool": "std.exec", "argv": ["true", "†secret.KEY"]}
    speaking(shell, {"output": output}, output=schema, plan=[call], tools={"std.set": None})
    with Terminal(shell, "plan.json", env={"KEY": "hunter2-hunter2"}) as terminal:
        assert terminal.status() == 0
    assert terminal.screen.endswith(
        "reply:\n  Use [secret KEY]\n  \\x1b]0;title\\x07\ncount: 2\ntags:\n  • a\n  • b"
    )
    assert "hunter2" not in terminal.raw and "\x1b]" not in terminal.raw


def test_a_pipe_and_the_flags_for_exact_output_get_no_markdown(shell):
    speaking(shell, "**Hi**")
    with (shell.folder / "piped").open("w") as file, Terminal(shell, "plan.json", stdout=file) as terminal:
        assert terminal.status() == 0 and "Hi" not in terminal.text
    with Terminal(shell, "plan.json", "-o", "out") as terminal:
        assert terminal.status() == 0 and "Hi" not in terminal.text
    with Terminal(shell, "plan.json", "-q") as terminal:
        assert terminal.status() == 0
    assert shell.read("piped") == shell.read("out") == terminal.raw.replace("\r", "") == "**Hi**\n"


def rendered(text, width=60):
    return click.unstyle("\n".join(markdown_lines(text, width)))


@pytest.mark.parametrize(
    "text",
    [
        "Use <b>, <div>\n<!-- a comment --> and &lt; &#27;",
        "one\ntwo",
        r"__init__.py, 2*3*4, C:\Users\.config and \\host",
        "[1]: http://example.com/a",
        '[a](http://example.com "a title")',
        "| a |\n|---|\n| b | c |",
        "1. a\n7. b",
    ],
)
def test_what_markdown_would_swallow_is_shown_as_it_was_written(text):
    assert rendered(text) == text


def test_markdown_is_rendered_and_a_link_keeps_its_address():
    text = "# Tea\n\n- **hot**\n- see [this](http://example.com/é)\n\n```python\nx = 1\n```"
    assert rendered(text) == "Tea\n\n • hot\n • see this (http://example.com/é)\n\npython\nx = 1"


def test_the_end_of_a_long_block_is_drawn_as_it_is_in_the_whole():
    text = "Here:\n\n```python\n" + "".join(f"x = {number}  # **a**\n" for number in range(200))
    assert markdown_lines(text, 60, last=5) == markdown_lines(text, 60)[-5:]


PIECES = [*"\n\n *_`>#|-[]()<\\\t\r\x1b\x9b界", "```", "- ", "1. ", "](", "&#x202e;", "\n|-|-|\n", "word"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_keeps_its_words_and_sends_only_colours(text):
    shown = rendered(text, 30)
    assert shown.count("w") == text.count("w") and shown == harmless(shown)
    assert max(map(cell_len, shown.split("\n"))) <= 30
