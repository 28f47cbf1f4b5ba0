"""A session's runs are one conversation."""

import asyncio
import signal
from itertools import pairwise
from pathlib import Path

import anyio
import pytest

import agentrun
from agentrun.runtime.journal import sessions
from tests.chat.talking import Talker

DESK = {
    "name": "desk",
    "instructions": "Be brief.",
    "input": {"properties": {"message": "string"}},
    "tools": {"std.set": None, "pay": {"_activity": "std.set", "_confirm": True}},
}


def setting(value, path=None, tool="std.set"):
    return {"calls": [{"_tool": tool, "value": value} | ({"_outputPath": path} if path else {})]}


@pytest.fixture(params=["in memory", "stored", "read afresh"])
def say(request, shell):
    """Sends a message. The last form is as a new process would, with nothing at hand."""
    store = None if request.param == "in memory" else "runs.db"

    def say(message, session="ann", plan=DESK, **fields):
        if request.param == "read afresh":
            sessions._at_hand.clear()
        shell.write({"plan.json": plan})
        say.plan = agentrun.load("plan.json")
        return say.plan.run({"message": message, **fields}, session=session, store=store, model="talk:x")

    say.store = store
    return say


stored = pytest.mark.parametrize("say", ["stored", "read afresh"], indirect=True)


def test_the_model_sees_whole_messages_as_a_dialogue_and_no_other_session(say):
    talker, long = Talker({"output": "Noted."}), "Kiwi is a parrot. " * 2000
    say(long)
    say("I am Bob", "bob")
    assert "Kiwi" not in talker.text()
    say("Hi", plan=DESK | {"name": "other"})
    assert "Kiwi" not in talker.text()
    say("Its name?")
    assert talker.said() == [
        ("system", "Be brief."),
        ("user", long),
        ("assistant", '{"output": "Noted."}'),
        ("user", "Its name?"),
    ]


def test_state_results_and_loaded_tools_go_on_and_each_request_begins_with_the_last(say):
    plan = DESK | {"tools": {"std.set": None, "later": {"_activity": "std.set", "_load": "on_demand"}}}
    plan |= {"input": {"properties": {"message": "string", "user": "string"}}, "limits": {"turns": 3}}
    load = {"calls": [{"_tool": "std.load", "name": "later"}]}
    talker = Talker(setting("tea", "†state.drink"), load, {"output": "a"}, setting("cake", tool="later"))
    talker.replies += [{"output": "†state.drink"}, {"output": "†result.c3"}]
    outputs = [say(text, plan=plan, user="ann").output for text in ("One", "Two", "Three")]
    assert outputs == ["a", "tea", "cake"] and talker.text().count('"ann"') == 1
    for before, after in pairwise(talker.requests):
        assert after.cache and after.messages[: len(before.messages)] == before.messages


def test_what_follows_the_input_comes_after_the_earlier_messages(say, shell):
    shell.write({"docs/a.md": "Tea is at four.", "docs/b.md": "Lunch is at noon."})
    talker = Talker({"output": "Four."}, setting(1), {"output": "Noon."})
    for text in ("When is tea?", "When is lunch?", "And tea?"):
        say(text, plan=DESK | {"documents": ["docs"]})
    second, again, third = talker.said(1), talker.said(2), talker.said(3)
    assert "Tea is" not in talker.text(1) and "Lunch is" in second[-2][1] and again[: len(second)] == second
    assert third[:3] == second[:3] and "Lunch is" not in talker.text(3) and "Tea is" in third[-2][1]


def test_a_long_session_is_compacted_once_and_the_summary_goes_on(say):
    talker = Talker()
    for number in range(16):
        say(f"Message {number}. " + "word " * 80, plan={"name": "desk", "window": {"tokens": 1200}})
        assert talker.said()[-1][1].startswith(f"Message {number}.")
    summaries = [request for request in talker.requests if request.purpose == "summary"]
    assert 1 <= len(summaries) <= 3 and "The user said: Message 0." in summaries[0].messages[-1]["content"]
    assert "SUMMARY" in talker.text() and "Message 0." not in talker.text()
    assert len(say.plan.history("ann", store=say.store)) == 16


def test_a_session_is_listed_shown_and_deleted_with_its_runs(say):
    talker = Talker({"output": "Noted."})
    say("My parrot is Kiwi")
    say("Hello", "bob")
    plan, kept = say.plan, {"store": say.store}
    assert [each.name for each in plan.sessions(**kept)] == ["bob", "ann"]
    (exchange,) = plan.history("ann", **kept)
    assert (exchange.input, exchange.status, exchange.output) == (
        {"message": "My parrot is Kiwi"},
        "done",
        "Noted.",
    )
    assert plan.delete_session("ann", **kept) and not plan.delete_session("ann", **kept)
    if say.store:
        assert len(agentrun.runs(**kept)) == 1 and b"Kiwi" not in Path(say.store).read_bytes()
    say("Its name?")
    assert "Kiwi" not in talker.text()


@stored
def test_an_approval_that_comes_next_makes_the_turn_whole(say):
    talker = Talker(setting(5, tool="pay"), {"output": "Paid."})
    run = say("Pay five").id
    agentrun.resume(run, store="runs.db")
    agentrun.approve(run, store="runs.db")
    agentrun.resume(run, store="runs.db")
    say("Thanks")
    assert talker.said()[: len(talker.said(1))] == talker.said(1) and talker.text().count("Paid.") == 1
    assert "waiting" not in talker.text()


@stored
def test_a_waiting_turn_is_in_the_history_and_so_is_its_late_outcome(say):
    first = {"calls": [*setting("old", "†state.note")["calls"], *setting(5, "†state.paid", "pay")["calls"]]}
    talker = Talker(first, setting("new", "†state.note"), {"output": "Not yet."}, {"output": "Paid."})
    run = say("Pay five").id
    say("Is it paid?")
    assert "Pay five" in talker.text() and "c2 (pay) is waiting for a person" in talker.text()
    assert agentrun.approve(run, store="runs.db").output == "Paid."
    assert say("And now?").state == {"note": "new", "paid": 5}
    text = talker.text()
    assert text.index("Not yet.") < text.index("earlier message: Pay five") < text.index("Paid.")
    assert [each.status for each in say.plan.history("ann", store="runs.db")] == ["done"] * 3


@stored
def test_pruning_runs_leaves_the_session_and_forgetting_reaches_it(say, shell):
    talker, fact = Talker(), "Lives at 12 Elm Street, Springfield"
    say(fact)
    say("Two")
    agentrun.prune(older_than=0, store="runs.db")
    say("Three")
    assert (
        fact in talker.text()
        and fact in shell("export", agentrun.runs(store="runs.db")[0].id, "--store", "runs.db").out
    )
    shell("memory", "add", "desk", fact, "--id", "home", "--store", "runs.db")
    shell("memory", "forget", "desk", "home", "--store", "runs.db")
    say("Four")
    assert "Elm" not in talker.text() and "Three" in talker.text()


@pytest.mark.anyio
@pytest.mark.parametrize("store", [None, "runs.db"])
async def test_messages_that_come_at_once_are_taken_in_order(shell, store):
    talker, plan = Talker(['{"output": "', go := anyio.Event(), 'a"}']), agentrun.load(DESK)
    options = {"session": "busy", "store": store, "model": "talk:x"}
    sent = [asyncio.create_task(plan.arun({"message": str(n)}, **options)) for n in range(5)]
    await anyio.wait_all_tasks_blocked()
    sent.pop(2).cancel()
    await plan.arun({"message": "elsewhere"}, **options | {"session": "free"})
    go.set()
    await asyncio.gather(*sent)
    assert [text for role, text in talker.said() if role == "user"] == ["0", "1", "3", "4"]


def test_a_killed_turn_is_told_of_and_can_still_be_resumed(shell):
    die = (
        "import os, pathlib, signal\nfrom agentrun import Activity\n@Activity.register\ndef ship() -> str:\n"
    )
    die += "    if not os.path.exists('once'):\n        pathlib.Path('once').touch()\n        os.kill(os.getpid(), 9)\n"
    turns = [{"calls": [{"_tool": "ship"}], "output": None}, {"output": "Shipped."}]
    shell.write(
        {
            "die.py": die + "    return 'sent'",
            "a.json": {"turns": turns},
            "b.json": {"turns": [{"output": "ok"}]},
        }
    )
    shell.write({"plan.json": {"imports": ["die.py"], "tools": {"ship": None}}})
    with shell.start(
        "plan.json", "--session", "ann", "-i", "message=Ship it", "-m", "script:a.json"
    ) as process:
        assert process.wait() == -signal.SIGKILL
    (killed,) = agentrun.runs()
    again = ["plan.json", "--session", "ann", "-i", "message=Well?", "-m", "script:b.json", "--trace"]
    shell(*again, "one.jsonl")
    assert "Ship it" in shell.read("one.jsonl") and "(ship) had started" in shell.read("one.jsonl")
    assert shell("resume", killed.id).out == "Shipped.\n"
    shell(*again, "two.jsonl")
    assert "Shipped." in shell.read("two.jsonl")


def test_a_workflow_keeps_its_state_in_a_session(say):
    Talker()
    call = {
        "_tool": "std.set",
        "value": "†input.message",
        "_outputPath": "†state.all",
        "_outputMethod": "push",
    }
    plan = {"plan": [call], "return": "†state.all"}
    assert [say(text, plan=plan).output for text in "ab"] == [["a"], ["a", "b"]]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--each", "rows.csv"], "can't be a batch"),
        (["--engine", "temporal"], "can't run on Temporal"),
        (["--no-store"], "is kept in the store"),
        (["--session", " "], "a session's name is a line"),
    ],
)
def test_what_a_session_cannot_do_is_refused_by_name(shell, flags, cause):
    shell.write({"plan.json": {"output": "string"}, "rows.csv": "a\n1"})
    assert cause in shell("plan.json", "--session", "ann", *flags, status=2).err


@stored
def test_a_request_can_still_be_read_once_the_runs_before_it_are_pruned(say, shell):
    Talker()
    *earlier, last = [say(f"Message {number}. " * 60).id for number in range(6)]
    agentrun.prune(*earlier, store="runs.db")
    assert "Message 0." in shell("export", last, "--store", "runs.db").out


def test_a_default_that_was_emptied_stays_so_and_an_edited_plans_data_is_shown(say):
    def shop(price, **state):
        prices = {"type": "data", "kind": "prices", "data": {"tea": price}}
        return DESK | {"context": [{"type": "state", "data": {"cart": {"sample": 1}, **state}}, prices]}

    talker = Talker(setting({}, "†state.cart"))
    say("Empty it", plan=shop(111))
    assert say("And now?", plan=shop(222, coupon="SPRING")).state == {"cart": {}, "coupon": "SPRING"}
    assert "222" in talker.text() and "111" not in talker.text() and "SPRING" in talker.text()


@stored
def test_turns_that_are_approved_out_of_order_lose_no_write_and_the_model_sees_the_last(say):
    def paying(name):
        push = setting(name, "†state.paid", "pay")["calls"][0] | {"_outputMethod": "push"}
        others = [setting(name, path, "pay")["calls"][0] for path in (f"†state.by.{name}", "†state.last")]
        return {"calls": [push, *others]}

    talker = Talker(paying("a"), paying("b"))
    for run in reversed([say("Pay a").id, say("Pay b").id]):
        agentrun.approve(run, all=True, store="runs.db")
    assert say("Well?").state == {"paid": ["b", "a"], "by": {"a": "a", "b": "b"}, "last": "a"}
    assert talker.text().rindex('†state.last = "a"') > talker.text().rindex('†state.last = "b"')


def test_a_redo_changes_only_what_it_gives_differently(shell):
    rates = iter(range(1, 9))

    def rate() -> int:
        return next(rates)

    calls = [
        {"_tool": "rate", "_outputPath": "†state.rates", "_outputMethod": "push"},
        {"_tool": "std.set", "value": "†input.message", "_outputPath": "†state.last"},
    ]
    plan, kept = agentrun.load({"plan": calls, "return": "ok"}, activities=[rate]), {"store": "runs.db"}
    first = plan.run({"message": "a"}, session="ann", **kept)
    plan.run({"message": "b"}, session="ann", **kept)
    agentrun.resume(first.id, plan=plan, redo="rate", **kept)
    assert plan.run({"message": "c"}, session="ann", **kept).state == {"rates": [3, 2, 4], "last": "c"}


def test_written_calls_keep_the_prefix_and_a_message_that_begins_with_data_is_dialogue(say):
    talker = Talker()
    for text in ("One", "data: 1, 2 and 3"):
        say(text, plan=DESK | {"plan": setting(1, "†state.one")["calls"], "output": "string"})
    assert talker.said()[: len(talker.said(0))] == talker.said(0)
    assert ("user", "data: 1, 2 and 3") in talker.said()


def test_changing_a_result_or_an_input_changes_no_session(say):
    talker, plan = Talker(), {"name": "desk", "tools": {"std.set": None}}
    for text in ("One", "Two"):
        talker.replies = [setting({"tags": []})]
        result = say(text, plan=plan, tags=(tags := []))
        for each in (tags, result.calls[0].result["tags"]):
            each.append("changed")
    assert "changed" not in str([say.plan.history("ann", store=say.store)])
    talker.replies = [setting("†result.c2", "†state.seen")]
    assert say("Three", plan=plan).state == {"seen": {"tags": []}}


def test_a_message_in_memory_that_never_got_going_is_not_left_running(shell):
    talker, plan = Talker(), agentrun.load(DESK)
    with pytest.raises(ZeroDivisionError), pytest.MonkeyPatch.context() as patch:
        patch.setattr("agentrun.runtime.launch.runner.mcp_servers", lambda programs: 1 / 0)
        plan.run({"message": "Lost?"}, session="early", model="talk:x")
    plan.run({"message": "Two"}, session="early", model="talk:x")
    assert [each.status for each in plan.history("early")] == ["interrupted", "done"]
    assert "Lost?" in talker.text()


def test_an_advisor_who_speaks_at_the_start_must_do_so_for_each_message(say):
    plan = DESK | {"advisors": {"risk": {"role": "Look for risks.", "on": "start"}}}
    advised = {"advisors": [{"id": "risk", "calls": "{}"}], "output": "advised"}
    Talker(advised, {"output": "unadvised"}, {"output": "still unadvised"}, advised)
    assert [say(text, plan=plan).output for text in ("One", "Two")] == ["advised", "advised"]


def test_a_workflow_that_recovers_is_not_shown_an_old_write_as_its_state(say):
    plan = {"name": "sum", "recover": True, "tools": {"std.set": None}, "return": "†state.n"}
    plan |= {"plan": setting("†input.n + 1", "†state.n")["calls"]}
    talker = Talker(setting(7, "†state.n"), setting(8, "†state.n"))
    assert [say("Add", plan=plan, n=n).output for n in ("x", 1, "y")] == [7, 2, 8]
    assert '{"n": 2}' in talker.text() and "†state.n = 7" not in talker.text()


def test_a_session_stays_with_the_user_whose_memory_it_has_seen(say):
    Talker()
    plan = {"name": "desk", "memory": {"space": "†input.user"}}
    say("From before it had users", plan={"name": "desk"})
    say("Hello", plan=plan, user="ann")
    with pytest.raises(agentrun.PlanError, match=r"`ann` was begun with another †input.user"):
        say("What did she say?", plan=plan, user="bob")
    assert len(say.plan.history("ann", store=say.store)) == 2
    say.plan.delete_session("ann", store=say.store)
    assert not agentrun.runs(store="runs.db")
