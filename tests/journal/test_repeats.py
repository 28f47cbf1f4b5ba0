"""No effect happens twice unless a person asks for it."""

import os
import signal
import sys
import threading
import time
from pathlib import Path

import anyio
import pytest

import agentrun
from agentrun import Activity
from tests.bench import ending

STORE = {"store": "runs.db"}
PAYING = {"pay": {"_activity": "note", "_once": True}}
FAILS_AFTER = {"_tool": "boom", "_after": "†state.paid"}


def paying(value, **more):
    call = {"_tool": "pay", "value": value, "_outputPath": "†state.paid"} | more
    return {"tools": PAYING, "plan": [call, FAILS_AFTER]}


@pytest.mark.parametrize(
    "plan",
    [
        paying("†env.ACCOUNT"),
        paying({"to": "†env.ACCOUNT || 'nobody'"}),
        paying(["†env.ACCOUNT", "†item"], _each=[1]),
    ],
)
def test_a_once_call_asks_when_its_key_shifts(bench, monkeypatch, plan):
    monkeypatch.setenv("ACCOUNT", "first")
    bench.run(plan, **STORE)
    monkeypatch.setenv("ACCOUNT", "second")
    [question] = agentrun.resume(**STORE).waiting
    assert (question.kind, len(bench.notes)) == ("repeat", 1)
    assert "changed since" in question.reason
    ending(agentrun.approve, None, **STORE)
    assert len(bench.notes) == 2 and "second" in str(bench.notes[1])


def test_a_once_call_asks_when_a_result_that_it_reads_has_changed(bench):
    def plan(start):
        sum = {"_tool": "add", "a": start, "_outputPath": "†state.sum"}
        return {"tools": PAYING, "plan": [sum, *paying("†state.sum")["plan"]]}

    bench.run(plan(1), **STORE)
    bench.write({"plan.yaml": plan(5)})
    assert agentrun.resume(**STORE).status == "waiting"
    assert bench.notes == [2]


def test_a_once_call_asks_when_its_agent_words_it_otherwise(bench, monkeypatch):
    bench.write({"clerk.yaml": {"tools": PAYING, "output": "string"}})
    clerk = {"_delegate": "clerk.yaml", "properties": {"by": "string"}}
    calls = [{"_tool": "clerk", "by": "†env.WHO", "_outputPath": "†state.paid"}, FAILS_AFTER]
    turns = [{"calls": [{"_tool": "pay", "value": words}], "output": "paid"} for words in ("ten", "10")]
    monkeypatch.setenv("WHO", "cron")
    bench.run({"tools": {"clerk": clerk}, "plan": calls}, turns=turns, **STORE)
    monkeypatch.setenv("WHO", "ada")
    assert [question.kind for question in agentrun.resume(**STORE).waiting] == ["repeat"]
    assert bench.notes == ["ten"]


def test_a_rejected_repeat_stays_rejected_when_the_doubt_has_gone(bench, monkeypatch):
    monkeypatch.setenv("ACCOUNT", "first")
    bench.run(paying("†env.ACCOUNT"), **STORE)
    monkeypatch.setenv("ACCOUNT", "second")
    agentrun.resume(**STORE)
    bench.write({"plan.yaml": paying("second")})
    assert ending(agentrun.reject, None, reason="no", **STORE).errors[0].type == "Rejected"
    assert bench.notes == ["first"]


def test_a_once_call_that_was_edited_is_a_new_one(bench):
    bench.run(paying(10), **STORE)
    bench.write({"plan.yaml": paying(20)})
    assert ending(agentrun.resume, **STORE).status == "failed"
    assert bench.notes == [10, 20]


def test_an_item_added_to_a_list_runs_and_the_others_do_not(bench):
    bench.run(paying("†item", _each=[1, 2]), **STORE)
    bench.write({"plan.yaml": paying("†item", _each=[1, 2, 3])})
    assert ending(agentrun.resume, **STORE).status == "failed"
    assert bench.notes == [1, 2, 3]


@pytest.mark.parametrize(
    ("waits", "reply"),
    [
        ({"_tool": "guarded", "value": 1}, lambda: agentrun.approve(None, **STORE)),
        ({"_tool": "guarded", "value": 1}, lambda: agentrun.reject(None, reason="no", **STORE)),
        ({"_tool": "std.ask", "question": "Why?"}, lambda: agentrun.answer(None, "so", **STORE)),
    ],
    ids=["approve", "reject", "answer"],
)
def test_only_resume_tries_a_failure_again(bench, waits, reply):
    attempts = []

    @Activity.register
    async def flaky() -> None:
        attempts.append(1)
        raise ValueError("it broke")

    plan = {
        "tools": {"guarded": {"_activity": "note", "_confirm": True}},
        "plan": [{"_tool": "flaky"}, waits],
    }
    assert bench.run(plan, **STORE).status == "waiting"
    result = ending(reply)
    assert (result.status, result.errors[0].message, len(attempts)) == ("failed", "it broke", 1)
    ending(agentrun.resume, **STORE)
    assert len(attempts) == 2


def test_an_answer_about_one_row_leaves_the_failure_of_another(shell):
    shell.write(
        {
            "tools.py": """
                from agentrun import Activity

                @Activity.register
                def flaky(n: int) -> int:
                    open("attempts", "a").write(str(n))
                    return 1 // (n - 1)
            """,
            "plan.yaml": """
                imports: [tools.py]
                input: {properties: {n: integer}}
                plan:
                  - {_tool: flaky, n: †input.n, _outputPath: †state.a}
                  - {_tool: std.ask, question: Why?, _after: †state.a, _outputPath: †state.b}
            """,
            "rows.csv": "n\n1\n2\n",
        }
    )
    shell("plan.yaml", "--each", "rows.csv", status=1)
    [run] = shell("runs", "--json").json
    shell("answer", run["id"], "so", status=1)
    assert sorted(shell.read("attempts")) == ["1", "2"]
    shell("resume", status=1)
    assert sorted(shell.read("attempts")) == ["1", "1", "2"]


class Slow:
    """A plain function that ends only when it is let go."""

    def __init__(self):
        self.begun, self.may_end = threading.Event(), threading.Event()
        self.starts = self.inside = self.most_inside = 0

        @Activity.register
        def slow(n: int = 0) -> str:
            self.starts, self.inside = self.starts + 1, self.inside + 1
            self.most_inside = max(self.most_inside, self.inside)
            self.begun.set()
            self.may_end.wait(20)
            self.inside -= 1
            return "paid"

    def let_go_soon(self):
        threading.Timer(0.3, self.may_end.set).start()


@pytest.mark.anyio
@pytest.mark.parametrize("once", [False, True])
@pytest.mark.parametrize("has_ended", [False, True])
async def test_a_function_that_outlives_a_cancel_is_recorded_and_not_run_again(shell, once, has_ended):
    slow = Slow()
    plan = {"tools": {"slow": {"_once": once}}, "plan": [{"_tool": "slow", "_outputPath": "†state.a"}]}
    async with anyio.create_task_group() as group:
        group.start_soon(lambda: agentrun.arun(plan, **STORE))
        await anyio.to_thread.run_sync(slow.begun.wait)
        group.cancel_scope.cancel()
    slow.may_end.set() if has_ended else slow.let_go_soon()
    assert (await agentrun.aresume(**STORE)).output == {"a": "paid"}
    assert slow.starts == 1


def test_a_resume_takes_a_result_that_came_after_its_time_out(bench):
    slow = Slow()
    plan = {"plan": [{"_tool": "slow", "_timeout": 0.05, "_outputPath": "†state.a"}]}
    assert bench.failure(plan, **STORE).startswith("TimeoutError")
    slow.may_end.set()
    assert (agentrun.resume(**STORE).output, slow.starts) == ({"a": "paid"}, 1)


def test_a_late_result_that_does_not_fit_is_made_afresh(bench):
    slow = Slow()
    call = {"_tool": "slow", "_timeout": 0.2, "_outputPath": "†state.n"}
    bench.run({"state": {"properties": {"n": {"maxLength": 1}}}, "plan": [call]}, **STORE)
    slow.may_end.set()
    assert [(ending(agentrun.resume, **STORE).status, slow.starts) for _ in range(2)] == [
        ("failed", 1),
        ("failed", 2),
    ]


def test_an_answer_does_not_wait_for_a_function_whose_time_out_was_caught(bench):
    slow = Slow()
    calls = [
        {"_tool": "slow", "_timeout": 0.05, "_outputPath": "†state.a || †state.error"},
        {"_tool": "std.ask", "question": "Why?"},
    ]
    bench.run({"plan": calls}, **STORE)
    assert (agentrun.answer(None, "so", **STORE).status, slow.inside) == ("done", 1)
    slow.may_end.set()


@pytest.mark.parametrize("limit", [{"_concurrency": 1}, {"_serial": True}])
def test_a_function_that_timed_out_keeps_its_place(bench, limit):
    slow = Slow()
    calls = [
        {"_tool": "slow", "n": n, "_outputPath": f"†state.a{n} || †state.error{n}.error"} for n in (0, 1)
    ]
    calls[0]["_timeout"] = 0.05
    slow.let_go_soon()
    bench.run({"tools": {"slow": limit}, "plan": calls})
    assert (slow.starts, slow.most_inside) == (2, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="there is no hang-up on Windows")
def test_a_hang_up_ends_the_program_that_a_call_started(shell):
    script = "echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 60"
    shell.write({"plan.yaml": {"plan": [{"_tool": "std.exec", "argv": ["sh", "-c", script]}]}})
    # Under `nohup`, the command would inherit an ignored hang-up.
    with shell.start("plan.yaml", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as process:
        while not Path("pid").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGHUP)
        process.communicate(timeout=30)
    with pytest.raises(ProcessLookupError):
        os.kill(int(shell.read("pid")), 0)
    assert shell("runs", "--json").json[0]["status"] == "interrupted"
