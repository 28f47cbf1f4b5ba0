"""Agents, the chat, the inbox and the search, in Chromium. The model is Anthropic's SDK and its stand-in."""

import base64
import json
import threading

import pytest
from playwright.sync_api import expect

from tests.command import Shell
from tests.models.servers import AnthropicServer, Failure, Reply
from tests.serve.site import FILES, MARKUP, Site
from tests.serve.test_acting import expect_status
from tests.serve.test_page import PNG, choose, click, region

pytestmark = pytest.mark.xdist_group("site")

PLANS = {
    "pal.yaml": """
        description: Answers questions, and refunds orders.
        imports: [desk.py]
        tools: {hold: , std.ask: , refund: {_confirm: true, _bind: {account: main}}}
    """,
    "clerk.yaml": """
        instructions: Say what is in the photo.
        input:
          properties: {user: {type: string, pattern: "^[a-z]+$"}, message: string, photo: file}
          required: [user, message]
    """,
    "advised.yaml": """
        imports: [desk.py]
        tools: {refund: {_confirm: true}, fail: }
        advisors: {risk: {role: Find faults., on: start}}
    """,
    "talk.yaml": "output: string",
    "pay.yaml": """
        imports: [desk.py]
        tools: {refund: {_confirm: true, _bind: {account: main}}}
        plan: [{_tool: refund, amount: †input.amount, reason: †input.reason}]
    """,
    "same.yaml": "return: †input.value",
}


@pytest.fixture(scope="module")
def model():
    with AnthropicServer(key="sk-stand-in") as server:
        yield server


@pytest.fixture(scope="module")
def site(tmp_path_factory, model):
    (shell := Shell(tmp_path_factory.mktemp("screens"))).write(FILES | PLANS)
    env = {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": model.key}
    with shell.start("serve", *PLANS, "ask.yaml", "--port", "0", "-m", model.model, env=env) as process:
        try:
            with (site := Site(shell, process)).http:
                yield site
        finally:
            process.kill()


@pytest.fixture(autouse=True)
def _afresh(site, model):
    model.replies.clear()
    model.requests.clear()
    site.shell.write({"refunds": ""})
    for run in site.http.get("/api/waiting").json():
        site.post(f"/{run['id']}/cancel", 200)


def go(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def box(page):
    return page.get_by_role("textbox", name="Message", exact=True)


def say(page, text):
    expect(page.get_by_role("button", name="Send")).to_be_enabled()
    box(page).fill(text)
    box(page).press("Enter")


def answer(text, **how):
    return Reply({"output": text}, **how)


def calling(*calls):
    return Reply({"calls": calls})


def refund(amount):
    return {"_tool": "refund", "amount": amount, "reason": "broken"}


def messages(page, site):
    _, plan, session = page.url.partition("#")[2].split("/")
    return [each["input"]["message"] for each in site.http.get(f"/api/sessions/{plan}/{session}").json()]


def run_agent(page, model, plan, *replies):
    model.replies.extend(replies)
    choose(page, plan)
    click(page, "Run")


def turn(page, number):
    return page.locator(".box.turn", has_text=f"Turn {number}")


def advised(**reply):
    return {"advisors": [{"id": "risk", "calls": '{"refund": 70}'}], **reply}


def test_a_providers_answer_streams_with_its_thinking_its_cost_and_an_attached_file(page, model):
    end = threading.Event()
    text = "It is **one green dot**, and nothing more than that. The end."
    model.replies.append(answer(text, thinking="So few pixels.", hold=end, hold_at="The end"))
    go(page, "Chat with clerk")
    page.get_by_label("User").fill("ann")
    page.get_by_label("Photo").set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": base64.b64decode(PNG)}
    )
    say(page, "What is this?")
    # The first time, the SDK is slow to import.
    expect(page.locator(".answer strong")).to_have_text("one green dot", timeout=120_000)
    page.reload()
    expect(page.locator(".answer strong")).to_have_text("one green dot")
    expect(page.locator(".answer")).not_to_contain_text("The end")
    end.set()
    expect(page.locator(".answer")).to_contain_text("The end.")
    # At $3, $0.30, $3.75 and $15 a million: 55 tokens in, 40 read from the cache, 5 written to it, and 30 out.
    expect(page.locator(".answer")).to_contain_text("1 request · 130 tokens · $0.0006")
    blocks = [block for turn in model.requests[0].body["messages"] for block in turn["content"]]
    assert [block["source"]["data"] for block in blocks if block["type"] == "image"] == [PNG]
    page.get_by_role("link", name="View run").click()
    page.locator(".box.turn").click()
    page.get_by_text("What the model saw").click()
    expect(region(page, "Turn 1").locator(".said", has_text="So few pixels.")).to_be_visible()


def test_votes_and_thinking_show_while_a_call_waits_and_after_it(page, model):
    refund = {"_tool": "refund", "amount": 5, "reason": "late", "account": "main"}
    run_agent(page, model, "advised", Reply(advised(calls=[refund]), thinking="Best to pay."), Reply())
    expect_status(page, "waiting")
    page.reload()
    turn(page, 1).click()
    expect(region(page, "Turn 1").locator(".badge")).to_have_text("waiting")
    expect(region(page, "Turn 1").locator(".vote")).to_have_text("refund70")
    expect(region(page, "Turn 1").get_by_text("Best to pay.")).to_be_visible()
    click(page, "Approve")
    expect_status(page, "done")
    expect(region(page, "Turn 1").locator(".vote")).to_have_text("refund70")
    expect(region(page, "Turn 1").get_by_text("Best to pay.")).to_be_visible()


def test_an_answer_shows_as_it_streams(page, model):
    rest = threading.Event()
    run_agent(page, model, "talk", answer("It is **paid** in full. Goodbye.", hold=rest, hold_at="Goodbye"))
    expect(region(page, "Answer so far").locator("strong")).to_have_text("paid")
    rest.set()
    expect(region(page, "Result")).to_contain_text("Goodbye.")
    expect(region(page, "Answer so far")).to_have_count(0)


def test_a_turn_that_was_set_aside_or_refused_or_failed_says_so(page, model):
    hasty = advised(calls=[{"_tool": "fail", "message": "no"}], output="Done.")
    run_agent(page, model, "advised", Reply(hasty), Reply("not JSON"), Failure(400, "No such model."))
    expect_status(page, "failed")
    page.reload()
    for number, status, why in [
        (1, "refused", "set aside"),
        (2, "refused", "JSON"),
        (3, "failed", "No such"),
    ]:
        turn(page, number).click()
        expect(turn(page, number)).to_contain_class(status)
        expect(region(page, f"Turn {number}").locator(".complaint")).to_contain_text(why)


def test_withdrawn_text_is_taken_back_and_an_answer_is_stopped_and_resumed(page, model):
    cut, end = threading.Event(), threading.Event()
    model.replies.append(answer("A false start, soon cut", hold=cut, hold_at="cut", ending=Failure(500)))
    model.replies.extend([answer("Never read.", hold=end), answer(f"Sound. {MARKUP}")])
    go(page, "Chat with pal")
    say(page, MARKUP)
    expect(page.locator(".answer")).to_contain_text("A false start")
    cut.set()
    expect(page.locator(".answer")).not_to_contain_text("A false start")
    while len(model.requests) < 2:
        page.wait_for_timeout(20)
    box(page).fill("Too soon")
    box(page).press("Enter")
    click(page, "Stop")
    expect(page.locator(".answer")).to_contain_text("interrupted")
    end.set()
    click(page, "Resume")
    expect(page.locator(".answer")).to_contain_text(f"Sound. {MARKUP}")
    expect(page.locator(".message")).to_have_text([MARKUP])
    expect(box(page)).to_have_value("Too soon")
    assert page.locator("main img, main script").count() == 0


def test_calls_approvals_and_questions_are_in_line_and_outlive_a_reload(page, site, model):
    ask = {"_tool": "std.ask", "question": "Which colour?"}
    model.replies.extend([calling({"_tool": "hold", "until": "let-go"}), calling(refund(5), refund(7))])
    model.replies.extend([calling(ask), answer("All done.")])
    go(page, "Chat with pal")
    say(page, "Refund me")
    expect(page.get_by_role("list", name="Calls").get_by_role("img", name="running")).to_be_visible()
    expect(page.get_by_role("list", name="Calls")).to_have_text("hold let-go")
    site.shell.write({"let-go": ""})
    expect(page.locator(".answer footer")).to_contain_text("waiting")
    page.reload()
    cards = page.locator(".held")
    cards.first.get_by_role("button", name="Approve").dblclick()
    expect(cards.first).to_contain_text("Approved")
    cards.nth(1).get_by_role("button", name="Reject").click()
    page.get_by_label("Your answer").fill("red")
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_contain_text("All done.")
    assert [float(paid) for paid in site.shell.read("refunds").split()] == [5]
    assert "red" in json.dumps(model.requests[-1].body["messages"][-1])


def test_only_a_plain_enter_sends_and_a_lost_reply_sends_nothing_twice(page, site, model):
    model.replies.append(answer("Heard."))
    go(page, "Chat with pal")
    expect(box(page)).to_be_focused()
    page.keyboard.type("one")
    page.keyboard.press("Shift+Enter")
    box(page).dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    page.keyboard.type("two")
    page.route("**/api/runs", lambda route: (route.fetch(), route.abort()), times=1)
    page.keyboard.press("Enter")
    expect(page.locator(".composer")).to_contain_text("can't be reached")
    page.reload()
    expect(box(page)).to_have_value("one\ntwo")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_contain_text("Heard.")
    expect(box(page)).to_have_value("")
    assert messages(page, site) == ["one\ntwo"] and len(model.requests) == 1


def test_other_fields_are_asked_for_once_and_sessions_are_listed_and_deleted(page, site, model):
    model.replies.extend(map(answer, ["First.", "Second.", "Third."]))
    go(page, "Chat with clerk")
    page.get_by_label("User").fill("Bob!")
    say(page, "My parrot is Kiwi")
    expect(page.locator(".field", has_text="User").get_by_role("alert")).to_contain_text("must match")
    expect(box(page)).to_have_value("My parrot is Kiwi")
    page.get_by_label("User").fill("bob")
    click(page, "Send")
    expect(page.locator(".answer")).to_contain_text("First.")
    page.evaluate("Object.keys(sessionStorage).forEach((k) => /^draft/.test(k) && delete sessionStorage[k])")
    page.reload()
    expect(page.get_by_label("User")).to_have_value("bob")
    expect(page.get_by_label("User")).to_be_hidden()
    say(page, "Its name?")
    expect(page.locator(".answer")).to_contain_text(["First.", "Second."])
    assert "Kiwi" in json.dumps(model.requests[-1].body)
    page.get_by_role("link", name="New chat").click()
    expect(page.locator(".answer")).to_have_count(0)
    chats = page.get_by_role("list", name="Chats")
    chats.get_by_role("link", name="My parrot is Kiwi").click()
    expect(page.locator(".message")).to_have_text(["My parrot is Kiwi", "Its name?"])
    session = page.url.rpartition("/")[2]
    site.post("", plan="clerk", session=session, input={"user": "bob", "message": "From elsewhere"})
    expect(page.locator(".answer").nth(2)).to_contain_text("Third.")
    expect(page.get_by_role("button", name="Send")).to_be_enabled()
    page.once("dialog", lambda dialog: dialog.accept())
    click(page, "Delete My parrot is Kiwi")
    expect(chats).not_to_contain_text("Kiwi")
    expect(page.locator(".message")).to_have_count(0)
    assert site.http.get(f"/api/sessions/clerk/{session}").status_code == 404


def test_the_inbox_stays_current_and_its_cards_stay_put(page, site):
    def pay(amount):
        return site.rest(site.post("", plan="pay", input={"amount": amount, "reason": "late"}))

    first, _, _ = pay(1), pay(2), pay(3)
    go(page, "Inbox")
    cards, count = page.locator(".held"), page.locator("#places .badge")
    expect(count).to_have_text("3")
    places = "(cards) => cards.slice(0, 3).map((card) => card.offsetTop)"
    before = cards.evaluate_all(places)
    site.post(f"/{first['id']}/cancel", 200)
    site.post("", plan="ask")
    expect(cards.first).to_contain_text("No longer waiting")
    expect(cards.nth(3)).to_contain_text("How many")
    cards.nth(1).get_by_role("button", name="Approve").dblclick()
    expect(cards.nth(1)).to_contain_text("Approved")
    expect(count).to_have_text("2")
    assert cards.evaluate_all(places) == before
    page.keyboard.press("Tab")
    expect(cards.nth(2).get_by_role("link")).to_be_focused()
    site.post(f"/{first['id']}/resume")
    expect(cards.first).not_to_contain_text("No longer waiting")
    click(page, "Clear answered")
    expect(cards).to_have_count(3)
    assert [float(paid) for paid in site.shell.read("refunds").split()] == [2]


def test_runs_are_found_over_all_plans(page, site):
    site.rest(site.post("", plan="pay", input={"amount": 9, "reason": "Kettle & 50%/lid"}))
    for value in ("kettle & 50%/lid", "toaster"):
        site.rest(site.post("", plan="same", input={"value": value}))
    go(page, "Search runs")
    found = page.get_by_role("list", name="Runs found").get_by_role("link")
    page.keyboard.type("50%/lid & kettle")
    expect(found).to_have_count(2)
    expect(found).to_contain_text(["same", "pay"])
    found.last.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("pay")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("50%/lid & kettle")
    page.get_by_role("searchbox").fill("nowhere")
    expect(page.get_by_role("main")).to_contain_text("No run was found.")
