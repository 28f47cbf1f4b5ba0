"""A PowerPoint file as Markdown, a page for each slide."""

from collections.abc import Iterator
from typing import Final

from agentrun.runtime.files.documents import drawings, markdown
from agentrun.runtime.files.documents.package import Element, Part, attribute, children, find, integer, tag_of
from agentrun.runtime.files.documents.page import Page
from agentrun.runtime.files.documents.scans import report_scans

_TITLES: Final = ("title", "ctrTitle")
_BULLETED: Final = ("", "body", "obj")
"""The kinds of placeholder whose paragraphs have bullets unless they say otherwise."""


def read_slides(main: Part) -> list[Page]:
    pages, scans = [], []
    for number, entry in enumerate(main.root.iterfind("{*}sldIdLst/{*}sldId"), 1):
        slide = main.follow(entry)
        shapes = sorted(_shapes(slide.root), key=lambda shape: _placeholder(shape) not in _TITLES)
        texts = [text for shape in shapes for text in _contents(slide, shape)]
        pages.append(Page(number, markdown.blocks([*texts, *_notes(slide)])))
        if not any(map(markdown.has_text, texts)) and next(slide.root.iter("{*}blip"), None) is not None:
            scans.append(number)
    return report_scans(pages, scans, main.package.name, "slide")


def _shapes(parent: Element) -> Iterator[Element]:
    """The shapes, with those in groups, in the order that a screen reader says them."""
    for element in children(parent):
        yield from [element] if tag_of(element) in ("sp", "pic", "graphicFrame") else _shapes(element)


def _placeholder(shape: Element) -> str | None:
    """The kind of placeholder that a shape is, if it is one."""
    placeholder = find(shape, "*/nvPr/ph")
    return None if placeholder is None else attribute(placeholder, "type")


def _contents(slide: Part, shape: Element) -> Iterator[str]:
    kind = _placeholder(shape)
    if kind in _TITLES:
        yield markdown.heading(1, " ".join(_line(slide, line) for line in shape.iter("{*}p")))
    elif kind != "sldNum":
        yield _text(slide, shape, has_bullets=kind in _BULLETED)
    if tag_of(shape) == "pic":
        yield markdown.picture(attribute(find(shape, "*/cNvPr"), "descr"))
    for graphic in (
        graphic for data in shape.iterfind("{*}graphic/{*}graphicData") for graphic in children(data)
    ):
        match tag_of(graphic):
            case "tbl":
                yield _table(slide, graphic)
            case "chart":
                yield drawings.read_chart(slide, graphic)
            case "relIds":
                yield drawings.read_diagram(slide, graphic)
            case "oleObj":
                yield markdown.EMBEDDED


def _text(slide: Part, shape: Element, has_bullets: bool = False) -> str:
    lines = []
    counts: dict[int, int] = {}
    for paragraph in shape.iterfind("{*}txBody/{*}p"):
        if not (text := _line(slide, paragraph).strip()):
            continue
        style = find(paragraph, "pPr")
        depth = integer(style, "lvl")
        before = counts.get(depth)
        counts = {outer: count for outer, count in counts.items() if outer < depth}
        if (numbered := find(style, "buAutoNum")) is not None:
            counts[depth] = integer(numbered, "startAt", 1) if before is None else before + 1
            text = markdown.list_item(depth, f"{counts[depth]}.", text)
        elif find(style, "buChar") is not None or (has_bullets and find(style, "buNone") is None):
            text = markdown.list_item(depth, "-", text)
        lines.append(text)
    return "\n".join(lines)


def _line(slide: Part, paragraph: Element) -> str:
    return "".join(_piece(slide, element) for element in children(paragraph))


def _piece(slide: Part, element: Element) -> str:
    if tag_of(element) in ("br", "m"):
        return "\n" if tag_of(element) == "br" else drawings.read_equation(element)
    text = element.findtext("{*}t") or ""
    if integer(find(element, "rPr"), "baseline") > 0 and text[:1].isdigit():
        text = f"^{text}"
    link = find(element, "rPr/hlinkClick")
    return text if link is None or attribute(link, "action") else markdown.link(text, slide.target(link))


def _table(slide: Part, table: Element) -> str:
    rows: list[list[str]] = []
    for row in table.iterfind("{*}tr"):
        cells: list[str] = []
        for cell in row.iterfind("{*}tc"):
            is_continued = rows and attribute(cell, "vMerge") in ("1", "true")
            cells.append("".join(rows[-1][len(cells) :][:1]) if is_continued else _text(slide, cell))
        rows.append(cells)
    return markdown.table(rows)


def _notes(slide: Part) -> Iterator[str]:
    for notes in slide.related("notesSlide"):
        shapes = (shape for shape in _shapes(notes.root) if _placeholder(shape) in (None, *_BULLETED))
        if text := markdown.blocks(_text(notes, shape) for shape in shapes):
            yield f"Notes: {text}"
