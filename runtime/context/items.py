"""A plan's Tools and messages, as the loader's items."""

from collections.abc import Iterator
from typing import Final

from agentrun.acts.digest import READ
from agentrun.acts.loader import LoadConditions
from agentrun.acts.loop import LOAD
from agentrun.acts.tool import IMPLIED
from agentrun.runtime.builtin.skills import Skill
from agentrun.runtime.core.program import Program
from agentrun.runtime.support.tokens import count_tokens
from agentrun.schemas.loader import Item
from agentrun.schemas.messages import Data, Message, Text
from agentrun.schemas.values import to_compact_json

_ALWAYS_OFFERED: Final = frozenset({LOAD, READ})
_SHOW_NOTHING: Final = frozenset({"embeddings", "plan", "request", "tool", *IMPLIED})
_TOKENS_OF_META_PROPERTIES: Final = 115


def tool_items(program: Program, conditions: LoadConditions) -> Iterator[Item]:
    for name, tool in program.offered.items():
        if name not in _ALWAYS_OFFERED and not (tool.supplier and tool.load is None):
            text = f"{name}{tool.description}{to_compact_json([tool.open_parameters, tool.output])}"
            yield conditions.item_for(tool, name, count_tokens(text) + _TOKENS_OF_META_PROPERTIES)


def message_item(message: Message, place: int, conditions: LoadConditions) -> Item | None:
    """Data is decided value by value, unless it has a `_load` of its own."""
    is_plain_data = isinstance(message, Data) and message.load in (None, "full", "digest")
    if not message.enabled or message.type in _SHOW_NOTHING or is_plain_data:
        return None
    text = message.text if isinstance(message, Text) else message.body if isinstance(message, Skill) else ""
    return conditions.item_for(message, message.name or f"{message.type} #{place}", count_tokens(text))
