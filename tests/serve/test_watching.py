"""The page shows a run as it is, whoever moves it on and however long ago it ran."""

import os
import socket
import subprocess
import sys
import threading
from collections import deque
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.command import Shell
from tests.journal.old_stores import lay_out
from tests.models.servers.anthropic import AnthropicServer
from tests.models.servers.base import Failure, Reply
from tests.serve.site import FILES, Site
from tests.serve.test_acting import expect_status, open_payouts
from tests.serve.test_page import choose, click, region

pytestmark = pytest.mark.xdist_group("site")

TOKEN = "the-operators-own-token"
HOST = f"""
    import sys

    import uvicorn
    from fastapi import FastAPI

    import agentrun

    app, plans = FastAPI(), ["agent.json", "talk.json", "chain.json", "payouts.yaml"]
    app.mount("/agents", agentrun.asgi_app(*plans, token="{TOKEN}", keys="keys.yaml"))
    uvicorn.run(app, fd=int(sys.argv[1]), log_level="error")
"""


def chain(second_reads):
    first = {"_tool": "std.set", "value": 1, "_outputPath": "†state.a"}
    return {"plan": [first, {"_tool": "std.set", "value": second_reads, "_outputPath": "†state.b"}]}


class Host:
    """Another app, with the server mounted under a prefix. It keeps its port when it restarts."""

    def __init__(self, shell, listener, provider):
        self.shell, self.provider, self._listener = shell, provider, listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/agents/"
        self.key = shell("key", "cat", "--keys", "keys.yaml").out.strip()
        self._process = None

    def restart(self):
        self.stop()
        descriptor, env = self._listener.fileno(), os.environ | {"ANTHROPIC_API_KEY": "key"}
        words = [sys.executable, "host.py", str(descriptor)]
        self._process = subprocess.Popen(words, cwd=self.shell.folder, env=env, pass_fds=[descriptor])

    def run_agent(self, page, *replies):
        """Returns once the model has been asked. The first time, the SDK is slow to import."""
        asked, (first, *rest) = threading.Event(), replies
        self.provider.replies = deque([lambda _: asked.set() or first, *rest])
        click(page, "Run")
        assert asked.wait(120)

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("host"))
    with AnthropicServer() as provider, socket.create_server(("127.0.0.1", 0)) as listener:
        model = {"model": {"name": provider.model, "base_url": provider.url}}
        agent = model | {
            "imports": ["desk.py"],
            "tools": {"refund": {"_confirm": True}, "fail": {}},
            "advisors": {"risk": {"role": "Find faults.", "on": "start"}},
        }
        shell.write(
            FILES
            | {
                "host.py": HOST,
                "agent.json": agent,
                "talk.json": model | {"output": "string"},
                "chain.json": chain("†state.a"),
            }
        )
        (host := Host(shell, listener, provider)).restart()
        yield host
        host.stop()


@contextmanager
def visiting(browser, host, query=f"?token={TOKEN}"):
    """The page must log no error, and ask for nothing outside its prefix."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(host.url) or faults.append(request.url))
        page.goto(host.url + query)
        yield page
    assert not faults


def turn(page, number):
    return page.locator(".box.turn", has_text=f"Turn {number}")


def advised(**reply):
    return {"advisors": [{"id": "risk", "calls": '{"refund": 70}'}], **reply}


def test_a_tab_notices_what_a_terminal_does_to_a_run_at_rest(page, site):
    run = open_payouts(page, site, 21)
    with page.expect_response(lambda response: "/changes" in response.url) as idle:
        pass
    assert idle.value.json()["state"] is None and not idle.value.json()["calls"]
    site.shell("approve", run)
    expect(region(page, "Result")).to_contain_text("21")
    expect(page.locator(".asking")).to_have_count(0)


def test_seven_tabs_can_cancel_and_resume_and_all_follow(page, site):
    run = site.post("", plan="slow", input={"until": "seven-tabs"})["id"]
    tabs = [page, *(page.context.new_page() for _ in range(6))]
    for tab in tabs:
        tab.emulate_media(reduced_motion="reduce")  # Seven spinners are slow to draw with no GPU.
        tab.goto(f"{site.url}/#run/{run}")
        expect_status(tab, "running")
    click(page, "Cancel")
    click(tabs[-1], "Resume")
    site.shell.write({"seven-tabs": ""})
    for tab in tabs:
        expect(region(tab, "Result")).to_contain_text("seven-tabs")


def test_the_list_notices_that_a_run_has_ended_and_keeps_the_focus(page, site):
    site.post("", plan="slow", input={"until": "listed"})
    choose(page, "slow")
    line = page.locator("#runs a", has_text="listed")
    expect(line.get_by_role("img")).to_have_accessible_name("running")
    line.focus()
    site.shell.write({"listed": ""})
    expect(line.get_by_role("img")).to_have_accessible_name("done")
    expect(line).to_be_focused()


def test_each_shows_its_items_and_its_progress_and_counts_as_the_input_does(page, site):
    run = site.post("", plan="holds", input={"files": ["desk.py", 7, "third"]})["id"]
    page.goto(f"{site.url}/#run/{run}")
    expect(page.locator(".box.running")).to_contain_text("1 of 3 done, 1 failed")
    page.locator(".box").click()
    expect(page.locator(".items .badge")).to_have_text(["done", "failed", "pending"])
    site.shell.write({"third": ""})
    expect(region(page, "What went wrong")).to_contain_text("BadParameters: the 2nd item: ")
    page.reload()
    page.locator(".box", has_text="2 of 3 done, 1 failed").click()
    expect(page.locator(".items li")).to_contain_text(
        ["1stdesk.pydone", "2nd7failedBadParameters", "3rdthirddone"]
    )


def test_votes_and_thinking_show_while_a_call_waits_and_after_it(browser, host):
    refund = {"_tool": "refund", "amount": 5, "reason": "late", "account": "main"}
    with visiting(browser, host) as page:
        host.run_agent(page, Reply(advised(calls=[refund]), thinking="Best to pay."), Reply())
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


def test_an_answer_shows_as_it_streams(browser, host):
    answer, rest = {"output": "It is **paid** in full. Goodbye."}, threading.Event()
    with visiting(browser, host, f"?token={TOKEN}#plan/talk") as page:
        host.run_agent(page, Reply(answer, hold=rest, hold_at="Goodbye"))
        expect(region(page, "Answer so far").locator("strong")).to_have_text("paid")
        rest.set()
        expect(region(page, "Result")).to_contain_text("Goodbye.")
        expect(region(page, "Answer so far")).to_have_count(0)


def test_a_turn_that_was_set_aside_or_refused_or_failed_says_so(browser, host):
    hasty = advised(calls=[{"_tool": "fail", "message": "no"}], output="Done.")
    with visiting(browser, host) as page:
        host.run_agent(page, Reply(hasty), Reply("not JSON"), Failure(400, "No such model."))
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


def test_after_an_edit_and_a_restart_a_reload_shows_the_run_with_the_edges_that_it_had(browser, host):
    run = host.shell("run", "chain.json", "--json").json["id"]
    with visiting(browser, host, f"?token={TOKEN}#run/{run}") as page:
        expect(page.locator("#graph path")).to_have_count(1)
        host.shell.write({"chain.json": chain(1)})
        host.restart()
        page.reload()
        expect(page.locator(".box.done")).to_have_count(2)
        expect(page.locator("#graph path")).to_have_count(1)
        choose(page, "chain")
        expect(page.locator("#graph path")).to_have_count(0)


def test_a_run_of_an_earlier_release_is_not_given_the_edges_of_an_edited_plan(shell):
    lay_out(shell, "format_2")

    def served():
        with shell.start("serve", "council.yaml", "--port", "0", "-m", "script:sale.yaml") as process:
            try:
                with Site(shell, process).http as http:
                    return http.get("/api/runs/261225-b60e413b06").json()
            finally:
                process.kill()

    run = served()
    assert run["edges"] == "inferred" and [turn["status"] for turn in run["turns"]] == ["done", "waiting"]
    assert run["turns"][0]["votes"] == {"pay": 80, "ship": 10}
    calls = "[{_tool: pay, amount: 1, _outputPath: †state.a}, {_tool: ship, item: †state.a}]"
    shell.write({"council.yaml": f"{shell.read('council.yaml')}plan: {calls}"})
    edited = served()
    assert (edited["edges"], edited["calls"]) == ("unknown", run["calls"])


def test_a_caller_signs_in_and_is_not_offered_what_they_may_not_do(browser, host):
    with visiting(browser, host, "#plan/payouts") as page:
        for typed in ("wrong", "wröng ✓"):
            page.get_by_label("Token or key").fill(typed)
            click(page, "Sign in")
            expect(page.get_by_role("dialog")).to_contain_text("That token or key is wrong.")
        page.get_by_label("Token or key").fill(host.key)
        click(page, "Sign in")
        click(page, "Add to Amounts")
        page.keyboard.type("31\n")
        expect(region(page, "Run refund?")).to_contain_text("Amount31")
        expect(region(page, "Run refund?").get_by_role("button")).to_have_count(0)
        click(page, "Sign out")
        expect(page.get_by_role("dialog", name="Sign in")).to_be_visible()
