"""The plan file: its syntax, its keys, and how they decide what runs."""

import json

import pytest

import agentrun
from agentrun import PlanError


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n"), ("utf-8", "\r")],
)
def test_encodings_and_line_endings_read_alike(bench, encoding, newline):
    text = "input: {properties: {who: string}}\nreturn:\n  - †input.who\n  - |\n    café\n    €\n"
    assert bench.output(text.replace("\n", newline).encode(encoding), {"who": "Ann"}) == ["Ann", "café\n€\n"]


def test_json_is_read_with_tabs_and_escapes(shell):
    plan = {
        "plan": [{"_tool": "std.set", "value": "😀 a/b", "_outputPath": "†state.a"}],
        "return": ["†state.a", 1e3],
    }
    shell.write({"plan.json": json.dumps(plan, indent="\t").replace("/", "\\/")})
    assert agentrun.run("plan.json").output == ["😀 a/b", 1000]


def test_anchors_merges_and_extension_keys(bench):
    plan = """
        x-step: &step {_tool: add, a: 1, _outputPath: †state.all, _outputMethod: push}
        x-ignored: {_tool: nothing, value: †nowhere.at.all}
        plan: [*step, *step, {<<: *step, a: 5}]
    """
    assert bench.output(plan) == {"all": [2, 2, 6]}


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ("return: {a: 1, a: 2}", "duplicate"),
        ("return: !!python/object/apply:os.getcwd []", "tag"),
        ("return: ! text", "tag"),
        ("return: 1\nretrun: 2", "`return`"),
        ("return: 1\nlimits: {x-turns: 1}", "x-turns"),
        ("return: 1\n---\nreturn: 2", "document"),
        ("- return", "mapping"),
        ("", "empty"),
        ("return: &a [*a]", "plan.yaml:1:"),
        ("return: .nan", "plan.yaml:1:"),
        pytest.param(f"return: {'[' * 300}{']' * 300}", "200", id="nesting"),
        pytest.param(f"return: †input.{'a' * 10_001}", "10,000", id="expression"),
    ],
)
def test_what_is_no_plan_is_refused(bench, plan, cause):
    assert cause in bench.refusal(plan)


@pytest.mark.parametrize("value", [None, False, 0, "", [], {}])
def test_any_return_makes_a_workflow(bench, value):
    result = bench.run({"return": value})
    assert (result.status, result.output, result.usage.requests) == ("done", value, 0)


def test_with_only_a_plan_the_result_is_the_state(bench):
    assert bench.output("plan: []") == {}
    assert bench.output("plan: [{_tool: add, a: 1, _outputPath: †state.a && †data.b}]") == {"a": 2}


def test_with_an_output_and_no_return_the_loop_follows_the_plan(bench):
    plan = "output: integer\nplan: [{_tool: add, a: 41, _outputPath: †state.a}]"
    assert bench.output(plan, turns=[{"output": 7}]) == 7
    assert "42" in bench.shown(0)


def test_with_no_plan_it_is_an_agent_that_gives_text(bench):
    assert bench.output("instructions: Greet.", turns=[{"output": 5}, {"output": "Hi"}]) == "Hi"


def test_return_is_checked_against_output(bench):
    plan = "input: {type: object}\noutput: integer\nreturn: †input.n"
    assert bench.output(plan, {"n": 1}) == 1
    assert '"1"' in bench.failure(plan, {"n": "1"})


def test_paths_are_relative_to_the_file(shell):
    shell.write(
        {
            "deep/plan.yaml": """
                imports: [code/mine.py]
                model: script:replies.yaml
                tools: {child: {_delegate: ../child.yaml}, guess: {description: Guess.}}
                plan:
                  - {_tool: mine, _outputPath: †state.a}
                  - {_tool: child, _outputPath: †state.b}
                  - {_tool: guess, _outputPath: †state.c}
            """,
            "deep/code/mine.py": "from agentrun import Activity\nActivity.register('mine', lambda: 1)",
            "deep/replies.yaml": "latent: [{_output: three}]",
            "child.yaml": "return: 2",
        }
    )
    assert agentrun.run("deep/plan.yaml").output == {"a": 1, "b": 2, "c": "three"}


def test_context_follows_the_shorthand_keys(bench):
    plan = """
        context: [{type: system, text: Second.}, {type: state, state: {n: 2}}]
        instructions: First.
        state: {properties: {n: {default: 1}, m: {default: 1}}}
    """
    result = bench.run(plan, turns=[{"output": "ok"}])
    assert result.state == {"n": 2, "m": 1}
    assert bench.shown(0).index("First.") < bench.shown(0).index("Second.")


def test_a_missing_file_and_a_folder_are_named(shell):
    shell.write({"plans/triage.yaml": "return: 1"})
    for path in ("plans/triag.yaml", "plans"):
        with pytest.raises(PlanError, match=path):
            agentrun.load(path)


def test_a_loaded_plan_shares_nothing_between_runs(bench):
    plan = bench.load("""
        state: {properties: {all: {type: array, default: []}, kept: {default: {}}}}
        plan: [{_tool: std.set, value: {a: 1}, _outputPath: †state.all, _outputMethod: push}]
    """)
    first = plan.run().output
    first["all"][0]["a"] = first["kept"]["a"] = "changed"
    assert plan.run().output == {"all": [{"a": 1}], "kept": {}}
