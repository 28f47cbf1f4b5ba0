"""The page's forms, in headless Chromium."""

import base64

import pytest
from playwright.sync_api import expect

from tests.serve.test_page import PNG, choose, click, region

pytestmark = pytest.mark.xdist_group("site")

DEFAULTS = {"gift": None, "copies": 2, "limit": 5, "box": {"size": "small"}}
SCAN = f"data:image/png;base64,{PNG}"


def open_run(page, site, plan, **values):
    page.goto(f"{site.url}/#run/{site.post('', plan=plan, input=values)['id']}")


def output(page, site):
    expect(region(page, "Result")).to_be_visible()
    return site.http.get(f"/api/runs/{page.url.rpartition('/')[2]}").json()["output"]


def file_names(control):
    return control.evaluate("(input) => [...input.files].map((file) => file.name)")


def test_what_was_typed_outlives_another_screen_a_reload_and_back(page, site):
    choose(page, "order")
    page.get_by_label("Order").fill("A-1")
    page.get_by_label("Limit").fill("")
    page.get_by_label("Scan").set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": base64.b64decode(PNG)}
    )
    click(page, "Add to Labels")
    page.keyboard.type("red")
    page.get_by_label("Extra").fill("[1]")
    choose(page, "echo")
    choose(page, "order")
    page.reload()
    expect(page.get_by_label("Order")).to_have_value("A-1")
    assert file_names(page.get_by_label("Scan")) == ["a.png"]
    click(page, "Run")
    typed = {"order": "A-1", "limit": None, "scan": SCAN, "labels": ["red"], "extra": [1]}
    assert output(page, site) == DEFAULTS | typed
    page.go_back()
    expect(page.get_by_label("Labels item")).to_have_value("red")
    click(page, "Reset")
    page.reload()
    expect(page.get_by_label("Order")).to_have_value("")
    expect(page.get_by_label("Limit")).to_have_value("5")


def test_enter_sends_a_line_and_a_text_gets_more_lines_on_request(page, site):
    choose(page, "order")
    page.get_by_label("Note").fill("one")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("two\nthree")
    page.get_by_label("Size").fill("a")
    click(page, "New line ⇧↵")
    page.keyboard.type("b")
    page.get_by_label("Order").focus()
    page.keyboard.type("A-1001\n")
    typed = {"order": "A-1001", "note": "one\ntwo\nthree", "box": {"size": "a\nb"}}
    assert output(page, site) == DEFAULTS | typed


def test_a_run_gets_only_what_the_form_shows(page, site):
    open_run(page, site, "order", order="A-1", note="old", labels=["red"], scan=SCAN, extra="42")
    click(page, "Run again")
    assert file_names(page.get_by_label("Scan")) == ["attached.png"]
    click(page, "Remove file")
    click(page, "Remove")
    page.get_by_label("Note").fill("")
    page.get_by_label("Extra").fill("43")
    # To leave out either of these would bring its default back.
    expect(page.get_by_role("button", name="Remove Box")).to_have_count(0)
    page.get_by_label("Copies").fill("")
    click(page, "Run")
    expect(page.get_by_label("Copies")).to_be_focused()
    page.keyboard.type("3\n")
    assert output(page, site) == DEFAULTS | {"order": "A-1", "copies": 3, "extra": "43"}


def test_an_error_is_brought_into_view(page):
    page.set_viewport_size({"width": 390, "height": 400})
    choose(page, "echo")
    page.get_by_label("Code").fill("lower")
    page.get_by_label("City").fill("Porto")
    click(page, "Run")
    expect(page.get_by_text("must match")).to_be_in_viewport()
    expect(page.get_by_label("Code")).to_be_focused()
    page.get_by_role("button", name="Run", exact=True).scroll_into_view_if_needed()
    notice = """async () => {
      (await import("./page/dom.js")).notify(new Error("Lost"));
      return document.getElementById("notice").getBoundingClientRect().top;
    }"""
    assert page.evaluate(notice) == 0


def test_text_in_an_approval_is_edited_as_text(page, site):
    open_run(page, site, "write", path="letter.txt", content="Dear Ann,\r\nhello")
    expect(page.get_by_label("Content")).to_have_value("Dear Ann,\nhello")
    page.get_by_label("Path").press("Enter")  # It must not approve.
    page.get_by_label("Content").fill('Dear Ann,\n"hello" \\n')
    page.reload()
    click(page, "Approve")
    output(page, site)
    assert (site.shell.folder / "letter.txt").read_bytes() == b'Dear Ann,\r\n"hello" \\n'


def test_data_in_an_approval_never_turns_into_text_by_a_slip(page, site):
    open_run(page, site, "write", path="data.jsonl", content=[{"n": 1}])
    content = page.get_by_label("Content")
    content.fill('[{"n": 2}')
    click(page, "Approve")
    expect(content).to_be_focused()
    assert "valid JSON" in content.evaluate("(input) => input.validationMessage")
    content.fill('[{"n": 2}]')
    click(page, "Approve")
    output(page, site)
    assert (site.shell.folder / "data.jsonl").read_text() == '{"n": 2}\n'


def test_what_was_typed_is_not_left_for_the_next_caller(page, site):
    page.get_by_label("Ticket").fill("Private")
    other = page.context.new_page()
    other.goto(f"{site.url}/")
    with page.expect_event("load"):
        other.evaluate("import('./page/signin.js').then(({ signOut }) => void setTimeout(signOut))")
    assert "Private" not in page.evaluate("JSON.stringify(sessionStorage)")
