"""Estimates of size in tokens, for when no provider has counted."""

from typing import Final

from agentrun.schemas.request import Request
from agentrun.schemas.values import to_compact_json

_BYTES_PER_TOKEN: Final = 4
_PER_MESSAGE: Final = 4
_PER_ATTACHMENT: Final = 1500


def count_tokens(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return -(-size // _BYTES_PER_TOKEN)


def count_request(request: Request) -> int:
    messages = sum(count_tokens(message["content"]) + _PER_MESSAGE for message in request.messages)
    return (
        messages + count_tokens(to_compact_json(request.schema)) + _PER_ATTACHMENT * len(request.attachments)
    )
