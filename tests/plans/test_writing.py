"""Where a result goes: methods, alternatives, catching, and the state's schema."""

import pytest

from agentrun import Activity, Data
from tests.bench import statuses

NO_FIT = "it doesn't fit"

# The state before, the method, the path, the value, and the state after.
WRITES = [
    ({"a": {"x": 1, "y": 1}}, "set", "a.x", {"z": 2}, {"a": {"x": {"z": 2}, "y": 1}}),
    ({"a": {"x": 1}}, "set", "a", {"y": 2}, {"a": {"y": 2}}),
    ({"a": 1}, "set", "a", None, {"a": None}),
    ({}, "set", "a.b.c", 1, {"a": {"b": {"c": 1}}}),
    ({}, "set", "a[0]", 1, {"a": {"0": 1}}),
    ({}, "set", '"First Name"', 1, {"First Name": 1}),
    ({"a": [1, {"x": 1}]}, "set", "a[1].x", 2, {"a": [1, {"x": 2}]}),
    ({"a": [1, 2]}, "set", "a.0", 3, {"a": [3, 2]}),
    ({"a": [1]}, "set", "a[5]", 3, NO_FIT),
    ({"a": [1]}, "set", "a.x", 3, NO_FIT),
    ({"a": "text"}, "set", "a.x", 3, NO_FIT),
    ({"a": None}, "set", "a.x", 3, NO_FIT),
    (
        {"a": {"x": {"p": 1}, "l": [1]}},
        "merge",
        "a",
        {"x": {"q": 2}, "l": [2]},
        {"a": {"x": {"p": 1, "q": 2}, "l": [2]}},
    ),
    ({"a": {"x": {"p": 1}}}, "merge", "a", {"x": None}, {"a": {"x": None}}),
    ({"a": {"x": {"p": 1}, "y": 1}}, "assign", "a", {"x": {"q": 2}}, {"a": {"x": {"q": 2}, "y": 1}}),
    ({}, "merge", "a", {"x": 1}, {"a": {"x": 1}}),
    ({"a": [1]}, "merge", "a", {"x": 1}, NO_FIT),
    ({"a": {}}, "assign", "a", [1], NO_FIT),
    ({"a": [1]}, "push", "a", [2], {"a": [1, [2]]}),
    ({}, "push", "a.b", None, {"a": {"b": [None]}}),
    ({"a": "text"}, "push", "a", "s", NO_FIT),
    ({"a": [1]}, "concat", "a", [2, [3]], {"a": [1, 2, [3]]}),
    ({"a": "x"}, "concat", "a", "y", {"a": "xy"}),
    ({}, "concat", "a", "y", {"a": "y"}),
    ({"a": [1]}, "concat", "a", "y", NO_FIT),
    ({"a": "x"}, "concat", "a", ["y"], NO_FIT),
    ({}, "concat", "a", 1, NO_FIT),
]

SCHEMA = {
    "properties": {
        "user": {"properties": {"name": "string", "age": "integer"}},
        "tags": {"type": "array", "items": "string", "maxItems": 2, "minItems": 2},
        "text": {"type": "string", "maxLength": 3},
        "other": "string",
    }
}


def writing(path, method="set"):
    return {"_tool": "note", "value": "†input.value", "_outputPath": path, "_outputMethod": method}


@pytest.mark.parametrize(("before", "method", "path", "value", "after"), WRITES)
def test_a_write_fits_or_changes_nothing(bench, before, method, path, value, after):
    context = [{"type": "state", "state": before}, {"type": "input", "input": {"value": value}}]
    result = bench.run({"context": context, "plan": [writing(f"†state.{path}", method)]})
    assert (result.status, result.state) == (("failed", before) if after is NO_FIT else ("done", after))


@pytest.mark.parametrize(
    ("path", "method", "value", "fits"),
    [
        ("†state.user.name", "set", "Ann", True),
        ("†state.user.name", "set", 5, False),
        ("†state.user", "set", {"name": "Ann", "age": 1}, True),
        ("†state.user", "set", {"name": "Ann"}, False),
        ("†state.user", "merge", {"name": "Ann"}, True),
        ("†state", "merge", {"other": ""}, True),
        ("†state", "merge", {"unknown": ""}, False),
        ("†state", "set", {"other": ""}, False),
        ("†state.tags", "push", "a", True),
        ("†state.tags", "push", 1, False),
        ("†state.tags", "concat", ["a", "b", "c"], False),
        ("†state.text", "concat", "long", False),
        ("†state.other && †state.text", "set", "long", False),
    ],
)
def test_the_state_schema_holds_inside_the_value_written(bench, path, method, value, fits):
    result = bench.run(
        {"input": "object", "state": SCHEMA, "plan": [writing(path, method)]}, {"value": value}
    )
    assert (result.status, bool(result.state)) == ("done" if fits else "failed", fits)


def test_the_state_stays_an_object(bench):
    assert bench.run({"input": "object", "plan": [writing("†state")]}, {"value": 5}).state == {}


@pytest.mark.parametrize("kind", ["input", "env", "secret", "item", "params", "result", "error"])
def test_some_kinds_are_read_only(bench, kind):
    assert "read-only" in bench.refusal({"input": "object", "plan": [writing(f"†state.a || †{kind}.a")]})


def test_any_other_kind_can_be_written(bench):
    plan = "plan: [{_tool: add, a: 1, _outputPath: $notes.a && †total}]\nreturn: [†notes, †total, †state]"
    assert bench.output(plan) == [{"a": 2}, 2, {}]


@pytest.mark.parametrize(
    ("call", "path", "state"),
    [
        ("add, a: 1", "†state.a && †state.b || †state.c", {"a": 2, "b": 2}),
        ("choose, branch: c", "†state.a || †state.b && †state.c", {"b": None, "c": None}),
        ("choose, branch: a", "†state.a", {"a": None}),
        ("choose, branch: state.y.n", "†state.x.n || †state.y.n", {"y": {"n": None}}),
        ("choose, branch: ††state.y.n", "†state.x.n || †state.y.n", {"y": {"n": None}}),
        ("choose, branch: error, value: mine", "†state.a || †state.error", {"error": "mine"}),
        ("add, a: 1", "†state.error", {"error": 2}),
    ],
)
def test_exactly_one_alternative_is_written(bench, call, path, state):
    assert bench.output(f"plan: [{{_tool: {call}, _outputPath: {path}}}]") == state


@pytest.mark.parametrize("branch", ["n", "elsewhere"])
def test_a_branch_must_name_one_alternative(bench, branch):
    plan = f"plan: [{{_tool: choose, branch: {branch}, _outputPath: †state.x.n || †state.y.n}}]"
    assert "†state.x.n, †state.y.n" in bench.failure(plan)


@pytest.mark.parametrize("path", ["†state.error", "†state.errors.pay", "†state.pay.failed", "†data.error"])
def test_a_catching_alternative_is_set_whatever_the_method(bench, path):
    plan = f"plan: [{{_tool: boom, _outputPath: †state.a || †state.b || {path}, _outputMethod: push}}]\nreturn: {path}"
    result = bench.run(plan)
    assert (result.output, result.errors) == ({"type": "ValueError", "message": "it broke"}, [])


@pytest.mark.parametrize("path", ["†state.a || †state.error_log", "†state.a || †state.Error", "†state.error"])
def test_nothing_else_catches(bench, path):
    result = bench.run(f"plan: [{{_tool: boom, _outputPath: {path}}}]")
    assert (result.status, result.state) == ("failed", {})


def test_a_missing_value_a_bad_parameter_and_a_misfit_are_caught_too(bench):
    plan = """
        input: {type: object}
        state: {type: object, properties: {text: {default: a}}}
        plan:
          - {_tool: add, a: †input.gone, _outputPath: †state.a || †state.errors.a}
          - {_tool: add, a: †input.word, _outputPath: †state.b || †state.errors.b}
          - {_tool: add, a: 1, _outputPath: †state.text.c || †state.errors.c}
        return: †state.errors.*.type
    """
    assert bench.output(plan, {"word": "1"}) == ["MissingValue", "BadParameters", "BadWrite"]


def test_a_result_that_goes_nowhere_is_not_written_and_its_failure_is_not_lost(bench):
    result = bench.run(
        "plan: [{_tool: once_noted, mark: a, fail: true}, {_tool: note, value: a}]\nreturn: ok"
    )
    assert (result.status, statuses(result), result.state) == ("failed", "failed done", {})


@pytest.mark.parametrize(
    ("path", "kind", "data", "state"),
    [
        ("†state.user", "state", {"user": {"age": 1}}, {"user": {"name": "Ann", "age": 1}}),
        ("†state.a || †state.b", "state", {"b": [1]}, {"user": {"name": "Ann"}, "b": [1]}),
        ("†state.a", "state", {"a": 1, "user": {"name": "Eve"}}, NO_FIT),
        ("†state.user.age", "state", {"user": 1}, NO_FIT),
        ("†state.a", "input", {"a": 1}, NO_FIT),
        (None, "state", {"a": 1}, NO_FIT),
    ],
)
def test_a_data_message_is_merged_within_the_output_path(bench, path, kind, data, state):
    Activity.register("send", lambda: Data(kind=kind, data=data))
    before = {"user": {"name": "Ann"}}
    call = {"_tool": "send"} | ({"_outputPath": path} if path else {})
    result = bench.run({"context": [{"type": "state", "state": before}], "plan": [call]})
    assert (result.status, result.state) == (("failed", before) if state is NO_FIT else ("done", state))


def test_a_value_written_to_two_paths_is_two_values(bench):
    plan = """
        plan:
          - {_tool: std.set, value: [1], _outputPath: †state.a && †state.b}
          - {_tool: std.set, value: 2, _outputPath: †state.a, _outputMethod: push}
    """
    assert bench.output(plan) == {"a": [1, 2], "b": [1]}
