import json

import pytest

from agentrun import Activity

TOKEN = "tok-8842-secret"


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("TOKEN", TOKEN)


def test_only_the_activity_sees_a_secret(bench):
    plan = """
        tools: {summarise: {properties: {text: {}}}}
        plan:
          - {_tool: note, value: {headers: [$secret.TOKEN]}, _outputPath: †state.echo}
          - {_tool: boom, message: †secret.TOKEN, _outputPath: †state.a || †state.error}
          - {_tool: summarise, text: †state, _outputPath: †state.summary}
    """
    heard = []
    result = bench.run(
        plan, latent=[{"_output": "ok"}], on_event=heard.append, confirm=lambda c: not heard.append(c)
    )
    assert (result.status, bench.notes) == ("done", [{"headers": [TOKEN]}])
    assert TOKEN not in json.dumps(result.as_json()) + repr(heard) + bench.shown(0)
    assert result.calls[0].params == {"value": {"headers": ["$secret.TOKEN"]}}


def test_a_secret_is_masked_inside_text_and_in_keys(bench):
    Activity.register("leak", lambda key: {key: f"Bearer {key}!"})
    plan = "plan: [{_tool: leak, key: †secret.TOKEN, _outputPath: †state}]"
    assert bench.output(plan) == {"[secret TOKEN]": "Bearer [secret TOKEN]!"}


@pytest.mark.parametrize(("secret", "output"), [("1234567", "1234567"), ("12345678", "[secret TOKEN]")])
def test_masking_starts_at_eight_characters(bench, monkeypatch, secret, output):
    monkeypatch.setenv("TOKEN", secret)
    assert bench.output("plan: [{_tool: note, value: †secret.TOKEN, _outputPath: †state.a}]") == {"a": output}


def test_a_secret_that_does_not_fit_its_parameter_is_not_quoted(bench):
    assert TOKEN not in bench.failure("plan: [{_tool: add, a: †secret.TOKEN}]")


def test_an_unset_secret_fails_its_call_by_name(bench):
    assert "†secret.UNSET_NAME" in bench.failure("plan: [{_tool: note, value: †secret.UNSET_NAME}]")


@pytest.mark.parametrize(
    "use",
    [
        "return: †secret.TOKEN",
        "plan: [{_tool: std.set, value: [†secret.TOKEN]}]",
        "plan: [{_tool: std.format, template: '{a}', a: †secret.TOKEN}]",
        "plan: [{_tool: copy, value: †secret.TOKEN}]",
        "plan: [{_tool: think, value: †secret.TOKEN}]",
        "plan: [{_tool: child, value: †secret.TOKEN}]",
        "plan: [{_tool: note, value: †secret}]",
        "plan: [{_tool: note, value: †secret.TOKEN == 'guess'}]",
        "plan: [{_tool: note, value: †secret.TOKEN | length(@)}]",
        "plan: [{_tool: note, value: 1, _when: †secret.TOKEN}]",
        "plan: [{_tool: note, value: †item, _each: [†secret.TOKEN]}]",
        "plan: [{_tool: peek, _scopes: [secret]}]",
    ],
)
def test_a_secret_may_go_only_straight_to_an_activity(bench, use):
    bench.write({"child.yaml": "input: {type: object}\nreturn: 1"})
    tools = "tools: {copy: {_activity: std.set}, think: {properties: {value: {}}}, child: {_delegate: child.yaml}}"
    assert "secret" in bench.refusal(f"{tools}\n{use}").partition("\n")[0]


@pytest.mark.parametrize("kind", ["secret", "env"])
def test_a_model_can_read_neither_secrets_nor_the_environment(bench, kind):
    turns = [
        {"calls": [{"_tool": "note", "value": f"†{kind}.TOKEN"}], "output": None},
        {"output": f"†{kind}.TOKEN"},
    ]
    result = bench.run("tools: {note: , add: {_bind: {b: †env.TOKEN | length(@)}}}", turns=turns)
    assert not bench.notes
    assert TOKEN not in json.dumps(result.as_json()) + bench.shown(1)
