"""Batches in the page, in headless Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.serve.site import MARKUP
from tests.serve.test_page import choose, click, region

pytestmark = pytest.mark.xdist_group("site")

DROP = """text => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "dropped.csv"));
    const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
    document.querySelector("h1").dispatchEvent(drop);
}"""


def pick(page, text):
    file = {"name": "tickets.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("Drop a CSV file").set_input_files(file)


def batches(site, name):
    return site.http.get("/api/runs", params={"q": name}).json()


def test_choose_a_file_see_how_it_is_read_run_it_approve_a_row_and_download(page, site):
    card = region(page, "Run for every row of a file")
    pick(page, "")
    expect(card.get_by_role("alert")).to_contain_text("tickets.csv: the file is empty")
    pick(page, f"TICKET\tAmount\tNote\nLeaks\t40\t=1+1\nDented\tlots\t{MARKUP}\n")
    expect(card).to_contain_text("2 rows, of which 1 can't be run")
    expect(card.get_by_role("row")).to_contain_text(["TICKETticket", "Amountamount", "Noteonly copied"])
    assert not batches(site, "tickets.csv")
    page.get_by_role("button", name="Run 1 row").dblclick()
    expect(region(page, "Progress")).to_contain_text("0 of 2 rows done, 1 failed, 1 waiting")
    expect(region(page, "Failed rows")).to_contain_text(MARKUP)
    expect(region(page, "Run refund?")).to_contain_text("Row 1 · Call")
    click(page, "Approve")
    expect(region(page, "Results")).to_contain_text("Your refund is on its way")
    with page.expect_download() as saving:
        click(page, "CSV")
    (batch,) = batches(site, "tickets.csv")
    saved = Path(saving.value.path()).read_bytes()
    assert (
        saved == site.http.get(f"/api/batches/{batch['id']}/results").content and b"Leaks,40,'=1+1" in saved
    )


def test_drop_a_file_watch_it_go_cancel_and_resume(page, site):
    choose(page, "slow")
    page.evaluate(DROP, "until\n.\nlast-row\n")
    click(page, "Run 2 rows")
    expect(region(page, "Progress")).to_contain_text("1 of 2 rows done")
    click(page, "Cancel")
    click(page, "Resume")
    site.shell.write({"last-row": ""})
    expect(region(page, "Results").get_by_role("row")).to_have_count(3)
    page.reload()
    expect(region(page, "Progress")).to_contain_text("2 of 2 rows done")
