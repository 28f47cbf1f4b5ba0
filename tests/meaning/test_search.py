"""`documents` and `std.search`: by meaning, in every format, and from an index that is kept."""

import io
import sys
from pathlib import Path

import docx
import pptx
import pytest
from reportlab.pdfgen.canvas import Canvas

from agentrun.runtime.builtin.documents import indexing
from tests.files.test_documents_pdf import scan

HANDBOOK = {
    "docs/returns.md": "# Returns\nPurchases are refunded within thirty days.",
    "docs/leave.md": "# Leave\nStaff have 25 days of paid vacation a year.",
    "docs/access.md": "# Access\nForgotten credentials are reset by the help desk.",
    "docs/codes.md": "# Printer\nThe tray shows ZX-4471 when it is empty.\n# Faults\nAn error code means a fault.",
}


def search(bench, query, **keys):
    call = {"_tool": "std.search", "query": query, "_outputPath": "†state.found"}
    return bench.output({"documents": ["docs"], "plan": [call], "return": "†state.found", **keys})


@pytest.fixture
def files_read(monkeypatch):
    names, read = [], indexing.passages_of
    monkeypatch.setattr(indexing, "passages_of", lambda file, name: names.append(name) or read(file, name))
    return names


@pytest.mark.parametrize(
    ("question", "source"),
    [
        ("can I get my money back?", "docs/returns.md"),
        ("how much holiday do we get?", "docs/leave.md"),
        ("I can't log in", "docs/access.md"),
    ],
)
def test_a_paraphrase_is_found_only_by_meaning(bench, minilm, question, source):
    bench.write(HANDBOOK)
    assert search(bench, question) == []
    assert search(bench, question, embeddings=minilm)[0]["source"] == source
    bench.output({"documents": ["docs"], "embeddings": minilm}, {"q": question}, turns=[{"output": "done"}])
    assert bench.shown(0).split("source:\n\n")[1].startswith(f"[{source}:2]")


def test_words_still_find_a_code(bench, minilm):
    bench.write(HANDBOOK)
    assert "ZX-4471" in search(bench, "zx-4471", embeddings=minilm)[0]["text"]


def test_only_what_has_changed_is_read_again(bench, files_read):
    bench.write(HANDBOOK)
    assert search(bench, "vacation") and len(files_read) == 4
    files_read.clear()
    Path("docs/leave.md").unlink()
    bench.write({"docs/returns.md": "Purchases are never refunded.", "docs/new.md": "Vacation is unlimited."})
    assert [found["text"] for found in search(bench, "vacation refunded")] == [
        "Vacation is unlimited.",
        "Purchases are never refunded.",
    ]
    assert files_read == ["docs/new.md", "docs/returns.md"]
    (kept,) = Path(".agentrun").glob("*.index")
    assert b"thirty" not in kept.read_bytes() and b"staff" not in kept.read_bytes().lower()


def test_a_copy_stands_in_when_the_first_of_two_like_passages_goes(bench):
    bench.write({"docs/a.md": "Tea is free.", "docs/b.md": "Tea is free."})
    assert [found["source"] for found in search(bench, "tea")] == ["docs/a.md"]
    Path("docs/a.md").unlink()
    assert [found["source"] for found in search(bench, "tea")] == ["docs/b.md"]


def test_a_damaged_index_is_made_again_and_one_that_cannot_be_kept_is_a_warning(bench, caplog):
    bench.write(HANDBOOK)
    found = search(bench, "vacation")
    (kept,) = Path(".agentrun").glob("*.index")
    kept.write_bytes(kept.read_bytes().replace(b"25 days", b"99 days"))
    assert search(bench, "vacation") == found
    kept.unlink()
    kept.mkdir()
    assert search(bench, "vacation") == found and "index can't be kept" in caplog.text


def test_every_format_is_read_and_a_page_is_cited(bench, caplog):
    letter, deck = docx.Document(), pptx.Presentation()
    letter.add_heading("Rent")
    letter.add_paragraph("Tea money is due monthly.")
    for words in ("Welcome", "Tea is at four"):
        deck.slides.add_slide(deck.slide_layouts[1]).placeholders[1].text = words
    for name, document in {"docs/lease.docx": letter, "docs/talk.pptx": deck}.items():
        document.save(saved := io.BytesIO())
        bench.write({name: saved.getvalue()})
    bench.write({"docs/menu.html": "<h1>Menu</h1><p>Tea &amp; cake</p>", "docs/torn.pdf": b"%PDF-1.7 tea"})
    for _ in ("read", "kept"):
        caplog.clear()
        bench.output({"documents": ["docs"]}, {"q": "tea"}, turns=[{"output": "done"}])
        shown = bench.shown(-1)
        assert "[docs/lease.docx] Rent\nTea money" in shown and "[docs/menu.html] Menu\nTea & cake" in shown
        assert "[docs/talk.pptx, page 2]" in shown
        assert "the document docs/torn.pdf is left out: the file is damaged" in caplog.text


def test_a_scanned_page_is_a_warning_at_every_start(bench, caplog, files_read):
    canvas = Canvas(saved := io.BytesIO())
    canvas.drawString(50, 700, "Tea is free.")
    canvas.showPage()
    scan(canvas)
    canvas.save()
    bench.write({"docs/terms.pdf": saved.getvalue()})
    for _ in ("read", "kept"):
        caplog.clear()
        assert search(bench, "tea")[0]["source"] == "docs/terms.pdf, page 1"
        assert caplog.text.count("a scan or a picture fills page 2") == 1
    assert files_read == ["docs/terms.pdf"]


def test_a_missing_extra_is_a_warning_until_it_is_installed(bench, caplog, monkeypatch):
    bench.write({"docs/menu.html": "<p>Tea</p>"})
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "agentrun.runtime.files.documents.html", None)
        assert search(bench, "tea")[0]["text"] == "<p>Tea</p>"
    assert "needs the `documents` extra" in caplog.text
    assert search(bench, "tea")[0]["text"] == "Tea"
