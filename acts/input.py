"""The Input Act: read-only data that a run starts with."""

from agentrun.acts.data import show
from agentrun.schemas.errors import Mistake
from agentrun.schemas.handler import Handler
from agentrun.schemas.messages import Input
from agentrun.schemas.request import Request
from agentrun.schemas.validation import Validator, about, with_defaults
from agentrun.schemas.values import Json


@Handler.register("input")
def input(message: Input, request: Request) -> Request:
    return show(message, request)


def accept(given: Json, validator: Validator | None) -> tuple[Json, list[Mistake]]:
    """The input with its defaults filled in, and what is wrong with it."""
    if validator is None:
        return given, []
    filled = with_defaults(given, validator.schema) if validator.has_defaults else given
    return filled, [about("input", mistake) for mistake in validator.mistakes(filled)]
