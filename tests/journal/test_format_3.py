"""A store of format 3 has no sessions, callers or vectors, and its runs recorded no digests of their Tools."""

import pytest

import agentrun
from agentrun.runtime.distilling.answers import Answer, latent_tool, recorded_answers
from agentrun.runtime.loading.bundle import load_bundle
from tests.journal.old_stores import STORE, effects, lay_out, make_read_only

FINISHED, WAITING = "261225-cf318a8b66", "261225-f083d2739c"


@pytest.fixture(autouse=True)
def old_project(shell):
    lay_out(shell, "format_3")


def test_its_runs_its_memory_and_its_cache_are_all_there(shell):
    assert (agentrun.resume(FINISHED).output, effects()) == ("Sold.", [])
    assert (agentrun.approve(WAITING).output, effects()) == ("Sold.", ["ship lamp"])
    assert "The shop closes at six." in shell("memory", "list", "desk").out
    assert "2 results" in shell("cache", "size").out


def test_it_takes_sessions_and_vectors(minilm):
    plan = agentrun.load(
        {"name": "desk", "memory": {}, "embeddings": minilm, "tools": {"ship": {"_activity": "std.now"}}}
    )
    assert (
        plan.run(
            {"message": "When do you shut?"}, session="ann", store=STORE, model="script:replies.yaml"
        ).output
        == "Sold."
    )
    assert [each.status for each in plan.history("ann", store=STORE)] == ["done"]


def test_its_answers_can_be_distilled_with_a_warning():
    bundle = load_bundle("desk.yaml")
    answers = recorded_answers(STORE, latent_tool(bundle, "sort")[0], bundle)
    assert answers.all == [Answer({"item": "lamp"}, "small"), Answer({"item": "desk"}, "small")]
    assert "didn't record the Tool" in answers.warnings[0]


def test_a_read_only_store_is_read_as_it_is(monkeypatch):
    before = make_read_only(monkeypatch)
    assert [(run.id, run.status) for run in agentrun.runs()] == [(WAITING, "waiting"), (FINISHED, "done")]
    assert agentrun.show(FINISHED).output == "Sold." and STORE.read_bytes() == before
