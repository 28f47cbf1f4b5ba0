import pytest

RATE = {"description": "Rate it.", "properties": {"text": "string"}, "_output": "integer"}


def rating(count, **tool):
    call = {
        "_tool": "rate",
        "_each": [f"item {n}" for n in range(count)],
        "text": "†item",
        "_outputPath": "†state.all",
    }
    return {"tools": {"rate": RATE | tool}, "plan": [call]}


def sizes(bench):
    asked = [request["schema"]["properties"] for request in bench.requests]
    return [len(properties["output"]["properties"]) if "output" in properties else 1 for properties in asked]


@pytest.mark.parametrize(
    ("tool", "limits", "packs"),
    [
        ({}, {}, [10, 2]),
        ({}, {"batch": 5}, [5, 5, 2]),
        ({"_batch": 1}, {}, [1] * 12),
        ({"_delegate": "anonymous"}, {}, [1] * 12),
    ],
)
def test_the_size_of_packs(bench, tool, limits, packs):
    assert bench.output(rating(12, **tool), latent=[{"_output": 3}], limits=limits) == {"all": [3] * 12}
    assert sizes(bench) == packs


def test_a_pack_is_cut_to_the_window(bench):
    plan = rating(6) | {"window": {"tokens": 1000}}
    plan["plan"][0]["_each"] = ["word " * 180] * 6
    bench.output(plan, latent=[{"_output": 3}])
    assert sizes(bench) == [2, 2, 2]


def test_only_the_bad_answer_is_asked_for_again_with_the_reason(bench):
    plan = rating(4)
    plan["plan"][0]["_outputPath"] += " || †state.failed"
    state = bench.output(plan, latent=[{"text": "item 2", "_output": "high"}, {"_output": 3}])
    assert (state["all"], state["failed"][0]["index"], sizes(bench)) == ([3, 3, 3], 2, [4, 1, 1])
    assert "must be an integer" in bench.shown(1) and "item 1" not in bench.shown(1)


def test_the_model_sees_the_text_the_examples_and_the_scopes_and_nothing_else(bench):
    plan = rating(1, examples=[{"text": "sample", "_output": 5}], _scopes=["†input.open"])
    plan |= {
        "instructions": "Be fair.",
        "context": [{"type": "text", "text": "Unasked.", "_load": "†input.no"}],
    }
    bench.output(plan, {"open": "visible", "shut": "private"}, latent=[{"_output": 3}])
    assert [message["role"] for message in bench.requests[0]["messages"]][-3:] == [
        "user",
        "assistant",
        "user",
    ]
    seen = [
        text for text in ("Be fair.", "sample", "visible", "private", "Unasked.") if text in bench.shown(0)
    ]
    assert seen == ["Be fair.", "sample", "visible"]


def test_what_a_latent_tool_requires_is_shown(bench):
    context = [
        {"type": "text", "name": name, "text": f"On {name}.", "_load": "on_demand"}
        for name in ("tone", "tax")
    ]
    bench.output(rating(1, _requires=["tone"]) | {"context": context}, latent=[{"_output": 3}])
    assert ("On tone." in bench.shown(0), "On tax." in bench.shown(0)) == (True, False)
    acdl = bench.shell("explain", "plan.yaml", "--acdl").out
    assert ("TONE" in acdl, "TAX" in acdl) == (True, False)
