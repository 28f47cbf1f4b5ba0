"""The Scopes Act: an allow-list of the data that a Call may see."""

from collections.abc import Iterable

from agentrun.acts.expressions import Reference
from agentrun.acts.syntax import AUTHOR, PRIVATE_KINDS
from agentrun.acts.tool import rewrite_calls, with_meta
from agentrun.schemas.errors import Mistake
from agentrun.schemas.handler import Handler
from agentrun.schemas.messages import Message
from agentrun.schemas.request import Request
from agentrun.schemas.values import MISSING, DataPath, Json, JsonObject, merge, nest, quote


@Handler.register("scopes")
def scopes(message: Message, request: Request) -> Request:
    return rewrite_calls(
        request, lambda tool, call: with_meta(tool, call, _scopes=None) if "_scopes" in tool.choices else call
    )


def parse_scope(text: str) -> DataPath:
    scope = AUTHOR.expression(text if text.startswith(("†", "$")) else f"†{text}")
    if not isinstance(scope, Reference) or scope.tail:
        raise Mistake(f"a scope is a kind or a plain path, not {quote(text)}")
    if scope.path[0] in PRIVATE_KINDS:
        raise Mistake(f"†{scope.path[0]} can't be a scope", "pass the variable as a parameter")
    return scope.path


def scoped_data(found: Iterable[tuple[DataPath, Json]]) -> JsonObject:
    """The data that some scopes show, by kind. A scope inside another adds nothing."""
    values = {path: value for path, value in found if value is not MISSING}
    data: JsonObject = {}
    for path, value in values.items():
        if not any(path[:length] in values for length in range(1, len(path))):
            data = merge(data, nest(path, value))
    return data
