"""Which built-in activities a model may call only with approval, or only one at a time."""

from pathlib import Path
from typing import Final

from agentrun.runtime.builtin.std.errors import PathRefused
from agentrun.runtime.builtin.std.places import Fence
from agentrun.schemas.values import JsonObject

ALWAYS_RISKY: Final = frozenset({"std.exec", "std.write_file", "std.edit_file", "std.http"})
FILE_PARAMETER: Final = {"std.read_file": "path", "std.read_document": "path", "std.render": "file"}
SOMETIMES_RISKY: Final = frozenset(FILE_PARAMETER)
SERIAL: Final = frozenset({*SOMETIMES_RISKY, "std.write_file", "std.edit_file", "std.list_files", "std.exec"})


def needs_approval(activity: str, params: JsonObject) -> bool:
    """Whether a model's Call needs it. The answer depends on links, so ask just before the Call starts."""
    if activity in SOMETIMES_RISKY:
        path = params.get(FILE_PARAMETER[activity])
        return path is not None and _is_hidden(str(path))
    return activity in ALWAYS_RISKY


def _is_hidden(path: str) -> bool:
    try:
        real = Fence().resolve(path)
    except PathRefused:
        return False  # The Call will fail, so there is nothing to ask.
    written = Path(path).parts[-1:] if Path(path).is_absolute() else Path(path).parts
    return any(part.startswith(".") and part != ".." for part in (*written, *real.parts))
