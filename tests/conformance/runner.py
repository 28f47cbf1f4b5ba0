"""Black-box cases: each runs the command in an empty folder that holds `plan.yaml` and `kit.py`.

A case is its own first step, and `then` lists more steps in the same folder.

    plan, files, encodings, env     What is in the folder and the environment
    script                          The scripted model's replies. Adds --model and --trace
    args, command                   What follows plan.yaml; or a whole command, with RUN for the last run's id
    exit                            The exit status, 0 unless given
    output, state, votes, version   From --json
    calls, via                      Each Call's status, and how it ran
    stdout, rows                    All of standard output; each row's output under --each, or ERROR
    stderr                          Texts that standard error holds, in any letter case
    log                             The lines that the kit's activities wrote
    requests, properties            Each model request's purpose; the properties of the first one's schema
    sees, not_sees                  By request number from 0, texts that it holds or doesn't
    not_stored                      Texts that are neither in the store nor in the trace
"""

import json
from functools import cached_property
from pathlib import Path

import pytest
from ruamel.yaml import YAML

HERE = Path(__file__).parent
SETUP = {"name", "plan", "files", "encodings", "env", "script", "args", "command", "then", "exit"}


def cases(*topics):
    """The cases of these files, or of all, for `pytest.mark.parametrize`."""
    paths = [HERE / "cases" / f"{topic}.yaml" for topic in topics] or sorted(HERE.glob("cases/*.yaml"))
    return [
        pytest.param(case, id=f"{path.stem}: {case['name']}")
        for path in paths
        for case in YAML(typ="safe", pure=True).load(path.read_text(encoding="utf-8"))
    ]


def run_case(shell, case, *extra, env=None):
    """`extra` is added to each command that starts a run, and `env` to every command's environment."""
    env = {"AGENTRUN_MODEL": "script:script.yaml"} | case.get("env", {}) | (env or {})
    lay_out(shell, case)
    run_id = None
    for number, step in enumerate([case, *case.get("then", [])]):
        if number:
            write(shell, case, step.get("files", {}))
        words = command_for(step, case, run_id, extra)
        seen = Seen(shell, shell(*words, status=step.get("exit", 0), env=env))
        for key in step.keys() - SETUP:
            seen.check(key, step[key])
        run_id = seen.result.get("id", run_id)


def lay_out(shell, case):
    shell.write({"kit.py": (HERE / "kit.py").read_bytes(), "script.yaml": case.get("script", {})})
    write(shell, case, {"plan.yaml": case["plan"]} | case.get("files", {}))


def write(shell, case, files):
    encodings = case.get("encodings", {})
    shell.write({name: text.encode(encodings.get(name, "utf-8")) for name, text in files.items()})


def command_for(step, case, run_id, extra):
    if "command" in step:
        words = [run_id if word == "RUN" else word for word in step["command"]]
        return [*words, *extra] if words[0] == "plan.yaml" else words
    words = ["plan.yaml", *step.get("args", []), *extra]
    if "script" in case:
        words += ["--model", "script:script.yaml", "--trace", "trace.jsonl"]
    return words if {"rows", "stdout"} & step.keys() else [*words, "--json"]


class Seen:
    """What one command did."""

    def __init__(self, shell, done):
        self.folder, self.done = shell.folder, done

    def lines(self, name):
        path = self.folder / name
        return [line.decode() for line in path.read_bytes().splitlines()] if path.exists() else []

    @cached_property
    def result(self):
        try:
            printed = self.done.json
        except ValueError:
            return {}
        return printed if isinstance(printed, dict) and "status" in printed else {}

    @cached_property
    def trace(self):
        return [json.loads(line) for line in self.lines("trace.jsonl")]

    def check(self, key, wanted):
        match key:
            case "stderr":
                for text in wanted:
                    assert text.lower() in self.done.err.lower(), f"no {text!r} in: {self.done.err}"
            case "sees" | "not_sees":
                for number, texts in wanted.items():
                    shown = text_of([self.trace[number]["messages"], self.trace[number]["schema"]])
                    wrong = [text for text in texts if (text in shown) != (key == "sees")]
                    assert not wrong, f"{key} {wrong} in request {number}: {shown}"
            case "not_stored":
                for path in [*self.folder.glob(".agentrun/*"), *self.folder.glob("trace.jsonl")]:
                    content = path.read_bytes() if path.is_file() else b""
                    assert not [text for text in wanted if text.encode() in content], f"{path.name} leaks"
            case _:
                got = self.value(key)
                assert as_json(got) == as_json(wanted), f"{key} is {got!r}, not {wanted!r}\n{self.done.err}"

    def value(self, key):
        return {
            "output": lambda: self.result["output"],
            "state": lambda: self.result["state"],
            "votes": lambda: self.result["votes"],
            "version": lambda: self.result["meta"]["version"],
            "calls": lambda: [call["status"] for call in self.result["calls"]],
            "via": lambda: [call["via"] for call in self.result["calls"]],
            "stdout": lambda: self.done.out,
            "rows": lambda: [row.get("output", "ERROR") for row in self.done.lines],
            "log": lambda: self.lines("log.txt"),
            "requests": lambda: [request["purpose"] for request in self.trace],
            "properties": lambda: list(self.trace[0]["schema"]["properties"]),
        }[key]()


def as_json(value):
    """A value that compares as in JSON, where 1 equals 1.0 but not true."""
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_json(item) for item in value]
    return (value,) if isinstance(value, bool) else value


def text_of(value):
    """Every key and scalar in a value, as one text to search."""
    if isinstance(value, dict):
        return "\n".join(f"{key}\n{text_of(item)}" for key, item in value.items())
    return "\n".join(map(text_of, value)) if isinstance(value, list) else str(value)
