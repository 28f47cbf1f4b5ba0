"""A space of memory for each user."""

import asyncio
import json
import random
import re
from zlib import crc32

import pytest

import agentrun
from agentrun import Act, Finish, Model, PlanError, RunContext
from agentrun.runtime.builtin.memory.space import Space
from agentrun.runtime.journal.store import Store
from agentrun.schemas.memory import StoredRecord

STORE = ".agentrun/runs.db"
DONE = {"calls": [], "output": "done"}
DESK = {
    "name": "desk",
    "memory": {"space": "†input.user"},
    "tools": {"std.remember": None},
    "output": "string",
}
NOTE = [{"_tool": "std.remember", "text": "†input.fact"}]
USERS = [
    *("ann", "Ann", "ann ", " ann", "ann\0", "ann\0x", "ann/", "ann%2F", "a/b", "b", "../desk/ann", "†desk/ann"),
    *("zo\u00eb", "zoe\u0308", "\u0430nn", "ann\n", "†input.user", "%", "_", "ann.yaml", 0, 7, "07", -7),
]  # fmt: skip


def calling(**call):
    return {"calls": [call], "output": None}


def stored(shell):
    return {(each["space"], each["text"]) for each in shell("memory", "list", "--json").json}


def keep(plan, user, fact):
    agentrun.run(plan | {"plan": NOTE, "return": "kept"}, {"user": user, "fact": fact}, store=STORE)


def rows_of(plan, rows, **options):
    async def collect():
        return [row async for row in agentrun.load(plan).each(rows, store=STORE, **options)]

    return asyncio.run(collect())


@pytest.fixture
def clerk():
    """A model that remembers its input's fact, and then answers with every fact that it was shown."""

    @Model.register("clerk")
    class Clerk(Model):
        async def stream(self, request):
            await asyncio.sleep(0)
            shown = " ".join(sorted(set(re.findall(r"fact-\d+-\d+", str(request.messages)))))
            row = {"_instance": "1"} if '"_instance"' in json.dumps(request.schema) else {}
            row = {
                key: next(m.instance for m in request.context if getattr(m, "instance", None)) for key in row
            }
            answer = {"calls": [], "output": {row["_instance"]: shown} if row else shown}
            yield json.dumps(calling(**NOTE[0], **row) if request.turn == 1 else answer)
            yield Finish()

    return "clerk:any"


def test_many_users_at_once_each_see_all_of_their_own_and_nothing_else(bench, clerk):
    chance = random.Random(0)
    people = [(agentrun.load(DESK | {"name": name}), user) for name in ("desk", "desk/a") for user in USERS]
    told = {number: [] for number in range(len(people))}

    async def visit(number):
        plan, user = people[number]
        for time in range(chance.choice([2, 2, 2, 3])):
            for _ in range(chance.randrange(20)):
                await asyncio.sleep(0)
            told[number].append(fact := f"fact-{number}-{time}")
            result = await plan.arun({"user": user, "fact": fact}, model=clerk, store=STORE)
            assert result.output.split() == told[number]

    async def everyone():
        await asyncio.gather(*map(visit, chance.sample(list(told), len(told))))

    asyncio.run(everyone())
    assert len({space for space, _ in stored(bench.shell)}) == len(people)


@pytest.mark.parametrize(
    "input", [{}, *({"user": v} for v in (None, "", " \t", True, 1.5, 1e300, ["a"], {}))]
)
def test_a_run_that_is_nobodys_is_refused_before_anything_runs(bench, input):
    plan = {"memory": {"space": "†input.user"}, "plan": [{"_tool": "note", "value": 1}]}
    assert "†input.user says whose run this is" in bench.refusal(plan, input)


def test_a_plain_space_cannot_be_a_users(bench):
    with pytest.raises(PlanError, match="one user's space"):
        bench.load({"memory": {"space": "†desk/ann"}})


def test_an_agents_rows_have_their_own_spaces_and_a_row_that_is_nobodys_fails_alone(bench, clerk):
    keep(DESK, "ann", "fact-1-0")
    rows = [{"user": "ann", "fact": "fact-1-1"}, {"user": " "}, {"user": "bob", "fact": "fact-2-1"}]
    ann, nobody, bob = rows_of(DESK, rows, model=clerk, limits={"batch": 10})
    assert (ann.output, nobody.error.type, bob.output) == ("fact-1-0 fact-1-1", "BadRow", "fact-2-1")
    assert stored(bench.shell) == {
        ("†desk/ann", "fact-1-0"),
        ("†desk/ann", "fact-1-1"),
        ("†desk/bob", "fact-2-1"),
    }


@pytest.mark.parametrize("cache", [False, True])
def test_latent_calls_share_a_pack_only_with_the_same_users(bench, cache):
    plan = {
        "memory": {"space": "†input.user"},
        "cache": cache,
        "tools": {
            "judge": {"description": "Judge it.", "properties": {"text": "string"}, "_output": "string"}
        },
        "plan": [{"_tool": "judge", "text": "†input.text"}],
    }
    bench.write({"script.yaml": {"latent": [{"_tool": "judge", "_output": "fine"}]}})
    said = [("ann", "<a1>"), ("bob", "<b1>"), ("ann", "<a2>"), ("bob", "<b2>"), ("cy", "<a1>")]
    rows = [{"user": user, "text": text} for user, text in said]
    assert not any(row.error for row in rows_of(plan, rows, model="script:script.yaml", trace="trace.jsonl"))
    packs = [sorted(set(re.findall(r"<(\w\d)>", str(request["messages"])))) for request in bench.requests]
    assert sorted(packs) == [["a1"], ["a1", "a2"], ["b1", "b2"]]


def test_instances_must_be_one_users(bench):
    context = [{"type": "input", "_instance": name, "input": {"user": name}} for name in ("ann", "bob")]
    assert "their †input.user can't differ" in bench.refusal(DESK | {"context": context})


@pytest.mark.parametrize("memory", [{}, {"space": "†input.user"}])
def test_a_delegate_stays_with_the_runs_user_whatever_the_model_says(bench, memory):
    helper = {"input": {"properties": {"user": "string", "fact": "string"}, "required": ["fact"]}}
    bench.write({"helper.yaml": helper | {"memory": memory, "plan": NOTE, "return": "kept"}})
    plan = DESK | {"tools": {"helper": {"_delegate": "helper.yaml"}}}
    turns = [calling(_tool="helper", fact="one"), calling(_tool="helper", fact="two", user="bob"), DONE]
    result = bench.run(plan, {"user": "ann"}, turns=turns, store=STORE)
    assert stored(bench.shell) == {("†helper/ann", text) for text in (["one"] if memory else ["one", "two"])}
    assert any("the same as the run" in str(call.error) for call in result.calls) == bool(memory)
    bench.shell("memory", "forget", "plan.yaml", "--all", "-i", "user=ann", status=None)
    assert stored(bench.shell) == set()


def test_a_delegates_reference_needs_a_value_in_the_runs_input(bench):
    bench.write({"helper.yaml": DESK})
    assert "whose run" in bench.refusal({"tools": {"helper": {"_delegate": "helper.yaml"}}})


def test_a_resume_and_explain_use_the_users_space(bench):
    shell, plan = bench.shell, DESK | {"tools": {"std.remember": {"_confirm": True}}}
    turns = [calling(_tool="std.remember", text="Lives at 12 Elm Street"), DONE]
    waiting = bench.run(plan, {"user": "ann"}, turns=turns, store=STORE)
    assert waiting.status == "waiting"
    shell("approve", waiting.id)
    assert stored(shell) == {("†desk/ann", "Lives at 12 Elm Street")}
    shown = [
        shell("explain", "plan.yaml", *words).out for words in (["-i", "user=ann"], ["-i", "user=bob"], [])
    ]
    assert ["Elm Street" in text for text in shown] == [True, False, False]


def test_a_search_finds_nothing_of_a_space_with_the_same_checksum(bench):
    ours, theirs = "plumless", "buckeroo"
    assert crc32(ours.encode()) == crc32(theirs.encode())
    with Store(STORE) as store:
        for name in (ours, theirs):
            Space(store, name).add([StoredRecord(id="a", text="quetzal")])
        assert Space(store, ours).matching("quetzal", False, "run") == [1]


@pytest.mark.parametrize("text", ["Lives at 12 Elm Street", "tea"])
def test_forgetting_a_user_spares_another_who_said_the_same(bench, text):
    shell = bench.shell
    bench.write({"desk.yaml": DESK})
    for user, fact in [("ann", text), ("ann", "The door code is zanzibar-4471."), ("bob", text)]:
        keep(DESK, user, fact)
    assert "another user's record" in shell("memory", "forget", "desk.yaml", "--all", "-i", "user=ann").err
    assert stored(shell) == {("†desk/bob", text)}
    assert b"zanzibar" not in (shell.folder / STORE).read_bytes()
    assert sum(text in shell("show", run.id, "--json").out for run in agentrun.runs()) >= 1
    bench.output(DESK, {"user": "bob"}, turns=[DONE], store=STORE)
    assert f"] {text}" in bench.shown(-1)


@pytest.mark.parametrize("is_pruned", [False, True])
def test_forgetting_a_users_record_leaves_the_same_words_in_anothers_session(bench, is_pruned):
    plan, text = agentrun.load(DESK), "Lives at 12 Elm Street"
    bench.write({"ok.yaml": {"turns": [DONE]}})
    keep(DESK, "ann", text)
    for user in ("ann", "bob"):
        last = plan.run({"user": user, "message": text}, session=user, store=STORE, model="script:ok.yaml")
    if is_pruned:
        agentrun.prune(last.id)
    assert "another user's" in bench.shell("memory", "forget", "†desk/ann", "--all").err
    said = [plan.history(user, store=STORE)[0].input["message"] for user in ("ann", "bob")]
    assert said == ["[forgotten]", text]
    assert is_pruned or "[forgotten]" not in bench.shell("export", last.id).out


def test_once_its_last_holder_is_forgotten_a_text_is_gone(bench):
    for user in ("ann", "bob"):
        keep(DESK, user, "Lives at 12 Elm Street")
    for user in ("ann", "bob"):
        bench.shell("memory", "forget", f"†desk/{user}", "--all")
    assert b"Elm Street" not in (bench.shell.folder / STORE).read_bytes()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("forget desk.yaml --all", "a space for each †input.user"),
        ("add desk.yaml text", "a space for each †input.user"),
        ("forget desk.yaml --all -i usr=ann", "no value for †input.user"),
        ("forget desk.yaml --all -i user=Ann", "no records in the space `†desk/Ann`"),
        ("forget desk.yaml -i user=ann", "either the ids of records, or --all"),
        ("forget desk.yaml a --all -i user=ann", "either the ids of records, or --all"),
        ("forget shared.yaml --all -i user=ann", "one space for all its users"),
        ("forget desk --all -i user=ann", "-i needs a plan file"),
        ("list -i user=ann", "-i needs a plan file"),
    ],
)
def test_a_command_that_is_unclear_about_whose_space_changes_nothing(shell, words, cause):
    shell.write({"desk.yaml": DESK, "shared.yaml": {"name": "desk", "memory": {}}})
    with Store(shell.folder / STORE) as store:
        for name in ("desk", "†desk/ann"):
            Space(store, name).add([StoredRecord(id="a", text="Prefers the night train.")])
    assert cause in shell("memory", *words.split(), status=2).err
    assert len(stored(shell)) == 2


def test_records_under_the_references_own_text_are_nobodys_and_can_be_forgotten(bench):
    bench.shell("memory", "add", "†input.user", "Lives at 12 Elm Street")
    bench.output(DESK, {"user": "†input.user"}, turns=[DONE], store=STORE)
    assert "Elm Street" not in bench.shown(-1)
    bench.shell("memory", "forget", "†input.user", "--all")
    assert stored(bench.shell) == set()


def test_any_act_can_partition_a_run(bench):
    @Act.register
    class Tenant(Act):
        def prepare(self, plan):
            plan.partition_by("†input.team")

        def before_request(self, request, run: RunContext):
            return request.with_text(f"Serve the team {run.partition['†input.team']}.")

    bench.output({"context": [{"type": "tenant"}]}, {"team": 7}, turns=[DONE])
    assert "Serve the team 7." in bench.shown(-1)
