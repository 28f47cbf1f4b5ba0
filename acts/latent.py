"""Latent execution: a pack of Calls becomes one Request, with one property of `output` for each."""

from dataclasses import replace
from typing import Final

from agentrun.acts.packs import LatentCall, Pack, exactly, examples_of, keyed, with_calls
from agentrun.acts.short_answers import with_short_prompt
from agentrun.acts.tool import shared
from agentrun.schemas.definitions import definitions_of, embed
from agentrun.schemas.handler import Handler
from agentrun.schemas.request import Request
from agentrun.schemas.short import Finished
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import Json, JsonObject, clone, to_compact_json, to_json

_TASK: Final = (
    "You carry out Calls to the Tools below. Put the result of each Call under its key in `output`. "
    "Calls are independent: nothing in one bears on another."
)


@Handler.register("latent")
def latent(message: Pack, request: Request) -> Request:
    prompted = (
        with_short_prompt(message, request) if request.is_short else _with_full_prompt(message, request)
    )
    return _with_answers(message.calls, prompted)


def _with_full_prompt(pack: Pack, request: Request) -> Request:
    tools = {call.tool.name: call.tool for call in pack.calls.values()}
    plain = pack.plain and len(pack.calls) == 1
    if not plain:
        request = request.with_text("\n\n".join([_TASK, *map(_introduce, tools.values())]), "system")
    for tool in tools.values():
        for example, result in examples_of(tool):
            request = with_calls(keyed([example]), request, plain=plain)
            request = request.with_text(to_json({"output": {"c1": result}}), "assistant")
    return with_calls(pack.calls, request, plain=plain)


def _introduce(tool: Tool) -> str:
    heading = f"Tool {tool.name}: {tool.description}" if tool.description else f"Tool {tool.name}"
    properties = tool.open_parameters.get("properties")
    if not properties:
        return heading
    definitions = {"$defs": defined} if (defined := definitions_of(tool.parameters)) else {}
    return f"{heading}\nParameters: {to_compact_json(properties | definitions)}"


def _with_answers(calls: dict[str, LatentCall], request: Request) -> Request:
    definitions = dict(definitions_of(request.schema))
    results: JsonObject = {}
    for name, tool in {call.tool.name: call.tool for call in calls.values()}.items():
        results[name] = embed(clone(tool.result_schema), definitions)
        repeated = sum(call.tool.name == name for call in calls.values()) > 1
        if repeated and len(to_compact_json(results[name])) > 60:
            definitions[f"act-result-{len(results)}"] = results[name]
            results[name] = shared(f"act-result-{len(results)}")
    answer_schema = _answer_or_reason_schema if request.is_short else _answer_schema
    answers = {key: answer_schema(call, results[call.tool.name]) for key, call in calls.items()}
    return request.with_property("output", Finished(exactly(answers) | {"$defs": definitions}))


def _answer_schema(call: LatentCall, result: Json) -> Json:
    if not call.alternatives:
        return result
    pick = {"type": "string", "description": "The outcome that applies.", "enum": list(call.alternatives)}
    return exactly({"_outputPath": pick, "_output": result})


def _answer_or_reason_schema(call: LatentCall, result: Json) -> Json:
    """The full form doesn't offer to decline, since its wording is fixed. A reply may do it all the same."""
    if not call.declining:
        return _answer_schema(call, result)
    first, failed = call.declining
    reason = {"type": "string", "description": "Why not."}
    declining = exactly({"_outputPath": {"type": "string", "const": failed}, "_output": reason})
    declining["description"] = f"If it can't be done, or the outcome isn't {first}."
    return {
        "anyOf": [
            _answer_schema(replace(call, alternatives=call.alternatives or (first,)), result),
            declining,
        ]
    }
