"""Running a server: its bounds, its logs, draining, resuming, and mounting it in another app."""

import json
import signal
import time

import httpx2
import pytest
from fastapi import FastAPI

import agentrun
from agentrun import RunContext
from tests.serve.site import serving

TOKEN = "the-operators-own-token"


def hold(site, until, status=202):
    return site.post("", status, plan="slow", input={"until": until})


def test_a_full_server_says_429_and_sigterm_drains_it_and_the_next_start_resumes(shell, monkeypatch):
    flags = ["slow.yaml", "--max-runs", "1", "--max-queued", "2", "--log-format", "json"]
    with serving(shell, *flags) as site:
        first, queued, cancelled = (hold(site, name) for name in ("PRIVATE", "b", "c"))
        assert "is full" in str(hold(site, "d", 429))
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


@pytest.mark.anyio
async def test_a_host_mounts_it_with_plans_and_deps_of_its_own(shell):
    async def greet(run: RunContext[str]) -> str:
        return run.deps

    written = {"name": "hello", "plan": [{"_tool": "greet", "_outputPath": "†state.a"}], "return": "†state.a"}
    host, plan = FastAPI(), agentrun.load(written, activities=[greet])
    host.mount("/agents", agentrun.asgi_app(plan, token=TOKEN, deps="Hi", public_names=["app.example.com"]))
    async with httpx2.AsyncClient(
        transport=httpx2.ASGITransport(host), base_url="http://app.example.com/agents"
    ) as http:
        assert [(await http.get(path)).status_code for path in ("/health", "/page/main.js", "/api/runs")] == [
            200,
            200,
            401,
        ]
        http.headers["Authorization"] = f"Bearer {TOKEN}"
        run = (await http.post("/api/runs", json={"plan": "hello"})).json()["id"]
        await http.get(f"/api/runs/{run}/events")
        assert (await http.get(f"/api/runs/{run}")).json()["output"] == "Hi"
