"""Whole plans on the 135M model, in this process and behind llama-server."""

import json
import re

import pytest
from jsonschema import Draft202012Validator

import agentrun
from agentrun.runtime.models.local import STAND_IN
from tests.command import ROOT
from tests.llama_server import llama_server, small_model  # noqa: F401

pytestmark = pytest.mark.xdist_group("real_model")

AGENT = {
    "instructions": "Use a Tool to answer.",
    "tools": {"add": {"properties": {"a": [1, 2, 3]}}, "note": {"properties": {"value": ["red", "blue"]}}},
    "context": [{"type": "text", "text": "Add one to two."}],
    "output": ["two", "three"],
}


def test_the_first_command_of_the_readme(shell):
    small_model()
    command = re.search(
        r"^uv run --extra local agentrun (\S+) (.*)$", (ROOT / "README.md").read_text("utf-8"), re.M
    )
    assert shell(ROOT / command[1], *command[2].split()).out == "Maria from Lisbon\n"


def test_a_latent_call_through_llama_server(llama_server):  # noqa: F811
    model = {"name": "openai:smol", "base_url": llama_server}
    text = "Priya Nair runs a bakery in Chennai."
    result = agentrun.run(ROOT / "plans/extract.yaml", {"text": text}, model=model)
    assert [call.via for call in result.calls] == ["latent", "activity"]
    assert "Chennai" in result.output and result.usage.input_tokens > 30


def test_every_reply_of_an_agent_with_two_tools_is_valid(bench):
    small_model()
    result = bench.run(AGENT, model=f"local:{STAND_IN}", limits={"turns": 2})
    assert len(bench.requests) == len(result.solutions) > 0
    for exchange in bench.requests:
        Draft202012Validator(exchange["schema"]).validate(json.loads(exchange["reply"]))
