"""A random run is stopped at each write to its journal, and resumed. Set SEEDS to try more runs."""

import json
import os
import random
import sqlite3
import zlib
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import anyio
import pytest

import agentrun
from agentrun import Activity, Call, events
from agentrun.runtime.journal.store import Store
from tests.journal.random_runs import Author


@dataclass
class World:
    """What happens outside the store, and so outlasts a crash."""

    store: str
    activities: list = field(default_factory=list)
    latent: list = field(default_factory=list)
    turns: int = 0
    asked: list = field(default_factory=list)

    def hear(self, event):
        if isinstance(event, events.RequestStarted):
            self.turns += event.purpose == "turn"
            self.latent += event.calls if event.purpose == "latent" else ()

    def finish(self, start, *arguments, **options):
        options |= {"store": self.store, "on_event": self.hear}
        result = start(*arguments, **options)
        while result.status == "waiting":
            question = result.waiting[-1]
            self.asked.append(question)
            is_unwanted = "rejected" in question.call.params["name"] and question.kind == "approve"
            decide = agentrun.reject if is_unwanted else agentrun.approve
            result = decide(result.id, question.call.id, store=self.store, on_event=self.hear)
        return result


class Crashes:
    """Before each write, keeps the store as a crash would leave it, with the activities that had started."""

    def __init__(self, world, monkeypatch):
        self.left = []
        transaction = Store.transaction

        @contextmanager
        def watched(store, **options):
            if store.path.name == world.store and store.db.execute("PRAGMA user_version").fetchone()[0]:
                self.left.append((store.db.serialize(), list(world.activities)))
            with transaction(store, **options) as db:
                yield db

        monkeypatch.setattr(Store, "transaction", watched)


def stored(store, kind):
    with closing(sqlite3.connect(store)) as db:
        return db.execute("SELECT key, data FROM events WHERE kind = ?", (kind,)).fetchall()


def outline(result):
    calls = [(call.id, call.tool, call.status, call.result, call.error) for call in result.calls]
    return result.status, result.output, result.state, calls, [each.properties for each in result.solutions]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "7"))))
def test_a_run_stopped_at_any_write_ends_as_an_unbroken_one(shell, monkeypatch, seed):
    chance = random.Random(seed)
    shell.write(Author(chance).files)
    world = whole = World("whole.db")

    @Activity.register
    async def work(name: str, value: Any, call: Call) -> str:
        world.activities.append(call)
        for _ in range(chance.choice([0, 2, 10, 30])):
            await anyio.lowlevel.checkpoint()
        if "fails" in name and value != 2:
            raise ValueError(name)
        return f"{name} made {zlib.crc32(json.dumps(value, sort_keys=True).encode())}"

    crashes = Crashes(whole, monkeypatch)
    expected = whole.finish(agentrun.run, "plan.json", {"items": [1, 2, 3]}, model="script:script.json")
    assert expected.status == "done"

    for number, (content, started) in enumerate(crashes.left[1:]):
        world = World(f"{number}.db")
        Path(world.store).write_bytes(content)
        final = {key for key, data in stored(world.store, "outcome") if '"error"' not in data}
        final |= {key for key, _ in stored(world.store, "handled")}
        answered = {key for key, _ in stored(world.store, "answer")}
        turns = len(stored(world.store, "script"))
        thoughts = sum('"value":"a thought"' in data for _, data in stored(world.store, "outcome"))

        assert outline(world.finish(agentrun.resume)) == outline(expected), f"stopped at write {number}"

        keys = [call.key.removeprefix(f"{expected.id}-") for call in world.activities]
        assert not final.intersection(keys)
        assert {call.key for call in started + world.activities} == {call.key for call in whole.activities}
        assert (turns + world.turns, thoughts + len(world.latent)) == (whole.turns, len(whole.latent))
        asked = [question.call.key for question in world.asked if question.kind == "approve"]
        assert not answered & {key.removeprefix(f"{expected.id}-") + "?" for key in asked}
        charged = {call.key for call in started if "charge" in call.tool}
        repeats = {question.call.key for question in world.asked if question.kind == "repeat"}
        assert charged & {call.key for call in world.activities} <= repeats
