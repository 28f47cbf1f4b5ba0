"""An agent's first turn, on cases from the Berkeley Function Calling Leaderboard. Only Calls that ran count."""

import json
import re
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any

import agentrun
from benchmarks.accuracy.asking import Score, Server
from benchmarks.figures import show

Calls = list[tuple[str, dict[str, Any]]]

_TYPES = {"dict": "object", "float": "number", "tuple": "array"}
_PLAIN_PROMPT = """You can call these tools:
<tools>{}</tools>

Answer the question by making one or more calls, in exactly this format and with no other text:
<tool_call>[
{{"name": "func_name1", "arguments": {{"argument1": "value1", "argument2": "value2"}}}},
... (more tool calls as required)
]</tool_call>"""


def _compare(kind: str, server: Server, data: Path, chosen: slice) -> None:
    agentrun.Activity.register("do_nothing", lambda **_: "done")
    cases = [
        json.loads(line) for line in (data / f"bfcl-{kind}.jsonl").read_text("utf-8").splitlines()[chosen]
    ]
    plain, ours, early_answers = Score(), Score(), 0
    for case in cases:
        functions = [each | {"parameters": _json_schema(each["parameters"])} for each in case["functions"]]
        listed = json.dumps([{"type": "function", "function": each} for each in functions])
        reply = server.ask(plain, _PLAIN_PROMPT.format(listed), case["question"])
        plain.mark(_are_right(_calls_in(reply), case["answer"]))

        tools = {
            each["name"]: each["parameters"] | {"description": each["description"], "_activity": "do_nothing"}
            for each in functions
        }
        plan = {"tools": tools, "context": [{"type": "text", "text": case["question"]}], "output": "string"}
        result = server.run(ours, plan, 400, turns=1)
        ours.mark(
            _are_right([(c.tool, c.params) for c in result.calls if c.status == "done"], case["answer"])
        )
        early_answers += any(solution.calls and solution.output is not None for solution in result.solutions)
    plain.show("plain prompt")
    ours.show_against(plain, "agentrun")
    show("  answers written beside Calls", f"{early_answers} of {len(cases)}")


multiple, parallel, irrelevance = (
    partial(_compare, kind) for kind in ("multiple", "parallel", "irrelevance")
)


def _json_schema(written: dict[str, Any]) -> dict[str, Any]:
    """The data has its own names for types, and some defaults of the wrong type."""
    schema = {key: value for key, value in written.items() if key not in ("type", "optional", "default")}
    if (kind := written.get("type", "any")) != "any":
        schema["type"] = _TYPES.get(kind, kind)
    if "items" in schema:
        schema["items"] = _json_schema(schema["items"])
    if "properties" in schema:
        schema["properties"] = {name: _json_schema(part) for name, part in schema["properties"].items()}
        schema.setdefault("required", [])
    return schema


def _calls_in(reply: str) -> Calls:
    try:
        listed = json.loads(reply[reply.index("[") : reply.rindex("]") + 1])
        return [(call["name"], dict(call["arguments"])) for call in listed]
    except (ValueError, LookupError, TypeError):
        return []


def _are_right(calls: Calls, answer: list[dict[str, Any]]) -> bool:
    """Whether they are the expected Calls, in any order."""
    expected = [item for call in answer for item in call.items()]
    return len(calls) == len(expected) and any(
        all(name == wanted and _fits(params, allowed) for (name, params), (wanted, allowed) in pairs)
        for pairs in (zip(order, expected, strict=True) for order in permutations(calls))
    )


def _fits(params: dict[str, Any], allowed: dict[str, list[Any]]) -> bool:
    """An answer lists each parameter's right values, where "" means that it may be left out."""
    return params.keys() <= allowed.keys() and all(
        any(_is_same(params[name], option) for option in options) if name in params else "" in options
        for name, options in allowed.items()
    )


def _is_same(value: Any, option: Any) -> bool:
    if isinstance(value, dict) and isinstance(option, dict):
        return _fits(value, option)
    if isinstance(value, list) and isinstance(option, list):
        return len(value) == len(option) and all(map(_is_same, value, option))
    if isinstance(value, str) and isinstance(option, str):
        return _bare(value) == _bare(option)
    return bool(value == option)


def _bare(text: str) -> str:
    return re.sub(r"[ ,./\-_*^]", "", text).lower()
