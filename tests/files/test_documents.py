"""`std.read_document`, telling formats apart, and reading HTML."""

import subprocess
import sys
from pathlib import Path

import docx
import pytest
from reportlab.pdfgen.canvas import Canvas

from agentrun.runtime.builtin.std.documents import read_document
from agentrun.runtime.builtin.std.errors import FileError, FileNotFound, PathRefused
from agentrun.runtime.builtin.std.risks import SERIAL, needs_approval
from agentrun.runtime.files.documents import is_rich

pytestmark = pytest.mark.usefixtures("shell")  # For its empty working directory.

COMPOUND = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)
SPANS = "<tr><th colspan=2>Item<th>Price<tr><td rowspan=2>Tea<td>green<td>2<tr><td>black<td><p>3<p>net"


def save_one_of_each():
    canvas = Canvas("a.pdf")
    for text in ("One", "Two"):
        canvas.drawString(72, 700, text)
        canvas.showPage()
    canvas.save()
    document = docx.Document()
    document.add_heading("Word")
    document.save("b.docx")
    Path("c.html").write_text("<h2>Page</h2>")
    Path("d.md").write_bytes("Café\r\n".encode("utf-16"))


def test_a_plan_reads_a_folder_of_documents_at_once(shell):
    save_one_of_each()
    call = {
        "_tool": "std.read_document",
        "_each": "†input.files",
        "path": "†item",
        "_outputPath": "†state.texts",
    }
    files = {"default": ["a.pdf", "b.docx", "c.html", "d.md"] * 4}
    shell.write(
        {"plan.yaml": {"input": {"properties": {"files": files}}, "plan": [call], "return": "†state.texts"}}
    )
    assert shell("plan.yaml", "-q").json == ["One\n\nTwo", "# Word", "## Page", "Café\n"] * 4


def test_it_is_confined_and_approved_as_read_file_is():
    with pytest.raises(PathRefused):
        read_document("../outside.html")
    with pytest.raises(FileNotFound):
        read_document("missing.pdf")
    assert [needs_approval("std.read_document", {"path": path}) for path in (".env", "a.pdf")] == [
        True,
        False,
    ]
    assert "std.read_document" in SERIAL


def test_the_content_decides_the_format():
    save_one_of_each()
    assert [is_rich(Path(name)) for name in ("a.pdf", "b.docx", "c.html", "d.md")] == [
        True,
        True,
        True,
        False,
    ]
    assert read_document(str(Path("a.pdf").rename("a.txt"))) == "One\n\nTwo"
    assert read_document(str(Path("b.docx").rename("b.doc"))) == "# Word"
    Path("export.doc").write_text("<html><p>Saved by a web app")
    assert read_document("export.doc") == "Saved by a web app"


def test_text_needs_none_of_the_libraries():
    save_one_of_each()
    code = (
        "import sys, pathlib, agentrun.runtime.builtin.std.documents as tool, agentrun.runtime.files.documents as d;"
        "tool.read_document('d.md'), d.is_rich(pathlib.Path('a.pdf'));"
        "print({'lxml', 'bs4', 'pdfminer'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_missing_extra_is_named(monkeypatch):
    Path("a.html").write_text("<p>Text")
    monkeypatch.delitem(sys.modules, "agentrun.runtime.files.documents.html", raising=False)
    monkeypatch.setitem(sys.modules, "markdownify", None)
    with pytest.raises(FileError, match=r"a\.html: .*needs the `documents` extra"):
        read_document("a.html")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.doc", COMPOUND, r"old `\.doc` or `\.ppt` format.*save it as `\.docx`"),
        ("a.docx", COMPOUND + "EncryptedPackage".encode("utf-16-le"), "locked with a password"),
        ("a.docx", b"PK\3\4 cut short", "damaged"),
        ("a.pdf", b"404 Not Found", "damaged"),
        ("a.pptx", b"", "empty"),
        ("a.doc", b"{\\rtf1 text}", "RTF"),
        ("a.odt", b"PK\3\4", "isn't a PDF, Word"),
        ("a.xlsx", b"PK\3\4", "workbook.*parse: true"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "image.*OCR"),
        ("a.html", b"\x1f\x8b\x08\0\0\0\0\0", "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cant_be_read_fails_by_name(name, content, cause):
    Path(name).write_bytes(content)
    with pytest.raises(FileError, match=f"^{name}: .*{cause}"):
        read_document(name)


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            "<title>Menu</title><style>p {}</style><script>x()</script><!-- no --><p>Caf&eacute;",
            "# Menu\n\nCafé",
        ),
        ("<ul><li>a_b\nc<li><a href='/c'>c</a></ul>", "- a_b c\n- [c](/c)"),
        ("<header>ACME</header><address>Porto</address></body></html>Late", "ACME\n\nPorto\n\nLate"),
        ("<img src='data:image/png;base64,AAAA' alt=Logo> <input value=Ana>", "[Picture: Logo] Ana"),
        ("<table><tr><td><h1>Framed</h1></table>", "# Framed"),
        ("<span>x" * 600, "x" * 600),
        (
            f"<table><caption>Fees</caption>{SPANS}</table>",
            "Fees\n\n| Item |  | Price |\n| --- | --- | --- |\n| Tea | green | 2 |\n| Tea | black | 3<br>net |",
        ),
    ],
    ids=["unseen", "list", "blocks", "values", "frame", "unclosed", "spans"],
)
def test_a_page_reads_as_a_browser_shows_it(html, expected):
    Path("a.html").write_text(html)
    assert read_document("a.html") == expected


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("windows-1251", "cp1251", "Счёт"),
        ("shift_jis", "cp932", "請求書①"),
        ("latin1", "utf-16", "5 €"),
        ("latin1", "utf-8", "Café"),
    ],
)
def test_a_page_is_decoded_by_its_mark_or_its_charset(label, codec, text):
    Path("a.html").write_bytes(f"<meta charset={label}><p>{text}".encode(codec))
    assert read_document("a.html") == text


def test_a_menu_gives_only_what_is_chosen():
    Path("a.html").write_text("<select><option>EUR<option selected>GBP</select>")
    assert read_document("a.html") == "GBP"


def test_it_takes_no_secret(shell):
    shell.write({"plan.yaml": {"plan": [{"_tool": "std.read_document", "path": "†secret.KEY"}]}})
    done = shell("check", "plan.yaml", status=None, env={"KEY": "value"})
    assert done.status
    assert "`std.read_document` would show it" in done.out + done.err
