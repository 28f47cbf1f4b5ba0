import base64
import html
import json
from urllib.parse import quote, quote_plus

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


ODD = ' k9/Zq+"é&<\\ Xw7=Lm4\nRt8_Pv2?Hs6\n'


@pytest.mark.parametrize(
    "spelled",
    [
        str.strip,
        quote,
        quote_plus,
        lambda key: quote(quote(key, safe="")),
        json.dumps,
        lambda key: json.dumps(json.dumps(key)).replace("/", "\\/"),
        repr,
        lambda key: repr(key.encode()),
        html.escape,
        lambda key: key.replace("\n", "\r\n"),
        *(
            lambda key, user=user: base64.b64encode(f"{user}:{key.strip()}".encode()).decode()
            for user in ("a", "ab", "abc")
        ),
    ],
)
def test_a_trimmed_escaped_or_encoded_copy_is_masked(bench, monkeypatch, spelled):
    monkeypatch.setenv("TOKEN", ODD)
    Activity.register("leak", lambda key: spelled(key))
    output = bench.output("plan: [{_tool: leak, key: †secret.TOKEN, _outputPath: †state.it}]")["it"]
    assert "[secret TOKEN]" in output
    assert len(output.replace("[secret TOKEN]", "")) < 16


@pytest.mark.parametrize(
    "cut", [lambda key: key[:20], lambda key: key[5:-5].upper(), lambda key: f"{key[:6]}...{key[-5:]}"]
)
def test_a_piece_of_a_secret_is_masked_in_an_error(bench, monkeypatch, cut):
    monkeypatch.setenv("TOKEN", "sk-4f9a8c7e1b2d6053aa71ce")

    @Activity.register
    def leak(key: str):
        raise ValueError(f"bad key {cut(key)}")

    failure = bench.failure("plan: [{_tool: leak, key: †secret.TOKEN}]")
    assert failure.replace("...[secret TOKEN]", "") == "ValueError: bad key [secret TOKEN]"


def test_a_secret_that_a_built_in_tool_quotes_and_cuts_is_masked(bench, monkeypatch):
    monkeypatch.setenv("TOKEN", "sk-" + "9a8c7e" * 20)
    bench.write({"a.txt": "text"})
    assert "9a8c" not in bench.failure(
        "plan: [{_tool: std.edit_file, path: a.txt, old: †secret.TOKEN, new: b}]"
    )


def test_the_keys_in_a_secret_url_are_masked_and_its_plain_words_are_not(bench, monkeypatch):
    monkeypatch.setenv(
        "TOKEN", "https://ada:Pass%40word1@shop.test/subscriptions/T0AB12CD34EF?sig=99ff00aa11bb"
    )
    basic = base64.b64encode(b"ada:Pass@word1").decode()
    Activity.register("leak", lambda key: ["shop.test/subscriptions/T0AB12CD34EF", "99ff00aa11bb", basic])
    output = bench.output("plan: [{_tool: leak, key: †secret.TOKEN, _outputPath: †state.it}]")
    assert output["it"] == ["shop.test/subscriptions/[secret TOKEN]", "[secret TOKEN]", "[secret TOKEN]"]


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
