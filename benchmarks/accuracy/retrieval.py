"""Search: one passage for each Banking77 intent, made of three training sentences."""

import csv
import random
from collections import defaultdict
from pathlib import Path

import agentrun
from benchmarks.accuracy.asking import Server
from benchmarks.figures import empty_folder, show
from tests.embedding import MINILM

_PLAN = {
    "documents": ["intents"],
    "input": {"properties": {"texts": "string[]"}},
    "plan": [
        {
            "_tool": "std.search",
            "_each": "†input.texts",
            "query": "†item",
            "limit": 3,
            "_outputPath": "†state.found",
        }
    ],
    "return": "†state.found",
}


def top_three(server: Server, data: Path, chosen: slice, seeds: int = 5) -> None:
    """It asks no chat model. The files are named by number, so that an intent's name gives nothing away."""
    by_intent, rows = defaultdict(list), rows_in(data / "banking77-test.csv")[chosen]
    for row in rows_in(data / "banking77-train.csv"):
        by_intent[row["intent"]].append(row["text"])
    names = {intent: f"intents/{number}.txt" for number, intent in enumerate(by_intent)}
    for name, keys in {"words": {}, "words and meaning": {"embeddings": MINILM}}.items():
        shares = []
        for seed in range(seeds):
            with empty_folder() as shell:
                chance = random.Random(seed)
                shell.write({names[i]: " ".join(chance.sample(texts, 3)) for i, texts in by_intent.items()})
                found = agentrun.run(_PLAN | keys, {"texts": [row["text"] for row in rows]}).output
            hits = [
                names[row["intent"]] in [p["source"] for p in top]
                for row, top in zip(rows, found, strict=True)
            ]
            shares.append(sum(hits) / len(hits))
        mean, target = sum(shares) / seeds, "at least 85%" if keys else ""
        show(
            f"in the top three by {name} ({min(shares):.1%} to {max(shares):.1%})",
            f"{mean:.1%}",
            target,
            not keys or mean >= 0.85,
        )


def rows_in(file: Path) -> list[dict[str, str]]:
    with file.open(encoding="utf-8", newline="") as opened:
        return list(csv.DictReader(opened))
