import csv
import io
import json
from pathlib import Path

import pytest

TOPICS = {"crash": "bug", "refund": "billing", "how": "no", "hello": "007"}
PLAN = """\
# Sorts tickets.
imports: [pupil.py]
model: pupil:small   # the cheap one
input: {properties: {ticket: string}}
tools:
  classify:
    description: 'Say what it is about.'
    properties: {ticket: string}
    _output: {properties: {topic: [bug, billing, "no", "007"]}}  # one of four

plan:
  - {_tool: classify, ticket: †input.ticket, _outputPath: †state.v}
return: †state.v
"""


def table(count=60, text="{word} number {number}"):
    words = [list(TOPICS)[number % 4] for number in range(count)]
    rows = [(text.format(word=word, number=number), TOPICS[word]) for number, word in enumerate(words)]
    csv.writer(written := io.StringIO(), lineterminator="\n").writerows([("ticket", "topic"), *rows])
    return written.getvalue()


def asked(shell):
    file = shell.folder / "asked.jsonl"
    return list(map(json.loads, file.read_text("utf-8").splitlines())) if file.exists() else []


@pytest.fixture
def tune(shell):
    """Tunes a plan that gets a quarter of 60 rows right, until it has examples."""
    pupil = Path(__file__).with_name("pupil.py").read_bytes()
    shell.write({"plan.yaml": PLAN, "rows.csv": table(), "pupil.py": pupil})

    def run(*flags, plan="plan.yaml", out="tuned.yaml", **options):
        return shell("tune", plan, "rows.csv", "-o", out, *flags, **options)

    return run
