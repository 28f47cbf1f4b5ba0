"""Workbooks from `std.write_file` and `-o`."""

import sys

import pytest
from openpyxl import load_workbook

import agentrun
from agentrun.runtime.files.tables import xlsx

TEXTS = [
    "=1+1",
    "#N/A",
    "007",
    "'a",
    " a ",
    "a\0\x07\x1bb",
    "a\r\nb\rc\nd",
    "_x0007_",
    "_x000D\x07",
    "é😀<&",
    "x" * 32767,
]
ECHO = {
    "input": {"properties": {"n": {"type": "number"}, "text": {"type": "string"}}},
    "return": {"twice": "†input.n * 2", "said": "†input.text + †input.text"},
}


@pytest.fixture(autouse=True)
def _in_the_folder(shell, monkeypatch):
    monkeypatch.chdir(shell.folder)


def write(content):
    call = {"_tool": "std.write_file", "path": "out.xlsx", "content": "†input.content"}
    plan = {"plan": [call | {"_outputPath": "†state.path || †state.error"}], "return": "†state"}
    return agentrun.run(plan, {"content": content}, store=None).output


def values():
    return [list(row) for row in load_workbook("out.xlsx").active.values]


def test_text_never_runs_and_reads_back_the_same():
    rows = [{"=A2": text} for text in TEXTS]
    write(rows)
    assert {cell.data_type for cell in load_workbook("out.xlsx").active["A"]} == {"s"}
    call = {"_tool": "std.read_file", "path": "out.xlsx", "parse": True}
    assert agentrun.run({"plan": [call]}, store=None).calls[0].result == rows


def test_an_empty_list_reads_back_the_same():
    write([])
    call = {"_tool": "std.read_file", "path": "out.xlsx", "parse": True}
    assert agentrun.run({"plan": [call]}, store=None).calls[0].result == []


def test_values_keep_their_types_and_digits():
    write([{"a": 1, "b": 0.1 + 0.2, "c": True}, {"a": 10**15 + 1, "b": 10**14 + 1, "d": {"k": [1]}}])
    assert repr(values()) == repr(
        [list("abcd"), [1, 0.1 + 0.2, True, None], ["1000000000000001", 10**14 + 1, None, '{"k": [1]}']]
    )
    sheet = load_workbook("out.xlsx").active
    assert (sheet.freeze_panes, sheet.auto_filter.ref, sheet["A1"].font.b) == ("A2", "A1:D3", True)
    assert sheet["B3"].number_format == "0"


@pytest.mark.parametrize(
    ("content", "expected"),
    [([], []), ("a", [["a"]]), ([[1, 2], [3]], [[1, 2], [3, None]]), ({"a": [1]}, [["a"], ["[1]"]])],
)
def test_any_value_makes_a_workbook(content, expected):
    write(content)
    assert values() == expected


def test_an_object_of_tables_has_a_sheet_for_each():
    write({"a/b": [{"n": 1}], "A:B": [], "x" * 40: [{"n": 2}]})
    book = load_workbook("out.xlsx")
    assert book.sheetnames == ["a_b", "A_B (2)", "x" * 31]
    assert book.worksheets[2]["A2"].value == 2


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ([{"note": "😀" * 16384}], "row 2, column `note`: the text has 32,768 characters"),
        ({"a": [], "b": [{"n": 1}] * 3}, "in the sheet `b`, there are more than the 3 rows"),
        ([[0] * 16385], "16,385 columns"),
    ],
)
def test_what_does_not_fit_fails_and_keeps_the_old_file(monkeypatch, content, said):
    monkeypatch.setattr(xlsx, "MOST_ROWS", 3)
    write("old")
    assert said in write(content)["error"]["message"]
    assert values() == [["old"]]


def test_a_single_run_writes_its_result(shell):
    shell.write({"plan.yaml": ECHO})
    shell("plan.yaml", "-i", "n=2", "-i", "text==a", "-o", "out.xlsx")
    assert values() == [["twice", "said"], [4, "=a=a"]]


def test_a_batch_writes_a_table_that_is_input_again(shell):
    shell.write({"plan.yaml": ECHO, "rows.csv": "Code;N;Text\n007;1,5;=a\n008;two;b\n"})
    shell("plan.yaml", "--each", "rows.csv", "-o", "out.xlsx", status=1)
    header, good, bad = values()
    assert header == ["Code", "N", "Text", "twice", "said", "error"]
    assert good == ["007", 1.5, "=a", 3, "=a=a", None]
    assert bad[1] == "two"
    assert "column `N`" in bad[-1]
    again = shell("plan.yaml", "--each", "out.xlsx", "--head", 1).lines
    assert again[0]["output"] == {"twice": 3, "said": "=a=a"}


@pytest.mark.parametrize("words", [("--each", "row.jsonl"), ("--input", "row.json")])
def test_a_result_that_does_not_fit_is_printed(shell, words):
    shell.write({"plan.yaml": ECHO, words[1]: {"n": 1, "text": "x" * 20000}})
    done = shell("plan.yaml", *words, "-o", "out.xlsx", "--no-store", status=1)
    assert "x" * 40000 in done.out
    assert "column `said`" in done.err
    assert not (shell.folder / "out.xlsx").exists()


def test_a_resume_writes_the_workbook(shell):
    read = {"_tool": "std.read_file", "path": "†input.file", "parse": True, "_outputPath": "†state.n"}
    shell.write({"plan.yaml": {"plan": [read], "return": "†state.n"}, "rows.csv": "file\na\nb\n", "a": "1"})
    failed = shell("plan.yaml", "--each", "rows.csv", "-o", "out.xlsx", status=1)
    shell.write({"b": "2"})
    shell("resume", failed.err.split()[-1])
    assert values() == [["file", "output", "error"], ["a", 1, None], ["b", 2, None]]


def test_a_missing_extra_is_found_as_the_plan_loads(monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(agentrun.PlanError, match="needs the `xlsx` extra"):
        write([])


@pytest.mark.parametrize("words", [(), ("--each", "rows.csv")])
def test_a_missing_extra_stops_the_command_before_any_call(shell, words):
    mark = {"_tool": "std.write_file", "path": "ran", "content": ""}
    hide = "import sys; sys.modules['openpyxl'] = None"
    shell.write(
        {"plan.yaml": {"imports": ["hide.py"], "plan": [mark]}, "hide.py": hide, "rows.csv": "a\n1\n"}
    )
    assert "needs the `xlsx` extra" in shell("plan.yaml", *words, "-o", "out.xlsx", status=2).err
    assert not (shell.folder / "ran").exists()
