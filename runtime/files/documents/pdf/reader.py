"""A PDF's pages: opening it, telling scans from text, and finding the headings."""

import logging
from collections import Counter
from pathlib import Path
from typing import BinaryIO, Final

from pdfminer.pdfdocument import PDFDocument, PDFEncryptionError, PDFNoValidXRef
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import dict_value, int_value, resolve1

from agentrun.runtime.files.documents import markdown
from agentrun.runtime.files.documents.page import Page
from agentrun.runtime.files.documents.pdf.annotations import added_words
from agentrun.runtime.files.documents.pdf.canvas import UNKNOWN, Canvas, turned
from agentrun.runtime.files.documents.pdf.layout import Block, blocks_of
from agentrun.runtime.files.documents.pdf.streams import BoundedParser
from agentrun.runtime.files.documents.pdf.tables import take_tables
from agentrun.runtime.files.documents.scans import report_scans
from agentrun.runtime.files.text import file_error

# It warns of each oddity of colours and fonts, and with no handler those would be printed.
logging.getLogger("pdfminer").addHandler(logging.NullHandler())

_LARGER: Final = 1.12
"""How many times the size of the body's text a heading's is, at least."""
_MAX_HEADING: Final = 200
_MAX_STAMP: Final = 200
"""The most characters that a scanner or a signing service adds to a scan."""


def read_pdf(file: Path, name: str) -> list[Page]:
    contents: list[list[Block]] = []
    sizes: Counter[float] = Counter()
    scans = []
    with file.open("rb") as stream:
        parser, document = _open(stream, name)
        resources = PDFResourceManager()
        for number, page in enumerate(PDFPage.create_pages(document), 1):
            canvas = Canvas(resources)
            PDFPageInterpreter(resources, canvas).process_page(page)
            if parser.broken_streams or any(resolve1(part) is None for part in page.contents):
                raise ValueError(f"a part of page {number} is corrupt or missing")
            canvas.words[0] += added_words(page, canvas.page_matrix)
            text = "".join(word.text for words in canvas.words.values() for word in words)
            is_garbled = 2 * text.count(UNKNOWN) > len(text)
            if is_garbled or _is_scan(page, canvas, len(text)):
                scans.append(number)
            sizes.update(round(word.size, 1) for words in canvas.words.values() for word in words)
            contents.append([] if is_garbled else _blocks(canvas))
        expected = int_value(dict_value(document.catalog.get("Pages", {})).get("Count", 0))
        if len(contents) < max(expected, 1):
            raise ValueError(
                f"only {len(contents)} of its {expected} pages are there" if expected else "no pages"
            )
    levels = _heading_levels([block for blocks in contents for block in blocks], sizes)
    texts = (markdown.blocks(_spell(block, levels) for block in blocks) for blocks in contents)
    return report_scans([Page(number, text) for number, text in enumerate(texts, 1)], scans, name)


class _Reindexed(PDFDocument):
    """A document whose index of objects is wrong, so that pdfminer must search the file for them."""

    def find_xref(self, parser: PDFParser) -> int:
        raise PDFNoValidXRef


def _open(stream: BinaryIO, name: str) -> tuple[BoundedParser, PDFDocument]:
    parser = BoundedParser(stream, name)
    try:
        document = PDFDocument(parser)
        if not document.catalog:
            document = _Reindexed(parser)
    except PDFEncryptionError:
        raise file_error(
            name, "the file is locked with a password", "save a copy without the password"
        ) from None
    if resolve1(document.catalog.get("NeedsRendering")) is True:
        hint = "print it to a new PDF from Adobe Reader"
        raise file_error(name, "this is an XFA form, whose pages hold only a placeholder", hint)
    return parser, document


def _is_scan(page: PDFPage, canvas: Canvas, characters: int) -> bool:
    """Whether a page is pictures or outlines with no text, or mostly a picture with no more text than a stamp."""
    if not characters:
        return canvas.picture_area > 0 or canvas.curves > 0
    left, bottom, right, top = page.mediabox
    return characters < _MAX_STAMP and canvas.picture_area > abs((right - left) * (top - bottom)) / 2


def _blocks(canvas: Canvas) -> list[Block]:
    """The text in each direction, starting with the commonest."""
    blocks = []
    for angle, words in sorted(canvas.words.items(), key=lambda entry: -len(entry[1])):
        rules = [(turned(start, angle), turned(end, angle)) for start, end in canvas.rules] if words else []
        tables, rest = take_tables(words, rules)
        blocks += blocks_of(rest, tables)
    return blocks


def _heading_levels(blocks: list[Block], sizes: Counter[float]) -> dict[float, int]:
    """The level of each font size that is larger than that of most words."""
    body = max(sizes, key=sizes.__getitem__, default=0)
    larger = {
        block.size for block in blocks if block.size > _LARGER * body and len(block.text) < _MAX_HEADING
    }
    return {size: level for level, size in enumerate(sorted(larger, reverse=True), 1)}


def _spell(block: Block, levels: dict[float, int]) -> str:
    is_heading = block.size in levels and len(block.text) < _MAX_HEADING and any(map(str.isalpha, block.text))
    return markdown.heading(levels[block.size], block.text) if is_heading else block.text
