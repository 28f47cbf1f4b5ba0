import pytest

from agentrun import Activity, Handler, Loader
from agentrun.acts.tool import offered_calls
from tests.context.long_run import many_tools, prefix_share, tokens_of

DONE = {"calls": [], "output": "done"}


def turn(*calls):
    return {"calls": list(calls), "output": None}


def load(name):
    return turn({"_tool": "std.load", "name": name})


def tools_in(request):
    return set(offered_calls(request["schema"])) - {"std.read", "std.load"}


def test_ten_megabytes_cost_a_few_hundred_tokens_and_stay_reachable(bench):
    Activity.register("fetch", lambda: [{"id": n, "text": "x" * 1000} for n in range(10_000)])
    read = {"_tool": "std.read", "value": "†state.rows[*].id", "offset": 9000, "limit": 2}
    guess = {
        "_tool": "count",
        "rows": "†state.rows | length(@)",
        "_output": "a guess",
        "_outputPath": "†state.n",
    }
    turns = [turn({"_tool": "fetch", "_outputPath": "†state.rows"}), turn(read, guess), DONE]
    tools = {"fetch": None, "count": {"properties": {"rows": "integer"}}}
    result = bench.run({"tools": tools}, turns=turns, latent=[{"_output": "worked out"}])
    assert tokens_of(bench.requests[1]) - tokens_of(bench.requests[0]) < 400
    assert "[9000, 9001]" in bench.shown(-1) and result.state["n"] == "worked out"


def test_a_latent_call_that_cannot_fit_fails_and_is_not_shortened(bench):
    plan = {"tools": {"sum_up": {"properties": {"text": "string"}}}, "window": {"tokens": 500}}
    assert "don't fit" in bench.failure(
        plan | {"plan": [{"_tool": "sum_up", "text": "word " * 1000}]}, latent=[{}]
    )


def test_two_hundred_tools_load_on_demand_by_themselves(bench):
    bench.output({"tools": many_tools(_load="full")}, turns=[DONE])
    call = {"_tool": "tool_137", "account": "a", "amount": 1, "note": "", "_output": "ok"}
    result = bench.run({"tools": many_tools()}, turns=[load("tool_137"), turn(call), DONE])
    whole, first, second, _ = bench.requests
    assert tokens_of(first) <= tokens_of(whole) / 5 and all(
        f"tool_{n} " in bench.shown(1) for n in range(200)
    )
    assert (tools_in(first), tools_in(second), result.calls[1].result) == (set(), {"tool_137"}, "ok")


def test_groups_keywords_and_requirements(bench):
    later = {"_load": "on_demand"}
    tools = {
        "pay": later | {"_keywords": ["refund"], "_requires": ["policy"]},
        "ship": later | {"_group": "post"},
        "track": later | {"_group": "post"},
    }
    context = [{"type": "text", "name": "policy", "text": "Thirty days at most."} | later]
    result = bench.run(
        {"tools": tools, "context": context},
        {"ask": "Refunds?"},
        turns=[turn({"_tool": "ship"}), load("post"), DONE],
    )
    assert [tools_in(request) for request in bench.requests] == [{"pay"}, {"pay"}, {"pay", "ship", "track"}]
    assert "Thirty days" in bench.shown(0) and "isn't loaded" in result.calls[0].error["message"]


@pytest.mark.parametrize(("cache", "seen"), [(True, [False, True, True]), (False, [False, True, False])])
def test_a_message_loads_while_its_condition_holds(bench, cache, seen):
    context = [{"type": "text", "text": "Mind the step.", "_load": "†state.n == 1"}]
    turns = [turn({"_tool": "add", "a": a, "_outputPath": "†state.n"}) for a in (0, 1)]
    bench.output(
        {"tools": {"add": None}, "context": context, "window": {"cache": cache}}, turns=[*turns, DONE]
    )
    assert ["Mind the step." in bench.shown(n) for n in range(3)] == seen
    assert not cache or bench.requests[2]["messages"][:4] == bench.requests[1]["messages"][:4]


def test_levels_and_identical_content(bench):
    long = "The first sentence. " + "And so on. " * 30
    context = [
        {"type": "text", "name": name, "text": f"{name}: {long}", "_load": name}
        for name in ("summary", "reference")
    ]
    bench.output({"context": [*context, *[{"type": "text", "text": "Twice. " + long}] * 2]}, turns=[DONE])
    shown = bench.shown(0)
    assert (shown.count("Twice."), "summary: The first sentence" in shown, "reference: The" in shown) == (
        1,
        True,
        False,
    )


def test_a_policy_can_be_replaced(bench):
    Loader.register(
        lambda items, data, window: [item.at("none", "no sums") for item in items if item.name == "add"]
    )
    bench.output({"tools": {"add": None, "note": None}}, turns=[DONE])
    assert tools_in(bench.requests[0]) == {"note"}


def test_a_skill_gives_its_own_files_and_no_others(bench):
    skill = "\ufeff---\r\nname: tea\r\ndescription: Use when: making tea.\r\n---\r\nWarm the pot."
    bench.write(
        {
            "skills/tea/SKILL.md": skill.encode(),
            "skills/tea/times.md": "Four minutes.",
            "private.md": "Hidden.",
        }
    )
    turns = [load("tea"), load("tea/times.md"), load("tea/../../private.md"), DONE]
    result = bench.run({"skills": ["skills"]}, turns=turns)
    assert [
        text in bench.shown(n)
        for n, text in [(0, "making tea"), (0, "Warm"), (1, "Warm"), (1, "Four"), (2, "Four")]
    ] == [True, False, True, False, True]
    assert result.calls[2].status == "failed" and prefix_share(bench.requests) > 0.6


@pytest.mark.parametrize(
    "question", ['Which "fee" AND (NOT) applies* to Müller?', "払い戻しの手数料は?", "fees"]
)
def test_documents_are_found_whatever_the_question_holds(bench, question):
    files = {
        "docs/a.md": "# Fees\nMüller pays a fee of 5.".encode("cp1252"),
        "docs/b.txt": "Parking is free.",
        "docs/c.png": b"\x89PNG\0\0",
    }
    bench.write(files | {"docs/d.md": "払い戻しの手数料は5円です。".encode("utf-16")})
    bench.output({"documents": ["docs"]}, {"question": question}, turns=[DONE])
    shown = bench.shown(0)
    assert ("docs/d.md" if "払" in question else "Müller pays") in shown and "Parking" not in shown


def test_a_handler_can_stand_in_for_the_search(bench):
    Handler.register(
        "documents", lambda message, request: request.with_text(f"About {request.data['input']['q']}.")
    )
    bench.write({"a.md": "Tea is brown."})
    bench.output({"documents": ["a.md"]}, {"q": "tea"}, turns=[DONE])
    assert "About tea." in bench.shown(0) and "brown" not in bench.shown(0)
