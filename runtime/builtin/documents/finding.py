"""Finding the files that `documents` names, and saying why any of them is left out."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from agentrun.runtime.files.documents import is_rich
from agentrun.runtime.files.globs import files_matching, is_pattern, split_pattern
from agentrun.runtime.files.links import leads_out
from agentrun.runtime.files.text import decode, reading, refuse_binary
from agentrun.schemas.errors import Mistake, PlanError, some_of

_NAME_IT: Final = "to search it, name it under `documents` itself"
_LEADS_OUT: Final = ("a link that leads out of the project, or to a hidden file", _NAME_IT)
_LINKED_FOLDER: Final = ("a link to a folder", _NAME_IT)
_SAVE_IT: Final = "save it as text, PDF, Word or HTML"
_NOT_TEXT: Final = ("not text", f"{_SAVE_IT}, or name only the others, as in `docs/**/*.md`")
_NOT_A_FILE: Final = ("a broken link, or no ordinary file", "mend it or remove it")


@dataclass
class Found:
    """What one entry of `documents` stands for."""

    places: list[Path] = field(default_factory=list)
    """The absolute path of the file or folder, or those of a glob's files."""
    files: dict[Path, str] = field(default_factory=dict)
    """Each file, with the name that its passages are cited by."""
    left_out: defaultdict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))
    """The names of the others, by cause and remedy."""

    def warnings(self, written: str) -> Iterator[Mistake]:
        for (cause, hint), names in self.left_out.items():
            verb = "isn't searched, since it is" if len(names) == 1 else "aren't searched, since each is"
            yield Mistake(f"{some_of(names, 5)} {verb} {cause}", hint)
        if not self.files and not self.left_out:
            yield Mistake(f"`{written}` holds no document")

    def consider(self, file: Path, name: str, named: Path, project: Path) -> None:
        name = name.encode(errors="replace").decode()
        if fault := _fault_of(file, named, project):
            self.left_out[fault].append(name)
        else:
            self.files[file.resolve()] = name


def find_documents(written: str, project: Path) -> Found:
    """Raises a Mistake if there is nothing of this name. A link that the plan itself names is followed."""
    if not written.strip() or "\0" in written:
        raise Mistake("this is no path", "name a file or a folder")
    path = project / os.path.expanduser(written)  # noqa: PTH111 (Path's own raises for an unknown user)
    if os.path.isdir(path):  # noqa: PTH112
        found = Found([path.resolve()])
        for file in sorted(_entries_under(path), key=Path.as_posix):
            found.consider(file, (written / file.relative_to(path)).as_posix(), path, project)
        return found
    if is_pattern(written) and not os.path.exists(path):  # noqa: PTH110
        return _matching(written, path, project)
    try:
        if _is_document(path):
            return Found([path.resolve()], {path.resolve(): Path(written).as_posix()})
    except PlanError as error:
        cause = error.problems[0].message.replace("no such file", "no such file or folder")
        hint = error.problems[0].hint or "paths are relative to the plan's file"
        raise Mistake(f"`{written}`: {cause}", hint) from None
    raise Mistake(f"`{written}` is a binary file", _SAVE_IT)


def _matching(written: str, pattern: Path, project: Path) -> Found:
    if not (files := [Path(file) for file in files_matching(str(pattern))]):
        raise Mistake(f"no file matches `{written}`", "paths are relative to the plan's file")
    found, (start, _) = Found(), split_pattern(str(pattern))
    for file in files:
        name = file.relative_to(project) if file.is_relative_to(project) else file
        found.consider(file, name.as_posix(), start, project)
    found.places = list(found.files)
    return found


def _entries_under(folder: Path) -> list[Path]:
    """All that isn't hidden or Office's lock file, with each folder that can't be entered."""
    entries: list[Path] = []
    refusals: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=refusals.append):
        folders[:] = [name for name in folders if name[0] != "."]
        entries += [Path(parent, name) for name in folders if Path(parent, name).is_symlink()]
        entries += [Path(parent, name) for name in files if not name.startswith((".", "~$"))]
    return entries + [Path(refusal.filename) for refusal in refusals]


def _fault_of(file: Path, named: Path, project: Path) -> tuple[str, str] | None:
    if leads_out(file, named, project):
        return _LEADS_OUT
    if os.path.isdir(file):  # noqa: PTH112
        return _LINKED_FOLDER if file.is_symlink() else ("a folder that can't be read", "")
    if not os.path.isfile(file):  # noqa: PTH113
        return _NOT_A_FILE
    try:
        return None if _is_document(file) else _NOT_TEXT
    except PlanError as error:
        return f"unreadable ({error.problems[0].message})", ""


def _is_document(file: Path) -> bool:
    """Judged by its start, so that a film needn't be read. Raises PlanError if it can't be opened."""
    with reading(file), file.open("rb") as opened:
        start = opened.read(4096)
    try:
        refuse_binary(decode(start), file.name)
    except PlanError:
        return is_rich(file)
    return True
