"""`agentrun tune` on labels from Banking77, and on slots from SNIPS."""

import csv
import json
import random
import subprocess
import sys
from pathlib import Path
from typing import Any

from agentrun.runtime.files.yaml import dump_yaml
from benchmarks.accuracy.asking import Server
from benchmarks.accuracy.latent import BANKING_INTENTS

FOLDER = Path(".agentrun/tuning")
"""It keeps the plans, the traces and the store, so an interrupted measurement goes on."""


def labels(server: Server, data: Path, chosen: slice) -> None:
    with (data / "banking77-test.csv").open(encoding="utf-8", newline="") as file:
        rows = [
            {"message": row["text"], "intent": row["intent"]}
            for row in csv.DictReader(file)
            if row["intent"] in BANKING_INTENTS
        ]
    random.Random(2026).shuffle(rows)
    fields = {"intent": {"enum": BANKING_INTENTS}}
    _tune(server, "labels", "Say which intent the customer's message has.", fields, rows[chosen])


def slots(server: Server, data: Path, chosen: slice) -> None:
    """A row is right only if all of its slots are, in any case."""
    lines = map(json.loads, (data / "snips.jsonl").read_text("utf-8").splitlines())
    found = [line for line in lines if line["intent"] == "AddToPlaylist"]
    names = sorted({name for line in found for name in line["slots"]})
    rows = [{"message": line["text"]} | {name: line["slots"].get(name) for name in names} for line in found]
    task = "Copy each slot's words from the request. A slot that the request doesn't fill is null."
    fields = {name: {"type": ["string", "null"]} for name in names}
    _tune(server, "slots", task, fields, rows[chosen], *(f"--compare={name}=ignore-case" for name in names))


def _tune(server: Server, name: str, task: str, fields: Any, rows: list[Any], *flags: str) -> None:
    tool = {"description": task, "properties": {"message": "string"}, "_output": {"properties": fields}}
    plan = {
        "model": {
            "name": f"openai:{server.model}",
            "base_url": server.url,
            "temperature": 0,
            "max_tokens": 2000,
        },
        "limits": {"requests": 1, "batch": 1},  # On a CPU, a pack takes longer than its rows alone.
        "input": {"properties": {"message": "string"}},
        "tools": {"extract": tool},
        "plan": [{"_tool": "extract", "message": "†input.message", "_outputPath": "†state.found"}],
        "return": "†state.found",
    }
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / f"{name}.yaml").write_text(dump_yaml(plan), "utf-8")
    (FOLDER / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    files = [f"{name}.yaml", f"{name}.jsonl", "-o", f"{name}.tuned.yaml", "--trace", f"{name}.trace.jsonl"]
    sys.stdout.flush()
    subprocess.run(
        [Path(sys.executable).with_name("agentrun"), "tune", *files, *flags], cwd=FOLDER, check=True
    )
