"""The Activity Act: where code will run, the model is told what comes back and can't write it."""

from agentrun.acts.tool import rewrite_calls, without_output
from agentrun.schemas.handler import Handler
from agentrun.schemas.messages import Message
from agentrun.schemas.request import Request
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import JsonObject, to_compact_json


@Handler.register("activity")
def activity(message: Message, request: Request) -> Request:
    return rewrite_calls(request, lambda tool, call: describe_result(tool, call) if tool.activity else call)


def describe_result(tool: Tool, call: JsonObject) -> JsonObject:
    return without_output(call, f"Returns: {to_compact_json(tool.output)}" if tool.output else "")
