"""How the time to cut a text into chunks grows with its length."""

from functools import partial

from agentrun.runtime.builtin.std.chunks import chunk
from benchmarks.figures import medians, show
from tests.command import Shell

LENGTH = 100_000
KINDS = {
    "Markdown": "## Rent\n\n" + "The rent is due on the first day of the month. " * 60 + "\n\n",
    "one line of words": "rent and keys ",
    "Chinese": "租金应在每月第一天支付。",
    "text with no boundary": "x",
    "white space": " " * 9_999 + "x",
}


def is_cut(text: str) -> bool:
    return len(chunk(text, tokens=500, overlap=50)) > 1


def measure(shell: Shell) -> None:
    for kind, piece in KINDS.items():
        text = piece * (LENGTH // len(piece))
        short, long = medians([partial(is_cut, text), partial(is_cut, text * 10)], True)
        show(f"Chunking ten times the {kind}", f"{long / short:.1f} times", "at most 12", long <= 12 * short)
