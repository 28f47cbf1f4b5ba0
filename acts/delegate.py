"""The Delegate Act: a Tool that runs in a context of its own.

The Tool took over its delegate's `input` and `output` when the plan loaded. Nothing else of it is shown.
"""

from agentrun.acts.activity import describe_result
from agentrun.acts.tool import rewrite_calls
from agentrun.schemas.handler import Handler
from agentrun.schemas.messages import Message
from agentrun.schemas.request import Request
from agentrun.schemas.shapes import schema_at
from agentrun.schemas.values import Json, JsonObject, merge


@Handler.register("delegate")
def delegate(message: Message, request: Request) -> Request:
    return rewrite_calls(
        request,
        lambda tool, call: describe_result(tool, call) if tool.delegate and not tool.activity else call,
    )


def input_for(params: JsonObject, scoped: JsonObject, schema: Json) -> JsonObject:
    """The parameters, over as much of the scoped input as a schema has room for."""
    beneath = scoped.get("input", {})
    fitting = {key: value for key, value in beneath.items() if schema_at(schema, (key,)) is not False}
    merged: JsonObject = merge(fitting, params)
    return merged
