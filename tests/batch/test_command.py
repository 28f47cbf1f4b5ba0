import agentrun
from tests.terminal import Terminal

DOUBLE = {
    "code.py": """
        import asyncio
        from pathlib import Path
        from agentrun import Activity

        @Activity.register
        async def double(n: int, seconds: float = 0) -> int:
            await asyncio.sleep(seconds)
            with Path("ran").open("a") as file:
                file.write(f"{n} ")
            if n == 13 and not Path("mended").exists():
                raise ValueError("unlucky")
            return 2 * n
    """,
    "plan.yaml": """
        imports: [code.py]
        input: {properties: {n: integer, seconds: {default: 0, type: number}}}
        tools: {double: {_confirm: †params.n > 100}}
        plan: [{_tool: double, n: †input.n, seconds: †input.seconds, _outputPath: †state.twice}]
    """,
}


def test_failed_and_waiting_rows_hold_up_no_other_and_only_they_run_again(shell):
    shell.write(DOUBLE | {"rows.csv": "N;note\n1;=cmd()\n13;b\n500;c\n2;d\n"})
    done = shell("plan.yaml", "--each", "rows.csv", "-o", "out.csv", status=1)
    assert "2 of 4 rows done, 1 failed, 1 waiting" in done.err
    shell.write({"mended": "", "ran": ""})
    shell("approve", agentrun.runs()[0].id, status=1)
    assert shell.read("ran").split() == ["500"]
    shell("resume")
    assert shell.read("ran").split() == ["500", "13"]
    assert shell.read("out.csv").splitlines() == [
        "N,note,twice,error",
        "1,'=cmd(),2,",
        "13,b,26,",
        "500,c,1000,",
        "2,d,4,",
    ]
    assert shell("show", "--json").json["rows"] == {"total": 4, "done": 4, "failed": 0, "waiting": 0}


def test_a_changed_file_is_refused(shell):
    shell.write(DOUBLE | {"rows.csv": "n\n13\n"})
    shell("plan.yaml", "--each", "rows.csv", status=1)
    shell.write({"rows.csv": "n\n14\n"})
    assert "has changed" in shell("resume", status=2).err
    assert "would replace" in shell("plan.yaml", "--each", "rows.csv", "-o", "rows.csv", status=2).err


def test_a_file_whose_rows_would_be_numbered_otherwise_is_refused(shell):
    shell.write(DOUBLE | {"rows.csv": "n,,seconds\n,,0\n13,,0\n"})
    shell("plan.yaml", "--each", "rows.csv", status=1)
    shell.write({"plan.yaml": "{input: {properties: {n: integer}}, return: 1}"})
    assert "now gives 1 rows, and gave 2" in shell("resume", status=2).err


def test_rows_from_standard_input_are_kept_for_a_resume(shell):
    shell.write(DOUBLE)
    first = shell("plan.yaml", "--each", "-", stdin='{"n": 13}\nnot json\n{"n": 2}\n', status=1).lines
    assert [row.get("output") or row["error"]["type"] for row in first] == [
        "ValueError",
        "BadRow",
        {"twice": 4},
    ]
    shell.write({"mended": ""})
    assert [row.get("output") for row in shell("resume", status=1).lines] == [
        {"twice": 26},
        None,
        {"twice": 4},
    ]


def test_head_over_a_glob(shell):
    shell.write({"plan.yaml": "return: †input.path", "in/b.txt": "", "in/a.txt": "", "in/c.txt": ""})
    assert [row["output"] for row in shell("plan.yaml", "--each", "in/*.txt", "--head", 2).lines] == [
        "in/a.txt",
        "in/b.txt",
    ]


def test_an_agent_takes_rows_in_groups_and_is_asked_again_only_for_a_bad_one(shell):
    turns = [{"output": {"1": 10, "2": "many"}}, {"output": {"2": 20}}, {"output": {"3": 30}}]
    shell.write({"plan.yaml": "{output: integer, limits: {batch: 2, requests: 1}}", "rows.jsonl": "{}\n" * 3})
    shell.write({"script.yaml": {"turns": [turns[0], turns[2], turns[1]]}})
    assert [
        row["output"] for row in shell("plan.yaml", "--each", "rows.jsonl", "-m", "script:script.yaml").lines
    ] == [10, 20, 30]


def test_a_terminal_shows_a_bar(shell):
    shell.write(DOUBLE | {"rows.csv": "n,seconds\n1,0\n13,0\n2,600\n"})
    with Terminal(shell, "plan.yaml", "--each", "rows.csv", "-o", "out.csv") as terminal:
        terminal.expect("66%", "1 of 3 rows done, 1 failed", "rows/s", "left")
        terminal.type("\x03")
        terminal.expect("agentrun resume")
        assert terminal.status() == 130


def test_a_rejected_row_stays_rejected_while_others_are_answered(shell):
    shell.write(DOUBLE | {"rows.csv": "n\n101\n102\n103\n"})
    shell("plan.yaml", "--each", "rows.csv", status=3)
    run = agentrun.runs()[0].id
    shell("reject", run, "2:c1", "--reason", "no", status=1)
    shell("approve", run, "1:c1", status=1)
    assert shell("approve", run, "--all", status=1).lines[1]["error"]["message"] == "no"
    assert shell.read("ran") == "101 103 "
