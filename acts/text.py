"""Text, which is shown as it is."""

from agentrun.schemas.handler import Handler
from agentrun.schemas.messages import System, Text
from agentrun.schemas.request import Request


@Handler.register("text")
def text(message: Text, request: Request) -> Request:
    return request.with_text(message.text, message.role)


@Handler.register("system")
def system(message: System, request: Request) -> Request:
    return request.with_text(message.text, message.role)
