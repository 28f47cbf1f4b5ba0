"""`agentrun test`, `export` and `score`."""

from xml.etree import ElementTree

import agentrun
from tests.batch.shouting import PLAN, serving, texts_in
from tests.models.servers import Reply

SCRIPT = {"latent": [{"_output": "HI"}]}
CASE = {"input": {"text": "hi"}}


def test_failures_are_explained_and_written_as_junit(shell):
    cases = [
        CASE | {"name": "right", "script": SCRIPT, "output": {"loud": "HI"}},
        CASE
        | {
            "name": "wrong <&\x01",
            "script": SCRIPT,
            "output": {"loud": "HO"},
            "expect": "†usage.requests == 5",
        },
        CASE | {"name": "no replies"},
    ]
    shell.write({"plan.yaml": PLAN, "plan.test.yaml": cases})
    out = shell("test", "plan.yaml", "--junit", "report.xml", status=1, env={"AGENTRUN_MODEL": ""}).out
    for text in (
        'output.loud is "HI", and should be "HO"',
        "†usage.requests is 1",
        "--record",
        "1 passed, 2 failed",
    ):
        assert text in out
    totals = ElementTree.parse("report.xml").getroot().attrib
    assert (totals["tests"], totals["failures"], totals["errors"]) == ("3", "1", "1")
    assert [shell("export", run.id).lines[-1]["reward"] for run in agentrun.runs()] == [None, 0, 1]


def test_a_recording_runs_offline_and_says_what_made_it_stale(shell):
    def reply(body):
        if "Rubric" in body["messages"][-1]["content"]:
            return Reply({"output": {"reason": "Loud enough.", "score": 0.9}})
        return Reply({"answer": texts_in(body["messages"])["c1"].upper()})

    with serving(reply) as server:
        plan = PLAN | {"model": server.settings().model_dump(exclude_none=True)}
        shell.write(
            {
                "plan.yaml": plan,
                "plan.test.yaml": [CASE | {"output": {"loud": "HI"}, "rubric": "It is loud."}],
            }
        )
        shell("test", "plan.yaml", "--record")
    assert len(server.requests) == 2
    assert "scored 0.9 by a model" in shell("test", ".").out
    (reward,) = shell("export", agentrun.runs()[0].id).lines[-1]["rewards"]
    assert (reward["value"], reward["by"]) == (0.9, "model")
    shell.write({"plan.yaml": plan | {"instructions": "Be gentle."}})
    stale = shell("test", "plan.yaml", status=1).out
    assert "the latent Call c1 has changed" in stale and "+ system: Be gentle." in stale


def test_a_low_score_fails_the_case(shell):
    script = SCRIPT | {"judge": [{"reason": "Too quiet.", "score": 0.2}]}
    shell.write({"plan.yaml": PLAN, "plan.test.yaml": [CASE | {"script": script, "rubric": "It is loud."}]})
    assert "Too quiet." in shell("test", "plan.yaml", status=1).out


def test_a_mistake_in_a_case_is_found_before_any_runs(shell):
    shell.write(
        {
            "plan.yaml": PLAN,
            "plan.test.yaml": "- {input: {text: hi}, ouput: 1}\n- {stand_ins: [{_tool: shuot}]}",
        }
    )
    err = shell("test", "plan.yaml", status=2).err
    assert all(text in err for text in ("plan.test.yaml:1:", "`output`", "`shout`", "missing `text`"))


def test_an_agents_trajectory(bench):
    turns = [{"calls": [{"_tool": "add", "a": 1, "_reasoningForCall": "To count."}]}, {"output": "two"}]
    run = bench.run(
        {"instructions": "Count.", "tools": {"add": None}}, turns=turns, store=".agentrun/runs.db"
    ).id
    bench.shell("score", run, "-1")
    first, second, end = bench.shell("export", run).lines
    assert (first["observation"], first["reasoning"], first["action"]) == (
        bench.requests[0]["messages"],
        "To count.",
        turns[0],
    )
    assert (second["action"], end["reward"]) == (turns[1], -1)
