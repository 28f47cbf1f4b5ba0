"""A Word file as Markdown.

The walk enters every element that it doesn't know, so content controls, tracked insertions and whatever Word adds
next keep their text. python-docx lists only the elements that it knows, and so drops those.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import Final

from agentrun.runtime.files.documents import drawings, markdown
from agentrun.runtime.files.documents.numbering import Numbering
from agentrun.runtime.files.documents.package import Element, Part, attribute, children, find, integer, tag_of
from agentrun.runtime.files.text import file_error

_UNSEEN: Final = frozenset({"del", "moveFrom", "pPr", "rPr", "sdtPr", "sectPr", "rt"})
_CHARACTERS: Final = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_WINGDINGS: Final = {0x6F: "☐", 0xA8: "☐", 0x78: "☒", 0xFD: "☒", 0xFE: "☑", 0xFB: "✗", 0xFC: "✓"}
_NOTES: Final = {"footnote": "", "endnote": "end", "comment": "comment"}
"""The kinds of note, with the prefix of their labels."""
_BODY_TEXT: Final = 9
"""The outline level of a paragraph that isn't a heading."""


def read_word(main: Part) -> str:
    document = _Document(main)
    body = _Story(document, main).text(main.root)
    if body and not markdown.has_text(body):
        hint = "run OCR on them, or save it as a PDF and give that to a model with `std.read_file`"
        raise file_error(main.package.name, "the document has only pictures, and no text", hint)
    return markdown.blocks(
        [*document.margins("header"), body, *document.notes(), *document.margins("footer")]
    )


class _Document:
    """What a Word file's parts share: styles, numbering, and the notes that have been cited."""

    def __init__(self, main: Part) -> None:
        self._main = main
        self._styles = {attribute(s, "styleId"): s for part in main.related("styles") for s in part.root}
        self.numbering = Numbering(next((part.root for part in main.related("numbering")), None))
        self._labels: dict[str, dict[str, str]] = {kind: {} for kind in _NOTES}

    def cite(self, kind: str, note_id: str) -> str:
        labels = self._labels[kind]
        return labels.setdefault(note_id, f"[^{_NOTES[kind]}{len(labels) + 1}]")

    def notes(self) -> Iterator[str]:
        for kind, labels in self._labels.items():
            for part in self._main.related(f"{kind}s"):
                for note in part.root:
                    if label := labels.get(attribute(note, "id")):
                        yield f"{label}: {_Story(self, part).text(note).strip()}"

    def margins(self, kind: str) -> list[str]:
        """Each distinct header, or footer."""
        return list(dict.fromkeys(_Story(self, part).text(part.root) for part in self._main.related(kind)))

    def lineage(self, paragraph: Element) -> list[Element]:
        """A paragraph, its style, and the styles that that is based on."""
        found = [paragraph]
        style = self._styles.get(attribute(find(paragraph, "pPr/pStyle")) or "Normal")
        while style is not None and style not in found:
            found.append(style)
            style = self._styles.get(attribute(find(style, "basedOn")) or "Normal")
        return found


class _Story:
    """A reader of one part's flow of text: the body, a header or the footnotes."""

    def __init__(self, document: _Document, part: Part) -> None:
        self._document, self._part = document, part

    def text(self, container: Element) -> str:
        return markdown.blocks(self._blocks(container))

    def _blocks(self, container: Element) -> Iterator[str]:
        for element in _visible(container):
            match tag_of(element):
                case "p":
                    floating: list[str] = []
                    yield self._paragraph(element, self._inline(element, floating))
                    yield from floating
                case "tbl":
                    yield self._table(element)
                case "altChunk":
                    yield self._imported(element)
                case "oMath" | "r":
                    yield self._piece(element, [])
                case _:
                    yield from self._blocks(element)

    def _paragraph(self, paragraph: Element, text: str) -> str:
        if not text.strip() and find(paragraph, "pPr/rPr/del") is not None:
            return ""  # A deleted clause takes no number.
        lineage = self._document.lineage(paragraph)
        depth = integer(_inherited(lineage, "pPr/numPr/ilvl"))
        marker = self._document.numbering.next_marker(
            attribute(_inherited(lineage, "pPr/numPr/numId")), depth
        )
        if text.strip() and (level := _heading_level(lineage)):
            return markdown.heading(level, text if marker == "-" else f"{marker} {text}")
        return markdown.list_item(depth, marker, text) if marker else text.strip()

    def _inline(self, parent: Element, floating: list[str]) -> str:
        """The text in a line. What is anchored there, such as a text box, is added to `floating`."""
        return "".join(self._piece(element, floating) for element in _visible(parent))

    def _piece(self, element: Element, floating: list[str]) -> str:
        match tag := tag_of(element):
            case "t":
                return element.text or ""
            case "r" if _is_on(find(element, "rPr/strike")) or _is_on(find(element, "rPr/dstrike")):
                text = self._inline(element, floating)
                return f"~~{text}~~" if text.strip() else text
            case "r" if attribute(find(element, "rPr/vertAlign")) == "superscript":
                text = self._inline(element, floating)
                return f"^{text}" if text[:1].isdigit() else text  # 10 squared isn't 102.
            case "hyperlink":
                return markdown.link(self._inline(element, floating), self._part.target(element))
            case "footnoteReference" | "endnoteReference" | "commentReference":
                return self._document.cite(tag.removesuffix("Reference"), attribute(element, "id"))
            case "sym" | "symEx":
                return _symbol(element)
            case "checkBox":
                return "☒" if _is_on(_first(find(element, "checked"), find(element, "default"))) else "☐"
            case "ddList":
                entries = [attribute(entry) for entry in element.iterfind("{*}listEntry")]
                return "".join(entries[integer(find(element, "result")) :][:1])
            case "oMath":
                return drawings.read_equation(element)
            case "txbxContent":
                floating.append(self.text(element))
            case "chart":
                floating.append(drawings.read_chart(self._part, element))
            case "relIds":
                floating.append(drawings.read_diagram(self._part, element))
            case "inline" | "anchor" if find(element, "graphic/graphicData/pic") is not None:
                floating.append(markdown.picture(attribute(find(element, "docPr"), "descr")))
            case "imagedata":
                floating.append(markdown.picture(attribute(element, "title")))
            case "object" if find(element, "OLEObject") is not None:
                floating.append(markdown.EMBEDDED)
            case "textpath":
                floating.append(attribute(element, "string"))
            case _:
                return _CHARACTERS.get(tag) or self._inline(element, floating)
        return ""

    def _table(self, table: Element) -> str:
        rows: list[list[str]] = []
        for row in _within(table, "tr"):
            if find(row, "trPr/del") is not None:
                continue
            cells = [""] * min(integer(find(row, "trPr/gridBefore")), markdown.MAX_SPAN)
            for cell in _within(row, "tc"):
                text = self.text(cell)
                merge = find(cell, "tcPr/vMerge")
                if merge is not None and attribute(merge) != "restart" and rows and not text:
                    text = "".join(rows[-1][len(cells) :][:1])
                cells += [text, *[""] * (min(integer(find(cell, "tcPr/gridSpan")), markdown.MAX_SPAN) - 1)]
            rows.append(cells)
        return markdown.table(rows)

    def _imported(self, chunk: Element) -> str:
        """A file that a program put in the document for Word to convert as it opens."""
        path = self._part.target(chunk)
        if path.lower().endswith((".html", ".htm", ".xhtml")):
            from agentrun.runtime.files.documents.html import read_html

            return read_html(self._part.package.read(path), self._part.package.name)
        message = f"the document holds another file, {path}, that only Word can convert"
        raise file_error(self._part.package.name, message, "open it in Word and save it again")


def _visible(parent: Element) -> Iterator[Element]:
    for element in children(parent):
        tag = tag_of(element)
        if tag not in _UNSEEN and not (tag == "r" and _is_on(find(element, "rPr/vanish"))):
            yield element


def _within(parent: Element, tag: str) -> Iterator[Element]:
    """A table's rows or a row's cells, which content controls may wrap."""
    for element in _visible(parent):
        yield from [element] if tag_of(element) == tag else _within(element, tag)


def _first(*elements: Element | None) -> Element | None:
    return next((element for element in elements if element is not None), None)


def _inherited(lineage: list[Element], path: str) -> Element | None:
    return _first(*(find(element, path) for element in lineage))


def _is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch) not in ("0", "false", "off")


def _heading_level(lineage: list[Element]) -> int:
    """From 1, or 0 for other text. The built-in styles have English names in every language."""
    for element in lineage:
        if (outline := find(element, "pPr/outlineLvl")) is not None:
            return integer(outline) + 1 if 0 <= integer(outline) < _BODY_TEXT else 0
        if named := re.fullmatch(r"title|heading ([1-9])", attribute(find(element, "name")).lower()):
            return int(named[1] or 1)
    return 0


def _symbol(element: Element) -> str:
    code = int(attribute(element, "char") or "FFFD", 16)
    if attribute(element, "font") == "Wingdings":
        return _WINGDINGS.get(code & 0xFF, "\ufffd")
    return "\ufffd" if unicodedata.category(chr(code)) in ("Co", "Cs") else chr(code)
