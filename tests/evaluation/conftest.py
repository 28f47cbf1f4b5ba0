import pytest

from tests.browser import chromium

TRIAGE = """
    input: {properties: {ticket: string}}
    tools:
      classify: {properties: {ticket: string}, _output: {properties: {topic: [bug, billing]}}}
    plan: [{_tool: classify, ticket: †input.ticket, _outputPath: †state.v}]
    return: †state.v
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def triage(shell):
    """A plan, four rows, a script that gets three of them right, and one that gets all."""
    shell.write(
        {
            "plan.yaml": TRIAGE,
            "rows.csv": "ticket,topic\ncrash,bug\ncharged twice,billing\nfreeze,bug\nblank page,bug\n",
            "bugs.yaml": "latent: [{_output: {topic: bug}}]",
            "right.yaml": "latent: [{ticket: charged twice, _output: {topic: billing}}, {_output: {topic: bug}}]",
        }
    )
    return shell
