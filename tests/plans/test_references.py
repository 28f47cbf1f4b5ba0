"""References, expressions and conditions."""

import json

import pytest

INPUT = {
    "user": {"name": "Ann", "post-code": "0150", "a.b": 1, "0": "zero", "a || b": 2},
    "rows": [{"id": 1, "paid": True, "tag": "x > y"}, {"id": 2, "paid": False}, {"id": 3, "paid": True}],
    "First Name": "Bo",
    "größe": {"東京": 5, "नाम": 6},
    "null": None,
    "false": False,
    "zero": 0,
    "blank": "",
    "list": [],
    "object": {},
    "one": 1,
    "two": 2.0,
}

VALUES = {
    "†input": INPUT,
    "†input.user.post-code": "0150",
    "†input.rows[0].id": 1,
    "†input.rows.2.id": 3,
    "†input.user.0": "zero",
    '†input."First Name"': "Bo",
    '†input.user."a.b"': 1,
    '†input.user."a || b"': 2,
    "†input.größe.東京": 5,
    "†input.größe.नाम": 6,
    "†input.rows[-1].id": 3,
    "†input.rows[1:].id": [2, 3],
    "†input.rows[*].id": [1, 2, 3],
    "†input.rows[].id | [0]": 1,
    "†input.rows[?paid].id": [1, 3],
    "†input.rows[?id > `1` && paid].id": [3],
    "†input.rows[?tag == 'x > y'].id": [1],
    "†input.rows[?id > `9`]": [],
    "†input.rows | length(@)": 3,
    "†input.rows|length(@)": 3,
    "†input.rows | max_by(@, &id).id": 3,
    "†input.rows | sum([*].id) == 6": True,
    "†input.user.{who: name}": {"who": "Ann"},
    "†input.user.[name, name]": ["Ann", "Ann"],
    "†input.größe.*": [5, 6],
    "†input.größe.keys(@)": ["東京", "नाम"],
    "†input.user | (gone || name)": "Ann",
    "†input.null": None,
    "†input.null || 1": None,
    "†input.false || 1": False,
    "†input.list || 1": [],
    "†input.null.deeper || 1": 1,
    "†input.rows[7] || 1": 1,
    "†input.user.name[0] || 1": 1,
    "†input.rows[-1].gone || 'a null tail is missing'": "a null tail is missing",
    "†input.gone||†input.one": 1,
    "†input.gone || null": None,
    "†input.gone || -1.5e2": -150.0,
    "†input.gone || ''": "",
    "†input.gone || 'it\\'s'": "it's",
    "†input.gone || '†input.one'": "†input.one",
    '†input.gone || "a\\nb && c"': "a\nb && c",
    "†input.gone || []": [],
    '†input.gone || {"a": [1, "†input.one"]}': {"a": [1, "†input.one"]},
    '†input.gone || `{"a": "||"}`': {"a": "||"},
    "†input.null && †input.one": 1,
    "†input.one && 'yes'": "yes",
    "†input.one && †input.gone || 3": 3,
    "†input.one || †input.gone && †input.two": 1,
    "†input.gone == 1 || 'missing'": "missing",
    "†input.one != †input.gone || 'missing'": "missing",
    "†input.one == 2 || 'unused'": False,
    "†input.one == 2 && 'present'": "present",
    "†input.two == 2": True,
    "†input.one == true": False,
    "†input.zero == false": False,
    "†input.one == '1'": False,
    "†input.null == null": True,
    "†input.list == []": True,
    "†input.one<†input.two": True,
    "†input.one <= 1": True,
    "†input.one>=-1": True,
    "†input.user.name < 'B'": True,
    "†input.one || †input.list > 1": 1,
    "$input.gone || $input.one": 1,
    "$input.gone || †input.one": 1,
    "††input.one": "†input.one",
    "†††": "††",
    "$$input.one": "$input.one",
    **{text: text for text in ["$5", "$HOME", "$.a", "$", "$$", "$$5", "${input.one}", "a †", "$Input.one"]},
}

CONDITIONS = {
    **{f"†input.{key}": False for key in ["gone", "null", "false", "zero", "blank", "list", "object"]},
    "†input.user.0": True,
    "$input.one": True,
    "†input.zero || †input.one": True,
    "†input.zero && †input.one": False,
    "†input.one || †input.one && †input.zero": True,
    "(†input.one || †input.one) && †input.zero": False,
    "not †input.gone": True,
    "not $input.one": False,
    "not not †input.one": True,
    "not †input.one == 2": True,
    "not †input.zero && †input.zero": False,
    "not (†input.one && †input.zero)": True,
    "†input.one && not †input.zero": True,
    "†input.gone != 1": False,
    "not †input.gone == 1": True,
    "†input.zero && †input.list > 1": False,
    "†input.rows[?id > `9`]": False,
    "†input.user.name | starts_with(@, 'A')": True,
    True: True,
    False: False,
}


def with_input(**keys):
    return {"input": {"type": "object"}, **keys}


@pytest.mark.parametrize("text", VALUES)
def test_the_value_of_an_expression(bench, text):
    call = {"_tool": "std.set", "value": [{"deep": text}], "_outputPath": "†state.it"}
    output = bench.output(with_input(plan=[call], **{"return": [text, "†state.it[0].deep"]}), INPUT)
    assert json.dumps(output) == json.dumps([VALUES[text]] * 2)


@pytest.mark.parametrize("text", CONDITIONS)
def test_the_truth_of_a_condition(bench, text):
    result = bench.run(with_input(plan=[{"_tool": "add", "a": 1, "_when": text}]), INPUT)
    assert result.calls[0].status == ("done" if CONDITIONS[text] else "skipped")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("†input.one < 'a'", "order"),
        ("†input.null > 0", "order"),
        ("†input.false < 1", "order"),
        ("†input.list < []", "order"),
        ("†input.one | length(@)", "length"),
        ("†input.user.nmae", "name, post-code"),
        ("†input.rows[3]", "list of 3"),
        ("†input.rows[-1].gone", "†input.rows[-1].gone"),
        ("†input.gone == 1", "†input.gone"),
        ("†input.user.name | to_number(@)", "missing"),
        ("†input.rows[::0]", "step"),
    ],
)
def test_what_cannot_be_worked_out_fails_the_call_or_the_return(bench, text, cause):
    assert cause in bench.failure(with_input(plan=[{"_tool": "note", "value": text}]), INPUT)
    assert cause in bench.failure(with_input(**{"return": text}), INPUT)


@pytest.mark.parametrize(
    "text",
    [
        "†",
        "† input",
        "†input.",
        "†input..a",
        "†input.a[",
        "†input.a ||",
        "†input.a || b",
        "†input.a = 1",
        "†input.a +1",
    ],
)
def test_a_bad_expression_is_refused(bench, text):
    assert "plan.yaml:1:" in bench.refusal(with_input(**{"return": text}))


def test_a_key_is_never_a_reference(bench):
    assert bench.output("return: {†input.a: 1, ††b: 2}") == {"†input.a": 1, "††b": 2}


@pytest.mark.parametrize(
    "text", ["†input.other", "$input.other", "††a", "$$input.a", "†secret.TOKEN", "†env.TOKEN"]
)
def test_data_stays_text_wherever_it_goes(bench, monkeypatch, text):
    monkeypatch.setenv("TOKEN", "a-long-token")
    bench.write({"child.yaml": "input: {properties: {given: string}}\nreturn: †input.given"})
    plan = """
        input: {properties: {text: string, other: {default: leaked}}}
        tools: {child: {_delegate: child.yaml}, repeat: {properties: {text: string}}}
        plan:
          - {_tool: repeat, text: †input.text, _outputPath: †state.a}
          - {_tool: child, given: †state.a, _outputPath: †state.b}
          - {_tool: note, _each: [†state.b], value: †item, _outputPath: †state.c}
          - {_tool: std.format, template: "{it}", it: "†state.c[0]", _outputPath: †state.d}
        return: †state.d
    """
    assert bench.output(plan, {"text": text}, latent=[{"text": text, "_output": text}]) == text
    assert bench.notes == [text]


def test_the_environment_is_read_as_text(bench, monkeypatch):
    monkeypatch.setenv("PORT", "80")
    monkeypatch.setenv("BLANK", "")
    assert bench.output("return: [†env.PORT, $env.BLANK || 'x', †env.UNSET_NAME || 1]") == ["80", "", 1]
    assert "UNSET_NAME" in bench.failure("return: †env.UNSET_NAME")


@pytest.mark.parametrize(
    ("test", "ids"),
    [
        ("paid == true", [1]),
        ("paid!=false", [1, 3]),
        ("id > 1.5", [2, 3]),
        ("id == `2`", [2]),
        ("note == '< 1'", [3]),
    ],
)
def test_a_filter_takes_bare_literals(bench, test, ids):
    rows = [{"id": 1, "paid": True}, {"id": 2, "paid": False}, {"id": 3, "note": "< 1"}]
    assert bench.output({"return": f"†input.rows[?{test}].id"}, {"rows": rows}) == ids


def test_a_parameter_named_with_digits_takes_a_reference(bench):
    call = {"_tool": "year", "2026": "†input.n", "_outputPath": "†state.a"}
    plan = {"tools": {"year": {"properties": {"2026": "integer"}}}, "plan": [call], "return": "†state.a"}
    assert bench.output(plan, {"n": 3}, latent=[{"2026": 3, "_output": "three"}]) == "three"
