"""Latent execution: a pack of Calls becomes one Request, with one property of `output` for each."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import InstanceOf

from agentrun.acts.data import attach
from agentrun.acts.tool import shared
from agentrun.schemas.definitions import definitions_of, embed
from agentrun.schemas.handler import Handler
from agentrun.schemas.messages import Message
from agentrun.schemas.request import Request
from agentrun.schemas.short import Finished
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import Json, JsonObject, clone, to_compact_json, to_json, to_text


@dataclass(frozen=True, slots=True)
class LatentCall:
    tool: Tool
    params: JsonObject
    scoped: JsonObject = field(default_factory=dict)
    alternatives: Sequence[str] = ()
    """The output paths to pick from, if there is a choice."""
    complaint: str = ""
    """What was wrong with the last answer."""
    left_out: tuple[str, ...] = ()
    """The plan's messages that aren't loaded for it, by name. All the Calls of a pack agree on these."""


class Pack(Message):
    type: str = "latent"
    calls: dict[str, InstanceOf[LatentCall]]
    """By key: `c1`, `c2` and so on."""
    plain: bool = False
    """Lay one Call out as an instruction followed by its text, which small models follow best."""


def keyed(calls: Sequence[LatentCall]) -> dict[str, LatentCall]:
    return {f"c{number}": call for number, call in enumerate(calls, 1)}


@Handler.register("latent")
def latent(message: Pack, request: Request) -> Request:
    tools = {call.tool.name: call.tool for call in message.calls.values()}
    plain = message.plain and len(message.calls) == 1
    if not plain:
        request = request.with_text("\n\n".join([_TASK, *map(_introduce, tools.values())]), "system")
    for tool in tools.values():
        for example in tool.examples:
            params = {key: value for key, value in example.items() if key != "_output"}
            request = _with_calls(keyed([LatentCall(tool, params)]), plain, request)
            request = request.with_text(to_json({"output": {"c1": example["_output"]}}), "assistant")
    return _with_answers(message.calls, _with_calls(message.calls, plain, request))


_TASK = (
    "You carry out Calls to the Tools below. Put the result of each Call under its key in `output`. "
    "Calls are independent: nothing in one bears on another."
)


def _introduce(tool: Tool) -> str:
    heading = f"Tool {tool.name}: {tool.description}" if tool.description else f"Tool {tool.name}"
    properties = tool.open_parameters.get("properties")
    if not properties:
        return heading
    definitions = {"$defs": defined} if (defined := definitions_of(tool.parameters)) else {}
    return f"{heading}\nParameters: {to_compact_json(properties | definitions)}"


def _with_calls(calls: dict[str, LatentCall], plain: bool, request: Request) -> Request:
    lines: list[str] = []
    scopes = [call.scoped for call in calls.values()]
    common = {kind: data for kind, data in scopes[0].items() if all(s.get(kind) == data for s in scopes[1:])}
    if common:
        shown, request = attach(common, None, request)
        lines.append(f"Context: {to_json(shown)}")
    for key, call in calls.items():
        params, request = attach(call.params, call.tool.parameters, request)
        if plain:
            lines.insert(0, f"{call.tool.description or call.tool.name}\n")
            lines += [f"{name}: {to_text(value)}" for name, value in params.items()]
        else:
            lines.append(f"{key}: {call.tool.name} {to_json(params)}")
        if own := {kind: data for kind, data in call.scoped.items() if kind not in common}:
            shown, request = attach(own, None, request)
            lines.append(f"Context for {key} alone: {to_json(shown)}")
        if call.complaint:
            lines.append(f"Your last answer for {key} was not accepted: {call.complaint}")
    return request.with_text("\n".join(lines))


def _with_answers(calls: dict[str, LatentCall], request: Request) -> Request:
    definitions = dict(definitions_of(request.schema))
    results: JsonObject = {}
    for name, tool in {call.tool.name: call.tool for call in calls.values()}.items():
        results[name] = embed(clone(tool.result_schema), definitions)
        repeated = sum(call.tool.name == name for call in calls.values()) > 1
        if repeated and len(to_compact_json(results[name])) > 60:
            definitions[f"act-result-{len(results)}"] = results[name]
            results[name] = shared(f"act-result-{len(results)}")
    answers = {key: _answer_schema(call, results[call.tool.name]) for key, call in calls.items()}
    return request.with_property("output", Finished(_exactly(answers) | {"$defs": definitions}))


def _answer_schema(call: LatentCall, result: Json) -> Json:
    if not call.alternatives:
        return result
    pick = {"type": "string", "description": "The outcome that applies.", "enum": list(call.alternatives)}
    return _exactly({"_outputPath": pick, "_output": result})


def _exactly(properties: JsonObject) -> JsonObject:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
