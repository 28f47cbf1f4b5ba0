"""Which of the journal's answers speak for a Tool."""

from pathlib import Path

import pytest

import agentrun
from agentrun.runtime.distilling.answers import recorded_answers
from agentrun.runtime.loading.bundle import load_bundle


@pytest.fixture
def recorded(shell):
    steps = [{"text": "open", "_output": "sorted"}, {"text": "sorted", "_output": "closed"}]
    shell.write({"own.json": {"latent": steps}, "other.json": {"latent": [{"_output": "wrong"}]}})

    def recorded(call=None, tool=None, **options):
        call = {"_tool": "step", "text": "†state.a", "_outputPath": "†state.a"} | (call or {})
        plan = {"model": "script:own.json", "state": {"default": {"a": "open"}}, "plan": [call]}
        plan["tools"] = {"step": {"properties": {"text": "string"}, **(tool or {})}}
        agentrun.run(plan, store="runs.db", **options)
        bundle = load_bundle(plan)
        answers = recorded_answers(Path("runs.db"), bundle.root.tools["step"], bundle)
        return [(each.params["text"], each.result) for each in answers.all], " ".join(answers.warnings)

    return recorded


def test_a_model_that_was_only_tried_does_not_count(recorded):
    recorded()
    answers, warning = recorded(model="script:other.json")
    assert answers == [("open", "sorted")] and "other.json" in warning.partition("not those of")[2]


def test_a_call_that_saw_more_than_its_parameters_does_not_count(recorded):
    assert recorded({"_scopes": ["state"]})[0] == []


def test_an_anonymous_delegate_counts(recorded):
    assert recorded(tool={"_delegate": "anonymous"})[0] == [("open", "sorted")]


def test_a_round_is_paired_only_with_its_own_parameters(recorded):
    assert recorded({"_until": "†state.a == 'closed'"})[0] == [("sorted", "closed")]
