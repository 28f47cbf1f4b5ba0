"""The Request Act: the caller's schema becomes the Solution's `output`."""

from typing import Final

from agentrun.acts.tool import shared, tools_in
from agentrun.schemas.definitions import embed
from agentrun.schemas.handler import Handler
from agentrun.schemas.messages import OutputRequest
from agentrun.schemas.request import Request
from agentrun.schemas.short import Finished
from agentrun.schemas.values import JsonObject, clone

ROW: Final = "act-row"
TEXT: Final = {"type": "string"}


@Handler.register("request")
def request(message: OutputRequest, request: Request) -> Request:
    definitions: JsonObject = {}
    schema = embed(clone(TEXT if message.schema_ is None else message.schema_), definitions)
    if message.rows:
        definitions[ROW] = schema
        rows = {row: shared(ROW) for row in message.rows}
        schema = {"type": "object", "description": "The output of each instance.", "properties": rows}
        schema |= {"required": list(rows), "additionalProperties": False}
    if message.key == "output" and (message.optional or tools_in(request.context)):
        about = "Your final answer, or null while you still need the results of Calls."
        schema = {"description": about, "anyOf": [schema, {"type": "null"}]}
    return request.with_property(message.key, Finished(schema | {"$defs": definitions}))
