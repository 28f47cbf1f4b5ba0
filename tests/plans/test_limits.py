"""Input that is too large, or made to be slow. `benchmarks/limits.py` tries each limit from both sides."""

import pytest

BOMB = "x-a0: &a0 [1, 1]\n" + "".join(f"x-a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("plan", "limit"),
    [
        (f"{BOMB}return: *a39", "1,000,000"),
        (f"return: {'[' * 5000}{']' * 5000}", "200"),
        (f"return: †input{' || 1' * 2000}", "10,000"),
        (f"return: '†input || {'(' * 4000}1{')' * 4000}'", "nest"),
    ],
    ids=["aliases", "nesting", "length", "brackets"],
)
def test_a_refusal_names_the_limit(bench, plan, limit):
    assert limit in bench.refusal(plan)


def test_a_pattern_that_backtracks_does_not_hang(bench):
    text, pattern = "a" * 200 + "!", "^(a+)+$"
    assert "must match" in bench.refusal(
        {"input": {"properties": {"a": {"pattern": pattern}}}, "return": 1}, {"a": text}
    )
    call = {"_tool": "std.set", "value": {text: 1}, "_outputPath": "†state", "_outputMethod": "merge"}
    assert bench.output({"state": {"patternProperties": {pattern: False}}, "plan": [call]}) == {text: 1}


@pytest.mark.parametrize("tail", ["sum(@)", "`1e999`", "not_null(&a)"])
def test_a_tail_gives_only_json(bench, tail):
    assert "BadExpression" in bench.failure(
        {"return": f"†input.numbers | {tail}"}, {"numbers": [1e308, 1e308]}
    )


@pytest.mark.parametrize(("wanted", "warns"), [(25, True), (3, False)])
def test_a_loop_that_ends_at_its_max_succeeds_and_says_so(shell, wanted, warns):
    call = {"_tool": "std.set", "value": "page", "_outputPath": "†state.pages", "_outputMethod": "push"}
    shell.write({"plan.yaml": {"plan": [call | {"_until": f"†state.pages.{wanted - 1}", "_max": 3}]}})
    done = shell("plan.yaml", "--json")
    assert done.json["output"] == {"pages": ["page"] * 3}
    assert ("`_max` of 3" in done.err) == ("`_max` of 3" in str(done.json["calls"])) == warns
