"""What a turn is about, as text to search for."""

from collections.abc import Iterable, Iterator, Mapping

from agentrun.schemas.messages import Data, Message, Text
from agentrun.schemas.request import Request
from agentrun.schemas.values import Json


def queries_of(request: Request) -> list[str]:
    return queries_in(request.context, request.data)


def queries_in(context: Iterable[Message], data: Mapping[str, Json]) -> list[str]:
    """The input, and each instance's. With none, the plan's own text. They stay the same from turn to turn."""
    opening = [message for message in context if message.turn is None]
    inputs = [m.data for m in opening if isinstance(m, Data) and m.kind == "input" and m.instance is not None]
    texts = ("\n".join(_wording(input)) for input in [data.get("input"), *inputs])
    if queries := [text for text in texts if text.strip()]:
        return queries
    said = [message for message in opening if isinstance(message, Text)]
    return ["\n".join(message.text for message in [m for m in said if m.role == "user"] or said)]


def _wording(value: Json) -> Iterator[str]:
    """Short values come first, since a query is cut, and a question is shorter than what is pasted beside it."""
    pending, found = [value], []
    for item in pending:
        if isinstance(item, dict | list):
            pending += item.values() if isinstance(item, dict) else item
        elif item is not None and not isinstance(item, bool):
            found.append(str(item))
    return (text for text in sorted(found, key=len) if not (text.startswith("data:") and ";base64," in text))
