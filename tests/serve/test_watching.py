"""The page shows a run as it is, whoever moves it on and however long ago it ran."""

import re
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

import agentrun
from tests.command import Shell
from tests.journal.old_stores import lay_out
from tests.serve.site import FILES
from tests.serve.test_acting import expect_status, open_payouts
from tests.serve.test_page import choose, click, region

pytestmark = pytest.mark.xdist_group("site")

TOKEN = "the-operators-own-token"
HOST = f"""
    import sys

    import uvicorn
    from fastapi import FastAPI

    import agentrun

    app, plans = FastAPI(), ["chain.json", "payouts.yaml"]
    app.mount("/agents", agentrun.asgi_app(*plans, token="{TOKEN}", keys="keys.yaml"))
    uvicorn.run(app, fd=int(sys.argv[1]), log_level="error")
"""


def chain(second_reads):
    first = {"_tool": "std.set", "value": 1, "_outputPath": "†state.a"}
    return {"plan": [first, {"_tool": "std.set", "value": second_reads, "_outputPath": "†state.b"}]}


class Host:
    """Another app, with the server mounted under a prefix. It keeps its port when it restarts."""

    def __init__(self, shell, listener):
        self.shell, self._listener = shell, listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/agents/"
        self.key = shell("key", "cat", "--keys", "keys.yaml").out.strip()
        self._process = None

    def restart(self):
        self.stop()
        descriptor = self._listener.fileno()
        words = [sys.executable, "host.py", str(descriptor)]
        self._process = subprocess.Popen(words, cwd=self.shell.folder, pass_fds=[descriptor])

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("host"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        shell.write(FILES | {"host.py": HOST, "chain.json": chain("†state.a")})
        (host := Host(shell, listener)).restart()
        yield host
        host.stop()


@contextmanager
def visiting(page, host, query=f"?token={TOKEN}"):
    """The page must ask for nothing outside its prefix."""
    page.goto("about:blank")
    strays = []
    page.route(re.compile(f"^(?!{re.escape(host.url)})"), lambda route: strays.append(route.request.url))
    page.goto(host.url + query)
    yield page
    assert not strays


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


def test_after_an_edit_and_a_restart_a_reload_shows_the_run_with_the_edges_that_it_had(tab, host):
    run = host.shell("run", "chain.json", "--json").json["id"]
    with visiting(tab, host, f"?token={TOKEN}#run/{run}") as page:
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
        app = agentrun.asgi_app("council.yaml", token=TOKEN, model="script:sale.yaml")
        with TestClient(app, "http://localhost") as http:
            return http.get("/api/runs/261225-b60e413b06", params={"token": TOKEN}).json()

    run = served()
    assert run["edges"] == "inferred" and [turn["status"] for turn in run["turns"]] == ["done", "waiting"]
    assert run["turns"][0]["votes"] == {"pay": 80, "ship": 10}
    calls = "[{_tool: pay, amount: 1, _outputPath: †state.a}, {_tool: ship, item: †state.a}]"
    shell.write({"council.yaml": f"{shell.read('council.yaml')}plan: {calls}"})
    edited = served()
    assert (edited["edges"], edited["calls"]) == ("unknown", run["calls"])


def test_a_caller_signs_in_and_is_not_offered_what_they_may_not_do(tab, host):
    with visiting(tab, host, "#plan/payouts") as page:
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
