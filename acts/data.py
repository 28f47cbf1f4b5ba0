"""The Data Act: values of one kind, shown once with their schema."""

import re
from collections.abc import Iterable
from hashlib import sha256
from typing import Final

from agentrun.schemas.definitions import definitions_of, embed, resolve, walk
from agentrun.schemas.handler import Handler
from agentrun.schemas.messages import Data, Message
from agentrun.schemas.request import Attachment, Request
from agentrun.schemas.shapes import schema_at
from agentrun.schemas.values import (
    DataPath,
    Json,
    JsonObject,
    merge,
    replace_at,
    spell,
    strings_in,
    to_compact_json,
    to_json,
)

_DATA_URL: Final = re.compile(r"data:([\w.+-]+/[\w.+-]+)?[^,]{0,200},")
_VERBS: Final = {"set": "=", "push": "gained the item", "concat": "was extended with"}


@Handler.register("data")
def data(message: Data, request: Request) -> Request:
    return show(message, request)


def show(message: Data, request: Request) -> Request:
    if message.data == {} and not (message.call or message.schema_ or message.description):
        return request
    value, request = attach(message.data, message.schema_, request)
    lines = [f"{heading(message, (message.kind, *message.path))} {to_json(value)}", message.description]
    if message.schema_ and not (request.is_short and _is_evident(message)):
        lines.append(f"Schema: {to_compact_json(message.schema_)}")
    return request.with_text("\n".join(filter(None, lines)))


def _is_evident(message: Data) -> bool:
    """Whether the input's schema says nothing that its values don't show. Nothing can be written there."""
    if message.kind != "input" or not isinstance(message.data, dict):
        return False
    is_described = any("description" in part or "title" in part for part in walk(message.schema_))
    return not is_described and message.schema_.get("properties", {}).keys() <= message.data.keys()


def heading(message: Data, path: DataPath) -> str:
    owner = "" if message.instance is None else f"Instance {to_json(message.instance)}: "
    verb = _VERBS.get(message.method, "was merged with") if message.turn is not None else "="
    return f"{owner}†{spell(path)} {verb}"


def is_data_url(text: str) -> bool:
    return bool((match := _DATA_URL.match(text)) and (match[1] or " " not in match[0]))


def attach(value: Json, schema: Json, request: Request) -> tuple[Json, Request]:
    """Put a label in the place of each file in a value, and send the file beside the text."""
    if not isinstance(value, str | list | dict) or '"data:' not in to_compact_json(value):
        return value, request
    for position, text in list(strings_in(value)):
        if (match := _DATA_URL.match(text)) and _is_file(
            schema_at(schema or {}, tuple(map(str, position))), match
        ):
            label = f"[attachment {sha256(text.encode()).hexdigest()[:8]}]"
            request = request.with_attachment(Attachment(label, match[1] or "text/plain", text))
            value = replace_at(value, position, label)
    return value, request


def _is_file(schema: Json, url: re.Match[str]) -> bool:
    schema = resolve(schema, definitions_of(schema))
    if isinstance(schema, dict) and schema.get("format") == "data-url":
        return True
    # Even where text is expected: no model can read base64, and one that can't take the file then says so.
    return url[0].startswith(("data:image/", "data:application/pdf")) and url[0].endswith(";base64,")


def merged(context: Iterable[Message]) -> list[Message]:
    """The context with the Data messages of each kind and instance merged into the first of them."""
    messages: list[Message] = []
    places: dict[tuple[str, str | None], tuple[int, Data]] = {}
    for message in context:
        if not isinstance(message, Data):
            messages.append(message)
            continue
        place, first = places.get((message.kind, message.instance), (len(messages), None))
        joined = message if first is None else _joined(first, message)
        messages[place : place + 1] = [joined]
        places[message.kind, message.instance] = place, joined
    return messages


def _joined(first: Data, second: Data) -> Data:
    data = merge(first.data, second.data) if "data" in second.model_fields_set else first.data
    description = "\n".join(dict.fromkeys(filter(None, [first.description, second.description]))) or None
    schema = _joined_schema(first.schema_, second.schema_) if first.schema_ and second.schema_ else None
    schema = schema or first.schema_ or second.schema_
    return first.model_copy(update={"data": data, "description": description, "schema_": schema})


def _joined_schema(first: JsonObject, second: JsonObject) -> JsonObject:
    definitions: JsonObject = {}
    first, second = embed(first, definitions), embed(second, definitions)
    joined: JsonObject = merge(first, second)
    if "required" in joined:
        joined["required"] = list(dict.fromkeys([*first.get("required", ()), *second.get("required", ())]))
    return joined | ({"$defs": definitions} if definitions else {})
