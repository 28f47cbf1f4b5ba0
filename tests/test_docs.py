"""Each page runs from top to bottom, in an empty folder that holds a copy of `plans/`.

A block with a `title` is written to that file. In a `console` block each `$` line runs, and the lines after it
must appear in its output in order, with `...` for anything. Other `python` blocks run, and other `yaml` blocks
must pass `check`.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import agentrun
from tests.command import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.M | re.S)
RUN_ID = r"\d{6}-[0-9a-f]{10}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(shell, page):
    shutil.copytree(ROOT / "plans", "plans")
    for language, title, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title and title.startswith("plans/"):
            assert text == shell.read(title)
        elif title:
            shell.write({title: text})
        elif language == "console":
            for step in re.split(r"^\$ ", text, flags=re.M)[1:]:
                run_step(*step.splitlines())
        elif language == "python":
            done = subprocess.run([sys.executable, "-c", text], capture_output=True, encoding="utf-8")
            assert done.returncode == 0, done.stderr
        elif language == "yaml":
            shell.write({"example.yaml": text})
            agentrun.load("example.yaml")


def run_step(command, *expected):
    if not shutil.which("bash"):
        pytest.skip("the examples are written for bash")
    if re.search(RUN_ID, command):
        command = re.sub(RUN_ID, agentrun.runs()[0].id, command)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(["bash", "-c", command], env=env, encoding="utf-8", **streams)
    status = re.search(r"# exits with (\d+)", command)
    assert done.returncode == (int(status[1]) if status else 0), f"{command}\n{done.stdout}"
    rest = done.stdout
    for line in expected:
        pattern = ".*".join(re.escape(piece) for piece in re.split(rf"\.\.\.|{RUN_ID}", line))
        found = re.search(pattern, rest)
        assert found, f"{command}\ndidn't print: {line}\n{done.stdout}"
        rest = rest[found.end() :]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
