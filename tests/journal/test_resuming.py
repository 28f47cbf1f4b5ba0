"""Where a resumed run acts, and what it says of changes."""

import shutil
from pathlib import Path

import pytest

import agentrun
from tests.command import Shell

WRITES = """
    tools: {save: {_activity: std.write_file, _confirm: true}}
    plan: [{_tool: save, path: note.txt, content: hello, _outputPath: †state.saved}]
"""


@pytest.fixture
def project(shell):
    """A folder with a run that waits to write a file."""
    project = Shell(shell.folder / "project")
    project.write({"plan.yaml": WRITES})
    project("plan.yaml", "-o", "out.json", status=3)
    return project


def files_in(folder):
    return sorted(path.name for path in Path(folder).iterdir() if path.is_file())


@pytest.mark.parametrize("carry", [shutil.copytree, shutil.move])
def test_a_project_goes_on_where_it_is_now(shell, project, carry):
    [run] = project("runs", "--json").json
    carry("project", "other")
    Shell(shell.folder / "other")("approve", run["id"])
    assert files_in("other") == ["note.txt", "out.json", "plan.yaml"]
    assert carry is shutil.move or files_in("project") == ["plan.yaml"]


def test_a_copy_writes_its_own_result_if_the_run_began_outside_it(shell):
    shell.write({"a/plan.yaml": "plan: [{_tool: std.ask, question: 'Why?'}]"})
    shell("a/plan.yaml", "--store", "a/runs.db", "-o", "a/out.json", status=3)
    shutil.copytree("a", "b")
    [run] = shell("runs", "--json", "--store", "b/runs.db").json
    shell("answer", run["id"], "so", "--store", "b/runs.db")
    assert "out.json" in files_in("b") and "out.json" not in files_in("a")


def test_a_resume_from_another_folder_does_not_write_over_a_delegate(shell):
    plan = {"tools": {"ask": {"_delegate": "ask.yaml"}}, "plan": [{"_tool": "ask"}]}
    shell.write({"a/plan.yaml": plan, "a/ask.yaml": "plan: [{_tool: std.ask, question: 'Why?'}]"})
    run = Shell(shell.folder / "a")("plan.yaml", "--json", status=3).json["id"]
    shell("answer", run, "so", "--store", "a/.agentrun/runs.db", "-o", "a/ask.yaml", status=2)
    assert "std.ask" in shell.read("a/ask.yaml")


def test_a_store_that_is_moved_alone_leaves_its_run_in_the_project(shell, project):
    shutil.move("project/.agentrun", "elsewhere")
    [run] = shell("runs", "--json", "--store", "elsewhere/runs.db").json
    shell("approve", run["id"], "--store", "elsewhere/runs.db")
    assert "note.txt" in files_in("project") and files_in(".") == []


def test_python_acts_in_the_folder_of_the_run(shell, project, caplog):
    assert agentrun.approve(None, store="project/.agentrun/runs.db").status == "done"
    assert project.read("note.txt") == "hello" and files_in(".") == []
    assert Path.cwd() == shell.folder and "your own activities act in" in caplog.text


CODE = """
    from agentrun import Activity

    @Activity.register
    def count() -> int:
        return 1
"""
PLAN = """
    imports: [tools.py]
    instructions: Be brief.
    tools: {say: {description: Say it., _output: string}}
    plan:
      - {_tool: count, _outputPath: †state.n}
      - {_tool: say, _after: †state.n, _outputPath: †state.said}
      - {_tool: std.read_file, path: notes.txt, _after: †state.said, _outputPath: †state.notes}
"""
SCRIPT = {"latent": [{"_output": "hi"}]}


@pytest.mark.parametrize(
    ("files", "words", "said"),
    [
        ({"plan.yaml": PLAN.replace("brief", "kind")}, [], "the instructions changed"),
        ({"other.yaml": SCRIPT}, ["-m", "script:other.yaml"], "the model changed"),
        ({"tools.py": CODE.replace("return 1", "return 22")}, [], "the code in tools.py changed"),
        ({"plan.yaml": PLAN + "    # Only a comment.\n"}, [], None),
    ],
)
def test_a_resume_says_that_it_keeps_results_made_before_a_change(shell, files, words, said):
    shell.write({"tools.py": CODE, "plan.yaml": PLAN, "script.yaml": SCRIPT})
    shell("plan.yaml", "-m", "script:script.yaml", status=1)
    shell.write(files | {"notes.txt": "ok"})
    done = shell("resume", *words)
    assert done.json == {"n": 1, "said": "hi", "notes": "ok"}
    assert said in done.err if said else "changed" not in done.err
