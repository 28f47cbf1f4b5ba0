"""What each Act does to a Request. With UPDATE=1, the snapshots and docs/acts.md are written afresh."""

import json
import os
import re
from pathlib import Path

import pytest

from agentrun import Handler, events
from tests.command import ROOT

PAGE = ROOT / "docs" / "acts.md"
LOOKUP = {"add": {"description": "Add one.", "properties": {"a": "integer"}, "_output": "integer"}}
EXAMPLES = {
    "request": {"output": {"properties": {"total": "number"}}},
    "tool": {"tools": LOOKUP},
    "call": {"tools": LOOKUP},
    "activity": {"tools": LOOKUP},
    "variables": {"tools": LOOKUP},
    "output": {"tools": LOOKUP},
    "expressions": {"tools": LOOKUP},
    "instancing": {"tools": LOOKUP, "context": [{"type": "input", "_instance": name} for name in "ab"]},
    "scopes": {"tools": {"add": {"properties": {"a": "integer", "_scopes": {"items": ["input"]}}}}},
    "delegate": {"tools": {"child": {"_delegate": "child.yaml"}}},
    "advisor": {"advisors": {"risk": {"role": "Find faults.", "on": "request"}}},
    "meta": {"meta": {"domain": "shop", "path": "/refunds", "version": "1.2"}},
    "data": {"context": [{"type": "data", "kind": "user", "data": {key: 1}} for key in "ab"]},
    "input": {"input": {"properties": {"n": {"default": 1}}}},
    "state": {"state": {"properties": {"seen": {"default": []}}}},
    "plan": {"plan": [{"_tool": "add", "a": 1}], "output": "string"},
    "latent": {"tools": {"rate": {"properties": {"text": "string"}, "_output": [1, 2, 3]}}}
    | {"plan": [{"_tool": "rate", "text": text} for text in ("Good", "Bad")]},
}


def first_request(bench, plan):
    ended = []
    bench.write({"child.yaml": "{input: {properties: {q: string}}, output: integer, return: 1}"})
    bench.run(plan, turns=["{}"], limits={"turns": 1}, on_event=ended.append)
    return next(event for event in ended if isinstance(event, events.RequestEnded))


def outline(schema):
    """A line for each property, for each field of each Tool's Calls, and for each shared definition."""
    places = {f"$defs.{name}": part for name, part in schema.get("$defs", {}).items()}
    for name, part in schema["properties"].items():
        for call in part["items"]["anyOf"] if name == "calls" else ():
            tool = call["properties"]["_tool"]["const"]
            places |= {f"{tool}.{key}": field for key, field in call["properties"].items()}
            places |= {f"{tool} (order)": list(call["properties"])[:2], tool: call.get("description")}
        places |= {} if name == "calls" else {name: part}
    return [
        f"{place}: {json.dumps(part, ensure_ascii=False)}"
        for place, part in places.items()
        if part and "std.read" not in place
    ]


def difference(act, request):
    change = next(change for change in request.changes if change.type == act)
    before, after = map(outline, change.schemas)
    start = sum(other.added for other in request.changes[: request.changes.index(change)])
    added = request.exchange["messages"][start : start + change.added]
    lines = [f"- {line}" for line in before if line not in after]
    lines += [f"+ {line}" for line in after if line not in before]
    lines = [line for line in lines if "(order)" not in line or act == "call"]
    lines += [f"+ [{each['role']}] {line}" for each in added for line in each["content"].split("\n") if line]
    return dict(zip(("before", "after"), change.schemas, strict=True)), "".join(f"{line}\n" for line in lines)


@pytest.mark.parametrize("act", EXAMPLES)
def test_the_schema_before_and_after(bench, act):
    schemas, shown = difference(act, first_request(bench, EXAMPLES[act]))
    snapshot, page = Path(__file__).with_name("snapshots") / f"{act}.json", PAGE.read_text(encoding="utf-8")
    section = re.search(rf"^## {act.title()}\n(?:(?!^## ).)*?```diff\n(.*?)```", page, re.M | re.S)
    if os.environ.get("UPDATE"):
        snapshot.write_text(json.dumps(schemas, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
        PAGE.write_text(page[: section.start(1)] + shown + page[section.end(1) :], encoding="utf-8")
        return
    assert json.dumps(schemas) == json.dumps(json.loads(snapshot.read_bytes()))
    assert section[1] == shown != ""


@pytest.mark.parametrize("act", sorted(EXAMPLES.keys() - {"latent"}))
def test_it_can_be_switched_off(bench, act):
    plan = EXAMPLES[act] | {"context": [*EXAMPLES[act].get("context", ()), {"type": act, "enabled": False}]}
    assert act not in [change.type for change in first_request(bench, plan).changes]


@pytest.mark.parametrize("act", EXAMPLES)
def test_it_can_be_replaced(bench, act):
    Handler.register(act, lambda message, request: request.with_text("from the replacement"))
    assert {"role": "user", "content": "from the replacement"} in first_request(
        bench, EXAMPLES[act]
    ).exchange["messages"]
