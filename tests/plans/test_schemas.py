"""Schemas and their short forms, seen through a plan's input."""

import pytest

NAMED = """
schemas:
  Name: string
  Size: [small, large]
  Node: {properties: {name: Name, kids: {type: array, items: Node, default: []}}}
  Even: {properties: {next: {anyOf: [Odd, "null"]}}}
  Odd: {properties: {next: Even}}
"""

# A schema, values that fit it, and values that don't.
SCHEMAS = [
    ("integer", [1, 2.0], ["1", 1.5, True, None]),
    ("number", [1, 1.5], ["1", False]),
    ("boolean", [False], [0, "true"]),
    ("'null'", [None], ["", 0]),
    ("object", [{}, {"a": 1}], [[]]),
    ("'string[]'", [[], ["a"]], ["a", [1]]),
    ("'integer[][]'", [[[1], []]], [[1]]),
    ("'Size[]'", [["small"]], [["medium"]]),
    ("[a, 1, true, null]", ["a", 1, True, None], ["b", 0, "1"]),
    ("[yes, no]", ["yes"], [True]),
    ("[string, integer]", ["string"], ["a", 1]),
    ("{type: [string, 'null']}", ["a", None], [1]),
    ("{$ref: Size}", ["small"], ["medium"]),
    ("{$ref: Name, maxLength: 2}", ["ab"], ["abc", 1]),
    ("Node", [{"name": "a", "kids": [{"name": "b"}]}], [{"name": "a", "kids": [{}]}]),
    ("Even", [{"next": {"next": {"next": None}}}], [{"next": {"next": None}}]),
    ("{properties: {a: string, b: {default: 1}}}", [{"a": ""}], [{}, {"a": "", "c": 1}, "text"]),
    ("{properties: {a: string}, required: []}", [{}], [{"c": 1}]),
    (
        "{properties: {a: string}, additionalProperties: integer}",
        [{"a": "", "c": 1}],
        [{"c": 1}, {"a": "", "c": ""}],
    ),
    ("{type: object, properties: {a: string}}", [{}, {"c": 1}], [{"a": 1}]),
    ("{properties: {}}", [{}], [{"a": 1}]),
    ("{properties: {type: string, properties: integer}}", [{"type": "", "properties": 1}], [{"type": ""}]),
    ("{allOf: [{properties: {a: string}}, {properties: {b: string}}]}", [{"a": "", "b": ""}, {}], [{"b": 1}]),
    ("{anyOf: [{properties: {a: {properties: {b: string}}}}]}", [{}, {"a": {"b": ""}}], [{"a": {}}]),
    ("{oneOf: [string, 'integer[]']}", ["a", [1]], [1]),
    ("{not: {properties: {a: string}}}", [{"a": 1}], [{}, {"a": ""}]),
    (
        "{if: {properties: {a: {const: 1}}}, then: {required: [b]}}",
        [{"a": 2}, {"a": 1, "b": 1}],
        [{"a": 1, "c": 1}],
    ),
    ("{dependentSchemas: {a: {properties: {b: string}}}}", [{"a": 1}], [{"a": 1, "b": 1}]),
    ("{type: array, prefixItems: [string, integer], items: false}", [["a", 1]], [[1], ["a", 1, 2]]),
    ("{type: object, patternProperties: {'^n': integer}}", [{"n1": 1, "s": ""}], [{"n1": ""}]),
    ("{const: {properties: {a: string}}}", [{"properties": {"a": "string"}}], [{"a": ""}]),
    ("{enum: [[a, b], string]}", [["a", "b"], "string"], ["a"]),
    ("{type: number, multipleOf: 0.01}", [19.99, 0.07], [0.001]),
    ("{type: string, pattern: '^\\d+$'}", ["12"], ["a"]),
    ("{type: array, uniqueItems: true}", [[1, True], [0, False]], [[1, 1.0]]),
    ("{enum: [red, green], default: null}", ["red", None], ["blue"]),
    ("{type: string, enum: [red], default: null}", ["red", None], ["blue"]),
    ("{const: 1, default: null}", [1, None], [2]),
    ("{type: [string, integer], default: null}", ["a", 1, None], [1.5]),
    ("{type: Size, default: null}", ["small", None], ["medium"]),
    ("{$ref: file, default: null}", [None], ["photo.png"]),
    ("{$ref: Node, default: null}", [{"name": "a"}, None], [{"name": "a", "kids": [None]}]),
    ("{allOf: [Name, Size], default: null}", ["small", None], ["medium"]),
    ("{anyOf: [Size, integer], default: null}", ["small", 1, None], ["medium"]),
    ("{oneOf: [{required: [a]}, string], default: null}", [{"a": 1}, None], [{}]),
    ("{properties: {a: Size, b: {$ref: Size, default: null}}}", [{"a": "small"}], [{"a": None}]),
    (
        "{$id: 'http://a.test/x/o.json', $ref: n.json, $defs: {n: {$id: /x/n.json, type: integer}}}",
        [1],
        ["a"],
    ),
    (
        "{$ref: a/x, $defs: {n: string, x: {$id: a/x, items: {$ref: '#/$defs/n'}, $defs: {n: integer}}}}",
        [[1]],
        [["a"]],
    ),
    (
        "{$ref: b/x, $defs: {s: {$id: n, type: string}, i: {$id: b/n, type: integer}, x: {$id: b/x, $ref: n}}}",
        [1],
        ["a"],
    ),
    ("true", [None, 1], []),
    ("file", ["data:image/png;base64,AAAA"], ["photo.png"]),
]


@pytest.mark.parametrize(("schema", "good", "bad"), SCHEMAS, ids=[schema for schema, *_ in SCHEMAS])
def test_a_schema_takes_what_fits_and_nothing_else(bench, schema, good, bad):
    plan = f"{NAMED}input: {{properties: {{it: {schema}}}}}\nreturn: ok"
    for value in good:
        assert bench.output(plan, {"it": value}) == "ok"
    for value in bad:
        assert "input.it" in bench.refusal(plan, {"it": value})


def test_an_error_gives_the_path_and_quotes_the_value(bench):
    refusal = bench.refusal(f"{NAMED}input: Node\nreturn: 1", {"name": "a", "kids": [{"name": 7.25}]})
    assert "kids[0].name" in refusal and "7.25" in refusal


def test_defaults_fill_the_input_at_any_depth_but_replace_no_value(bench):
    plan = """
        schemas: {Line: {properties: {count: {default: 1}}}}
        input:
          properties:
            lines: Line[]
            note: {default: none}
            options: {properties: {fast: {default: true}}, default: {}}
        return: †input
    """
    filled = {"lines": [{"count": 1}, {"count": 0}], "note": None, "options": {"fast": True}}
    assert bench.output(plan, {"lines": [{}, {"count": 0}], "note": None}) == filled


def test_a_default_is_data_and_not_a_reference(bench):
    plan = """
        input: {properties: {a: {default: †input.b}, b: {default: $input.a}}}
        return: †input
    """
    assert bench.output(plan) == {"a": "†input.b", "b": "$input.a"}


def test_defaults_give_the_first_state_at_any_depth(bench):
    plan = "state: {properties: {a: {properties: {n: {default: 0}, m: string}}, b: string}}\nplan: []"
    assert bench.output(plan) == {"a": {"n": 0}}


def test_a_hash_means_the_schema_that_it_was_written_in(bench):
    plan = """
        tools:
          outline:
            properties: {topic: {$ref: '#/$defs/Topic'}}
            $defs: {Topic: string}
            _output: {properties: {name: string, kids: {type: array, items: {$ref: '#'}}}}
        plan: [{_tool: outline, _each: [a, b], topic: †item, _outputPath: †state.trees}]
        return: †state.trees[0].kids[0].name
    """
    tree = {"name": "a", "kids": [{"name": "b", "kids": []}]}
    assert bench.output(plan, latent=[{"_output": tree}]) == "b"
    assert "kids" in bench.failure(plan, latent=[{"_output": tree | {"kids": [{"topic": "a"}]}}])


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ("str", "string"),
        ("Nmae", "Name"),
        ("{$ref: 'http://127.0.0.1:9/schema.json'}", "fetch"),
        ("{$ref: '#/$defs/Gone'}", "Gone"),
        ("{$ref: '#/properties/it'}", "itself"),
        ("{type: string, pattern: '('}", "pattern"),
        ("{type: integer, minimum: low}", "minimum"),
        ("{type: integer, default: many}", "many"),
        ("{type: string, required: true}", "required"),
        ("{properties: [a, b]}", "properties"),
        ("[]", "plan.yaml:"),
        ("{$dynamicRef: '#a', $defs: {x: {$dynamicAnchor: a}, y: {$dynamicAnchor: a}}}", "several anchors"),
    ],
)
def test_a_bad_schema_is_refused(bench, schema, cause):
    assert cause in bench.refusal(f"{NAMED}input: {{properties: {{it: {schema}}}}}\nreturn: ok", {"it": 1})


def test_every_bad_type_is_reported_and_a_null_default_allows_null(bench):
    refusal = bench.refusal("{input: {properties: {a: str, b: {items: int}, c: bool}}, return: 1}")
    assert all(f"`{name}`" in refusal for name in ("string", "integer", "boolean"))
    assert bench.output("{input: {properties: {a: {type: string, default: null}}}, return: †input}") == {
        "a": None
    }


def test_a_template_that_will_fail_gets_a_warning(bench):
    (warning,) = bench.load('plan: [{_tool: std.format, template: "Hi {nmae}", name: x}]').warnings
    assert "did you mean `name`?" in warning.message


def test_an_unquoted_version_keeps_its_digits(bench):
    plan = """
        meta: {version: 1.10}
        memory:
          versions: {release: †input.version}
          records: [{id: go, text: Approved., subject: release, version: 1.10}]
    """
    for version in ("1.1", "1.10"):
        assert bench.run(plan, {"version": version}, turns=[{"output": "ok"}]).meta.version == "1.11"
    assert ["Approved." in bench.shown(n) for n in (0, 1)] == [False, True]


def test_a_named_object_that_may_be_null_still_gets_its_defaults(bench):
    plan = f"{NAMED}input: {{properties: {{a: {{$ref: Node, default: null}}}}}}\nreturn: †input"
    assert bench.output(plan) == {"a": None}
    assert bench.output(plan, {"a": {"name": "x"}}) == {"a": {"name": "x", "kids": []}}


@pytest.mark.parametrize(
    ("plan", "written"),
    [
        ("plan: [{_tool: std.read_file, path: 1.10}]", "1.10"),
        ("{tools: {t: {properties: {a: ['007', '008']}}}, plan: [{_tool: t, a: 007}]}", "007"),
        ("{output: string, return: True}", "True"),
        ("{name: 1e3, return: 1}", "1e3"),
        ("input: {properties: {zip: {type: string, default: 01234}}}", "01234"),
    ],
)
def test_a_number_where_text_is_wanted_is_shown_as_written_with_its_quotes(bench, plan, written):
    refusal = bench.refusal(plan)
    assert f"not {written}\n" in refusal and f'put it in quotes: "{written}"' in refusal


@pytest.mark.parametrize("slip", ["xield_417", "feild_417", "field_417x"])
def test_a_slip_is_matched_among_many_names(bench, slip):
    properties = {f"field_{number}": "string" for number in range(500)}
    refusal = bench.refusal({"input": {"properties": properties}, "return": f"†input.{slip}"})
    assert "did you mean `field_417`?" in refusal
