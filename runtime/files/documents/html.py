"""HTML as Markdown. Nothing that a page links to is fetched."""

import re
from typing import Any, Final

from bs4 import BeautifulSoup, Tag
from bs4.builder._lxml import LXMLTreeBuilder
from markdownify import MarkdownConverter

from agentrun.runtime.files.charsets import decode_page
from agentrun.runtime.files.documents import markdown
from agentrun.runtime.files.text import refuse_binary

_UNSEEN: Final = ["script", "style", "template", "title", "datalist"]
_OTHER_BLOCKS: Final = [
    "address",
    "aside",
    "center",
    "details",
    "fieldset",
    "figure",
    "footer",
    "form",
    "header",
    "legend",
    "main",
    "nav",
    "option",
    "summary",
    "textarea",
]
# A browser shows what follows these, and libxml2 drops it.
_EARLY_END: Final = re.compile(r"</(body|html)\s*>", re.IGNORECASE)
_OPTIONS: Final[dict[str, Any]] = {
    "heading_style": "atx",
    "bullets": "-",
    "escape_asterisks": False,
    "escape_underscores": False,
    # With no width, this only turns the source's line breaks into spaces.
    "wrap": True,
    "wrap_width": None,
}


def read_html(data: bytes, name: str) -> str:
    text = _EARLY_END.sub("", decode_page(data))
    refuse_binary(text, name)
    # The element in front keeps Beautiful Soup from warning that the text looks like XML or an address.
    soup = BeautifulSoup(f"<html>{text}", builder=LXMLTreeBuilder(huge_tree=True))
    title = soup.title.get_text() if soup.title and not soup.h1 and not soup.title.find_parent("svg") else ""
    for tag in soup.find_all(_UNSEEN):
        tag.clear()
    for tag in soup.select("select:has(option[selected]) option:not([selected])"):
        tag.clear()
    for tag in soup.find_all(_OTHER_BLOCKS):
        tag.name = "div"
    # Old pages leave these open by the hundred, and the converter recurses. Markdown has no use for them.
    for tag in reversed(soup.find_all(["font", "span"])):
        if tag.parent and tag.parent.name == tag.name:
            tag.unwrap()
    converter = _Converter(**_OPTIONS)
    return markdown.blocks([markdown.heading(1, title), converter.convert_soup(soup).strip()])


class _Converter(MarkdownConverter):
    """markdownify, with merged and nested cells, a form's values, and no pictures' data."""

    def process_tag(self, node: Tag, parent_tags: set[str] | None = None) -> str:
        if node.name == "table":
            return f"\n\n{self._table(node)}\n\n"
        return str(super().process_tag(node, parent_tags))  # type: ignore[misc]

    def convert_img(self, el: Tag, text: str, parent_tags: Any) -> str:
        return markdown.picture(str(el["alt"])) if el.get("alt") else ""

    def convert_sup(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"^{text}" if text[:1].isdigit() else text

    def convert_input(self, el: Tag, text: str, parent_tags: Any) -> str:
        kind = str(el.get("type", "")).lower()
        if kind in ("checkbox", "radio"):
            return "[x] " if el.has_attr("checked") else "[ ] "
        return "" if kind in ("hidden", "password") else f"{el.get('value', '')} "

    def _table(self, table: Tag) -> str:
        rows: list[list[Tag]] = [[]]
        outside: list[str] = []
        self._collect(table, rows, outside)
        grid: list[list[str]] = []
        from_above: dict[int, tuple[int, str]] = {}  # For each column, the last row that a text reaches.
        for number, cells in enumerate(rows):
            row = {column: text for column, (last, text) in from_above.items() if last >= number}
            column = 0
            for cell in cells:
                text = self._content(cell)
                for offset in range(_span(cell, "colspan", markdown.MAX_SPAN)):
                    while column in row:
                        column += 1
                    row[column] = "" if offset else text
                    from_above[column] = (number + _span(cell, "rowspan", len(rows)) - 1, row[column])
            grid.append([row.get(column, "") for column in range(max(row, default=-1) + 1)])
        return markdown.blocks([*outside, markdown.table(grid)])

    def _collect(self, parent: Tag, rows: list[list[Tag]], outside: list[str]) -> None:
        """Sort a table's content into rows of cells, and what is in no cell, such as its caption."""
        for child in parent.children:
            if isinstance(child, Tag) and child.name in ("td", "th"):
                rows[-1].append(child)
            elif (
                isinstance(child, Tag)
                and child.name != "table"
                and (child.name == "tr" or child.td or child.th)
            ):
                if child.name == "tr":
                    rows.append([])
                self._collect(child, rows, outside)
            else:
                outside.append(
                    self.process_tag(child).strip() if isinstance(child, Tag) else child.get_text()
                )

    def _content(self, cell: Tag) -> str:
        cell.name = "div"  # In a `td`, markdownify would flatten headings and lists.
        return self.process_tag(cell).strip()


def _span(cell: Tag, attribute: str, most: int) -> int:
    digits = re.match(r"\s*([0-9]{1,6})", str(cell.get(attribute, "")))
    return min(max(int(digits[1]), 1), most) if digits else 1
