"""Going on from an earlier run with `--from`."""

import random
from pathlib import Path

import anyio
import pytest

import agentrun
from agentrun import Activity, PlanError

STORE = Path(".agentrun/runs.db")
PUSH = {"_tool": "std.set", "value": "†input.say", "_outputPath": "†state.log", "_outputMethod": "push"}
LOG = {"meta": {"domain": "shop", "path": "/p", "version": "1.2.3"}, "plan": [PUSH], "return": "†state.log"}
CHAT = {"instructions": "Answer."}
TOOLS = {
    "add": None,
    "boom": None,
    "note": {"_confirm": True},
    "child": {"_delegate": "child.yaml"},
}
DONE = {"calls": [], "output": "Fine."}


def logged(say, origin=None, branch=None):
    return agentrun.run(LOG, {"say": say}, store=STORE, from_run=origin, branch=branch)


def shown_after(bench, run):
    bench.output(CHAT, {"say": "And now?"}, turns=[DONE], store=STORE, from_run=run)
    return bench.shown(-1)


def test_an_address_stays_on_its_own_line(shell):
    first = logged("one")
    logged("trial", "idea://shop/p?1.2", "trial")
    logged("deeper", "idea://shop/p?1.2.3.trial", "deep")
    for address in ("idea://shop/p", "idea://shop/p?1", "idea://shop/p?1.2", "idea://shop/p?1.2.3"):
        assert agentrun.show(address).id == first.id
    assert logged("more", "idea://shop/p?1.2.3.trial").output == ["one", "trial", "more"]
    agentrun.prune(first.id)
    with pytest.raises(PlanError, match=r"(?s)only on branches.*idea://shop/p\?1.2.3.trial.2"):
        logged("two", "idea://shop/p?1.2")


def test_a_word_in_the_plans_own_version_is_no_trial(shell):
    run = agentrun.run(LOG | {"meta": LOG["meta"] | {"version": "v2.beta.1"}}, {"say": "a"}, store=STORE)
    assert agentrun.show("idea://shop/p").id == agentrun.show("idea://shop/p?v2").id == run.id


@pytest.mark.parametrize("maker", ["model", "agent's plan", "workflow"])
def test_the_model_is_told_of_calls_that_were_left_waiting(bench, maker):
    bench.write({"child.yaml": {"plan": [{"_tool": "std.ask", "question": "Well?"}]}})
    calls = [
        {"_tool": "add", "a": 4000, "_outputPath": "†data.sum"},
        {"_tool": "note", "value": "refund 420", "_outputPath": "†state.noted"},
        {"_tool": "add", "a": 1, "_after": "†state.noted"},
        {"_tool": "child"},
    ]
    plan = (
        {"tools": TOOLS}
        | ({} if maker == "workflow" else CHAT)
        | ({} if maker == "model" else {"plan": calls})
    )
    if maker == "model":
        del calls[2]["_after"]
        calls[2]["a"] = "†state.noted"
    first = bench.run(plan, {"say": "Refund me."}, turns=[{"calls": calls, "output": None}], store=STORE)
    shown = shown_after(bench, first.id)
    for text in (
        "Refund me.",
        "4001",
        "refund 420",
        "c2 (note) was waiting for a person",
        "c3 (add) had not started",
        "c4 (child) had started, and may have taken effect",
    ):
        assert text in shown
    assert not bench.notes
    assert shown_after(bench, agentrun.runs()[0].id).count("c2 (note) was waiting") == 1


def test_a_call_that_has_since_been_approved_is_not_said_to_wait(bench):
    first = bench.run({"tools": {"add": {"_confirm": True}}, "plan": [{"_tool": "add", "a": 1}]}, store=STORE)
    agentrun.approve(first.id)
    assert "waiting" not in shown_after(bench, first.id)


def test_a_bound_parameter_of_a_waiting_call_stays_hidden(bench):
    plan = CHAT | {"tools": {"add": {"_confirm": True, "_bind": {"b": 987654}}}}
    first = bench.run(plan, turns=[{"calls": [{"_tool": "add", "a": 123456}], "output": None}], store=STORE)
    assert "123456" in (shown := shown_after(bench, first.id)) and "987654" not in shown


def test_the_model_is_told_why_a_workflow_failed(bench):
    first = bench.run({"plan": [{"_tool": "boom", "message": "no stock"}]}, store=STORE)
    assert "no stock" in shown_after(bench, first.id)


@pytest.mark.anyio
async def test_the_model_is_told_of_a_call_that_was_interrupted(bench):
    @Activity.register
    async def pay() -> None:
        scope.cancel()
        await anyio.sleep_forever()

    with anyio.CancelScope() as scope:
        await agentrun.arun({"plan": [{"_tool": "pay"}]}, store=STORE)
    shown = await anyio.to_thread.run_sync(shown_after, bench, agentrun.runs()[0].id)
    assert "c1 (pay) had started, and may have taken effect" in shown


def test_a_run_that_was_killed_after_an_approval_passes_on_no_stale_state(shell):
    dying = "import os\nfrom agentrun import Activity\nActivity.register('die', lambda: os._exit(9))"
    plan = {
        "imports": ["die.py"],
        "tools": {"die": {"_confirm": True, "_once": True}},
        "plan": [{"_tool": "die"}],
    }
    shell.write({"die.py": dying, "plan.yaml": plan})
    shell("plan.yaml", status=3)
    with shell.start("approve", run := agentrun.runs()[0].id) as process:
        assert process.wait() == 9
    assert f"agentrun resume {run}" in shell("plan.yaml", "--from", run, status=2).err


def chain(bench, plan, length):
    bench.write({"reply.yaml": {"turns": [DONE]}})
    loaded, runs = bench.load(plan), [None]
    for number in range(length):
        say = f"This is message number {number} of a rather long conversation about the weather."
        runs.append(loaded.run({"say": say}, model="script:reply.yaml", store=STORE, from_run=runs[-1]).id)
    return runs[1:]


@pytest.mark.parametrize("plan", [CHAT, LOG], ids=["conversation", "state"])
def test_a_chain_takes_space_in_step_with_its_length(bench, plan):
    chain(bench, plan, 15)
    short = STORE.stat().st_size
    STORE.unlink()
    chain(bench, plan, 150)
    assert STORE.stat().st_size < 6 * short  # Half of the short one is the empty tables.


def test_prune_and_forget_reach_just_what_they_should_in_a_chain(bench):
    *earlier, last = chain(bench, CHAT, 30)
    agentrun.prune(*earlier)
    bench.shell("memory", "add", "any", "message number 7 of", "--id", "it")
    bench.shell("memory", "forget", "any", "it")
    assert b"number 7 of" not in STORE.read_bytes()
    for shown in (bench.shell("explain", last, "--turn", 1).out, shown_after(bench, last)):
        assert [number for number in range(30) if f"number {number} of" not in shown] == [7]
    agentrun.prune(older_than=0)
    assert b"weather" not in STORE.read_bytes()


@pytest.mark.parametrize("seed", range(5))
def test_long_values_that_share_pieces_come_back_whole_whatever_is_pruned(shell, seed):
    chance, outputs, items = random.Random(seed), {}, []
    plan = agentrun.load({"plan": [PUSH], "return": "†state.log"})
    for _ in range(12):
        place = chance.choice([len(items), chance.randint(0, len(items))])
        items[place:place] = chance.choices([0, True, 1.0, "é" * 40, "x" * 900, [], {"j": [1] * 300}], k=30)
        value = [list(items), {f"key {number}": item for number, item in enumerate(items)}]
        outputs[plan.run({"say": value}, store=STORE).id] = [value]
        if chance.random() < 0.4:
            agentrun.prune(gone := chance.choice(list(outputs)))
            del outputs[gone]
    assert repr({id: agentrun.show(id).output for id in outputs}) == repr(outputs)
