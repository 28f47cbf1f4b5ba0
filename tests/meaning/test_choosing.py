"""Tools, skills and memories that are chosen by meaning, and texts that are grouped."""

import sqlite3
from contextlib import closing

import pytest

from agentrun.runtime.builtin.memory.space import Space
from agentrun.runtime.journal.store import Store
from agentrun.schemas.memory import StoredRecord

DONE = [{"output": "done"}]
PORT = "Postgres listens on 5433, behind the proxy in the staging cluster."
QUESTION = {"q": "Which port is the database on?"}


def offered(bench):
    return str(bench.requests[-1]["schema"])


def test_the_tool_and_the_skill_that_an_input_is_about_are_loaded(bench, minilm):
    tools = {
        "refund": {"description": "Reimburse a payment.", "_load": "on_demand"},
        "weather": {"description": "Give the forecast.", "_load": "on_demand"},
        "wire_money": {"description": "Send the money back.", "_load": "†input.is_admin"},
    }
    bench.write(
        {"skills/returns/SKILL.md": "---\ndescription: How refunds are handled.\n---\nAPOLOGISE first."}
    )
    plan, input = {"tools": tools, "skills": ["skills"]}, {"q": "Can I get my money back?", "is_admin": False}
    bench.output(plan, input, turns=DONE)
    assert "refund" not in offered(bench) and "APOLOGISE" not in bench.shown(-1)
    bench.output(plan | {"embeddings": minilm}, input, turns=DONE)
    assert [name in offered(bench) for name in tools] == [True, False, False]
    assert "APOLOGISE" in bench.shown(-1)
    bench.output(plan | {"embeddings": minilm}, {"q": "Who wrote Hamlet?", "is_admin": False}, turns=DONE)
    assert not any(name in offered(bench) for name in tools)


def test_of_records_of_equal_value_the_nearer_wins_but_value_comes_first(bench, minilm):
    def shown(**lunch):
        records = [{"id": "a", "text": "Lunch is at noon.", **lunch}, {"id": "b", "text": "Tea is at four."}]
        memory = {"budget": 22, "records": [*records, {"id": "c", "text": PORT}]}
        bench.output({"memory": memory, "embeddings": minilm}, QUESTION, turns=DONE)
        return bench.shown(-1)

    assert PORT in (text := shown()) and "Lunch" not in text
    assert "Lunch" in (text := shown(value=5)) and PORT not in text


def test_nearness_gives_no_authority(bench, minilm):
    records = [
        {"id": "old", "text": "The database port is 5432.", "subject": "db", "version": "1"},
        {"id": "now", "text": "Lunch is at noon.", "subject": "db", "version": "2"},
        {"id": "note", "text": "The database port is 1."},
    ]
    memory = {"budget": 10, "records": records, "versions": {"db": "2"}}
    bench.output({"memory": memory, "embeddings": minilm}, QUESTION, turns=DONE)
    assert (
        "Lunch" in bench.shown(-1)
        and "port is 5432" not in bench.shown(-1)
        and "port is 1" not in bench.shown(-1)
    )


def test_a_large_space_is_searched_by_meaning_and_forgetting_takes_the_vector(bench, shell, minilm):
    others = [StoredRecord(id=str(n), text=f"Room {n} is booked.") for n in range(210)]
    with Store("runs.db") as store:
        Space(store, "desk").add([StoredRecord(id="port", text=PORT), *others])
    plan = {"name": "desk", "memory": {"budget": 30}}
    bench.output(plan, QUESTION, turns=DONE, store="runs.db")
    assert PORT not in bench.shown(-1)
    bench.output(plan | {"embeddings": minilm}, QUESTION, turns=DONE, store="runs.db")
    assert PORT in bench.shown(-1)
    shell("memory", "forget", "desk", "port", "--store", "runs.db")
    with closing(sqlite3.connect("runs.db")) as db:
        assert db.execute("SELECT count(*), min(number) FROM memory_vectors").fetchone() == (210, 2)


def groups(bench, texts, keys=None, **params):
    call = {"_tool": "std.group_similar", "texts": texts, "_outputPath": "†state.groups", **params}
    return bench.output({"plan": [call], "return": "†state.groups", **(keys or {})})


FIRMS = [
    ["ACME Ltd", "Acme Limited", "A.C.M.E."],
    ["Apex Limited"],
    ["Müller & Söhne GmbH", "Muller and Sohne"],
    ["Northwind Traders", "North Wind Traders Inc.", "Nortwind Traders"],
    ["Southgate Traders"],
    ["株式会社山田商事", "山田商事株式会社", "山田商事"],
    [""],
    ["-"],
]


@pytest.mark.parametrize("by_meaning", [False, True])
def test_near_duplicates_are_grouped_and_each_text_is_in_one_group(bench, minilm, by_meaning):
    firms = [group for group in FIRMS if (group[0].isascii() and group[0].strip("-")) or not by_meaning]
    texts = [text for group in firms for text in group]
    assert groups(bench, [*texts, texts[0]], {"embeddings": minilm} if by_meaning else {}) == firms
    assert groups(bench, []) == []


def test_meaning_groups_what_spelling_cannot_in_an_inline_delegate_too(bench, minilm):
    texts = ["The parcel never arrived", "My package did not arrive", "Please close my account"]
    assert len(groups(bench, texts, threshold=0.3)) == 3
    call = {"_tool": "std.group_similar", "texts": texts, "threshold": 0.3, "_outputPath": "†state.groups"}
    tools = {"inner": {"_delegate": {"plan": [call], "return": "†state.groups"}}}
    plan = {"embeddings": minilm, "tools": tools, "plan": [{"_tool": "inner", "_outputPath": "†state.x"}]}
    assert bench.output(plan | {"return": "†state.x"}) == [texts[:2], texts[2:]]


def test_a_group_stays_small(bench):
    found = groups(bench, [f"Northwind Traders International, branch {n}" for n in range(50)], threshold=0.2)
    assert 10 < max(map(len, found)) <= 20 and sum(map(len, found)) == 50
