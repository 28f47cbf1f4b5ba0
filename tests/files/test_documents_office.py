"""Reading Word and PowerPoint files, which the tests build with python-docx and python-pptx."""

import zlib
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import openpyxl
import pptx
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from agentrun.runtime.builtin.std.errors import FileError
from agentrun.runtime.builtin.std.files import read_file
from agentrun.runtime.files.documents import Page, read_pages
from agentrun.schemas.errors import PlanError

pytestmark = pytest.mark.usefixtures("shell")  # For its empty working directory.

NAMESPACES = nsdecls("w", "m") + ' xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
BOX = (0, 0, 900_000, 900_000)


def read(document, name="a.docx"):
    document.save(name)
    return read_pages(Path(name), name)


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def word_file(xml):
    document = docx.Document()
    document.element.body[:0] = list(parse_xml(f"<w:body {NAMESPACES}>{xml}</w:body>"))
    return document


def picture():
    Image.new("L", (8, 8)).save(data := BytesIO(), "png")
    return data


def test_text_that_is_struck_out_does_not_read_as_current():
    document = docx.Document()
    paragraph = document.add_paragraph("Rent: ")
    paragraph.add_run("900").font.strike = True
    paragraph.add_run(" 950").font.strike = False
    assert read(document) == [Page(None, "Rent: ~~900~~ 950")]


def test_a_word_files_structure_is_kept():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "ACME Ltd"
    document.sections[0].footer.paragraphs[0].text = "VAT 123"
    document.add_heading("Fees", 2)
    for style, text in [("List Bullet", "tea"), ("List Number", "Pay"), ("List Number", "Leave")]:
        document.add_paragraph(text, style)
    table = document.add_table(3, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Item"
    table.cell(0, 2).text = "Price"
    table.cell(1, 0).merge(table.cell(2, 0)).text = "Tea"
    table.cell(1, 2).text = "2"
    for cell, text in zip(table.cell(2, 2).add_table(1, 2).rows[0].cells, "34", strict=True):
        cell.text = text
    rows = "| Item |  | Price |\n| --- | --- | --- |\n| Tea |  | 2 |\n| Tea |  | \\| 3 \\| 4 \\| |"
    expected = f"ACME Ltd\n\n## Fees\n\n- tea\n\n1. Pay\n\n2. Leave\n\n{rows}\n\nVAT 123"
    assert read(document) == [Page(None, expected)]


TEXT_BOX = f"<w:pict><w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent></w:pict>"
FORMS = f'<mc:Choice Requires="w">{TEXT_BOX}</mc:Choice><mc:Fallback>{TEXT_BOX}</mc:Fallback>'
FRACTION = "<m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>"


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        (f"<w:del>{run('30')}</w:del><w:ins>{run('60')}</w:ins>{run(' days')}", "60 days"),
        (f"<w:moveFrom>{run('a')}</w:moveFrom>{run('b')}<w:moveTo>{run('a')}</w:moveTo>", "ba"),
        (f"{run('To ')}<w:sdt><w:sdtContent>{run('Ana')}</w:sdtContent></w:sdt>", "To Ana"),
        (f"<w:r><mc:AlternateContent>{FORMS}</mc:AlternateContent></w:r>{run('Body')}", "Body\n\nBoxed"),
        (f"<w:r><w:instrText>DATE</w:instrText></w:r><w:fldSimple>{run('May')}</w:fldSimple>", "May"),
        (f"<w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r>{run('shown')}", "shown"),
        (f'{run("10")}<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>2</w:t></w:r>', "10^2"),
        (f"<m:oMath>{FRACTION}</m:oMath>", "(1)/(2)"),
        ('<w:r><w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox></w:r>', "☒"),
    ],
)
def test_a_paragraph_reads_as_word_shows_it(xml, expected):
    document = word_file(f"<w:sdt><w:sdtContent><w:p>{xml}</w:p></w:sdtContent></w:sdt>")
    assert read(document)[0].text == expected


def test_footnotes_follow_the_text():
    document = word_file(f'<w:p>{run("Rent")}<w:r><w:footnoteReference w:id="7"/></w:r></w:p>')
    notes = (
        f'<w:footnotes {NAMESPACES}><w:footnote w:id="7"><w:p>{run("Net")}</w:p></w:footnote></w:footnotes>'
    )
    part = Part(PackURI("/word/footnotes.xml"), "application/xml", notes.encode(), document.part.package)
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    assert read(document)[0].text == "Rent[^1]\n\n[^1]: Net"


def test_clauses_have_the_numbers_that_word_shows():
    clause = '<w:p><w:pPr><w:numPr><w:ilvl w:val="{}"/><w:numId w:val="90"/></w:numPr></w:pPr>{}</w:p>'
    document = word_file("".join(clause.format(depth, run("x")) for depth in (0, 1, 2, 2, 0, 1)))
    levels = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for depth, style, text in [
            (0, "decimal", "%1."),
            (1, "lowerLetter", "%1(%2)"),
            (2, "upperRoman", "%3)"),
        ]
    )
    lists = f'<w:abstractNum w:abstractNumId="9">{levels}</w:abstractNum>'
    lists += '<w:num w:numId="90"><w:abstractNumId w:val="9"/></w:num>'
    document.part.numbering_part.element[:] = list(parse_xml(f"<w:x {NAMESPACES}>{lists}</w:x>"))
    assert read(document)[0].text.split()[::2] == ["1.", "1(a)", "I)", "II)", "2.", "2(a)"]


def test_a_word_file_of_pasted_scans_fails():
    document = docx.Document()
    document.add_picture(picture())
    with pytest.raises(PlanError, match="only pictures"):
        read(document)
    document.add_paragraph("Signed")
    assert read(document)[0].text == "[Picture]\n\nSigned"


def test_slides_keep_groups_tables_charts_and_notes():
    deck = pptx.Presentation()
    first, second, third = (deck.slides.add_slide(deck.slide_layouts[layout]) for layout in (1, 6, 6))
    first.shapes.title.text = "Plan"
    first.placeholders[1].text = "Grow\nSlowly"
    first.placeholders[1].text_frame.paragraphs[1].level = 1
    first.shapes.add_group_shape().shapes.add_group_shape().shapes.add_textbox(*BOX).text = "Grouped"
    first.notes_slide.notes_text_frame.text = "Smile"
    table = second.shapes.add_table(2, 2, *BOX).table
    for cell, text in zip(table.iter_cells(), ["Tea", "2", "", "3"], strict=True):
        cell.text = text
    table.cell(0, 0).merge(table.cell(1, 0))
    data = CategoryChartData()
    data.categories = ["May", "June"]
    data.add_series("Sales", [5, 7])
    second.shapes.add_chart(XL_CHART_TYPE.LINE, *BOX, data)
    third.shapes.add_picture(picture(), 0, 0)
    chart = "| Series | May | June |\n| --- | --- | --- |\n| Sales | 5 | 7 |"
    assert read(deck, "a.pptx") == [
        Page(1, "# Plan\n\n- Grow\n    - Slowly\n\nGrouped\n\nNotes: Smile"),
        Page(2, f"| Tea | 2 |\n| --- | --- |\n| Tea | 3 |\n\n{chart}"),
        Page(
            3,
            "[Slide 3 is a scan or a picture. Any text in it was not read.]\n\n[Picture: image.png]",
            "slide",
        ),
    ]


@pytest.mark.parametrize(
    ("name", "make", "part", "limit"),
    [
        ("a.docx", docx.Document, "word/document.xml", "128 MB"),
        ("a.xlsx", openpyxl.Workbook, "xl/workbook.xml", "1024 MB"),
    ],
)
@pytest.mark.parametrize("is_understated", [False, True])
def test_a_zip_that_unpacks_too_far_is_refused_whatever_it_says(name, make, part, limit, is_understated):
    make().save(original := BytesIO())
    with ZipFile(original) as source, ZipFile(name, "w", ZIP_DEFLATED) as target:
        for member in source.namelist():
            target.writestr(member, source.read(member) + b" " * 100_000 * (member == part))
        entry, content = target.getinfo(part), source.read(part)
        entry.file_size, entry.CRC = len(content) if is_understated else 1025 << 20, zlib.crc32(content)
    with pytest.raises((PlanError, FileError), match=part if is_understated else f"limit of {limit}"):
        read_file(name, parse=True) if name == "a.xlsx" else read_pages(Path(name), name)
