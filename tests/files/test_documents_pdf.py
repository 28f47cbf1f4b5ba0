"""Reading PDFs, which the tests draw with ReportLab."""

import zlib
from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from agentrun.runtime.builtin.std.documents import read_document
from agentrun.runtime.files.documents import Page, read_pages
from agentrun.schemas.errors import PlanError

pytestmark = pytest.mark.usefixtures("shell")  # For its empty working directory.

FILE = Path("a.pdf")


def texts():
    return [page.text for page in read_pages(FILE, "a.pdf")]


def read(canvas):
    canvas.save()
    return texts()


def write(canvas, rows, lefts=(72,), top=700, size=10):
    canvas.setFont("Helvetica", size)
    for number, row in enumerate(rows):
        for left, text in zip(lefts, [row] if isinstance(row, str) else row, strict=False):
            canvas.drawString(left, top - 1.3 * size * number, text)


def scan(canvas):
    canvas.drawImage(ImageReader(Image.new("L", (8, 8))), 0, 0, 595, 842)


def with_content(data, filters):
    """Save a PDF of one page, whose content is these bytes."""
    font = b"<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources %s/Contents 4 0 R>>" % font,
        b"<</Length %d/Filter[%s]>>\nstream\n%s\nendstream" % (len(data), filters, data),
    ]
    file, table = b"%PDF-1.4\n", b"xref\n0 5\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    FILE.write_bytes(file + table + b"trailer\n<</Size 5/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % len(file))


def test_headings_are_ranked_by_size_over_the_whole_file():
    canvas = Canvas("a.pdf")
    write(canvas, ["Lease"], top=760, size=20)
    write(canvas, ["The rent is due on the first day", "of each month, in euros."])
    canvas.showPage()
    write(canvas, [("2", "Keys")], (72, 100), top=760, size=14)
    write(canvas, ["There are two."])
    canvas.save()
    assert read_pages(FILE, "a.pdf") == [
        Page(1, "# Lease\n\nThe rent is due on the first day\nof each month, in euros."),
        Page(2, "## 2 Keys\n\nThere are two."),
    ]


@pytest.mark.parametrize("rules", [[712, 697, 684, 671], [712, 697, 671], []], ids=["all", "columns", "none"])
@pytest.mark.parametrize("is_sideways", [False, True])
def test_a_table_keeps_its_rows_and_its_place(rules, is_sideways):
    canvas = Canvas("a.pdf", pagesize=(842, 842))
    if is_sideways:
        canvas.transform(0, 1, -1, 0, 842, 0)
    write(canvas, ["Total: 6.50"], top=600)
    write(canvas, [("Item", "Note", "Price"), ("Tea", "", "2.50"), ("Cake", "a|b", "4.00")], (72, 200, 300))
    write(canvas, ["Invoice 7"], top=760)
    if rules:
        canvas.grid([70, 195, 295, 400], rules)
    table = "| Item | Note | Price |\n| --- | --- | --- |\n| Tea |  | 2.50 |\n| Cake | a\\|b | 4.00 |"
    assert read(canvas) == [f"Invoice 7\n\n{table}\n\nTotal: 6.50"]


def test_columns_of_prose_are_read_down_and_labels_across():
    left, right = ([f"words of the {side} column, on line {n}" for n in range(5)] for side in ("one", "two"))
    canvas = Canvas("a.pdf")
    write(canvas, zip(left, right, strict=True), (72, 300))
    canvas.showPage()
    write(canvas, [(text, "12.00") for text in left], (72, 300))
    assert read(canvas) == ["\n".join([*left, "", *right]), "\n".join(f"{text}\t12.00" for text in left)]


def test_text_drawn_twice_is_read_once_and_a_power_stays_one():
    canvas = Canvas("a.pdf")
    write(canvas, [("All 10", "All 10")], (72, 72.3))
    write(canvas, ["2"], (72.3 + canvas.stringWidth("All 10"),), top=703.5, size=7)
    assert read(canvas) == ["All 10^2"]


def test_a_forms_values_are_read_beside_their_labels():
    canvas = Canvas("a.pdf")
    write(canvas, ["Name"])
    write(canvas, ["Paid"], top=650)
    canvas.acroForm.textfield(name="name", x=150, y=697, height=14, value="Ana Sá")
    canvas.acroForm.checkbox(name="paid", x=150, y=647, size=14, checked=True)
    assert read(canvas) == ["Name\tAna Sá\nPaid\t☒"]


def test_scanned_pages_among_others_are_named(caplog):
    canvas = Canvas("a.pdf")
    write(canvas, ["Terms"])
    canvas.showPage()
    scan(canvas)
    canvas.showPage()
    canvas.showPage()
    scan(canvas)
    write(canvas, ["Scanned by a phone"])
    note = "[Page {} is a scan or a picture. Any text in it was not read.]"
    assert read(canvas) == ["Terms", note.format(2), "", note.format(4) + "\n\nScanned by a phone"]
    read_document("a.pdf")
    assert "a.pdf: a scan or a picture fills pages 2" in caplog.text


def test_a_scan_with_no_text_fails():
    scan(canvas := Canvas("a.pdf"))
    with pytest.raises(PlanError, match=r"(?s)a\.pdf.*is a scan.*OCR"):
        read(canvas)


def test_only_a_password_to_open_the_file_locks_it():
    write(canvas := Canvas("a.pdf", encrypt=StandardEncryption("", "owner", canCopy=0)), ["Terms"])
    assert read(canvas) == ["Terms"]
    write(canvas := Canvas("a.pdf", encrypt="secret"), ["Terms"])
    with pytest.raises(PlanError, match="locked with a password"):
        read(canvas)


def test_a_file_that_is_cut_short_never_gives_part_of_its_text():
    canvas = Canvas(whole := BytesIO())
    for word in ("one", "two", "three"):
        write(canvas, [word])
        canvas.showPage()
    canvas.save()
    outcomes = set()
    for length in range(1, len(whole.getvalue()) + 20, 20):
        FILE.write_bytes(whole.getvalue()[:length])
        try:
            outcomes.add(" ".join(texts()))
        except PlanError as error:
            outcomes.add(error.problems[0].message.partition(":")[0])
    assert outcomes == {"the file is damaged", "one two three"}


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:2] + b"\xff" + data[3:], lambda data: data[:20], lambda data: data[:-1] + b"?"],
)
def test_a_corrupt_page_fails(damage):
    content = zlib.compress(b"BT /F 10 Tf 72 700 Td (The rent is due) Tj ET")
    with_content(content, b"/FlateDecode")
    assert texts() == ["The rent is due"]
    with_content(damage(content), b"/FlateDecode")
    with pytest.raises(PlanError, match=r"damaged.*page 1"):
        texts()


@pytest.mark.parametrize("inner", ["FlateDecode", "RunLengthDecode"])
def test_a_stream_that_unpacks_too_far_is_refused(inner):
    data = zlib.compress(bytes(129 << 20), 1) if inner == "FlateDecode" else b"\x81 " * (129 << 13)
    with_content(zlib.compress(data), b"/FlateDecode/" + inner.encode())
    with pytest.raises(PlanError, match="unpacks to more than the limit of 128 MB"):
        texts()


def test_a_file_with_a_wrong_index_is_read_all_the_same():
    with_content(b"BT /F 10 Tf 72 700 Td (Rent) Tj ET", b"")
    FILE.write_bytes(FILE.read_bytes().replace(b"0000000009", b"0000000020"))
    assert texts() == ["Rent"]
