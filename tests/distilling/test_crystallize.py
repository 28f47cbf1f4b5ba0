"""`agentrun crystallize`, and how `agentrun test` reports cases that are a model's."""

import ast
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import agentrun
from agentrun.runtime.files.yaml import read_yaml
from agentrun.runtime.loading.bundle import load_bundle
from tests.command import ROOT

TRIAGE = {
    "description": "Pick the team.",
    "properties": {"text": "string"},
    "_output": ["billing", "bug", "no"],
}
NO_BODY = 'raise NotImplementedError("this function has no body yet")'
CODE, HARNESS, CASES = "plan_triage.py", "plan_triage.yaml", "plan_triage.test.yaml"


def record(shell, answers, tool=TRIAGE, name="triage", **keys):
    """Write plan.yaml, and run it so that the journal has these pairs of parameters and results."""
    calls = [
        {"_tool": name, "_outputPath": f"†state.r{number}"}
        | {key: f'†input.rows[{number}]."{key}"' for key in params}
        for number, (params, _) in enumerate(answers)
    ]
    plan = {"input": {"properties": {"rows": "array"}}, "tools": {name: tool}, "plan": calls} | keys
    script = {"latent": [params | {"_output": result} for params, result in answers]}
    shell.write(
        {"plan.yaml": plan, "script.yaml": script, "in.json": {"rows": [each for each, _ in answers]}}
    )
    return shell("plan.yaml", "-m", "script:script.yaml", "--input", "in.json", "--limit", "batch=1").json


def texts(answers):
    return [({"text": text}, label) for text, label in answers.items()]


def write_body(shell, body, file=CODE):
    assert NO_BODY in shell.read(file)
    shell.write({file: shell.read(file).replace(NO_BODY, body).encode()})


def cases(file=CASES):
    return read_yaml(Path(file)).value


def test_from_recorded_answers_to_the_switch(shell):
    record(shell, texts({"refund me": "billing", "it crashes": "bug", "card declined": "billing"}))
    plan = shell.read("plan.yaml")
    out = shell("crystallize", "plan.yaml", "triage").out
    assert all(f"Wrote {file}" in out for file in (CODE, HARNESS, CASES)) and f"imports: [{CODE}]" in out
    assert 'def triage(text: str) -> Literal["billing", "bug", "no"]:' in shell.read(CODE)
    assert shell.read("plan.yaml") == plan
    out = shell("test", HARNESS, status=1).out
    assert "no body yet" in out and "0 of 3 (0%)" in out and "3 failed" in out

    write_body(shell, 'return "billing" if "refund" in text else "bug"')
    out = shell("test", HARNESS, "-q", "--junit", "report.xml").out
    assert [line.strip() for line in out.splitlines()[1:]] == [
        'input: {"text": "card declined"}',
        'model: "billing"',
        'code:  "bug"',
        f"{HARNESS} agrees with a model on 2 of 3 (66%)",
    ]
    totals = ElementTree.parse("report.xml").getroot().attrib
    assert (totals["failures"], totals["skipped"]) == ("0", "1")
    rewards = [shell("export", run.id).lines[-1]["rewards"][0] for run in agentrun.runs()[:3]]
    assert sorted((each["by"], each["value"]) for each in rewards) == [
        ("model", 0),
        ("model", 1),
        ("model", 1),
    ]

    before = [shell.read(file) for file in (CODE, HARNESS, CASES)]
    assert "Wrote" not in shell("crystallize", "plan.yaml", "triage", "--cases", 1).out
    assert [shell.read(file) for file in (CODE, HARNESS, CASES)] == before

    shell.write({"plan.yaml": cases("plan.yaml") | {"imports": [CODE]}})
    assert shell("plan.yaml", "--input", "in.json", "--no-latent").json["r2"] == "bug"


def test_a_models_cases_are_counted_apart_from_ordinary_ones(shell):
    written = [{"output": 1}, {"output": 1, "by": "model"}, {"output": 2, "by": "model"}]
    shell.write({"plan.yaml": {"return": 1}, "plan.test.yaml": written})
    assert shell("test", ".").out.endswith("plan.yaml agrees with a model on 1 of 2 (50%)\n1 passed\n")
    shell.write({"plan.test.yaml": [{"output": 1, "by": "model", "expect": "†output == 2"}]})
    assert "1 failed" in shell("test", ".", status=1).out
    shell.write({"plan.test.yaml": [{"by": "model"}]})
    assert "this case has none" in shell("test", ".", status=2).err


def test_runs_of_tests_are_not_recorded_answers(shell):
    plan = {
        "tools": {"triage": TRIAGE},
        "plan": [{"_tool": "triage", "text": "hi", "_outputPath": "†state.x"}],
    }
    shell.write({"plan.yaml": plan, "plan.test.yaml": [{"script": {"latent": [{"_output": "bug"}]}}]})
    shell("test", "plan.yaml")
    assert "no recorded answers" in shell("crystallize", "plan.yaml", "triage").out
    assert Path(CODE).exists() and not Path(CASES).exists()
    record(shell, texts({"real": "no"}))
    assert f"Kept {CODE}" in shell("crystallize", "plan.yaml", "triage").out
    assert [case["input"] for case in cases()] == [{"text": "real"}]


def test_recorded_text_stays_text(shell):
    odd = [
        "†input.script",
        "††x",
        "$input.x",
        "$x",
        "no",
        "007",
        "a\n b\n\n",
        " #: ",
        "",
        "null",
        "\0\x85",
        "x" * 5000,
    ]
    tool = {"properties": {"script": "string"}}
    record(shell, [({"script": text}, text) for text in odd], tool)
    shell("crystallize", "plan.yaml", "triage")
    assert sorted((case["input"]["script"], case["output"]) for case in cases()) == sorted(
        zip(odd, odd, strict=True)
    )
    write_body(shell, "return script")
    assert "12 of 12" in shell("test", HARNESS, "--junit", "report.xml").out


def test_cases_cover_the_labels_and_spread_over_the_inputs(shell):
    answers = {f"please refund order {number}": "billing" for number in range(40)}
    answers |= {"why was my card charged twice in one single week?": "billing", "crash": "bug", "hi": "no"}
    record(shell, texts(answers))
    shell("crystallize", "plan.yaml", "triage", "--cases", 4)
    first = shell.read(CASES)
    assert len(cases()) == 4 and all(text in first for text in list(answers)[-3:])
    Path(CASES).unlink()
    record(shell, texts(answers)[::-1])
    shell("crystallize", "plan.yaml", "triage", "--cases", 4)
    assert shell.read(CASES) == first


def test_the_plans_embeddings_spread_the_cases_by_meaning(shell, minilm):
    refunds = [
        "I want my money back",
        "I want my refund",
        "Kindly reimburse this payment as soon as possible",
    ]
    record(
        shell, texts(dict.fromkeys([*refunds, dog := "I want my dog washed"], "billing")), embeddings=minilm
    )
    shell("crystallize", "plan.yaml", "triage", "--cases", 2)
    assert {"text": dog} in [case["input"] for case in cases()]
    Path(CASES).unlink()
    shell.write({"plan.yaml": {"tools": {"triage": TRIAGE}}})
    shell("crystallize", "plan.yaml", "triage", "--cases", 2)
    assert {"text": dog} not in [case["input"] for case in cases()]


def test_there_are_more_cases_where_the_labels_need_them(shell):
    labels = [f"label {number}" for number in range(35)]
    record(shell, texts({f"text {n}": labels[n % 35] for n in range(45)}), TRIAGE | {"_output": labels})
    shell("crystallize", "plan.yaml", "triage")
    assert sorted(case["output"] for case in cases()) == sorted(labels)


TRAP = '"""\nraise SystemExit(9) \\N{x} \\ """" \r\0 "'
SCHEMAS = {
    "Level": ["low", "high"],
    "Address": {"description": TRAP, "properties": {"city": {"type": "string", "description": "A town."}}},
    "Node": {
        "properties": {
            "list": "string[]",
            "str": "string",
            "kids": "Node[]",
            "next": {"$ref": "Node", "default": None},
        }
    },
    "Nest": {"anyOf": ["integer", "Nest[]"]},
    "Field": {"type": "object", "properties": {"a-b": "integer", "class": "Level"}},
}
AWKWARD = {
    "description": TRAP + " long" * 40,
    "properties": {
        "limit": {"type": "integer", "minimum": 1, "default": 3, "description": TRAP},
        "from": "Address",
        "from_": {"$ref": "Address", "default": None},
        "First Name": "string",
        "2nd": {"enum": [TRAP, 1.5, True, None]},
        "tags": {"type": "array", "items": "Level", "default": ["low"]},
        "note": "string",
        "open": "Field",
        "nest": "Nest",
        "both": {
            "allOf": [{"type": "object", "properties": {"a": "number"}}, {"properties": {"b": "boolean"}}]
        },
        "counts": {"type": "object", "additionalProperties": "integer"},
        "kind": [f"a long label, number {number}" for number in range(6)],
        "fixed": "string",
        "passed": "array",
    },
    "required": ["from", "First Name", "fixed", "passed"],
    "_bind": {"fixed": "$$input.x", "passed": "†input.rows"},
    "_output": "Node",
}


def test_an_awkward_tool_gets_a_function_that_passes_the_checkers(shell, monkeypatch):
    monkeypatch.setenv("MYPYPATH", str(ROOT))
    node = {"list": [], "str": "", "kids": [], "next": None}
    given = {"from": {"city": "Oslo"}, "First Name": "Ada"}
    more = {"note": "n", "open": {"a-b": 1, "unlisted": 2}, "nest": [[1]], "2nd": 1.5}
    answers = [
        (given | more, node | {"str": "Ada n 2 3 ['low'] $input.x"}),
        (given, node | {"str": "Ada None 0 3 ['low'] $input.x"}),
    ]
    record(shell, answers, AWKWARD, "class", schemas=SCHEMAS)
    shell("crystallize", "plan.yaml", "class")
    source = shell.read(code := "plan_class.py")
    assert "-> Node:" in source and "from__: Annotated[Address, " in source and "limit: int = 3" in source
    assert "raise SystemExit(9) \\N{x}" in ast.get_docstring(ast.parse(source).body[-1])
    for command in (
        ["ruff", "check", "--isolated", "--extend-select", "B,C4,E,F,I,PIE,RET,RUF,SIM,UP,W", code],
        ["ruff", "format", "--isolated", "--diff", code],
        ["mypy", "--strict", "--follow-imports", "silent", code],
    ):
        done = subprocess.run([sys.executable, "-m", *command], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr + source
    body = """said = [first_name, note, (open or {}).get("unlisted", 0), limit, tags, fixed]
    return {"list": [], "str": " ".join(map(str, said)), "kids": [], "next": None}"""
    write_body(shell, body, code)
    assert "2 of 2" in shell("test", "plan_class.yaml").out

    latent = load_bundle(Path("plan.yaml")).root.tools["class"]
    shell.write({"plan.yaml": cases("plan.yaml") | {"imports": [code]}})
    coded = load_bundle(Path("plan.yaml")).root.tools["class"]
    assert (coded.via, coded.parameters, coded.output) == ("activity", latent.parameters, latent.output)
    assert list(shell("plan.yaml", "--input", "in.json").json.values()) == [result for _, result in answers]


@pytest.mark.parametrize("file", [CODE, HARNESS])
def test_another_file_with_the_name_is_left_alone(shell, file):
    shell.write({"plan.yaml": {"tools": {"triage": TRIAGE}}, file: "# mine"})
    assert "rename that file" in shell("crystallize", "plan.yaml", "triage", status=2).err
    assert [path.name for path in Path().glob("plan_*")] == [file] and shell.read(file) == "# mine"


def test_the_files_go_beside_the_delegate_that_has_the_tool(shell):
    tool = TRIAGE | {"_activity": "", "_scopes": ["input"]}
    shell.write(
        {
            "top.yaml": {"tools": {"sub": {"_delegate": "in/plan.yaml"}}},
            "in/plan.yaml": {"tools": {"triage": tool}},
        }
    )
    done = shell("crystallize", "top.yaml", "triage")
    assert "add this to in/plan.yaml" in done.out and 'remove `_activity: ""`' in done.out
    assert "`_scopes`" in done.err and "context: Context" in shell.read(f"in/{CODE}")
    shell.write({"in/plan.yaml": {"tools": {"triage": tool | {"_output": "string"}}}})
    assert "no longer matches" in shell("crystallize", "top.yaml", "triage").err
