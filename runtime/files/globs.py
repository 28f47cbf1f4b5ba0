"""Finding files by pattern. Unlike the standard library's, `**` neither loops on links nor enters `.git`."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path


def is_pattern(text: str) -> bool:
    return bool(re.search(r"[*?[]", text))


def split_pattern(pattern: str) -> tuple[Path, tuple[str, ...]]:
    """The folder that a search starts in, and the rest. A folder's name alone means the files in it."""
    path = Path(pattern)
    if os.path.isdir(path):  # noqa: PTH112 (Path's own raises for a name that is too long)
        return path, ("*",)
    fixed = next((index for index, part in enumerate(path.parts) if is_pattern(part)), len(path.parts) - 1)
    return Path(*path.parts[:fixed]), path.parts[fixed:]


def files_matching(pattern: str) -> list[str]:
    """Sorted paths, with `/` between their parts. A hidden name matches only an explicit dot."""
    return sorted({path.as_posix() for path in _matches(*split_pattern(pattern))})


def _matches(folder: Path, parts: tuple[str, ...]) -> Iterator[Path]:
    pending = [(folder, parts)]
    while pending:
        path, parts = pending.pop()
        if not parts:
            if os.path.isfile(path):  # noqa: PTH113
                yield path
        elif parts[0] == "**":
            pending.append((path, parts[1:] or ("*",)))
            inside = [entry for entry in _entries(path, "*") if entry.is_dir(follow_symlinks=False)]
            pending += [(path / entry.name, parts) for entry in inside]
        elif is_pattern(parts[0]):
            pending += [(path / entry.name, parts[1:]) for entry in _entries(path, parts[0])]
        else:
            pending.append((path / parts[0], parts[1:]))


def _entries(folder: Path, pattern: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            shown = [entry for entry in entries if pattern.startswith(".") or not entry.name.startswith(".")]
    except (OSError, ValueError):
        return []
    return [entry for entry in shown if entry.name == pattern or fnmatch(entry.name, pattern)]
