"""The Instancing Act: one Call for many items, and one context for many instances."""

from collections.abc import Iterable

from agentrun.acts.tool import NOTES, REFERENCE, explain_calls, rewrite_calls, shared, with_meta
from agentrun.schemas.definitions import definitions_of
from agentrun.schemas.handler import Handler
from agentrun.schemas.messages import Data, Message
from agentrun.schemas.request import Request
from agentrun.schemas.values import JsonObject


@Handler.register("instancing")
def instancing(message: Message, request: Request) -> Request:
    offered: JsonObject = {}
    if REFERENCE in definitions_of(request.schema):
        offered["_each"] = shared(REFERENCE)
        request = explain_calls(request, NOTES["_each"])
    if instances := instances_in(request.context):
        offered["_instance"] = {"type": "string", "enum": instances}
        request = explain_calls(
            request,
            "_instance aims a Call at one instance's data. Without it, a Call acts on the global data.",
        )
    return rewrite_calls(request, lambda tool, call: with_meta(tool, call, **offered))


def instances_in(context: Iterable[Message]) -> list[str]:
    named = (message.instance for message in context if isinstance(message, Data))
    return [instance for instance in dict.fromkeys(named) if instance is not None]
