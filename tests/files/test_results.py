import csv
import io
import json

import pytest

from agentrun.runtime.files.tables.results import open_results
from agentrun.schemas.errors import PlanError


def table(path, lines, columns=(), outputs=()):
    with open_results(path, columns, outputs) as results:
        for line in lines:
            results.write(line)
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def test_a_stream_gets_each_line_at_once():
    stream = io.BytesIO()
    with open_results(stream) as results:
        results.write({"instance": "1", "input": {}, "output": "é"})
        assert stream.getvalue().decode() == '{"instance": "1", "input": {}, "output": "é"}\n'


@pytest.mark.parametrize("name", ["out.csv", "new/out.tsv"])
def test_a_table_has_inputs_then_outputs_then_the_error(tmp_path, name):
    lines = [
        {"input": {"text": "a", "error": "old"}, "error": {"type": "Oops", "message": "no"}},
        {"input": {"text": "b\nc"}, "output": {"text": "B", "tags": ["x"], "error": None}},
        {"input": {"text": "d"}, "output": {"ok": True}},
        {"input": {"text": "e"}, "waiting": [{"call": "5:c1", "question": "Run `pay`?"}]},
    ]
    assert table(tmp_path / name, lines, ["text"], ["ok"]) == [
        ["text", "input.error", "ok", "output.text", "tags", "output.error", "error"],
        ["a", "old", "", "", "", "", "no"],
        ["b\nc", "", "", "B", '["x"]', "", ""],
        ["d", "", "true", "", "", "", ""],
        ["e", "", "", "", "", "", "waiting: 5:c1 Run `pay`?"],
    ]


def test_text_cannot_run_as_a_formula_but_numbers_stay_numbers(tmp_path):
    values = ["=1+1", " @SUM(A1)", "-2+3", "+cmd", "\tx", -5, "-0,25", "a=b"]
    header, *cells = table(
        tmp_path / "out.csv", [{"input": {"=h": "x"}, "output": value} for value in values]
    )
    assert header == ["'=h", "output", "error"]
    assert [row[1] for row in cells] == [
        "'=1+1",
        "' @SUM(A1)",
        "'-2+3",
        "'+cmd",
        "'\tx",
        "-5",
        "-0,25",
        "a=b",
    ]


def test_the_target_is_replaced_only_by_a_finished_file(tmp_path):
    path = tmp_path / "out.jsonl"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), open_results(path) as results:
        results.write({"output": 1})
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
    with open_results(path) as results:
        results.write({"output": 2})
    assert json.loads(path.read_text()) == {"output": 2}


@pytest.mark.parametrize(("name", "said"), [(".", "folder"), ("out.ods", "workbook")])
def test_a_target_that_cannot_be_written_is_refused_before_any_work(tmp_path, name, said):
    with pytest.raises(PlanError, match=said), open_results(tmp_path / name):
        pytest.fail("the block ran")
