"""Batches over the HTTP API."""

import base64
import io
import time

import openpyxl
import pytest

from tests.command import Shell
from tests.serve.site import FILES, serving

pytestmark = pytest.mark.xdist_group("batches")

PLANS = {
    "priced.yaml": """
        input:
          properties: {code: string, price: number, user: [ann, bob], photo: file}
          required: [code, price]
        return: {seen: †input.code, cost: †input.price, all: †input}
    """,
    "gate.yaml": """
        imports: [desk.py]
        input: {properties: {until: string, amount: number}, required: [until]}
        tools: {refund: {_confirm: true, _bind: {account: main, reason: none}}}
        plan:
          - {_tool: hold, until: †input.until, _outputPath: †state.held}
          - {_tool: refund, _when: †input.amount, amount: †input.amount, _outputPath: †state.receipt}
        return: {held: †state.held}
    """,
    "agent.yaml": "{input: {properties: {n: integer}}, output: string}",
}
SAVED = (
    "Bestellungen März\r\n\r\nCode;PRICE;Note\r\n007;1,5;=1+1\r\nGröße;viel;\r\n@priced.yaml;2;x\r\n".encode(
        "cp1252"
    )
)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("batches"))
    shell.write(
        PLANS | {"loop.yaml": FILES["script.yaml"] | {"turns": [{"output": {"1": "one", "3": "three"}}]}}
    )
    key = shell("key", "ann", "--keys", "keys.yaml", "-i", "user=ann").out.strip()
    with serving(shell, *PLANS, "refund.yaml", "--keys", "keys.yaml", script="loop.yaml") as site:
        site.as_ann = {"Authorization": f"Bearer {key}"}
        yield site


def file(content, name="orders.csv"):
    return {"name": name, "base64": base64.b64encode(content).decode()}


def send(site, plan, status=202, end="", headers=None, **body):
    response = site.http.post(f"/api/batches{end}", json={"plan": plan, **body}, headers=headers)
    assert response.status_code == status, response.text
    return response.json()


def rows(site, batch, **params):
    return site.http.get(f"/api/batches/{batch['id']}/rows", params=params).json()


def results(site, batch, format="csv"):
    return site.http.get(f"/api/batches/{batch['id']}/results", params={"format": format})


def until(site, batch, **progress):
    """Its state, once that many rows have ended in those ways."""
    while (
        not progress.items()
        <= (state := site.http.get(f"/api/runs/{batch['id']}").json())["progress"].items()
    ):
        assert state["status"] == "running", state
        time.sleep(0.02)
    return state


def cells(workbook):
    return [[(cell.value, cell.data_type) for cell in row] for row in openpyxl.load_workbook(workbook).active]


def test_the_results_are_what_the_command_writes(desk):
    batch = desk.rest(send(desk, "priced", file=file(SAVED)))
    assert (batch["status"], batch["summary"]) == ("failed", "orders.csv · 3 rows")
    assert batch["progress"] == {"done": 2, "failed": 1, "waiting": 0}
    (bad,) = rows(desk, batch, status="failed")
    assert (bad["number"], bad["error"]["type"]) == (2, "BadRow")
    assert [row["output"]["seen"] for row in rows(desk, batch, after=2)] == ["@priced.yaml"]
    desk.shell.write({"orders.csv": SAVED})
    for format in ("csv", "jsonl", "xlsx"):
        ran = desk.shell("priced.yaml", "--each", "orders.csv", "-o", f"out.{format}", status=1)
        written, sent = desk.shell.folder / f"out.{format}", results(desk, batch, format).content
        assert (
            cells(written) == cells(io.BytesIO(sent)) if format == "xlsx" else written.read_bytes() == sent
        ), ran.err
    assert '007,"1,5",\'=1+1,007,1.5' in results(desk, batch).text
    assert [line["id"] for line in desk.http.get("/api/runs", params={"q": "größe viel"}).json()] == [
        batch["id"]
    ]


def test_a_preview_runs_nothing_and_says_how_the_file_is_read(desk):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for sheet in (book.active, book.create_sheet("April")):
        for row in (["Code", "Price", "User", "Note"], ["a", 1, 2], ["b", "much"]):
            sheet.append(row)
    book.save(content)
    before = desk.http.get("/api/runs").json()
    seen = send(desk, "priced", 200, "/preview", desk.as_ann, file=file(content.getvalue(), "two.xlsx"))
    assert [tuple(column.values()) for column in seen["columns"]] == [
        ("Code", "code", False), ("Price", "price", False), ("User", "user", True), ("Note", None, False)
    ]  # fmt: skip
    assert (seen["rows"], seen["bad_rows"], seen["unmatched"]) == (2, 1, ["photo"])
    assert "row 2" in seen["complaints"][0] and "not April" in seen["warnings"][0]
    assert desk.http.get("/api/runs").json() == before


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "exactly one of"),
        ({"rows": []}, "has no rows"),
        ({"file": {"name": "priced.yaml", "base64": ""}}, "holds nothing"),
        ({"file": {"name": "a.csv", "base64": "code,price"}}, "isn't Base64"),
        ({"file": file(b"code,prize\na,1\n")}, "orders.csv:1:1: missing column `price`"),
        ({"file": file(b"code,price", "a.xlsx")}, "a.xlsx: "),
        ({"rows": [{"code": "a"}], "input": {"price": "low"}}, "price"),
    ],
)
def test_what_can_be_no_batch_is_refused(desk, body, cause):
    assert cause in send(desk, "priced", 422, **body)["problems"][0]["message"]


def test_no_cell_reads_a_file_of_the_server(desk):
    desk.shell.write({"own.png": b"\x89PNG\r\n\x1a\n"})
    batch = desk.rest(send(desk, "priced", file=file(b"code,price,photo\na,1,own.png\nb,1,@own.png\n")))
    assert [row["error"]["type"] for row in rows(desk, batch)] == ["BadRow", "BadRow"]


def test_a_keys_values_hold_for_every_row(desk):
    for source in (
        {"file": file(b"code,price,USER\na,1,bob\nb,1,nobody\n")},
        {"rows": [{"code": "a", "price": 1, "user": "bob"}]},
    ):
        batch = desk.rest(send(desk, "priced", headers=desk.as_ann, **source))
        assert {row["output"]["all"]["user"] for row in rows(desk, batch)} == {"ann"}
    send(desk, "priced", 403, headers=desk.as_ann, input={"user": "bob"}, **source)


def test_an_idempotency_key_starts_one_batch(desk):
    def post(code, status=202):
        return send(
            desk,
            "priced",
            status,
            headers={"Idempotency-Key": "b"},
            rows=[{"code": code}],
            input={"price": 1},
        )

    assert post("a")["id"] == post("a")["id"]
    assert "another request" in str(post("b", 422))


def test_rows_that_wait_are_answered_one_by_one_while_others_still_run(desk):
    sent = [{"until": "open"}, *[{"until": ".", "amount": 5}] * 3]
    batch = send(desk, "gate", headers=desk.as_ann, rows=sent)
    path, asked = f"/{batch['id']}", until(desk, batch, waiting=3)["waiting"]
    assert [question["instance"] for question in asked] == ["2", "3", "4"]
    assert desk.http.get("/api/waiting", headers=desk.as_ann).json()[0]["waiting"] == asked
    assert results(desk, batch).status_code == 409
    first, second, third = (question["id"] for question in asked)
    assert (
        desk.http.post(f"/api/runs{path}/approve", json={"question": first}, headers=desk.as_ann).status_code
        == 403
    )
    desk.post(f"{path}/approve", question=first)
    desk.post(f"{path}/reject", 409, question=first)
    desk.post(f"{path}/reject", question=second)
    desk.shell.write({"open": ""})
    assert desk.rest(batch)["progress"] == {"done": 2, "failed": 1, "waiting": 1}
    assert desk.http.get("/api/waiting").json()[0]["waiting"] == asked[2:]
    desk.post(f"{path}/approve", question=third, params=asked[2]["params"] | {"amount": 6})
    assert desk.rest(batch)["progress"] == {"done": 3, "failed": 1, "waiting": 0}
    assert desk.shell.read("refunds").split() == ["5.0", "6.0"]
    decisions = desk.http.get(f"/api/runs{path}/decisions").json()
    assert [(each["verdict"], each["by"]) for each in decisions] == [
        (verdict, "operator") for verdict in ("approved", "rejected", "approved")
    ]


def test_a_waiting_batch_is_cancelled_and_resumed(desk):
    batch = desk.rest(send(desk, "refund", rows=[{"ticket": "Leaks", "amount": 3}, {"amount": 0}]))
    path = f"/{batch['id']}"
    for state in (desk.post(f"{path}/cancel", 200), desk.http.get(f"/api/runs{path}").json()):
        assert (state["status"], state["waiting"]) == ("interrupted", [])
    resumed = desk.rest(desk.post(f"{path}/resume"))
    assert (resumed["waiting"], resumed["usage"]) == (batch["waiting"], batch["usage"])
    assert batch["waiting"] and batch["usage"]["requests"] == 1


def test_an_agent_takes_several_rows_in_one_loop(desk):
    batch = desk.rest(send(desk, "agent", rows=[{"n": 1}, {"n": "x"}, {"n": 3}]))
    assert [row["output"] for row in rows(desk, batch)] == ["one", None, "three"], batch
    assert batch["usage"]["requests"] == 1


def test_batches_are_bounded_and_outlive_a_kill(shell):
    shell.write(PLANS)
    sent = [{"until": "."}, {"until": "open"}]
    with serving(shell, "gate.yaml", "--max-runs", "1", "--max-queued", "1") as site:
        cancelled = send(site, "gate", rows=sent)
        until(site, cancelled, done=1)
        site.post(f"/{cancelled['id']}/cancel", 200)
        assert "not run" in results(site, cancelled).text.splitlines()[2]
        started, queued = send(site, "gate", rows=sent), send(site, "gate", rows=sent)
        send(site, "gate", 429, rows=sent)
    shell.write({"open": ""})
    with serving(shell, "gate.yaml", "--resume") as site:
        assert [site.rest(batch)["progress"]["done"] for batch in (cancelled, started, queued)] == [1, 2, 2]
    assert [line["output"]["held"] for line in shell("resume", cancelled["id"]).lines] == [".", "open"]
