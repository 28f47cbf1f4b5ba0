import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentrun.runtime.files.yaml import Document, dump_yaml, parse_yaml
from agentrun.schemas.errors import Mistake, PlanError

TRICKY = st.text(" \n\t:#?-'\"\\[]{},&*!|>%@`<~.0e1xny†é\x85\u2028\ufeff\ufdd0\x7f😀", max_size=8)
TEXT = (
    TRICKY | st.text(max_size=5) | st.sampled_from(["null", "No", "<<", "1e3", "a\n", "a\n\nb", "k" * 1100])
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)
quick = settings(derandomize=True, deadline=None, max_examples=200, database=None)


def read(text):
    return parse_yaml(text, "plan.yaml").value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("", None),
        ("[yes, no, on, 12:30, 2026-01-31, 1_000]", ["yes", "no", "on", "12:30", "2026-01-31", "1_000"]),
        (
            "[~, True, 010, 0o10, 0x1F, 1e3, -.5, '1', !!str 1]",
            [None, True, 10, 8, 31, 1000.0, -0.5, "1", "1"],
        ),
        ("{1: a, true: b, null: c}", {"1": "a", "true": "b", "null": "c"}),
        ("[http://host/x?y=1, openai:gpt]", ["http://host/x?y=1", "openai:gpt"]),
        ("a: †state.rows[?paid]", {"a": "†state.rows[?paid]"}),
        ("tools: {add:, note:}", {"tools": {"add": None, "note": None}}),
        ("a: x\u2028y\x85z", {"a": "x\u2028y\x85z"}),
        ('{\n\t"a":\t"\\ud83d\\ude00"\n}', {"a": "😀"}),
        ('a: "\\ud83d\\ude00"', {"a": "😀"}),
        ("---\na: 1\n---\n", {"a": 1}),
        ("{'<<': 1}", {"<<": 1}),
        ("[?page, a, ?q=1, :b, c ?d, e ? f]", ["?page", "a", "?q=1", ":b", "c ?d", "e ? f"]),
        ("{?a: ?b, ? c : d}", {"?a": "?b", "c": "d"}),
        ('[?page, "\\ud83d\\ude00"]', ["?page", "😀"]),
        ("\t\na: x\n\t\n \t \n\t# note\nb:\n\t\n  - 1\n\t", {"a": "x", "b": [1]}),
        ("a: |\n  x\n  \t\n  \t# y\n\t\n  z\n\t\t\t\nb: 1\n\t\n", {"a": "x\n\t\n\t# y\n\nz\n", "b": 1}),
        ("a: |\n  \t# y\n  \tz\n", {"a": "\t# y\n\tz\n"}),
        ("a: |2\n    x\n  \t\n  y", {"a": "  x\n\t\ny"}),
        ('a: "x\n\t\n  y"', {"a": "x\ny"}),
    ],
)
def test_values_follow_the_core_schema(text, value):
    assert json.dumps(read(text)) == json.dumps(value)


def test_own_keys_win_over_merges_and_earlier_merges_over_later():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}"
    assert read(text)["c"] == {"x": 3, "y": 1, "z": 2}


@pytest.mark.parametrize(
    ("text", "place", "said"),
    [
        ("a: 1\nb: 2\na: 3", "3:1", "duplicate key `a`"),
        ('{"a": 1,\n "a": 2}', "2:2", "duplicate"),
        ("a: ! x", "1:4", "tag `!`"),
        ("a: !!python/object/apply:os.getcwd []", "1:4", "isn't allowed"),
        ("a: !!int x", "1:4", "doesn't fit"),
        ("a: 1\n---\nb: 2", "2:1", "several documents"),
        ("a: &a [*a]", "1:8", "recursive"),
        ("a: &base 1\nb: *bsae", "2:4", "did you mean `base`"),
        ("a: {<<: 1}", "1:5", "merges mappings"),
        ("a: .inf", "1:4", "JSON can hold"),
        ("[1e999]", "1:2", "JSON can hold"),
        ("a:\n\tb: 1", "2:1", "indent with spaces"),
        ("p: {a: Row[], b: x}", "1:11", "write 'Row[]'"),
        ("- {a: †state.x[0].id}", "1:15", "write '†state.x[0].id'"),
        ("a: Note: this", "1:8", "contains `: `"),
        ("t: {name} is here", "1:11", "put the template in quotes"),
        ("t: {{name}}", "1:5", "in quotes"),
        ("t: “a: b”", "1:6", "curly quotes"),
        ('a: "C:\\Users"', "1:9", "single quotes"),
        ('a: "open\nb: 1', "1:4", "never closed"),
        ("a: [1, 2\nb: 3", "1:4", "isn't closed"),
        ("a:\n  b: 1\n c: 2", "3:2", "indentation"),
        ("a: 1\nb:2\nc: 3", "2:1", "space after the colon"),
        ("```yaml\na: 1\n```", "1:1", "code fence"),
        ('// note\n{\n"a": 1}', "1:1", "start a comment with `#`"),
        ("a:\xa01\nb: 2", "1:3", "no-break space"),
        ("é: \x01", "1:4", "U+0001"),
    ],
)
def test_a_mistake_has_its_place_and_a_remedy(text, place, said):
    with pytest.raises(PlanError) as caught:
        read(text)
    assert caught.value.problems[0].place == f"plan.yaml:{place}"
    assert said in str(caught.value)


def test_a_mistake_at_the_end_of_a_long_file_has_the_same_remedy():
    with pytest.raises(PlanError, match=r"(?s)plan.yaml:1001:8.*write 'T\[\]'"):
        read(f"- {'é' * 110}\n" * 1000 + "- {a: T[]}")


def test_an_alias_bomb_is_refused():
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 12)]
    with pytest.raises(PlanError, match="1,000,000 nodes"):
        read("\n".join(["a0: &a0 x", *levels]))


@pytest.mark.parametrize(
    "text",
    [
        "[" * 201 + "]" * 201,
        "[" * 100_000,
        "- " * 100_000,
        "{<<: " * 5000,
        f"a: &a {'[' * 150}{']' * 150}\nb: {'[' * 150}*a{']' * 150}",
    ],
    ids=["json", "open", "block", "merges", "alias"],
)
def test_nesting_past_the_limit_is_refused(text):
    with pytest.raises(PlanError, match="limit of 200"):
        read(text)


def test_nesting_at_the_limit_is_read_and_located():
    document = parse_yaml("- " * 200 + "x", "plan.yaml")
    assert document.problem(Mistake("no", at=(0,) * 200)).column == 401


@pytest.mark.parametrize(
    ("at", "on_key", "place"),
    [
        (("plan", 0, "list", 1), False, (4, 16)),
        (("plan", 0, "list"), True, (4, 5)),
        (("plan", 0, "n"), False, (1, 21)),
        (("plan", 1, "n"), True, (1, 18)),
        (("plan", 0, "absent", 3), False, (3, 5)),
        (("empty",), False, (6, 1)),
    ],
)
def test_a_place_is_found_through_aliases_and_merges(at, on_key, place):
    text = "x: &b {k: †a:b?, n: 2}\nplan:\n  - <<: *b\n    list: [😀a, 2]\n  - *b\nempty:\n"
    problem = parse_yaml(text, "plan.yaml").problem(Mistake("no", at=at, on_key=on_key))
    assert (problem.line, problem.column) == place
    assert problem.source == text.splitlines()[place[0] - 1]


def test_a_place_is_found_in_json_with_tabs_and_surrogates():
    document = parse_yaml('{\n\t"a": "\\ud83d\\ude00",\n\t"b":7\n}', "plan.json")
    assert document.problem(Mistake("no", at=("b",))).place == "plan.json:3:6"


def test_a_value_without_text_names_the_place_instead():
    problem = Document({}).problem(Mistake("no", at=("plan", 2, "text")), "warning")
    assert str(problem) == "<plan> plan[2].text: warning: no"


@quick
@given(VALUES)
def test_what_is_dumped_reads_back_the_same(value):
    assert json.dumps(read(dump_yaml(value))) == json.dumps(value)


@quick
@given(st.lists(TRICKY, max_size=4).map("a: ".join))
def test_any_text_gives_json_or_a_located_problem(text):
    try:
        document = parse_yaml(text, "plan.yaml")
    except PlanError as error:
        assert error.problems[0].line >= 1
    else:
        assert json.loads(json.dumps(document.value, allow_nan=False)) == document.value
