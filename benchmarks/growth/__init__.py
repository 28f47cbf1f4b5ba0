"""Ten times the work must take at most twelve times the time or the space."""

from benchmarks.growth import checking, chunking, reading, running, storing, tables
from tests.command import Shell


def measure(shell: Shell) -> None:
    for part in (running, storing, checking, chunking, reading, tables):
        part.measure(shell)
