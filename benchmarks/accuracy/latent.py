"""Latent Calls, single and packed: labels from Banking77, and slots from SNIPS."""

import csv
import json
import random
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.accuracy.asking import Score, Server

BANKING_INTENTS = [
    *("card_arrival", "change_pin", "exchange_rate", "lost_or_stolen_card"),
    *("request_refund", "terminate_account", "top_up_failed", "transaction_charged_twice"),
]
SNIPS_INTENTS = ["AddToPlaylist", "RateBook"]


class Job(NamedTuple):
    """Texts that one Tool, or one plain prompt, turns into the same fields."""

    description: str
    prompt: str
    fields: dict[str, Any]
    rows: list[tuple[str, dict[str, str | None]]]


def labels(server: Server, data: Path, chosen: slice) -> None:
    with (data / "banking77-test.csv").open(encoding="utf-8", newline="") as file:
        rows = [
            (r["text"], {"intent": r["intent"]})
            for r in csv.DictReader(file)
            if r["intent"] in BANKING_INTENTS
        ]
    random.Random(2026).shuffle(rows)
    task = "Say which intent the customer's message has."
    prompt = f"{task} The intents are: {', '.join(BANKING_INTENTS)}. Reply as JSON."
    _compare(server, [Job(task, prompt, {"intent": {"enum": BANKING_INTENTS}}, rows[chosen])])


def slots(server: Server, data: Path, chosen: slice) -> None:
    """Each slot of each row counts, and one that isn't in the text must be null."""
    by_intent = defaultdict(list)
    for line in (data / "snips.jsonl").read_text("utf-8").splitlines():
        by_intent[(row := json.loads(line))["intent"]].append(row)
    share, jobs = slice(chosen.start // len(SNIPS_INTENTS), chosen.stop // len(SNIPS_INTENTS)), []
    for intent in SNIPS_INTENTS:
        names = sorted({name for row in by_intent[intent] for name in row["slots"]})
        task = "Copy each slot's words from the request. A slot that the request doesn't fill is null."
        rows = [
            (row["text"], {name: row["slots"].get(name) for name in names})
            for row in by_intent[intent][share]
        ]
        fields = {name: {"type": ["string", "null"]} for name in names}
        jobs.append(Job(task, f"{task} The slots are: {', '.join(names)}. Reply as JSON.", fields, rows))
    _compare(server, jobs)


def _compare(server: Server, jobs: list[Job]) -> None:
    plain, single, packed = Score(), Score(), Score()
    for job in jobs:
        schema = {"type": "object", "properties": job.fields, "required": list(job.fields)}
        for text, right in job.rows:
            reply = server.ask(plain, job.prompt, text, schema | {"additionalProperties": False})
            _mark(plain, _parsed(reply), right)
    plain.show("plain prompt")
    for job in jobs:
        _run(server, job, single, batch=1)
    single.show_against(plain, "single Calls")
    for job in jobs:
        _run(server, job, packed)
    is_met = packed.right >= plain.right - 0.05 * plain.of and packed.requests * 5 <= plain.requests
    packed.show("default packing", "within 5 points", is_met)


def _run(server: Server, job: Job, score: Score, **limits: int) -> None:
    tool = {
        "description": job.description,
        "properties": {"message": "string"},
        "_output": {"properties": job.fields},
    }
    calls = [{"_tool": "extract", "message": "$" * text.startswith("$") + text} for text, _ in job.rows]
    result = server.run(score, {"tools": {"extract": tool}, "plan": calls}, 2000, **limits)
    for call, (_, right) in zip(result.calls, job.rows, strict=True):
        _mark(score, call.result, right)


def _parsed(reply: str) -> Any:
    try:
        return json.loads(reply)
    except ValueError:
        return None


def _mark(score: Score, answer: dict[str, str | None] | None, right: dict[str, str | None]) -> None:
    for name, value in right.items():
        score.mark(answer is not None and _folded(answer.get(name)) == _folded(value))


def _folded(value: str | None) -> str:
    return (value or "").strip().casefold()
