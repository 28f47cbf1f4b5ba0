"""`std.chunk`, and the error that points to it."""

import random
from itertools import accumulate

import pytest
import regex

from agentrun.runtime.builtin.std.chunks import chunk
from agentrun.runtime.support.tokens import count_tokens
from tests.models.servers import AnthropicServer, Failure, Reply

FAMILY = "👨‍👩‍👧"
PIECES = [
    *[
        "rent",
        "Keys",
        "3.14",
        "é",
        "e\u0301",
        " \u0301",
        "東京",
        "สวัสดี",
        "नमस्ते",
        "한",
        FAMILY,
        "🇵🇹",
        "\ud83d",
    ],
    *[" ", " ", "\t", "\xa0", "\u3000", "\n", "\r\n", "\n\n", "\f", " " * 40],
    *[". ", "。", "।", "!", "」", "、", "\n# ", "\n### ", "\n```\n"],
]


def random_text(rng):
    pieces = rng.sample(PIECES, rng.randint(1, len(PIECES)))
    return "".join(rng.choices(pieces, k=rng.randrange(120)))


def test_chunks_fit_and_lose_only_the_white_space_at_a_cut():
    for seed in range(500):
        rng = random.Random(seed)
        text, tokens = random_text(rng), rng.choice([1, 2, 7, 12, 40])
        graphemes = regex.findall(r"\X", text)
        edges = {0, *accumulate(map(len, graphemes))}
        all_fit = all(count_tokens(each) <= tokens for each in graphemes)
        end = 0
        for part in chunk(text, tokens):
            start = text.index(part, end)
            assert part.strip() and count_tokens(part) <= tokens and not text[end:start].strip(), seed
            end = start + len(part)
            assert {start, end} <= edges or not all_fit, seed
        assert not text[end:].strip(), seed
        assert all(0 < count_tokens(part) <= tokens for part in chunk(text, tokens, tokens // 2)), seed


def test_overlapping_chunks_fit_and_cover_the_text():
    for seed in range(300):
        rng = random.Random(seed)
        # No two letters are alike, so each chunk has one place in the text.
        text = "".join(chr(0x4E00 + n) + rng.choice(["", "", "", " ", "\n", "\n# "]) for n in range(80))
        tokens = rng.randint(2, 30)
        overlap, end = rng.randint(1, tokens // 2), 0
        for part in chunk(text, tokens, overlap):
            assert count_tokens(part) <= tokens, seed
            start = text.index(part, max(end - 4 * overlap, 0))
            assert not text[end:start].strip() and count_tokens(text[start:end]) <= overlap, seed
            end = start + len(part)
        assert not text[end:].strip(), seed


@pytest.mark.parametrize(
    ("tokens", "gap", "parts"),
    [
        (8, "\n\n", ["# A\n\nOne.", "# B\n\nTwo.\n\n## C\n\nThree."]),
        (6, "\n\n", ["One.", "## B\n\nTwo.\n\nThree, four."]),
        (5, "\r\n\r\n", ["One.", "Two.\r\nThree, four."]),
        (5, "\n", ["One.", "Two. Three, four."]),
        (6, " ", ['He said "Go."', "Take e.g. the 3.5 bus."]),
        (3, " ", ["It costs", "1\xa0000\xa0€"]),
        (7, "", ["「雨だ。」", "今日は、家にいる。"]),
        (8, " ", ["यह घर है।", "वह नल है।"]),
        (6, "", [FAMILY, FAMILY]),
        (3, "", ["🇵🇹", "🇪🇸"]),
        (5, " ", ["# Rent\n\nIt is due.", "Pay it."]),
        (8, "\n\n", ["```\na\n# note\n```", "Some more words here."]),
    ],
)
def test_the_cut_is_at_the_largest_boundary(tokens, gap, parts):
    assert chunk(gap.join(parts), tokens) == parts


def test_an_overlap_starts_at_a_boundary():
    text = "Ann came. Bob left. Cy sang. Di ran. Ed hid."
    assert chunk(text, 6, 3) == [
        "Ann came. Bob left.",
        "Bob left. Cy sang.",
        "Cy sang. Di ran.",
        "Di ran. Ed hid.",
    ]


def test_a_space_that_carries_an_accent_counts_towards_the_overlap():
    assert max(map(count_tokens, chunk("abcd \u0301\n\n3.14", 2, 1))) == 2


@pytest.mark.parametrize(("text", "parts"), [("", []), (" \n", []), ("Short.\n", ["Short."])])
def test_short_text_is_not_cut(text, parts):
    assert chunk(text, 10, 5) == parts


def test_mistakes_are_named(bench):
    plan = "plan: [{_tool: std.chunk, %s}]"
    assert "at most half of `tokens`: 5" in bench.failure(plan % "text: a, tokens: 10, overlap: 6")
    assert "tokens" in bench.refusal(plan % "text: a, tokens: 0")
    assert "would show it" in bench.refusal(plan % "text: †secret.KEY, tokens: 5")


SUMMARY = {
    "tools": {"sum_up": {"properties": {"text": "string"}}},
    "plan": [{"_tool": "sum_up", "text": "a " * 4000}],
}


def test_a_latent_call_past_the_window_points_to_chunking(bench):
    failure = bench.failure(SUMMARY | {"window": {"tokens": 1000}}, latent=[{"_output": "Short."}])
    assert "don't fit the window of 1,000" in failure and "`std.chunk`" in failure


@pytest.mark.parametrize(
    ("reply", "is_too_long"),
    [
        (Failure(400, "prompt is too long: 250000 tokens"), True),
        (Reply('{"answer": "It', ending="model_context_window_exceeded"), True),
        (Reply('{"answer": "It', ending="max_tokens"), False),
    ],
)
def test_so_does_one_that_the_provider_finds_too_long(bench, reply, is_too_long):
    with AnthropicServer(*[reply] * 6) as server:
        assert ("`std.chunk`" in bench.failure(SUMMARY, model=server.settings())) == is_too_long
