"""Changing one value in YAML or JSON text, and leaving every other character as it is.

A round trip through ruamel.yaml would fold long lines, and make all indentation and spacing alike.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Final

from ruamel.yaml.error import YAMLError

from agentrun.runtime.files.json import parse_json
from agentrun.runtime.files.yaml import dump_yaml, parse_yaml
from agentrun.runtime.tuning.yaml_nodes import Node, read_nodes
from agentrun.schemas.errors import Mistake, PlanError
from agentrun.schemas.values import Json, Position, equal, replace_at, spell, value_at

_WORD: Final = re.compile(r"[A-Za-z_][\w./-]*", re.ASCII)
_NAME: Final = re.compile(r"[A-Za-z_][\w./:-]*\w", re.ASCII)
_REST_OF_LINE: Final = re.compile(r"[ \t]*(,?)[ \t]*(#.*)?$", re.MULTILINE)


def with_key(value: Json, at: Position, item: Json) -> Json:
    """A copy of a value with one place changed. Its last key may be new."""
    parent = value_at(value, at[:-1])
    return (
        replace_at(value, at[:-1], parent | {at[-1]: item})
        if isinstance(parent, dict)
        else replace_at(value, at, item)
    )


def with_value(text: str, at: Position, value: Json, *, is_ascii: bool = False) -> str:
    """Raises Mistake if the new text wouldn't read as the old with just that change."""
    old = parse_yaml(text, "").value
    new, is_json = with_key(old, at, value), False
    with suppress(ValueError):
        is_json = parse_json(text) is not None
    with suppress(YAMLError, PlanError):
        edited = _Editor(text, old, new, _Writer(is_json, is_ascii)).edit(at)
        if equal(parse_yaml(edited, "").value, new):
            return edited
    hint = "write that part in plain block style, without anchors"
    raise Mistake(f"`{spell(at)}` can't be set without changing something else", hint)


@dataclass(frozen=True)
class _Writer:
    """Writes values on one line. Text is quoted unless it is a word that no YAML reads as anything else."""

    is_json: bool
    is_ascii: bool

    def flow(self, value: Json, plain: re.Pattern[str] = _WORD) -> str:
        if isinstance(value, dict):
            return (
                "{" + ", ".join(f"{self.flow(key)}: {self.flow(item)}" for key, item in value.items()) + "}"
            )
        if isinstance(value, list):
            return "[" + ", ".join(map(self.flow, value)) + "]"
        if not self.is_json and (not isinstance(value, str) or plain.fullmatch(value)):
            return dump_yaml(value).rstrip("\n")
        quoted = json.dumps(value, ensure_ascii=False)
        return "".join(
            c if c.isprintable() and (c.isascii() or not self.is_ascii) else self._escaped(c) for c in quoted
        )

    def _escaped(self, character: str) -> str:
        return json.dumps(character)[1:-1] if self.is_json and character != "\x7f" else _code(ord(character))


def _code(point: int) -> str:
    return f"\\u{point:04x}" if point <= 0xFFFF else f"\\U{point:08x}"


class _Editor:
    """One change to a text whose value is `old`, after which it is `new`."""

    def __init__(self, text: str, old: Json, new: Json, writer: _Writer) -> None:
        self._text, self._old, self._new, self._writer = text, old, new, writer
        self._root = read_nodes(text.replace("\t", " ") if writer.is_json else text)

    def edit(self, at: Position) -> str:
        node = self._root
        for depth, key in enumerate(at):
            here, value = at[:depth], value_at(self._new, at[: depth + 1])
            is_shared = node.kind == "alias" or bool(self._aliases_of(node))
            if is_shared and isinstance(key, str):
                return self._overriding(node, key, value)
            if is_shared:
                return self._replaced(node, here, None)
            if (child := node.child(key)) is None:
                return self._with_entry(node, str(key), value)
            parent, node = node, child
        old, new = value_at(self._old, at), value_at(self._new, at)
        is_longer = node.kind == "list" and old and isinstance(new, list) and equal(new[: len(old)], old)
        if is_longer and not self._aliases_of(node):
            return self._with_items(node, new[len(old) :])
        return self._replaced(node, at, parent)

    def _overriding(self, node: Node, key: str, value: Json) -> str:
        """A mapping that others share is merged into a new one, so that only this use of it changes."""
        own, writer = self._text[node.start : node.end], self._writer
        if node.kind == "alias" or node.is_flow:
            return self._spliced(
                node.start, node.end, f"{{<<: {own}, {writer.flow(key)}: {writer.flow(value)}}}"
            )
        indent, end = " " * self._column(node.children[0].start), self._line_end(node.end)
        inner = re.sub(r"\n(?=.)", "\n  ", self._text[node.start : end])
        start = len(self._text[: node.start].rstrip(" "))
        opening = "" if self._text[start - 1] == "\n" else "\n"
        entry = f"{writer.flow(key)}:{self._block(value, indent)}"
        return self._spliced(start, end, f"{opening}{indent}<<: {inner}\n{indent}{entry}")

    def _with_entry(self, node: Node, key: str, value: Json) -> str:
        name = self._writer.flow(key)
        if node.is_flow:
            indent = self._flow_indent(node.children[-2:-1])
            return self._added_to_flow(node, [f"{name}: {self._flow_lines(value, indent)}"], indent)
        indent = " " * self._column(node.children[0].start)
        entry, last = f"{name}:{self._block(value, indent)}", list(node.walk())[-1]
        end = self._line_end(node.end)
        if last.style in ("|", ">") and (end == len(self._text) or last.text.endswith("\n\n")):
            start = node.children[-2].start  # A line after that text would change how it ends.
            return self._spliced(start, start, f"{entry}\n{indent}")
        return self._spliced(end, end, f"\n{indent}{entry}")

    def _with_items(self, node: Node, items: list[Json]) -> str:
        written = list(map(self._writer.flow, items))
        if node.is_flow:
            return self._added_to_flow(node, written, self._flow_indent(node.children[-1:]))
        dash, end = self._text.rindex("-", 0, node.children[0].start), self._line_end(node.end)
        return self._spliced(end, end, "".join(f"\n{' ' * self._column(dash)}- {each}" for each in written))

    def _added_to_flow(self, node: Node, entries: list[str], indent: str | None) -> str:
        if not node.children:
            return self._spliced(node.end - 1, node.end - 1, ", ".join(entries))
        end, gap = node.children[-1].end, " " if indent is None else f"\n{indent}"
        added = ",".join(gap + entry for entry in entries)
        if indent is not None and (
            rest := _REST_OF_LINE.match(self._text, end)
        ):  # A comment stays on its line.
            return self._spliced(end, rest.end(), f"{rest[0]}{added}," if rest[1] else f",{rest[0]}{added}")
        return self._spliced(end, end, f",{added}")

    def _replaced(self, node: Node, at: Position, parent: Node | None) -> str:
        value, start, end = value_at(self._new, at), node.start, node.end
        if node.style == "'" and isinstance(value, str) and value.isprintable():
            written = "'" + value.replace("'", "''") + "'"
        elif node.style == '"' and isinstance(value, str):
            written = _Writer(True, self._writer.is_ascii).flow(value)
        elif parent and parent.kind == "mapping" and not parent.is_flow:
            key = parent.children[parent.children.index(node) - 1]
            start = self._text.index(":", key.end) + 1
            written = self._block(value, " " * self._column(key.start))
            if "\n" in written and (rest := _REST_OF_LINE.match(self._text, end)):
                written, end = rest[0] + written, rest.end()
        else:
            written = self._writer.flow(value)
        # The anchors inside go with the old value, so their aliases get what they stood for.
        text, orphans = self._text, self._aliases_inside(node, value_at(self._old, at))
        for alias, meant in sorted(orphans, key=lambda orphan: -orphan[0].start):
            if alias.start >= end:
                text = text[: alias.start] + self._writer.flow(meant) + text[alias.end :]
        return text[:start] + written + text[end:]

    def _aliases_inside(self, node: Node, value: Json) -> Iterator[tuple[Node, Json]]:
        """The aliases of a node and of its parts, each with its value."""
        yield from ((alias, value) for alias in self._aliases_of(node))
        keys = value if isinstance(value, dict) else range(len(node.children))
        for key in keys if node.children else ():
            if child := node.child(key):
                yield from self._aliases_inside(child, value[key])

    def _block(self, value: Json, indent: str) -> str:
        """What follows a key's colon in a block mapping."""
        if isinstance(value, list) and value:
            return "".join(f"\n{indent}  - {self._writer.flow(item)}" for item in value)
        return f" {self._writer.flow(value, _NAME)}"

    def _flow_lines(self, value: Json, indent: str | None) -> str:
        if indent is None or not (isinstance(value, list) and value):
            return self._writer.flow(value)
        step = "\t" if "\t" in indent else "  "
        return "[" + ",".join(f"\n{indent}{step}{self._writer.flow(item)}" for item in value) + f"\n{indent}]"

    def _flow_indent(self, last: list[Node]) -> str | None:
        """That of a flow collection's last entry, or None unless it has a line to itself."""
        before = self._text[last[0].start - self._column(last[0].start) : last[0].start] if last else ""
        return before if before.isspace() else None

    def _aliases_of(self, node: Node) -> list[Node]:
        if node.kind == "alias" or not node.anchor:
            return []
        later = [each for each in self._root.walk() if each.anchor == node.anchor and each.start > node.start]
        renamed = next((index for index, each in enumerate(later) if each.kind != "alias"), None)
        return later[:renamed]

    def _column(self, index: int) -> int:
        return index - self._text.rfind("\n", 0, index) - 1

    def _line_end(self, index: int) -> int:
        return end if (end := self._text.find("\n", index)) >= 0 else len(self._text)

    def _spliced(self, start: int, end: int, written: str) -> str:
        return self._text[:start] + written + self._text[end:]
