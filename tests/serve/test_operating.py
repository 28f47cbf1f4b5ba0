"""Running a server: its bounds, its logs, draining, resuming, and mounting it in another app."""

import json
import signal
import time

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

import agentrun
from agentrun import RunContext
from tests.serve.site import serving

TOKEN = "the-operators-own-token"


def hold(site, until, status=202):
    return site.post("", status, plan="slow", input={"until": until})


def test_a_full_server_says_429_and_sigterm_drains_it_and_the_next_start_resumes(shell, monkeypatch):
    flags = ["slow.yaml", "ask.yaml", "--max-runs", "1", "--max-queued", "2", "--log-format", "json"]
    with serving(shell, *flags) as site:
        waiting = site.rest(site.post("", plan="ask"))
        first, queued, cancelled = (hold(site, name) for name in ("PRIVATE", "b", "c"))
        assert "is full" in str(hold(site, "d", 429))
        assert site.post(f"/{waiting['id']}/cancel", 200)["status"] == "interrupted"
        for id in (first["id"], "none"):
            site.http.get(f"/api/runs/{id}/changes")
        site.post(f"/{cancelled['id']}/cancel", 200)
        site.http.get("/api/plans", params={"token": site.token})
        site.process.send_signal(signal.SIGTERM)
        while site.http.get("/health").status_code == 200:
            time.sleep(0.02)
        hold(site, "e", 503)
        assert site.http.get(f"/api/runs/{queued['id']}").json()["calls"] == []
        shell.write({"PRIVATE": "", "b": "", "c": ""})
        assert site.process.wait() == 0
        log = site.process.stderr.read()
    assert site.token not in log and "PRIVATE" not in log
    records = [json.loads(line) for line in log.splitlines()]
    ended = {each["run"]: each["status"] for each in records if each["event"] == "run ended"}
    assert [ended[run["id"]] for run in (first, queued)] == ["done", "interrupted"]
    assert [each["status"] for each in records if each.get("route", "").endswith("/changes")] == [404]
    refusal = next(each for each in records if each.get("status") == 429)
    assert (refusal["method"], refusal["route"], refusal["caller"]) == ("POST", "/runs", "operator")

    monkeypatch.setenv("AGENTRUN_TOKEN", TOKEN)
    with serving(shell, "slow.yaml", "--resume") as site:
        assert TOKEN not in site.address
        site.http.headers["Authorization"] = f"Bearer {TOKEN}"
        assert [site.rest(run)["status"] for run in (queued, cancelled)] == ["done", "interrupted"]


@pytest.mark.parametrize(
    ("words", "env", "cause"),
    [
        ([], {"AGENTRUN_TOKEN": "short"}, "at least 16 characters"),
        (["--public-name", "*.example.com"], {}, "is no host's name"),
        (["--keys", "none.yaml"], {}, "none.yaml: error: no such file"),
    ],
)
def test_a_bad_setting_is_refused_at_the_start(shell, words, env, cause):
    shell.write({"plan.yaml": "return: 1"})
    assert cause in shell("serve", "plan.yaml", "--port", "0", *words, env=env, status=2).err


def test_a_host_mounts_it_with_plans_and_deps_of_its_own(shell):
    async def greet(run: RunContext[str]) -> str:
        return run.deps

    written = {"name": "hello", "plan": [{"_tool": "greet", "_outputPath": "†state.a"}], "return": "†state.a"}
    host, plans = FastAPI(), [agentrun.load(written, activities=[greet]), {"name": "other", "return": 1}]
    host.mount("/agents", agentrun.asgi_app(*plans, token=TOKEN, deps="Hi", public_names=["app.example.com"]))
    with TestClient(host, "http://app.example.com/agents") as http:
        statuses = [http.get(path).status_code for path in ("/health", "/page/main.js", "/api/runs")]
        assert statuses == [200, 200, 401]
        http.headers.update({"Authorization": f"Bearer {TOKEN}", "Idempotency-Key": "k"})
        run = http.post("/api/runs", json={"plan": "hello"}).json()["id"]
        http.get(f"/api/runs/{run}/events")
        assert http.get(f"/api/runs/{run}").json()["output"] == "Hi"
        assert "another request" in http.post("/api/runs", json={"plan": "other"}).text
