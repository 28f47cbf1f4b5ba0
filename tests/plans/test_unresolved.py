"""A reference in a place that doesn't resolve it gets a warning, and ordinary text gets none."""

import pytest


@pytest.mark.parametrize(
    ("plan", "place"),
    [
        ("instructions: †state.prompt", "`instructions`"),
        ("instructions: †input.name is the customer.", "`instructions`"),
        ("instructions: Write in †input.language.", "`instructions`"),
        ("instructions: Call the user †state.name.", "`instructions`"),
        ("instructions: Pass †secret.KEY along.", "`instructions`"),
        ("model: openai:$env.MODEL", "`model`"),
        ("memory: {space: †state.user}", "`memory.space`"),
        ("memory: {space: user_$input.id}", "`memory.space`"),
        ("memory: {records: [{id: a, text: †input.note}]}", "`memory.records.text`"),
        ("context: [{type: memory, space: †env.USER}]", "`memory.space`"),
        ("meta: {path: /users/†input.id}", "`meta.path`"),
        ("context: [{type: text, text: †input}]", "`text`"),
        ("context: [{type: state, state: {owner: †input.name}}]", "`owner`"),
        ("advisors: {critic: {role: You know †input.field well.}}", "`role`"),
        ("input: {properties: {a: {default: †env.A}}}", "`default`"),
        ("tools: {t: {description: Translate into †input.language.}}", "`description`"),
        ("tools: {t: {properties: {a: {const: †input.a}}}}", "`const`"),
        ("tools: {t: {properties: {a: string}, examples: [{a: †input.a, _output: b}]}}", "`examples`"),
        ("tools: {boom: {_bind: {message: Bearer †secret.KEY}}}", "`_bind`"),
        ("{tools: {t: {}}, plan: [{_tool: t, _output: †input.a}]}", "`_output`"),
        ("return: {†input.key: 1}", "a key"),
    ],
)
def test_check_warns_of_a_reference_that_stays_text(bench, plan, place):
    (warning,) = bench.load(plan).warnings
    assert f"a reference in {place} is plain text" in warning.message
    assert warning.source[warning.column - 1] in "†$" and warning.hint


@pytest.mark.parametrize(
    "plan",
    [
        "instructions: $5.50 each, US$3.20 or $usd.50 with $HOME, $user.name, $env:PATH and $state(0).",
        "instructions: Kant (†1804), see †note. ††input.a and $$input.a are escaped.",
        "instructions: The order is `†input.order`.",
        "instructions: Save the draft to †state.draft. Pass †input.text by reference.",
        "{instructions: Call add on †input.count., tools: {add: }}",
        "tools: {add: {_bind: {b: †input.b}, _confirm: †params.a > 1, _outputPath: †state.sum}}",
        "tools: {add: {_load: †input.sums, properties: {a: integer, _outputPath: [†state.a, †state.b]}}}",
        "tools: {note: {examples: [{value: †state.a}]}}",
        "memory: {versions: {release: †input.version}}",
        "context: [{type: text, text: Hi, _load: †input.a}, {type: variables, only: [†input.a]}]",
        "context: [{type: tool, tool: {add: {_bind: {b: †input.b}}}}, {type: plan, plan: [{_tool: add, a: †input.a}]}]",
        "{x-shared: &shared {value: †input.a}, plan: [{_tool: note, <<: *shared}]}",
        "input: {$defs: {A: string}, properties: {a: {$ref: '#/$defs/A'}}}",
    ],
)
def test_ordinary_text_and_references_that_are_resolved_get_no_warning(bench, plan):
    assert bench.load(plan).warnings == []


def test_the_warning_gives_the_line_inside_long_text_and_the_plan_still_runs(bench):
    plan = "instructions: |\n  Be kind.\n  Answer in †input.language.\n"
    assert [warning.line for warning in bench.load(plan).warnings] == [3]
    assert bench.output(plan, turns=[{"output": "ok"}]) == "ok"
