"""`agentrun distill` and `_classifier`, with the real embedding model."""

import json
import shutil
from itertools import product

import pytest

import agentrun
from tests.command import Shell

pytestmark = pytest.mark.xdist_group("distill")

OPENINGS = ["Hello,", "Hi.", "Please help:", "Good morning.", "Dear team,"]
ENDINGS = ["Thanks.", "Why?", "Any news?", "Since Monday.", "Again!"]
TROUBLES = {
    "billing": [
        "I was charged twice.",
        "my invoice is wrong.",
        "I need a refund.",
        "the payment failed.",
        "the bill is too high.",
    ],
    "bug": [
        "the app crashes.",
        "the button does nothing.",
        "the page won't load.",
        "export is broken.",
        "the screen freezes.",
    ],
}
ROWS = [
    {"text": " ".join(words), "topic": topic, "money": topic == "billing"}
    for topic, troubles in TROUBLES.items()
    for words in product(OPENINGS, troubles, ENDINGS)
]
TOOL = {
    "properties": {"text": "string"},
    "_output": {"properties": {"topic": ["billing", "bug", "praise"], "money": "boolean"}},
}
BILLING, BUG, PRAISE = (
    {"topic": topic, "money": topic == "billing"} for topic in ("billing", "bug", "praise")
)
EASY, STRANGE = "Hi. I was charged twice. Thanks.", "Photosynthesis turns light into sugar."


def plan(call=None, **tool):
    call = {"_tool": "sort", "text": "†input.text", "_outputPath": "†state.a"} | (call or {})
    return {"name": "desk", "tools": {"sort": TOOL | tool}, "plan": [call], "return": "†state.a"}


def script(rows):
    return {"latent": [{"text": row["text"], "_output": BILLING if row["money"] else BUG} for row in rows]}


@pytest.fixture(scope="module")
def distilled(tmp_path_factory, minilm):
    """Half of the answers come from a batch, and half from the items of an `_each`."""
    shell, flags = Shell(tmp_path_factory.mktemp("distilled")), ["-q", "-m", "script:script.json"]
    texts = [row["text"] for row in ROWS]
    shell.write(
        {"plan.json": plan(), "script.json": script(ROWS), "rows.json": [{"text": t} for t in texts[::2]]}
    )
    shell.write({"each.json": plan({"_each": texts[1::2], "text": "†item"}) | {"name": "other"}})
    shell("plan.json", "--each", "rows.json", *flags)
    shell.too_few = shell("distill", "plan.json", "sort", "-o", "sort.json", status=2).err
    shell("each.json", *flags)
    shell.said = shell("distill", "plan.json", "sort", "-o", "sort.json")
    return shell


@pytest.fixture
def desk(bench, distilled):
    shutil.copy(distilled.folder / "sort.json", "sort.json")
    return bench


def test_it_learns_from_the_journal_and_says_what_it_found(distilled):
    assert "there are 125 different answers, and it needs at least 74 more" in distilled.too_few
    assert "It learnt from 175 answers, and was tried on 75 others." in distilled.said.out
    assert "_classifier: sort.json" in distilled.said.out
    assert "in `topic`, and will never give them: praise" in distilled.said.err
    assert json.loads(distilled.read("sort.json"))["embeddings"] == "local:Xenova/all-MiniLM-L6-v2"


def test_it_answers_what_it_is_sure_of_and_the_model_gets_the_rest(desk):
    def run(text, call=None):
        result = desk.run(
            plan(call, _classifier="sort.json"), {"text": text}, latent=[{"_output": PRAISE}], store="runs.db"
        )
        assert agentrun.resume(result.id, store="runs.db").calls[0].via == result.calls[0].via
        return result.output, result.calls[0].via, result.usage.requests

    assert run(EASY) == (BILLING, "classifier", 0)
    for text in (STRANGE, "", EASY * 20):
        assert run(text) == (PRAISE, "latent", 1)
    assert run([EASY, STRANGE], {"_each": "†input.text", "text": "†item"}) == ([BILLING, PRAISE], "latent", 1)
    assert agentrun.show(store="runs.db").calls[0].note == "1 of 2 from the classifier"
    assert (
        "there are 2 different answers"
        in desk.shell("distill", "plan.yaml", "sort", "-o", "x.json", "--store", "runs.db", status=2).err
    )

    assert run(EASY, {"_scopes": ["input"]}) == (PRAISE, "latent", 1)


def test_its_answers_stay_out_of_the_cache(desk):
    options = {"latent": [{"_output": PRAISE}], "store": "runs.db", "cache": True}
    outputs = [
        desk.output(plan(**tool), {"text": EASY}, **options)
        for tool in [{"_classifier": "sort.json"}, {}] * 2
    ]
    assert outputs == [BILLING, PRAISE, BILLING, PRAISE]


@pytest.mark.parametrize(("answer", "drifts"), [(BILLING, False), (BUG, True)])
def test_spot_checks_add_up_over_runs_and_report_drift(desk, caplog, answer, drifts):
    checked = plan(_classifier={"file": "sort.json", "check": 1})
    for _ in range(3):
        assert "drifted" not in caplog.text
        assert desk.output(checked, {"text": EASY}, latent=[{"_output": answer}], store="runs.db") == answer
    assert ("in 0 of its last 3 spot checks" in caplog.text) == drifts
    assert "spot checks" in desk.shell("plan.yaml", "--engine", "temporal", "-i", "text=a", status=2).err


@pytest.mark.parametrize(
    ("tool", "edit", "cause"),
    [
        ({"description": "New."}, {}, "with another description"),
        ({"_classifier": "none.json"}, {}, "agentrun distill PLAN sort -o none.json"),
        ({"_activity": "std.set", "properties": {"value": "string"}}, {}, "isn't latent"),
        ({}, {"centres": [[1]]}, "is damaged"),
        ({}, {"embeddings": "openai:x"}, "add `embeddings: openai:x` to the plan"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_as_the_plan_loads(desk, tool, edit, cause):
    desk.write({"sort.json": json.loads(desk.shell.read("sort.json")) | edit})
    assert cause in desk.refusal(plan(**{"_classifier": "sort.json"} | tool))


def test_it_learns_from_rows_and_replaces_only_a_classifier(desk):
    lines = [f'"{row["text"]}";{row["topic"]}' for row in ROWS]
    desk.write({"rows.csv": "\ufeffText;Label\r\n" + "\r\n".join([*lines, "No label;"])})
    desk.write({"plan.json": plan(_output=["billing", "bug"], _classifier="sort.json")})
    command = ["distill", "plan.json", "sort", "--rows", "rows.csv", "-o"]
    assert "no classifier" in desk.shell(*command, "plan.json", status=2).err
    assert "1 of the rows lack an answer" in desk.shell(*command, "sort.json").err
    assert agentrun.run("plan.json", {"text": EASY}).output == "billing"
    desk.write({"rows.csv": "text,label\nHello,biling"})
    assert "rows.csv: error: row 1" in desk.shell(*command, "sort.json", status=2).err


def test_answers_that_cannot_be_learnt_give_no_file(desk):
    desk.write(
        {
            "plan.json": plan(_output="boolean"),
            "rows.json": [{"text": r["text"], "output": n % 7 < 3} for n, r in enumerate(ROWS)],
        }
    )
    said = desk.shell("distill", "plan.json", "sort", "--rows", "rows.json", "-o", "new.json", status=2).err
    assert "which is below 95.0%" in said and not (desk.shell.folder / "new.json").exists()


@pytest.mark.parametrize(
    ("written", "name", "cause"),
    [
        (plan(), "srot", "did you mean `sort`?"),
        (plan(_output="string"), "sort", "since its result is text"),
        (plan({"_scopes": ["input"]}), "sort", "sees only parameters"),
        (plan(description="Something else."), "sort", "`sort` has changed since 1 of the runs"),
    ],
)
def test_what_cannot_be_distilled_is_refused_by_name(shell, distilled, written, name, cause):
    shell.write({"plan.json": written})
    store = distilled.folder / ".agentrun/runs.db"
    assert cause in shell("distill", "plan.json", name, "-o", "x.json", "--store", store, status=2).err
