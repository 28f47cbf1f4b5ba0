"""In the page, an action is taken once, and on the thing that it was meant for."""

import re

import pytest
from playwright.sync_api import expect

from tests.serve.test_page import choose, click, region

pytestmark = pytest.mark.xdist_group("site")


def open_payouts(page, site, *amounts):
    run = site.rest(site.post("", plan="payouts", input={"amounts": amounts}))["id"]
    page.goto(f"{site.url}/#run/{run}")
    expect(page.locator(".asking").first).to_be_visible()
    return run


def posts_of(page):
    """The verbs that the page sends from now on."""
    verbs = []

    def note(route):
        verbs.append(route.request.url.rpartition("/")[2])
        route.fallback()

    page.route(re.compile(r"/api/runs(/[^/]+/(approve|reject|answer|cancel|resume))?$"), note)
    return verbs


def point_at(page, name):
    page.get_by_role("button", name=name, exact=True).first.hover()


def press(page, count):
    """One click where the pointer is. The browser counts 2 for the second of a double-click."""
    page.mouse.down(click_count=count)
    page.mouse.up(click_count=count)


def expect_status(page, status):
    expect(page.locator("#heading .badge")).to_have_text(status)


def test_no_card_slides_under_the_pointer(page, site):
    run, posts = open_payouts(page, site, 11, 12), posts_of(page)
    point_at(page, "Approve")
    press(page, 1)
    expect(page.locator(".box")).to_contain_text("1 of 2 done")
    expect(page.locator(".settled")).to_contain_text("Approved")
    press(page, 2)
    press(page, 1)
    page.mouse.move(0, 0)
    expect(page.locator(".settled")).to_have_count(0)
    expect(region(page, "Run refund?")).to_be_focused()
    expect(region(page, "Run refund?")).to_contain_text("Call c1/1, for the 2nd item")
    assert posts == ["approve"]
    assert [asked["params"]["amount"] for asked in site.rest({"id": run})["waiting"]] == [12]


def test_a_double_click_starts_one_run(page):
    choose(page, "council")
    posts = posts_of(page)
    page.route("**/api/runs/*", lambda route: None)  # The run's screen is slow to come.
    point_at(page, "Run")
    press(page, 1)
    page.wait_for_url("**/#run/*")
    press(page, 2)
    press(page, 1)
    choose(page, "ask")
    assert posts == ["runs"]


def test_running_again_after_a_lost_reply_starts_nothing_new(page, site):
    choose(page, "slow")
    page.get_by_label("Values").fill('{"until": "./desk.py"}')
    page.route("**/api/runs", lambda route: route.fetch() and route.abort(), times=1)
    click(page, "Run")
    expect(region(page, "Input")).to_contain_text("can't be reached")
    click(page, "Run")
    expect(region(page, "Result")).to_be_visible()
    assert len(site.http.get("/api/runs", params={"q": "./desk.py"}).json()) == 1


def test_control_enter_in_the_reason_only_rejects(page, site):
    open_payouts(page, site, 13)
    posts = posts_of(page)
    reason = page.get_by_placeholder("Reason, if you reject it")
    reason.fill("too much")
    reason.press("Control+Enter")
    expect(region(page, "What went wrong")).to_contain_text("Rejected: the 1st item: too much")
    assert posts == ["reject"]


def test_a_waiting_run_is_cancelled_and_has_nothing_to_reject_until_it_is_resumed(page, site):
    open_payouts(page, site, 14)
    posts = posts_of(page)
    click(page, "Cancel")
    expect_status(page, "interrupted")
    expect(page.locator(".asking, .settled, .box.waiting")).to_have_count(0)
    point_at(page, "Resume")
    press(page, 2)
    click(page, "Resume")
    expect(region(page, "Run refund?").get_by_role("button", name="Reject")).to_be_visible()
    assert posts == ["cancel", "resume"]


def test_the_cards_past_twenty_are_counted_and_can_be_shown(page, site):
    open_payouts(page, site, *range(1, 24))
    expect(page.locator(".asking")).to_have_count(20)
    expect(page.get_by_text("3 more Calls are waiting.")).to_be_visible()
    page.locator(".questions").get_by_role("button", name="Show more").click()
    expect(page.locator(".asking").last).to_contain_text("Call c1/22, for the 23rd item")
    expect(page.locator(".asking").nth(20)).to_be_focused()
    expect(page.get_by_text("are waiting.")).to_have_count(0)


def test_the_focus_follows_each_navigation(page):
    page.get_by_role("link", name="council", exact=True).press("Enter")
    expect(page.get_by_role("heading", name="council")).to_be_focused()
    page.get_by_role("button", name="Run", exact=True).press("Enter")
    expect(region(page, "Result")).to_be_visible()
    expect(page.get_by_role("heading", name="council")).to_be_focused()
    (turn := page.locator(".box", has_text="Turn 1")).press("Enter")
    page.get_by_role("button", name="Close").press("Enter")
    expect(turn).to_be_focused()
