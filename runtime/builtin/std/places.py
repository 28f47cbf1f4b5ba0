"""Where the file Tools may go: inside the working directory, and never into the store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from agentrun.runtime.builtin.std.errors import FileError, FileNotFound, PathRefused
from agentrun.schemas.errors import PlanError
from agentrun.schemas.values import quote

protected: ContextVar[tuple[Path, ...]] = ContextVar("protected", default=())
"""The store's files. What SQLite and the locks keep beside them is protected too."""

working_folder: ContextVar[Path | None] = ContextVar("working_folder", default=None)
"""The run's working directory. A host that resumes a run may itself be in another."""

_SIBLINGS = ("", "-wal", "-shm", "-journal", ".locks")


def in_working_folder(path: str | Path) -> Path:
    """A path that starts from the run's working directory, as this process must spell it."""
    folder = working_folder.get()
    return Path(path) if folder in (None, Path.cwd()) else Path(folder, path)


class Fence:
    """The check that keeps a file Tool inside the working directory and out of the store.

    It reads both when it is made, so make one for each use.
    """

    def __init__(self) -> None:
        self._root = _real(working_folder.get() or Path.cwd())
        stores = {
            place for path in protected.get() for place in (_real(path), _real(path.parent) / path.name)
        }
        self._stores = [Path(f"{store}{suffix}") for store in stores for suffix in _SIBLINGS]

    def resolve(self, path: str) -> Path:
        """Where a path really leads, from the working directory. Raises PathRefused."""
        try:
            real = _real(self._root / path)
        except (ValueError, OSError):
            raise PathRefused(f"{quote(path)} is not a valid path") from None
        if not real.is_relative_to(self._root):
            raise PathRefused(
                f"{quote(path)} is outside the working directory, to which file Tools are confined"
            )
        inside = real.relative_to(self._root)
        if ".agentrun" in _folded(inside).parts or any(_is_within(real, store) for store in self._stores):
            raise PathRefused(f"{quote(path)} is a part of agentrun's store, which file Tools never touch")
        return inside

    def allows(self, path: str) -> bool:
        with suppress(PathRefused):
            return bool(self.resolve(path))
        return False


@contextmanager
def using_file(path: str, done: str) -> Iterator[Path]:
    """The real file that a path may use. Faults in the block become a file Tool's failures."""
    file = in_working_folder(Fence().resolve(path))
    try:
        if file.exists() and not (file.is_file() or file.is_dir()):
            raise FileError(f"{path} can't be {done}: it isn't an ordinary file")
        yield file
    except PlanError as error:
        problem = error.problems[0]
        failure = FileNotFound if isinstance(error.__context__, FileNotFoundError) else FileError
        hint = f" ({problem.hint})" if problem.hint else ""
        raise failure(f"{problem.place}: {problem.message}{hint}") from None
    except (OSError, UnicodeError) as error:
        raise FileError(f"{path} can't be {done}: {getattr(error, 'strerror', None) or error}") from None


def _real(path: Path) -> Path:
    # At a loop of links realpath stops resolving, so `loop/../link` comes back with its link still in it.
    for _ in range(8):
        path, before = Path(os.path.realpath(path)), path
        if path == before:
            return path
    raise OSError("too many levels of links")


def _folded(path: Path) -> Path:
    """Many file systems ignore case."""
    return Path(str(path).casefold())


def _is_within(path: Path, store: Path) -> bool:
    with suppress(OSError):
        if path.samefile(store):
            return True
    return _folded(path).is_relative_to(_folded(store))
