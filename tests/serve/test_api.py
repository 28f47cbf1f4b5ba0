import signal

import httpx2
import pytest

import agentrun
from tests.serve.site import serving

pytestmark = pytest.mark.xdist_group("site")

TICKET = {"ticket": "It leaks.", "amount": 40}


def test_a_run_is_watched_edited_and_read(site):
    state = site.rest(site.post("", plan="refund", input=TICKET))
    (asked,) = state["waiting"]
    approve, params = f"/{state['id']}/approve", asked["params"]
    assert "amount" in str(site.post(approve, 422, question=asked["id"], params=params | {"amount": "all"}))
    assert "fixed" in str(site.post(approve, 422, question=asked["id"], params=params | {"account": "mine"}))
    site.post(approve, 409, question="another")
    assert (
        site.rest(site.post(approve, question=asked["id"], params=params | {"amount": 15}))["output"]["paid"]
        == 15
    )
    site.post(approve, 409, question=asked["id"])
    run = site.http.get(f"/api/runs/{state['id']}").json()
    assert [call["status"] for call in run["calls"]] == ["done", "done", "skipped", "done", "done"]
    assert "It leaks." in site.http.get(f"/api/runs/{state['id']}/requests/1").text


def test_a_rejection_and_an_answer(site):
    state = site.rest(site.post("", plan="refund", input=TICKET))
    rejected = site.post(f"/{state['id']}/reject", question=state["waiting"][0]["id"], reason="too old")
    assert site.rest(rejected)["errors"][0]["message"] == "too old"
    state = site.rest(site.post("", plan="ask"))
    site.post(f"/{state['id']}/answer", 422, question=state["waiting"][0]["id"], value="many")
    answered = site.post(f"/{state['id']}/answer", question=state["waiting"][0]["id"], value=3)
    assert site.rest(answered)["output"] == {"n": 3}


def test_a_run_is_cancelled_and_resumed(site):
    state = site.post("", plan="slow", input={"until": "go-on"})
    next(data for name, data in site.events(state["id"]) if name == "call" and data["status"] == "running")
    site.post(f"/{state['id']}/resume", 409)
    assert site.post(f"/{state['id']}/cancel", 200)["status"] == "interrupted"
    site.shell.write({"go-on": ""})
    assert site.rest(site.post(f"/{state['id']}/resume"))["output"] == {"a": "go-on"}


def test_a_restart_loses_no_run(shell):
    waiting, slow = [], []
    for stop in (signal.SIGTERM, signal.SIGKILL):
        with serving(shell, "refund.yaml", "slow.yaml", "--drain", "0.1") as site:
            waiting.append(site.rest(site.post("", plan="refund", input=TICKET)))
            slow.append(site.post("", plan="slow", input={"until": "go-on"}))
            site.process.send_signal(stop)
            site.process.wait()
    shell.write({"go-on": ""})
    with serving(shell, "refund.yaml", "slow.yaml") as site:
        assert [run["status"] for run in site.http.get("/api/runs").json()] == ["interrupted", "waiting"] * 2
        resumed = [site.post(f"/{run['id']}/resume") for run in slow]
        approved = [site.post(f"/{run['id']}/approve", question=run["waiting"][0]["id"]) for run in waiting]
        assert [site.rest(run)["status"] for run in resumed + approved] == ["done"] * 4
        assert shell.read("refunds") == "40.0\n" * 2


@pytest.mark.parametrize("path", ["/", "/openapi.json", "/api/plans", "/api/runs"])
def test_who_may_ask(site, path):
    assert site.http.get(path).status_code == 200
    for headers in ({}, {"Authorization": "Bearer guess"}):
        assert httpx2.get(site.url + path, headers=headers, trust_env=False).status_code == 401
    assert site.http.get(path, headers={"Host": "evil.example"}).status_code == 403
    assert site.http.get(path, headers={"Origin": "http://127.0.0.1:1"}).status_code == 403


def test_a_caller_chooses_only_a_served_plan_and_its_input(site):
    site.shell.write({"other.yaml": "return: private"})
    for plan in ("other", "other.yaml", "../refund.yaml", str(site.shell.folder / "other.yaml")):
        site.post("", 404, plan=plan)
    for more in ({"model": "openai:x"}, {"imports": ["os"]}, {"store": "x.db"}, {"limits": {}}):
        site.post("", 422, plan="ask", **more)
    site.post("", 422, plan={"return": 1})
    given = {"code": "A", "urgent": False, "address": {"city": "@other.yaml"}, "tags": ["†env.HOME"]}
    assert site.rest(site.post("", plan="echo", input=given))["output"] == given
    other = agentrun.run(site.shell.folder / "other.yaml", store=site.shell.folder / ".agentrun/runs.db")
    assert site.http.get(f"/api/runs/{other.id}").status_code == 404
    assert site.http.get("/page/..%2Fapp.py").status_code == 404


def test_an_oversized_body_is_refused(site):
    body = b'{"plan": "ask", "input": {"a": "' + b"x" * (64 << 20) + b'"}}'
    response = site.http.post("/api/runs", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 413


def test_the_openapi_document_has_each_route(site):
    paths = site.http.get("/openapi.json").json()["paths"]
    assert {
        f"/api/runs/{{run}}/{verb}" for verb in ("events", "approve", "answer", "resume", "cancel")
    } <= set(paths)


def test_a_port_that_is_taken_is_named(site):
    port = site.url.rpartition(":")[2]
    assert port in site.shell("serve", "ask.yaml", "--port", port, status=2).err
