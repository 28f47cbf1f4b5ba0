"""The page, in headless Chromium."""

import base64

import pytest
from playwright.sync_api import expect

from tests.serve.site import MARKUP

pytestmark = pytest.mark.xdist_group("site")

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
expect.set_options(timeout=20_000)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(page, plan):
    page.get_by_role("link", name=plan, exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(plan)


def test_fill_in_the_form_watch_approve_an_edited_call_and_read_the_result(page):
    page.get_by_label("Ticket").fill("My kettle leaks.")
    page.get_by_label("Amount").fill("40")
    page.get_by_label("Channel").select_option("phone")
    click(page, "Run")
    expect(page.locator(".box.waiting")).to_contain_text("refund")
    expect(page.locator(".box.skipped")).to_contain_text("file_bug")
    expect(page.locator(".box.latent.done")).to_contain_text("classify")
    region(page, "Run refund?").get_by_label("Amount").fill("15")
    click(page, "Approve")
    expect(region(page, "Result")).to_contain_text("Amount paid15")
    page.locator(".box", has_text="classify").click()
    page.get_by_text("What the model saw").click()
    expect(region(page, "classify").locator(".said").nth(1)).to_contain_text("My kettle leaks.")
    page.reload()
    expect(region(page, "Result")).to_contain_text("Your refund is on its way")
    expect(page.locator("#runs [aria-current]")).to_contain_text("2 requests")
    assert "token" not in page.url


def test_a_run_is_rejected_from_the_keyboard_alone(page):
    page.get_by_label("Ticket").focus()
    page.keyboard.type("Broken.")
    page.keyboard.press("Tab")
    page.keyboard.type("12")
    page.keyboard.press("Enter")
    page.get_by_label("Reason", exact=True).last.focus()
    page.keyboard.type("too late\n")
    expect(region(page, "What went wrong")).to_contain_text("Rejected: too late")
    page.locator(".box.failed").press("Enter")
    expect(region(page, "refund")).to_contain_text("Parameters")
    page.keyboard.press("Escape")
    expect(region(page, "refund")).to_have_count(0)


def test_the_form_has_lists_objects_files_and_errors_in_their_place(page, site):
    choose(page, "echo")
    page.get_by_label("Code").fill("lower")
    page.get_by_label("City").fill("Porto")
    click(page, "Run")
    expect(page.locator(".field", has_text="Code").get_by_role("alert")).to_contain_text("must match")
    page.get_by_label("Code").fill("AB")
    page.get_by_label("Count").fill("12345678901234567891")
    page.get_by_label("Urgent").check()
    for tag in ("one", "two", "three"):
        click(page, "Add to Tags")
        page.keyboard.type(tag)
    page.get_by_role("button", name="Remove", exact=True).nth(1).click()
    click(page, "Add Part")
    page.keyboard.type("outer")
    page.get_by_label("Photo").set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": base64.b64decode(PNG)}
    )
    click(page, "Run")
    expect(region(page, "Result").get_by_role("img")).to_be_visible()
    assert site.http.get(f"/api/runs/{page.url.rpartition('/')[2]}").json()["output"] == {
        "code": "AB",
        "count": 12345678901234567891,
        "urgent": True,
        "tags": ["one", "three"],
        "address": {"city": "Porto"},
        "part": {"label": "outer"},
        "photo": f"data:image/png;base64,{PNG}",
    }


def test_a_turn_shows_the_votes_and_a_question_is_answered(page):
    choose(page, "council")
    click(page, "Run")
    expect(region(page, "Result")).to_contain_text("agreed")
    page.locator(".box.turn", has_text="Turn 1").click()
    expect(region(page, "Turn 1").locator(".vote")).to_have_text("std.format70")
    choose(page, "ask")
    click(page, "Run")
    page.get_by_label("Your answer").fill("3")
    click(page, "Answer")
    expect(region(page, "Result")).to_contain_text("n3")


def test_a_run_is_cancelled_and_resumed(page, site):
    choose(page, "slow")
    page.get_by_label("Values").fill('{"until": "from-the-page"}')
    click(page, "Run")
    expect(page.locator(".box.running")).to_be_visible()
    click(page, "Cancel")
    click(page, "Resume")
    site.shell.write({"from-the-page": ""})
    expect(region(page, "Result")).to_contain_text("from-the-page")


def test_markup_stays_text(page):
    choose(page, "markup")
    page.get_by_label("Text").fill(MARKUP)
    click(page, "Run")
    page.locator(".box.failed").click()
    for place in (
        region(page, "Result"),
        region(page, "Input"),
        page.locator(".box"),
        page.locator(".complaint"),
    ):
        expect(place).to_contain_text(MARKUP)
    assert page.locator("main img, main script, nav img").count() == 0 and "hacked" not in page.title()
