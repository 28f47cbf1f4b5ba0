"""How the time to read a document grows with its pages."""

from functools import partial
from pathlib import Path

import docx
import pptx
from reportlab.pdfgen.canvas import Canvas

from agentrun.runtime.builtin.std.documents import read_document
from benchmarks.figures import QUICK, medians, show
from tests.command import Shell

LINES = [f"The tenant pays the rent for month {number} on its first working day." for number in range(30)]
ROWS = [("Item", "Count", "Price"), *[("Tea", "2", "2.50")] * 5]


def measure(shell: Shell) -> None:
    few = 2 if QUICK else 30
    for suffix, save in {"pdf": _pdf, "docx": _word, "pptx": _slides, "html": _html}.items():
        for pages in (few, 10 * few):
            save(f"{pages}.{suffix}", pages)
        short, long = medians(
            [partial(_is_whole, pages, suffix) for pages in (few, 10 * few)], True, rounds=5
        )
        show(f"reading a .{suffix} of {10 * few} pages", f"{long:.2f} s")
        show("  time for ten times the pages", f"{long / short:.1f}x", "at most 12x", long <= 12 * short)


def _is_whole(pages: int, suffix: str) -> bool:
    text = read_document(f"{pages}.{suffix}")
    return text.count(LINES[-1]) == text.count("| Item | Count | Price |") == pages


def _pdf(name: str, pages: int) -> None:
    canvas = Canvas(name)
    for _ in range(pages):
        for number, line in enumerate(LINES):
            canvas.drawString(72, 780 - 15 * number, line)
        for number, row in enumerate(ROWS):
            for column, text in enumerate(row):
                canvas.drawString(75 + 100 * column, 285 - 20 * number, text)
        canvas.grid(range(70, 371, 100), range(180, 301, 20))
        canvas.showPage()
    canvas.save()


def _word(name: str, pages: int) -> None:
    document = docx.Document()
    for _ in range(pages):
        for line in LINES:
            document.add_paragraph(line)
        _fill(document.add_table(len(ROWS), 3))
    document.save(name)


def _slides(name: str, pages: int) -> None:
    deck = pptx.Presentation()
    for _ in range(pages):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.placeholders[1].text = "\n".join(LINES)
        _fill(slide.shapes.add_table(len(ROWS), 3, 0, 0, 900_000, 900_000).table)
    deck.save(name)


def _fill(table: docx.table.Table | pptx.table.Table) -> None:
    for row, texts in zip(table.rows, ROWS, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text


def _html(name: str, pages: int) -> None:
    table = "".join("<tr><td>" + "<td>".join(row) for row in ROWS)
    Path(name).write_text(f"<p>{'<p>'.join(LINES)}</p><table>{table}</table>" * pages)
