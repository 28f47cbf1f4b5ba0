"""Reading a result in the page and taking it away, in headless Chromium."""

import csv
import io
import json

import pytest
from playwright.sync_api import expect

from tests.serve.test_forms import open_run
from tests.serve.test_page import click, region

pytestmark = pytest.mark.xdist_group("site")

ROW = {
    "order": "A-1001",
    "customer": "Ann Müller",
    "city": "Porto",
    "product": "Kettle",
    "status": "refunded",
}


def downloaded(page, label):
    with page.expect_download() as download:
        click(page, label)
    return download.value.path().read_bytes().decode()


def copied(page, label):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    click(page, label)
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def test_a_long_table_has_room_and_all_of_it_can_be_read_and_taken(page, site):
    rows = [ROW | {"amount": -number} for number in range(249)] + [ROW | {"amount": 12345678901234567891}]
    open_run(page, site, "same", value=rows)
    result = region(page, "Result")
    expect(result.get_by_role("columnheader", name="amount")).to_be_in_viewport(ratio=1)
    assert json.loads(downloaded(page, "Download JSON")) == json.loads(copied(page, "Copy")) == rows
    table = csv.DictReader(io.StringIO(downloaded(page, "Download CSV").removeprefix("\ufeff")))
    assert list(table) == [row | {"amount": str(row["amount"])} for row in rows]
    expect(result).to_contain_text("and 50 more rows")
    result.get_by_text("Show more").click()
    expect(result.locator("tbody tr")).to_have_count(250)
    click(page, "Full width")
    assert result.bounding_box()["width"] > 950
    page.set_viewport_size({"width": 390, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_text_in_a_csv_is_no_formula(page, site):
    texts = ["=1+1", " +1", "-1", "@A1", "\tx"]
    rows = [{"=name": text} for text in texts] + [{"=name": 'a "b",\nc', "more": {"n": None}}]
    open_run(page, site, "same", value={"rows": rows})
    lines = list(csv.reader(io.StringIO(downloaded(page, "Download CSV").removeprefix("\ufeff"))))
    assert lines == [["'=name", "more"], *([f"'{text}", ""] for text in texts), ['a "b",\nc', '{"n":null}']]


def test_a_long_text_is_rendered_and_all_of_it_can_be_read_and_taken(page, site):
    text = f"# Report\n\n![chart](https://example.com/a.png)\n\n{'word ' * 11_000}\n\n**The end**"
    open_run(page, site, "same", value=text)
    result = region(page, "Result")
    expect(result.get_by_role("heading", name="Report")).to_be_visible()
    result.get_by_text("Show more").click()
    expect(result.locator("strong")).to_have_text("The end")
    page.evaluate("Object.defineProperty(navigator, 'clipboard', {value: undefined, configurable: true})")
    click(page, "Copy")  # As over plain HTTP.
    page.evaluate("delete navigator.clipboard")
    page.context.grant_permissions(["clipboard-read"])
    assert downloaded(page, "Download text") == page.evaluate("navigator.clipboard.readText()") == text
    click(page, "Raw")
    expect(result).to_contain_text("# Report")


def test_plain_text_keeps_its_marks_and_a_field_is_copied_alone(page, site):
    open_run(page, site, "same", value={"sum": "2*3*4 in __init__.py", "reply": "Hello,\n\n- **Ann**"})
    expect(region(page, "Result")).to_contain_text("2*3*4 in __init__.py")
    expect(region(page, "Result").get_by_role("listitem")).to_have_text("Ann")
    expect(region(page, "Input")).to_contain_text("- **Ann**")
    assert copied(page, "Copy text") == "Hello,\n\n- **Ann**"
