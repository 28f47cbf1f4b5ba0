"""The numbers of lists and clauses, which Office doesn't store but works out as it shows them."""

import re
from collections import defaultdict
from typing import Final

from agentrun.runtime.files.documents.package import Element, attribute, find, integer

_ROMAN: Final = {
    "m": 1000,
    "cm": 900,
    "d": 500,
    "cd": 400,
    "c": 100,
    "xc": 90,
    "l": 50,
    "xl": 40,
    "x": 10,
    "ix": 9,
    "v": 5,
    "iv": 4,
    "i": 1,
}


class Numbering:
    """A Word file's lists, and how far each has counted."""

    def __init__(self, root: Element | None) -> None:
        def by_id(tag: str, key: str) -> dict[str, Element]:
            return {} if root is None else {attribute(e, key): e for e in root.iterfind(f"{{*}}{tag}")}

        self._lists = by_id("num", "numId")
        self._definitions = by_id("abstractNum", "abstractNumId")
        self._by_style = {attribute(find(e, "styleLink")): key for key, e in self._definitions.items()}
        # Lists with one definition count on from each other, unless one overrides its start.
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        self._started: set[tuple[str, int]] = set()

    def next_marker(self, list_id: str, depth: int) -> str:
        """Count a paragraph, and give its marker, such as `-` or `2.1(a)`. It is empty outside a list."""
        if (level := self._level(list_id, depth)) is None:
            return ""
        counts = self._counts[self._definition_of(list_id)]
        restart = find(self._override(list_id, depth), "startOverride")
        if restart is not None and (list_id, depth) not in self._started:
            counts[depth] = integer(restart)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else integer(find(level, "start"))
        self._started.add((list_id, depth))
        for deeper in [other for other in counts if other > depth]:
            if depth < integer(find(self._level(list_id, deeper), "lvlRestart"), default=deeper):
                del counts[deeper]
        if attribute(find(level, "numFmt")) == "bullet":
            return "-"

        def spell(placeholder: re.Match[str]) -> str:
            outer = self._level(list_id, at := int(placeholder[1]) - 1)
            style = "decimal" if find(level, "isLgl") is not None else attribute(find(outer, "numFmt"))
            return spell_count(counts.setdefault(at, integer(find(outer, "start"))), style)

        return re.sub(r"%([1-9])", spell, attribute(find(level, "lvlText"))).strip()

    def _definition_of(self, list_id: str) -> str:
        own = attribute(find(self._lists.get(list_id), "abstractNumId"))
        style = attribute(find(self._definitions.get(own), "numStyleLink"))
        return self._by_style.get(style, own) if style else own

    def _override(self, list_id: str, depth: int) -> Element | None:
        return _at_depth(self._lists.get(list_id), "lvlOverride", depth)

    def _level(self, list_id: str, depth: int) -> Element | None:
        if (own := find(self._override(list_id, depth), "lvl")) is not None:
            return own
        return _at_depth(self._definitions.get(self._definition_of(list_id)), "lvl", depth)


def _at_depth(parent: Element | None, tag: str, depth: int) -> Element | None:
    levels = () if parent is None else parent.iterfind(f"{{*}}{tag}")
    return next((level for level in levels if integer(level, "ilvl") == depth), None)


def spell_count(count: int, style: str) -> str:
    """A count in one of Word's number formats. One that isn't known gives digits."""
    if style == "none":
        return ""
    if style.endswith("Letter") and 0 < count < 800:
        text = chr(ord("a") + (count - 1) % 26) * ((count + 25) // 26)
    elif style.endswith("Roman") and 0 < count < 4000:
        text = ""
        for numeral, value in _ROMAN.items():
            times, count = divmod(count, value)
            text += numeral * times
    else:
        text = f"{count:02}" if style == "decimalZero" else str(count)
    return text.upper() if style.startswith("upper") else text
