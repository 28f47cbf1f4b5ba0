"""The command on a pseudo-terminal."""

import codecs
import os
import re
import select

import pyte
import pytest


class Terminal:
    def __init__(self, shell, *words, env=None, **streams):
        pty = pytest.importorskip("pty", reason="this system has no pseudo-terminals")
        import fcntl
        import termios

        self._outer, inner = pty.openpty()
        termios.tcsetwinsize(inner, (30, 120))
        self.raw, self._read = "", 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._process = shell.start(
            *words,
            env={"TERM": "xterm-256color", "COLUMNS": "120", "LINES": "30", "NO_COLOR": ""} | (env or {}),
            **{"stdin": inner, "stdout": inner, "stderr": inner} | streams,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(inner)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._outer)

    @property
    def text(self):
        return re.sub(r"\x1b\[[0-?]*[ -/]*[@-~]", "", self.raw)

    @property
    def screen(self):
        """What a person would see now, scrollback included."""
        screen = pyte.HistoryScreen(120, 30, history=10_000)
        pyte.Stream(screen).feed(self.raw)
        above = ["".join(line[column].data for column in range(120)) for line in screen.history.top]
        return "\n".join(line.rstrip() for line in [*above, *screen.display]).rstrip()

    def expect(self, *texts):
        """Each after the one before."""
        for text in texts:
            while (found := self.text.find(text, self._read)) < 0:
                assert self._more(), f"{text!r} isn't in:\n{self.text}"
            self._read = found + len(text)

    def type(self, text):
        os.write(self._outer, text.encode())

    def send_signal(self, number):
        self._process.send_signal(number)

    def status(self):
        while self._more():
            pass
        return self._process.wait()

    def _more(self):
        try:
            data = select.select([self._outer], [], [], 30)[0] and os.read(self._outer, 65536)
        except OSError:
            return False
        self.raw += self._decoder.decode(data) if data else ""
        return bool(data)
