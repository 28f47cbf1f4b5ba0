"""Where each value of a YAML or JSON text begins and ends."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from ruamel.yaml.events import (
    AliasEvent,
    CollectionEndEvent,
    DocumentStartEvent,
    MappingStartEvent,
    ScalarEvent,
)

from agentrun.runtime.files.yaml.events import Event, read_events


@dataclass
class Node:
    """One value in the text. An alias is a node of its own, and isn't followed."""

    kind: Literal["scalar", "alias", "mapping", "list"]
    start: int
    """It includes an anchor."""
    end: int
    """It leaves out the comments and blank lines that follow."""
    anchor: str | None
    text: str = ""
    style: str = ""
    """A scalar's quote, `|` or `>`."""
    is_flow: bool = False
    children: list["Node"] = field(default_factory=list)
    """A mapping's are its keys and values in turn."""

    def child(self, key: str | int) -> "Node | None":
        if self.kind == "list":
            return self.children[int(key)]
        pairs = zip(self.children[::2], self.children[1::2], strict=True)
        return next((value for name, value in pairs if name.text == key), None)

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


def read_nodes(text: str) -> Node:
    def node(event: Event, events: Iterator[Event]) -> Node:
        start, end = event.start_mark.index, event.end_mark.index
        if type(event) is AliasEvent:
            return Node("alias", start, end, event.anchor)
        if type(event) is ScalarEvent:
            end = start + len(text[start:end].rstrip(" \n"))
            return Node("scalar", start, end, event.anchor, event.value, event.style or "")
        children = []
        while not isinstance(inner := next(events), CollectionEndEvent):
            children.append(node(inner, events))
        end = inner.end_mark.index if event.flow_style else children[-1].end
        kind: Literal["mapping", "list"] = "mapping" if type(event) is MappingStartEvent else "list"
        return Node(kind, start, end, event.anchor, is_flow=bool(event.flow_style), children=children)

    def root(events: Iterator[Event]) -> Node:
        roots = (node(next(events), events) for event in events if type(event) is DocumentStartEvent)
        return next(each for each in roots if each.kind == "mapping")

    return read_events(text, root)
