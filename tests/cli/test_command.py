import json

import pytest

from tests.command import ROOT

ECHO = "{input: {properties: {n: integer, zip: string, user: {type: object, default: {}}}}, return: †input}"


def test_input_comes_from_flags_files_and_standard_input(shell):
    shell.write(
        {"plan.yaml": ECHO, "zip.txt": b"\xef\xbb\xbf007", "in.yaml": "n: 1\r\nzip: 'é'\r\n".encode("utf-16")}
    )
    assert shell("plan.yaml", "-i", "n=2", "-i", "zip=@zip.txt", "-i", "user.name=†state").json == {
        "n": 2,
        "zip": "007",
        "user": {"name": "†state"},
    }
    assert shell("plan.yaml", "--input", "in.yaml", "-i", "n=3").json == {"n": 3, "zip": "é", "user": {}}
    assert shell("plan.yaml", "--input", "-", stdin='{"n": 4, "zip": ""}').json["n"] == 4


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("plan.yaml -i n=x", ["-i n", "-i zip=…"]),
        ("plan.yaml n=1", ["-i n=1"]),
        ("plan.yaml --n 1", ["-i n=VALUE"]),
        ("chek plan.yaml", ["`check`"]),
        ("plan.yml", ["plan.yaml"]),
        ("plan.yaml -i n=1 -i zip=a -m gpt-5", ["openai:gpt-5"]),
        ("plan.yaml -i n=1 -i zip=a --limit trns=1", ["`turns`"]),
        ("plan.yaml -i n=1 -i zip=a -o plan.yaml", ["the plan itself"]),
        ("resume", ["nothing has been run"]),
        ("init", ["already exists"]),
    ],
)
def test_a_newcomers_mistake_gets_its_remedy(shell, words, told):
    shell.write({"plan.yaml": ECHO})
    done = shell(*words.split(), status=2)
    assert done.out == "" and all(text in done.err for text in told), done.err
    assert shell.read("plan.yaml") == ECHO


def test_a_json_log_is_json_whoever_prints(shell):
    code = "from agentrun import Activity\nActivity.register('talk', lambda: print('chatter'))"
    shell.write({"code.py": code, "plan.yaml": "{imports: [code.py], plan: [{_tool: talk}], return: ok}"})
    done = shell("plan.yaml", "--log-format", "json")
    records = [json.loads(line) for line in done.err.splitlines()]
    assert done.out == "ok\n" and {"printed", "call ended", "run ended"} <= {
        record["event"] for record in records
    }


def test_a_traceback_needs_debug(shell):
    shell.write({"code.py": "1 / 0", "plan.yaml": "{imports: [code.py], return: ok}"})
    assert "code.py:1: ZeroDivisionError" in shell("plan.yaml", status=2).err
    assert "Traceback" in shell("plan.yaml", "--debug", status=2).err


@pytest.mark.parametrize(
    ("form", "texts"),
    [
        ("text", ["c1 extract [latent]", "← c1"]),
        ("mermaid", ["flowchart TD", '"c1 extract<br>latent"):::latent', "c1 -->|"]),
        ("dot", ["digraph", "c1 -> c2", "dashed"]),
    ],
)
def test_a_graph_marks_latent_calls(shell, form, texts):
    drawn = shell("graph", ROOT / "plans/extract.yaml", "--format", form).out
    assert all(text in drawn for text in texts), drawn


def test_an_interrupt_that_an_activity_raises_stops_the_run(shell):
    code = "import agentrun\n@agentrun.Activity.register\nasync def stop(): raise KeyboardInterrupt"
    shell.write({"tools.py": code, "plan.yaml": "{imports: [tools.py], plan: [{_tool: stop}]}"})
    shell("plan.yaml", status=130)
    assert "interrupted" in shell("runs").out
