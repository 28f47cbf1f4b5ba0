"""A provider that learns from examples, and writes what it is asked to `asked.jsonl`. The tests' plans import it.

A ticket's first word gives its topic. `pupil:small` knows only `crash`, and the first words of its examples.
`pupil:large` knows them all, at ten times the price. `pupil:muddled` knows them all, except in a pack.
"""

import json
import os
import re
import signal
from pathlib import Path

from agentrun import Finish, Model, Usage
from agentrun.acts.packs import Pack

TOPICS = {"crash": "bug", "refund": "billing", "how": "no", "hello": "007"}
ASKED = Path("asked.jsonl")


@Model.register("pupil")
class Pupil(Model):
    @property
    def priced(self):
        return self.settings.model != "free"

    async def stream(self, request):
        if request.purpose == "turn":
            yield json.dumps(turn(request))
            yield Finish()
            return
        if request.purpose == "judge":
            note({"judged": True})
            yield json.dumps({"output": {"score": 1, "reason": "It will do."}})
            yield Usage(requests=1, input_tokens=50, output_tokens=10, cost=60e-6)
            yield Finish()
            return
        name = self.settings.model
        calls = next(message for message in request.context if isinstance(message, Pack)).calls
        tool = calls["c1"].tool
        tickets = [call.params["ticket"] for call in calls.values()]
        shown = [example["ticket"] for example in tool.examples]
        note({"model": name, "tool": tool.name, "batch": tool.batch, "examples": shown, "tickets": tickets})
        known = {"crash": "bug"} | {e["ticket"].split()[0]: e["_output"]["topic"] for e in tool.examples}
        if name == "large" or (name == "muddled" and len(calls) == 1):
            known = TOPICS
        topics = [
            known.get(ticket.split()[0], "bug") if name != "muddled" or len(calls) == 1 else "bug"
            for ticket in tickets
        ]
        yield json.dumps(
            {"output": {key: {"topic": topic} for key, topic in zip(calls, topics, strict=True)}}
        )
        tokens = 40 + 10 * len(shown) + 10 * len(calls)
        cost = tokens * (1e-5 if name == "large" else 1e-6) if self.priced else None
        yield Usage(requests=1, input_tokens=tokens - len(calls), output_tokens=len(calls), cost=cost)
        yield Finish()


def turn(request):
    """An agent has its one row classified, and then repeats the topic."""
    row = re.search(r"\d+", json.dumps(request.schema["properties"]["output"]))[0]
    if request.turn == 1:
        call = {"_tool": "classify", "_instance": row, "ticket": "†input.ticket", "_outputPath": "†state.v"}
        return {"calls": [call], "output": None}
    topic = re.findall(r'"topic": ?"(\w+)"', request.messages[-1]["content"])[-1]
    return {"calls": [], "output": {row: {"topic": topic}}}


def note(request):
    """With STOP_AT=N:SIGNAL, the process is sent that signal during its Nth request."""
    with ASKED.open("a", encoding="utf-8") as file:
        file.write(json.dumps(request) + "\n")
    number, _, name = os.environ.get("STOP_AT", "0:").partition(":")
    if len(ASKED.read_text("utf-8").splitlines()) == int(number):
        os.kill(os.getpid(), signal.Signals[name])
