"""The built-in policy: which Tools, messages and values a turn shows, and in how much detail."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Final

from agentrun.acts.expressions import holds
from agentrun.acts.syntax import AUTHOR
from agentrun.schemas.loader import LEVELS, ON_DEMAND, Decision, Item, Loader, is_condition
from agentrun.schemas.messages import Message, Text
from agentrun.schemas.outcome import Failure
from agentrun.schemas.settings import Window
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import Json, JsonObject, strings_in

_SHORTEST_REPEAT: Final = 16
"""Below this many tokens, saying that a value is repeated costs as much as repeating it."""


class LoadConditions:
    """What `_load` and `_keywords` are decided by. With instances, it is enough that one of them says so."""

    def __init__(self, views: Sequence[JsonObject], asked: Collection[str]) -> None:
        self._views, self._asked = views, asked

    def item_for(self, thing: Tool | Message, name: str, tokens: int = 0) -> Item:
        load = (
            any(self._holds(str(thing.load), view) for view in self._views)
            if is_condition(thing.load)
            else thing.load
        )
        keyword = next(filter(self._occurs, thing.keywords), None)
        type = "tool" if isinstance(thing, Tool) else thing.type
        is_asked_for = name in self._asked or thing.group in self._asked
        return Item(name, type, thing, tokens, load, thing.group, keyword, thing.requires, is_asked_for)

    def _holds(self, condition: str, view: JsonObject) -> bool:
        try:
            return holds(AUTHOR.expression(condition, condition=True), lambda reference: reference.pick(view))
        except Failure:
            return False

    def _occurs(self, keyword: str) -> bool:
        """`refund` occurs in "Refunds", and `art` doesn't in "start"."""
        return bool(
            keyword and re.search(f"(?<![a-z]){re.escape(' '.join(keyword.casefold().split()))}", self._words)
        )

    @cached_property
    def _words(self) -> str:
        texts = (text for view in self._views for _, text in strings_in(view.get("input")))
        return "\n".join(" ".join(text.casefold().split()) for text in texts)


def left_out(context: Sequence[Message], tool: Tool, conditions: LoadConditions) -> tuple[str, ...]:
    """The messages that a latent Call isn't shown, by name. It has no way to ask for more."""
    items = [
        conditions.item_for(message, message.name or "")
        for message in context
        if message.name or message.requires
    ]
    items.append(Item("", "tool", tool, load="full", requires=tool.requires))
    return tuple(
        decision.name
        for decision in policy(items, {}, Window())
        if decision.level != "full" and decision.name
    )


@Loader.register
def policy(items: Sequence[Item], data: Mapping[str, Json], window: Window) -> Iterator[Decision]:
    yield from _for_values([item for item in items if item.type == "value"])
    listed = [item for item in items if item.type != "value"]
    decisions = {item.name: item.at("none", reason) for item, reason in _repeated_texts(listed)}
    is_crowded = _is_crowded(listed, window)
    for item in listed:
        if item.name not in decisions and (decision := _by_itself(item, is_crowded)):
            decisions[item.name] = decision
    yield from _with_requirements(listed, decisions).values()


def on_demand(listed: Sequence[Item], window: Window) -> list[Item]:
    """Those that aren't shown in full until something calls for them."""
    is_crowded = _is_crowded(listed, window)
    return [
        item
        for item in listed
        if item.is_reachable
        and (
            item.load in (ON_DEMAND, *LEVELS[1:-1])
            or (is_crowded and (item.type, item.load) == ("tool", None))
        )
    ]


def _is_crowded(listed: Sequence[Item], window: Window) -> bool:
    return 4 * sum(item.tokens for item in listed if (item.type, item.load) == ("tool", None)) > (
        window.tokens or 0
    )


def _for_values(values: Sequence[Item]) -> Iterator[Decision]:
    shown: dict[str, str] = {}
    for value in values:
        if value.limit is not None and value.tokens > value.limit and value.is_reachable:
            yield value.at("digest", f"about {value.tokens:,} tokens, over the limit of {value.limit:,}")
        elif value.tokens >= _SHORTEST_REPEAT and shown.setdefault(value.content, value.name) != value.name:
            yield value.at("reference", f"the same as {shown[value.content]}, above")


def _repeated_texts(items: Sequence[Item]) -> Iterator[tuple[Item, str]]:
    """An example's short answers may well be alike, so only longer texts count."""
    first: dict[tuple[str, str], str] = {}
    for item in items:
        if isinstance(text := item.content, Text) and item.load is None and text.role != "assistant":
            earlier = first.setdefault((text.role, text.text), item.name)
            if earlier != item.name and (text.role == "system" or item.tokens >= _SHORTEST_REPEAT):
                yield item, f"the same as {earlier}"


def _by_itself(item: Item, is_crowded: bool) -> Decision | None:
    if isinstance(item.load, bool):
        return item.at("full" if item.load else "none", f"its `_load` is {str(item.load).lower()}")
    if item.load in ("full", "none"):
        return item.at("full" if item.load == "full" else "none", "its `_load` says so")
    if not item.is_reachable or (item.load is None and not (item.type == "tool" and is_crowded)):
        return None
    if item.is_asked_for:
        return item.at("full", "the model loaded it")
    if item.keyword:
        return item.at("full", f"the input has its keyword `{item.keyword}`")
    if item.is_near:
        return item.at("full", "it is near in meaning to the input")
    if item.load in (None, ON_DEMAND):
        crowded = "the Tools would fill over a quarter of the window"
        return item.at("summary", "it loads on demand" if item.load else crowded)
    return item.at(next(level for level in LEVELS if level == item.load), "its `_load` says so")


def _with_requirements(items: Sequence[Item], decisions: dict[str, Decision]) -> dict[str, Decision]:
    """What is loaded brings in what it requires, except what a condition keeps out."""

    def is_full(item: Item) -> bool:
        return item.name not in decisions or decisions[item.name].level == "full"

    pending = [item for item in items if item.requires and is_full(item)]
    while pending:
        item = pending.pop()
        for other in items:
            is_named = other.name in item.requires or other.group in item.requires
            if is_named and not is_full(other) and other.load is not False:
                decisions[other.name] = other.at("full", f"`{item.name}` requires it")
                pending.append(other)
    return decisions
