"""The `agentrun` command, run as a user runs it."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from tests import forked

ROOT = Path(__file__).parent.parent
AGENTRUN = str(Path(sys.executable).with_name("agentrun"))


@dataclass
class Done:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


class Shell:
    """A terminal in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, files):
        """Text is dedented, bytes are kept, and anything else is written as JSON."""
        for name, content in files.items():
            if not isinstance(content, bytes):
                text = (
                    dedent(content) if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
                )
                content = text.encode()
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def start(self, *words, env=None, **streams):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [AGENTRUN, *map(str, words)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            encoding="utf-8",
            **pipes | streams,
        )

    def __call__(self, *words, status=0, stdin="", env=None):
        """Run to the end. It must exit with `status`, unless that is None, and print no traceback."""
        done = Done(*self._run(list(map(str, words)), stdin, env or {}))
        assert "--debug" in words or "Traceback (most recent call last)" not in done.err, done.err
        assert "a fault of its own" not in done.err, done.err
        assert status in (None, done.status), f"exit status {done.status}: {done.err}"
        return done

    def _run(self, words, stdin, env):
        if forked.IS_POSSIBLE and "PYTHONPATH" not in env:
            return forked.run(words, self.folder, dict(os.environ) | env, stdin)
        with self.start(*words, env=env, stdin=subprocess.PIPE) as process:
            try:
                out, err = process.communicate(stdin, timeout=120)
            finally:
                process.kill()
        return process.returncode, out, err
