"""What `agentrun tune` refuses before it has paid for anything."""

import pytest

from tests.tuning.conftest import PLAN, asked, table

CALL = "  - {_tool: classify, ticket: †input.ticket, _outputPath: †state.v}\n"
ELSEWHERE = (
    "imports: [pupil.py, tools.yaml]\nmodel: pupil:small\n{}plan:\n"
    + CALL.replace("{", "{{").replace("}", "}}")
    + "return: †state.v"
)
TOOLS = "tools:" + PLAN.partition("tools:")[2].partition("plan:")[0]
NOTIFY = """
    from agentrun import Activity

    @Activity.register("notify")
    def notify() -> None:
        open("notified", "a").close()
"""


def notifying(keys):
    plan = PLAN.replace("pupil.py", "pupil.py, notify.py").replace("plan:\n", f"  notify: {keys}\nplan:\n")
    return {"plan.yaml": plan.replace(CALL, CALL + "  - {_tool: notify}\n"), "notify.py": NOTIFY}


@pytest.mark.parametrize(
    ("files", "flags", "words"),
    [
        ({"rows.csv": table(29)}, [], "needs 30 different rows with right answers, and there are 29"),
        ({"rows.csv": table(text="{word}")}, [], "and there are 4"),
        ({}, ["--head", "10"], "add 20 or more"),
        ({"plan.yaml": "return: {topic: bug}"}, [], "the plan calls no latent Tool"),
        ({"plan.yaml": ELSEWHERE.format(""), "tools.yaml": TOOLS}, [], "write `classify: {}` under `tools`"),
        (
            {"plan.yaml": f"tools: {{classify: {{_delegate: b.yaml}}}}\nplan:\n{CALL}", "b.yaml": PLAN},
            [],
            "`classify` can't be tuned here, since it is in ./b.yaml",
        ),
        (notifying("{}"), [], "would run `notify` again on the same rows for every candidate"),
        (notifying("{_once: true}"), ["--yes"], "`notify` is `_once`"),
        (notifying("{_confirm: true, _cache: true}"), [], "rows would wait for approval of `notify`"),
        (
            {"plan.yaml": PLAN.replace("    _output", "    _classifier: c.json\n    _output")},
            [],
            "`classify` has a `_classifier`",
        ),
        ({}, ["-o", "plan.yaml"], "would write over the plan itself"),
        ({}, ["-o", "rows.csv"], "would write over the rows"),
        ({}, ["-o", "pupil.py"], "would write over a Python file"),
        ({"s.yaml": "latent: []"}, ["-m", "script:s.yaml", "-o", "s.yaml"], "the file of a `script:` model"),
        ({}, ["-o", "-"], "needs a file of its own"),
        ({}, ["-m", "pupl:large"], "there is no model provider `pupl`"),
        ({}, ["-m", "pupil:free", "--limit", "cost=1"], "the price of pupil:free is unknown"),
        ({}, ["--limit", "seconds=5"], "no budget of time"),
        ({"plan.yaml": PLAN + "limits: {batch: 4}"}, ["--limit", "batch=8"], "`limits.batch` is 4"),
        ({}, ["--engine", "temporal"], "`agentrun tune` can't run on Temporal"),
    ],
)
def test_refusals(shell, tune, files, flags, words):
    shell.write(files)
    before = {file: file.read_bytes() for file in shell.folder.iterdir()}
    assert words in tune(*flags, status=2).err
    assert not asked(shell)
    assert {file: file.read_bytes() for file in shell.folder.iterdir() if file.is_file()} == before


def test_yes_lets_activities_run_and_approves_them(shell, tune):
    shell.write(notifying("{_confirm: true}"))
    assert tune("--yes", "--json").json["after"]["accuracy"] == 1
    assert (shell.folder / "notified").exists()


def test_an_imported_tool_is_tuned_once_the_plan_lists_it(shell, tune):
    shell.write({"plan.yaml": ELSEWHERE.format("tools:\n  classify: {}\n"), "tools.yaml": TOOLS})
    assert tune("--json", out="new/tuned.yaml").json["after"]["accuracy"] == 1
    assert shell.read("tools.yaml") == TOOLS


def test_rows_that_a_guard_holds_wait_for_yes(shell, tune):
    guard = """
        from agentrun import Act, Confirm

        @Act.register("careful")
        class Careful(Act):
            def before_call(self, call, run):
                return Confirm("Sure?")
    """
    plan = PLAN.replace("pupil.py", "pupil.py, guard.py") + "context: [{type: careful}]"
    shell.write({"guard.py": guard, "plan.yaml": plan})
    assert "The same command with --yes" in tune(status=3).err
    assert tune("--yes", "--json").json["after"]["accuracy"] == 1
