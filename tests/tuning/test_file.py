"""The file that `agentrun tune` writes differs from the plan only in what was tuned."""

import codecs
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentrun.runtime.files.text import decode
from agentrun.runtime.files.yaml import parse_yaml, read_yaml
from agentrun.runtime.tuning.yaml_edit import with_value
from tests.tuning.conftest import PLAN, asked, table

LIST = [{"x": "a b"}]


@pytest.mark.parametrize(
    ("before", "value", "after"),
    [
        ("t:\n    a: 1  # c\n\n# d\nu: 2\n", 5, "t:\n    a: 1  # c\n    k: 5\n\n# d\nu: 2\n"),
        ("t:\n  k:   1  # c\n  a: 1", 5, "t:\n  k: 5  # c\n  a: 1"),
        ("t:\n  k:\n  a: 1", "o:m", "t:\n  k: o:m\n  a: 1"),
        ("t:\n  k: 'x'", "it's", "t:\n  k: 'it''s'"),
        ("t:\n  a: |\n    text\n\nu: 2", LIST, 't:\n  a: |\n    text\n  k:\n    - {x: "a b"}\n\nu: 2'),
        ("t:\n  a: |+\n    text\n\nu: 2", 5, "t:\n  k: 5\n  a: |+\n    text\n\nu: 2"),
        ("t:\n  a: >\n    text", 5, "t:\n  k: 5\n  a: >\n    text"),
        ("t:\n  k:\n  - 1 # c\n  a: 1", [1, 2], "t:\n  k:\n  - 1 # c\n  - 2\n  a: 1"),
        (
            "t:\n  k:\n  # a - b\n  - 1\n  - # c - d\n    2\n",
            [1, 2, 3],
            "t:\n  k:\n  # a - b\n  - 1\n  - # c - d\n    2\n  - 3\n",
        ),
        ("t:\n  k:\n    - 1\n  a: 1", [], "t:\n  k: []\n  a: 1"),
        ("t:\n  k: []  # c\n", [1], "t:\n  k:  # c\n    - 1\n"),
        ("t: {a: é, k: [1]}  # c", [1, 2], "t: {a: é, k: [1, 2]}  # c"),
        ("t: { a: †x.y }", "o:m", 't: { a: †x.y, k: "o:m" }'),
        ("t: {}", LIST, 't: {k: [{x: "a b"}]}'),
        ("t: {\n  a: 1  # c\n}", 5, "t: {\n  a: 1,  # c\n  k: 5\n}"),
        ("t: {\n  a: 1,\n}", 5, "t: {\n  a: 1,\n  k: 5,\n}"),
        ("u: &u {a: 1}\nt: *u  # c", 5, "u: &u {a: 1}\nt: {<<: *u, k: 5}  # c"),
        ("u: &u {k: 1}\nt:\n  <<: *u\n", 5, "u: &u {k: 1}\nt:\n  <<: *u\n  k: 5\n"),
        ("t: &t\n  a: 1\n", 5, "t: &t\n  a: 1\n  k: 5\n"),
        ("t: &t\n  a: 1 # c\nu: *t", 5, "t:\n  <<: &t\n    a: 1 # c\n  k: 5\nu: *t"),
        ("t: &t {a: 1}\nu: {<<: *t}", 5, "t: {<<: &t {a: 1}, k: 5}\nu: {<<: *t}"),
        ("t:\n  k: &m old\nu: *m", "new", "t:\n  k: new\nu: old"),
        ("t:\n  k: &m {a: 1}\nu: {<<: *m, a: 2}", "new", "t:\n  k: new\nu: {<<: {a: 1}, a: 2}"),
        ("u: &m [1]\nt:\n  k: *m", [1, 2], "u: &m [1]\nt:\n  k:\n    - 1\n    - 2"),
        ('{"t":{"a":1}}', LIST, '{"t":{"a":1, "k": [{"x": "a b"}]}}'),
        (
            '{\n\t"t": {\n\t\t"a": "\\ud83d\\ude00"\n\t}\n}\n',
            LIST,
            '{\n\t"t": {\n\t\t"a": "\\ud83d\\ude00",\n\t\t"k": [\n\t\t\t{"x": "a b"}\n\t\t]\n\t}\n}\n',
        ),
    ],
)
def test_one_key_changes(before, value, after):
    assert with_value(before, ("t", "k"), value) == after


@settings(max_examples=30, deadline=None)
@given(
    st.text()
    | st.sampled_from(["no", "007", "null", "1e3", "~", "*a", "a: b", "<<", "0o7", "$x", ".5", "a #b"]),
    st.sampled_from(["t:\n  a: 1\n", "t: {a: 1}", '{"t": {"a": 1}}', 't:\n  k: "x"']),
    st.booleans(),
)
def test_text_stays_text(text, plan, is_ascii):
    for value in (text, [{text: text}]):
        edited = with_value(plan, ("t", "k"), value, is_ascii=is_ascii)
        assert parse_yaml(edited, "").value["t"]["k"] == value
        assert edited.isascii() or not is_ascii


def test_the_model_is_shown_a_rows_text_as_it_is(shell, tune):
    shell.write({"rows.csv": table(text='{word} †input.ticket $x ${{y}} "{number}"\n# no: 007')})
    tune()
    (shell.folder / "asked.jsonl").unlink()
    done = shell("tuned.yaml", "-i", "ticket=how so")
    assert done.json == {"topic": "no"}
    assert all(" †input.ticket $x ${y} " in example for example in asked(shell)[0]["examples"])


@pytest.mark.parametrize(
    ("mark", "encoding", "ending"),
    [(codecs.BOM_UTF8, "utf-8", "\r\n"), (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"), (b"", "cp1252", "\n")],
)
def test_the_encoding_and_line_endings_are_kept(shell, tune, mark, encoding, ending):
    plan = PLAN.replace("tickets.", "tickets à la carte.\n\t").rstrip().replace("\n", ending)
    shell.write(
        {"plan.yaml": mark + plan.encode(encoding), "rows.csv": table(text="{word} 日本 😀 {number}")}
    )
    tune()
    data = (shell.folder / "tuned.yaml").read_bytes()
    assert data.startswith(mark)
    lines = data.removeprefix(mark).decode(encoding).split(ending)
    assert [line for line in lines if not line.startswith(("    examples:", "      - "))] == plan.split(
        ending
    )
    assert "日本 😀" in parse_yaml(decode(data), "").value["tools"]["classify"]["examples"][0]["ticket"]


def test_a_json_plan_stays_json(shell, tune):
    plan = read_yaml(shell.folder / "plan.yaml").value
    shell.write({"plan.json": json.dumps(plan, indent=2)})
    tune(plan="plan.json", out="tuned.json")
    tuned = json.loads(shell.read("tuned.json"))
    assert len(tuned["tools"]["classify"].pop("examples")) == 4
    assert tuned == plan


def test_paths_work_from_another_folder(shell, tune):
    plan = PLAN.replace("'Say what it is about.'", "{file: about.md}") + "instructions: {file: 'rules.md'}\n"
    shell.write(
        {"plan.yaml": plan, "about.md": "Say it.", "rules.md": "Be brief.", "new/about.md": "Not this."}
    )
    tune(out="new/tuned.yaml")
    assert all(
        path in shell.read("new/tuned.yaml") for path in ("../about.md", "'../rules.md'", "../pupil.py")
    )
    assert shell("new/tuned.yaml", "-i", "ticket=refund me").json == {"topic": "billing"}
    assert {file.name for file in (shell.folder / "new").iterdir()} == {"about.md", "tuned.yaml"}
