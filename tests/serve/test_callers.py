"""Callers with keys of their own, and a server that answers to a public name."""

import json

import httpx2
import pytest

from tests.command import Shell
from tests.serve.site import PLANS, serving

pytestmark = pytest.mark.xdist_group("callers")

TICKET = {"ticket": "A SECRET kettle", "amount": 40}
CHAT = {"input": {"properties": {"user": "string", "question": "string"}}, "output": "string"}


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("team"))
    shell.write({"chat.json": CHAT})
    words = {"ann": ["--approve", "-i", "user=ann"], "bob": ["--approve"], "cat": []}
    keys = {
        name: shell("key", name, "--keys", "keys.yaml", *more).out.strip() for name, more in words.items()
    }
    flags = ["--keys", "keys.yaml", "--public-name", "agents.example.com"]
    with serving(shell, *PLANS, "chat.json", *flags) as site:
        site.keys, site.keyless = keys, httpx2.Client(base_url=site.url, trust_env=False, timeout=60)
        with site.keyless:
            yield site


def ask(site, who, method, path, status=None, headers=(), **more):
    key = {"Authorization": f"Bearer {site.keys.get(who, who)}"} if who else {}
    response = site.keyless.request(method, path, headers=key | dict(headers), **more)
    assert status in (None, response.status_code), (method, path, response.text)
    return response


def start(site, who, plan="refund", input=TICKET, **more):
    return site.rest(
        ask(site, who, "POST", "/api/runs", 202, json={"plan": plan, "input": input, **more}).json()
    )


def test_every_route_with_no_key_a_wrong_key_and_another_callers(team):
    run = start(team, "ann", session="mine")
    question = {"question": run["waiting"][0]["id"]}
    rows = {"plan": "refund", "rows": [TICKET]}
    batch = team.rest(ask(team, "ann", "POST", "/api/batches", 202, json=rows).json())
    names = {"run": run["id"], "plan": "refund", "name": "mine", "number": 1}
    bodies = {"approve": question, "reject": question, "answer": question | {"value": 1}}
    paths = team.http.get("/openapi.json").json()["paths"]
    assert paths.pop("/health") and len(paths) >= 20
    for template, method in ((template, method) for template, methods in paths.items() for method in methods):
        path, body = template.format(**names), bodies.get(template.rpartition("/")[2])
        of_batch = path.replace(run["id"], batch["id"])
        if of_batch != path:
            ask(team, "bob", method, of_batch, 404, json=body)
        path = of_batch if "/batches/" in path else path
        for who in (None, "ar-wrong", team.keys["ann"][:-1]):
            ask(team, who, method, path, 401, json=body)
        response = ask(team, "bob", method, path, 404 if "{" in template else None, json=body)
        assert "SECRET" not in response.text and ("{" in template or run["id"] not in response.text)
        assert "{" in template or batch["id"] not in response.text
        if method == "get":
            for own in {path, of_batch}:
                ask(team, "ann", method, own, 200)
    ask(team, "bob", "GET", "/api/sessions/refund/..%2Fann%2Fmine", 404)
    assert ask(team, "ann", "GET", "/api/waiting").json()[-2]["waiting"] == run["waiting"]
    assert "ann/mine" in team.http.get("/api/sessions").text


def test_a_run_under_way_is_private_too(team):
    run = ask(team, "ann", "POST", "/api/runs", json={"plan": "slow", "input": {"until": "never"}}).json()[
        "id"
    ]
    for method, end in [
        ("GET", ""),
        ("GET", "/events"),
        ("GET", "/changes"),
        ("POST", "/cancel"),
        ("POST", "/resume"),
    ]:
        ask(team, "bob", method, f"/api/runs/{run}{end}", 404)
    assert ask(team, "ann", "POST", f"/api/runs/{run}/cancel").json()["status"] == "interrupted"


def test_only_some_may_approve_and_the_journal_says_who_did(team):
    run = start(team, "cat")
    body, path = {"question": run["waiting"][0]["id"]}, f"/api/runs/{run['id']}"
    for verb in ("approve", "reject"):
        ask(team, "cat", "POST", f"{path}/{verb}", 403, json=body)
    assert team.rest(team.post(f"/{run['id']}/approve", **body))["status"] == "done"
    (decided,) = ask(team, "cat", "GET", f"{path}/decisions").json()
    assert (decided["call"], decided["verdict"], decided["by"]) == ("c4", "approved", "operator")
    assert "c4 approved by operator" in team.shell("show", run["id"]).out
    asked = start(team, "cat", "ask", {})
    answer = {"question": asked["waiting"][0]["id"], "value": 3}
    ask(team, "cat", "POST", f"/api/runs/{asked['id']}/answer", 202, json=answer)


def test_a_key_fixes_input_and_sessions_of_one_name_are_apart(team):
    (plan,) = (plan for plan in ask(team, "ann", "GET", "/api/plans").json() if plan["name"] == "chat")
    assert (list(plan["input_schema"]["properties"]), plan["message_field"]) == (["question"], "question")
    stolen = {"plan": "chat", "input": {"user": "bob", "question": "Hi"}}
    assert "fixed by your key" in ask(team, "ann", "POST", "/api/runs", 403, json=stolen).text
    start(team, "ann", "chat", {"question": "I keep a parrot"}, session="s")
    theirs = start(team, "bob", "chat", {"user": "bob", "question": "Hi"}, session="s")
    assert "parrot" not in ask(team, "bob", "GET", f"/api/runs/{theirs['id']}/requests/1", 200).text
    (exchange,) = ask(team, "ann", "GET", "/api/sessions/chat/s").json()
    assert exchange["input"] == {"question": "I keep a parrot", "user": "ann"}
    ask(team, "bob", "DELETE", "/api/sessions/chat/s", 204)
    start(team, "ann", "chat", {"question": "And a cat"}, session="s")
    (listed,) = ask(team, "ann", "GET", "/api/sessions?plan=chat").json()
    assert (listed["name"], listed["title"]) == ("s", "I keep a parrot")
    assert ask(team, "ann", "GET", "/api/sessions?limit=1").json() == [listed]


def test_an_idempotency_key_starts_one_run_for_each_caller(team):
    def post(who, status=202, **input):
        body = {"plan": "ask", "input": input}
        return ask(team, who, "POST", "/api/runs", status, {"Idempotency-Key": "k1"}, json=body).json()

    assert post("ann")["id"] == post("ann")["id"] != post("bob")["id"]
    assert "another request" in str(post("ann", 422, more=1))


def test_runs_are_searched(team):
    found, _ = start(team, "cat", input=TICKET | {"ticket": "Größe: 100% wrong"}), start(team, "cat")
    for params, ids in [({"q": "GRÖSSE 100%"}, [found["id"]]), ({"q": "100%", "status": "done"}, [])]:
        assert [line["id"] for line in ask(team, "cat", "GET", "/api/runs", 200, params=params).json()] == ids


def test_a_key_is_stored_hashed_and_is_added_or_revoked_with_no_restart(team):
    before = team.shell.read("keys.yaml")
    key = team.shell("key", "dan", "--keys", "keys.yaml").out.strip()
    assert (
        key not in team.shell.read("keys.yaml") and ask(team, key, "GET", "/api/me").json()["name"] == "dan"
    )
    assert "has a key already" in team.shell("key", "dan", "--keys", "keys.yaml", status=2).err
    team.shell.write({"keys.yaml": before + "eve: {sha256: in plain}"})
    ask(team, "ann", "GET", "/api/me", 401)
    assert "keys.yaml:4:" in team.shell("serve", "ask.yaml", "--keys", "keys.yaml", status=2).err
    team.shell.write({"keys.yaml": before})
    ask(team, key, "GET", "/api/me", 401)
    ask(team, "ann", "GET", "/api/me", 200)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "agents.example.com", "Origin": "https://agents.example.com"}, 200),
        ({"Origin": "https://agents.example.com:8443"}, 200),
        ({"Host": "agents.example.com.evil.example"}, 403),
        ({"Host": "evil.example@agents.example.com"}, 403),
        ({"Host": "agents.example.com", "Origin": "https://evil.example"}, 403),
        ({"Host": "agents.example.com", "Origin": "null"}, 403),
    ],
)
def test_it_answers_only_to_its_names(team, headers, status):
    ask(team, "ann", "GET", "/api/me", status, headers)
    assert ask(team, None, "GET", "/health", 200, headers).json() == {"status": "ok"}


def test_a_cancelled_run_asks_nothing_until_it_is_resumed(team):
    run = start(team, "ann", session="cancelled")
    path, body = f"/{run['id']}", {"question": run["waiting"][0]["id"]}
    for state in (team.post(f"{path}/cancel", 200), team.http.get(f"/api/runs{path}").json()):
        assert (state["status"], state["waiting"]) == ("interrupted", [])
    assert "was cancelled" in json.dumps(team.post(f"{path}/reject", 409, **body))
    assert "no Call" in team.shell("approve", run["id"], status=2).err
    assert run["id"] not in team.http.get("/api/waiting").text
    assert ask(team, "ann", "GET", "/api/sessions/refund/cancelled").json()[0]["status"] == "interrupted"
    assert team.rest(team.post(f"{path}/resume"))["waiting"] == run["waiting"]
