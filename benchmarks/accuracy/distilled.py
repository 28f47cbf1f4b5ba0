"""A classifier from 3,000 of Banking77's training rows, on its test rows. A stand-in answers the rest."""

import random
import time
from pathlib import Path
from statistics import median

import agentrun
from benchmarks.accuracy.asking import Server
from benchmarks.accuracy.retrieval import rows_in
from benchmarks.figures import empty_folder, show

_NONE = "left_to_the_model"


def coverage(server: Server, data: Path, chosen: slice) -> None:
    """It asks no chat model. The stand-in gives a label that no row has, which tells its answers apart."""
    training, rows = (rows_in(data / f"banking77-{part}.csv") for part in ("train", "test"))
    random.Random(2026).shuffle(rows := rows[chosen])
    tool = {
        "properties": {"text": "string"},
        "_output": [*sorted({row["intent"] for row in training}), _NONE],
    }
    plan = {
        "input": {"properties": {"text": "string"}},
        "tools": {"sort": tool | {"_classifier": "sort.json"}},
        "plan": [{"_tool": "sort", "text": "†input.text", "_outputPath": "†state.intent"}],
        "return": "†state.intent",
    }
    with empty_folder() as shell:
        shell.write({"plan.json": plan, "script.json": {"latent": [{"_output": _NONE}]}})
        shell.write({"train.json": random.Random(2026).sample(training, 3000), "test.json": rows})
        print(shell("distill", "plan.json", "sort", "--rows", "train.json", "-o", "sort.json").out)
        printed = shell(
            "plan.json", "--each", "test.json", "-m", "script:script.json", "--trace", "trace.jsonl", "-q"
        ).lines
        covered = [
            (row, line["output"]) for row, line in zip(rows, printed, strict=True) if line["output"] != _NONE
        ]
        share, agreement = (
            len(covered) / len(rows),
            sum(row["intent"] == said for row, said in covered) / len(covered),
        )
        requests = shell.read("trace.jsonl").count("\n")
        show(f"covered, of {len(rows):,} test rows", f"{share:.1%}", "at least 70%", share >= 0.7)
        show("  agreement on those", f"{agreement:.1%}", "at least 95%", agreement >= 0.95)
        show("  the batch's requests", f"{requests:,}", f"under {len(rows) // 20}", requests < len(rows) / 20)
        loaded, times = agentrun.load("plan.json"), []
        for row, _ in covered[:200]:
            began = time.perf_counter()
            loaded.run({"text": row["text"]}, model="script:script.json")
            times.append(time.perf_counter() - began)
        show(
            "  a whole run of one covered row",
            f"{median(times) * 1000:.1f} ms",
            "under 20 ms",
            median(times) < 0.02,
        )
