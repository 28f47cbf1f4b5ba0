"""Every row gets its own answer or its own error, whatever the server does."""

import json
import random
import sqlite3
import threading
from contextlib import closing

import pytest

import agentrun
from agentrun import Activity, Context, RunFailed
from tests.batch.shouting import PLAN, serving, shouted, texts_in
from tests.models.servers import DROP, Failure, Reply

pytestmark = pytest.mark.anyio


async def results(plan, rows, input=None, **options):
    return [row async for row in agentrun.load(plan).each(rows, input, **options)]


def unruly(chance):
    def reply(body):
        texts = texts_in(body["messages"])
        if any("forbidden" in text for text in texts.values()):
            return Reply("", ending="content_filter")
        members = [f"{json.dumps(key)}: {json.dumps(text.upper())}" for key, text in texts.items()]
        chance.shuffle(members)
        match chance.choice(["none", "none", "drop", "repeat", "cut", "lose", "busy", "stranger", "misfit"]):
            case "drop":
                members.pop()
            case "repeat":
                members.append(f'"{chance.choice(list(texts))}": "A NEIGHBOUR"')
            case "stranger":
                members.insert(0, '"c99": "A STRANGER"')
            case "misfit":
                members[0] = members[0].partition(":")[0] + ": 7"
            case "cut" | "lose" as fault:
                text = f'{{"output": {{{", ".join(members)}}}}}'
                return Reply(
                    text[: chance.randrange(len(text) - 2)], ending="length" if fault == "cut" else DROP
                )
            case "busy":
                return Failure(429, headers={"retry-after": "0.01"})
        return Reply(f'{{"output": {{{", ".join(members)}}}}}')

    return reply


@pytest.mark.parametrize("seed", range(3))
async def test_against_an_unruly_server(seed):
    texts = [f"forbidden {n}" if n % 50 == 7 else f"row {n}" for n in range(150)]
    with serving(unruly(random.Random(seed))) as server:
        rows = await results(
            PLAN, [{"text": text} for text in texts], model=server.settings(name="ollama:any")
        )
    assert [row.input["text"] for row in rows] == texts
    for text, row in zip(texts, rows, strict=True):
        assert row.output == ({"loud": text.upper()} if row.status == "done" else None)
        assert row.status == "done" or row.error.message
        assert row.status == "failed" or "forbidden" not in text
    assert sum(row.status == "done" for row in rows) > 120


@pytest.mark.parametrize("is_agent", [False, True])
@pytest.mark.parametrize("seed", range(10))
async def test_no_instance_reads_the_data_of_another(shell, seed, is_agent):
    chance, seen = random.Random(seed), []

    @Activity.register
    async def look(value: object, call: agentrun.Call, context: Context) -> list:
        seen.append((call.instance, json.dumps([value, dict(context)])))
        return [f"<{call.instance}>", value]

    scopes = {"_scopes": ["input", "state"]}
    shell.write(
        {"child.yaml": {"plan": [{"_tool": "look", "value": "†input", "_outputPath": "†state.x"} | scopes]}}
    )
    tools = {"look": scopes, "child": {"_delegate": "child.yaml", "properties": {"value": {}}} | scopes}
    calls = [
        {
            "_tool": chance.choice(["look", "look", "child"]),
            "value": chance.choice(["†input", "†state", "†input.mark"]),
            "_outputPath": f"†state.{(method := chance.choice(['set', 'push']))}{chance.randrange(2)}",
            "_outputMethod": method,
        }
        for _ in range(chance.randint(2, 5))
    ]
    names = [str(n) for n in range(1, chance.randint(3, 6))]
    aimed = [call | {"_instance": name} for call in calls for name in chance.sample(names, len(names))]
    shell.write({"script.yaml": {"turns": [{"calls": aimed, "output": dict.fromkeys(names, "†state")}]}})
    plan = {"tools": tools} | ({"output": "object"} if is_agent else {"plan": calls})
    rows = await results(
        plan, [{"mark": f"<{name}>"} for name in names], {"all": 1}, model="script:script.yaml"
    )
    assert [row.status for row in rows] == ["done"] * len(names)
    for owner, text in [*seen, *((row.instance, json.dumps(row.output)) for row in rows)]:
        marks = {name for name in names if f"<{name}>" in text}
        assert len(marks) == 1 and owner in (None, *marks)


async def test_rows_are_packed_across_two_latent_steps():
    again = {"_tool": "shout", "text": "†state.loud", "_outputPath": "†state.loud"}
    with serving(lambda body: Reply(shouted(texts_in(body["messages"])))) as server:
        plan = PLAN | {"plan": [*PLAN["plan"], again]}
        rows = await results(plan, ({"text": f"n{n}"} for n in range(200)), model=server.settings())
    assert [row.output["loud"] for row in rows] == [f"N{n}" for n in range(200)]
    assert len(server.requests) <= 44


async def test_a_wrong_key_stops_the_batch_at_once():
    with serving(lambda body: Failure(401)) as server, pytest.raises(RunFailed, match="OPENAI_API_KEY"):
        await results(PLAN, [{"text": "a"}] * 5000, model=server.settings())
    assert len(server.requests) <= 8


async def test_an_endless_source_is_read_only_as_far_as_is_needed():
    taken = iter(range(10**9))
    async for row in agentrun.load({"return": "†input.n"}).each({"n": n} for n in taken):
        if row.output == 5:
            break
    assert next(taken) < 2000


def test_a_batch_killed_at_random_gives_the_same_file_and_asks_for_no_recorded_answer_again(shell):
    chance, asked, lock, victim = random.Random(1), [], threading.Lock(), {}

    def reply(body):
        with lock:
            asked.extend((texts := texts_in(body["messages"])).values())
            if len(asked) >= victim.get("at", 10**9):
                victim["process"].kill()
        return Reply(shouted(texts))

    texts = [f"row {n}" for n in range(900)]
    with serving(reply) as server:
        model = server.settings().model_dump()
        shell.write({"plan.yaml": PLAN | {"model": model}, "rows.csv": "\n".join(["text", *texts])})
        words, recorded = ["plan.yaml", "--each", "rows.csv", "-o", "out.csv"], []
        for _ in range(3):
            with shell.start(*words) as process:
                victim.update(process=process, at=len(asked) + chance.randint(100, 250))
                assert process.wait() < 0
            recorded.append((len(asked), recorded_answers()))
            assert not (shell.folder / "out.csv").exists()
            words = ["resume"]
        victim.clear()
        shell("resume")
    assert shell.read("out.csv").splitlines() == [
        "text,loud,error",
        *(f"{text},{text.upper()}," for text in texts),
    ]
    assert recorded[-1][1] and all(not answers & set(asked[count:]) for count, answers in recorded)
    assert sorted(path.name for path in shell.folder.iterdir()) == [
        ".agentrun",
        "out.csv",
        "plan.yaml",
        "rows.csv",
    ]


def recorded_answers():
    with closing(sqlite3.connect(".agentrun/runs.db")) as db:
        outcomes = db.execute("SELECT data FROM events WHERE kind = 'outcome'").fetchall()
    return {json.loads(data)["v"]["value"].lower() for (data,) in outcomes}
