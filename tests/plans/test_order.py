"""When a Call runs, is skipped or fails. Plans that would hang if a Call waited too long use `once_noted`."""

import pytest

from agentrun import Activity, Branch
from tests.bench import statuses


def test_a_forward_reference_sees_all_later_writes(bench):
    plan = """
        plan:
          - {_tool: note, value: †state.all}
          - {_tool: std.set, value: 1, _outputPath: †state.all, _outputMethod: push}
          - {_tool: std.set, value: 2, _outputPath: †state.all, _outputMethod: push}
    """
    bench.output(plan)
    assert bench.notes == [[1, 2]]


def test_a_starting_value_is_read_without_waiting_for_later_writers(bench):
    plan = """
        state: {properties: {n: {default: null}}}
        plan: [{_tool: note, value: †state.n}, {_tool: once_noted, mark: None, value: 2, _outputPath: †state.n}]
    """
    assert bench.output(plan) == {"n": 2}


def test_paths_overlap_by_whole_keys(bench):
    plan = """
        plan:
          - {_tool: once_noted, mark: go, _outputPath: †state.user && †state.users.late}
          - {_tool: std.set, value: go, _outputPath: †state.users.early}
          - {_tool: note, value: †state.users.early}
    """
    assert statuses(bench.run(plan)) == "done done done"


def test_a_fallback_is_not_waited_for_and_its_failure_spoils_nothing(bench):
    plan = """
        plan:
          - {_tool: once_noted, mark: first, fail: true, _outputPath: †state.b}
          - {_tool: std.set, value: first, _outputPath: †state.a}
          - {_tool: note, value: †state.a || †state.b}
    """
    result = bench.run(plan)
    assert (statuses(result), result.errors[0].message) == ("failed done done", "it broke late")


def test_pushes_run_at_once_and_land_in_listed_order(bench):
    plan = """
        plan:
          - {_tool: once_noted, mark: b, value: a, _outputPath: †state.all, _outputMethod: push}
          - {_tool: note, value: b, _outputPath: †state.all, _outputMethod: push}
    """
    assert bench.output(plan) == {"all": ["a", "b"]}


def test_a_slow_write_to_a_parent_decides_whether_a_later_one_fits(bench):
    plan = """
        plan:
          - {_tool: once_noted, mark: b, value: text, _outputPath: †state.a}
          - {_tool: note, value: b, _outputPath: †state.a.b}
    """
    result = bench.run(plan)
    assert (statuses(result), result.state) == ("done failed", {"a": "text"})


@pytest.mark.parametrize(
    "second",
    [
        "value: †state.a, _outputPath: †state.b",
        "value: †input || †state.a, _outputPath: †state.b",
        "value: 1, _when: †state.a, _outputPath: †state.b",
        "value: 1, _scopes: [†state.a], _outputPath: †state.b",
        "value: 1, _outputPath: †state.a.inside && †state.b",
        "value: 1, _outputPath: †state.a && †state.b, _outputMethod: push",
    ],
)
def test_every_wait_counts_toward_a_cycle(bench, second):
    plan = f"plan: [{{_tool: note, value: †state.b, _outputPath: †state.a}}, {{_tool: note, {second}}}]"
    assert "cycle" in bench.refusal(plan)


def test_serial_calls_can_make_a_cycle_and_two_sets_of_one_path_cannot(bench):
    calls = (
        "plan: [{_tool: note, value: †state.b, _outputPath: †state.a}, "
        "{_tool: note, value: 1, _outputPath: †state.a && †state.b}]"
    )
    assert "cycle" in bench.refusal(f"tools: {{note: {{_serial: true}}}}\n{calls}")
    assert bench.output(calls) == {"a": 1, "b": 1}


def test_when_is_decided_before_the_parameters_are_read(bench):
    plan = """
        input: {type: object}
        plan:
          - {_tool: boom, _outputPath: †state.a}
          - {_tool: note, _when: †input.go, value: [†input.gone, †state.a], _outputPath: †state.b}
          - {_tool: note, value: †state.b || 'fallback'}
    """
    assert statuses(bench.run(plan)) == "failed skipped done"


@pytest.mark.parametrize(
    "use",
    [
        "value: †state.draft",
        "value: †state.draft || 'fallback'",
        "value: †state",
        "value: 1, _when: not †state.draft",
        "value: 1, _after: †state.draft",
        "value: 1, _scopes: [state]",
        "value: †item, _each: [†state.draft]",
        "value: 1, _until: †state.draft",
    ],
)
def test_an_uncaught_failure_skips_all_that_waited_for_it(bench, use):
    plan = f"""
        plan:
          - {{_tool: boom, _outputPath: †state.draft}}
          - {{_tool: std.set, value: later, _outputPath: †state.draft}}
          - {{_tool: note, {use}, _outputPath: †data.a || †data.error}}
          - {{_tool: note, value: †data.a || 'fallback'}}
    """
    result = bench.run(plan)
    assert (statuses(result), len(result.errors)) == ("failed done skipped skipped", 1)


def test_a_skip_or_a_caught_failure_leaves_the_older_value(bench):
    plan = """
        plan:
          - {_tool: std.set, value: old, _outputPath: †state.a}
          - {_tool: std.set, value: new, _when: false, _outputPath: †state.a}
          - {_tool: boom, _outputPath: †state.a || †state.error}
          - {_tool: note, value: †state.a}
    """
    assert (bench.run(plan).status, bench.notes) == ("done", ["old"])


def test_a_value_that_its_writer_left_out_fails_the_call(bench):
    plan = """
        plan:
          - {_tool: note, value: {x: 1}, _outputPath: †state.a || †state.error}
          - {_tool: add, a: †state.a.y}
          - {_tool: add, a: 1, _after: †state.a.y}
    """
    result = bench.run(plan)
    assert statuses(result) == "done failed failed"
    assert result.errors[0].message == "†state.a.y is missing: †state.a has the keys x"


def test_missing_data_in_a_scope_never_causes_a_skip(bench):
    plan = """
        plan:
          - {_tool: add, a: 1, _when: false, _outputPath: †state.a}
          - {_tool: peek, _scopes: [†state.a], _outputPath: †state.seen}
    """
    assert bench.output(plan) == {"seen": {}}


def test_a_skipped_value_in_return_fails_the_run(bench):
    plan = "plan: [{_tool: add, a: 1, _when: false, _outputPath: †state.a}]\nreturn: †state.a"
    assert "†state.a is missing" in bench.failure(plan)


def test_each_runs_its_items_at_once_and_writes_one_list(bench):
    Activity.register("meet", lambda mine, other: meet(mine, other))

    async def meet(mine, other):
        await bench.note(mine)
        return await bench.once_noted(other, mine)

    plan = """
        plan:
          - _tool: meet
            _each: [[a, b], [b, a]]
            mine: †item[0]
            other: †item.1
            _outputPath: †state.all
            _outputMethod: push
    """
    assert bench.output(plan) == {"all": [["a", "b"]]}


def test_each_fails_if_an_item_does_and_writes_nothing(bench):
    plan = "input: object\nplan: [{_tool: add, _each: †input.all, a: †item, _outputPath: †state.a}]"
    result = bench.run(plan, {"all": [1, "two"]})
    assert (result.status, result.state) == ("failed", {})
    assert result.errors[0].message.startswith("item 1:")
    for value in ("text", {"a": 1}, None):
        assert "needs a list" in bench.failure(plan, {"all": value})


@pytest.mark.parametrize(
    ("items", "sums", "failed"), [([{"n": 1}], [2], []), ([{}, {"n": 1}], [2], [0]), ([], [], [])]
)
def test_each_with_a_catching_alternative_writes_both_lists(bench, items, sums, failed):
    plan = "input: object\nplan: [{_tool: add, _each: †input.all, a: †item.n, _outputPath: †state.a || †state.errors}]"
    result = bench.run(plan, {"all": items})
    assert (statuses(result), result.output["a"]) == ("done", sums)
    assert [error["index"] for error in result.output["errors"]] == failed
    assert all(error.keys() == {"index", "item", "type", "message"} for error in result.output["errors"])


def test_until_runs_once_at_least_and_ten_times_at_most(bench):
    plan = """
        plan:
          - {_tool: add, a: †state.a || 5, _until: †state.a > 0, _outputPath: †state.a}
          - {_tool: add, a: †state.b || 0, _until: †state.b < 0, _outputPath: †state.b}
          - {_tool: note, value: †state.b}
    """
    assert (bench.output(plan), bench.notes) == ({"a": 6, "b": 10}, [10])


def test_until_gathers_the_rounds_of_a_push(bench):
    plan = """
        plan:
          - _tool: add
            a: †state.all[-1] || 0
            _until: †state.all | length(@) == 3
            _outputPath: †state.all
            _outputMethod: push
    """
    assert bench.output(plan) == {"all": [1, 2, 3]}


def test_until_leaves_only_the_final_alternative(bench):
    Activity.register("poll", lambda tries: Branch("ready", "yes") if tries == 2 else tries + 1)
    plan = """
        plan:
          - {_tool: poll, tries: †state.pending || 0, _until: †state.ready, _outputPath: †state.pending || †state.ready}
          - {_tool: note, value: gave up, _after: †state.pending}
    """
    assert (bench.output(plan), bench.notes) == ({"ready": "yes"}, [])


def test_a_failed_round_leaves_none_of_the_earlier_ones(bench):
    Activity.register("halve", lambda n: 2 // n - 1)
    plan = "plan: [{_tool: halve, n: †state.n || 2, _until: †state.n > 9, _outputPath: †state.n || †state.error}]"
    assert list(bench.output(plan)) == ["error"]


def test_a_long_chain_listed_backwards_does_not_recurse(bench):
    calls = [{"_tool": "add", "a": f"†state.n{n + 1}", "_outputPath": f"†state.n{n}"} for n in range(1500)]
    plan = {"plan": [*calls, {"_tool": "add", "a": 0, "_outputPath": "†state.n1500"}], "return": "†state.n0"}
    assert bench.output(plan) == 1501
