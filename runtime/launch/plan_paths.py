"""Rewriting the paths in a plan, so that it means the same from another folder."""

import os
from collections.abc import Callable
from pathlib import Path

from agentrun.runtime.core.program import Program
from agentrun.runtime.loading.fetch import is_url
from agentrun.runtime.loading.source import MODELS_IN_FILES
from agentrun.schemas.tool import ANONYMOUS
from agentrun.schemas.values import JsonObject, Position, replace_at, strings_in


def moved(plan: JsonObject, origin: Program, target: Path) -> JsonObject:
    """`plan` was made from `origin`, perhaps with some of its messages left out."""
    source, target = origin.folder.resolve(), target.resolve()
    of_acts = {(_unnumbered(at), text) for at, text in origin.paths}

    def move(path: str) -> str:
        if Path(path).is_absolute() or path.startswith("~"):
            return path
        try:
            return Path(os.path.relpath(source / path, target)).as_posix()
        except ValueError:  # On another drive.
            return (source / path).as_posix()

    for at, text in list(strings_in(plan)) if source != target else ():
        changed = move(text) if (_unnumbered(at), text) in of_acts else _rewritten(at, text, source, move)
        if changed != text:
            plan = replace_at(plan, at, changed)
    return plan


def _unnumbered(at: Position) -> Position:
    return tuple(key for key in at if isinstance(key, str))


def _rewritten(at: Position, text: str, source: Path, move: Callable[[str], str]) -> str:
    is_there = os.path.exists(source / text)  # noqa: PTH110 (Path's own raises for a long text)
    match at:
        case (*_, "instructions" | "description", "file") if is_there and at[0] not in ("plan", "return"):
            return move(text)
        case ("imports", _):
            file = _as_file(text, source)
            return move(file) if (source / file).is_file() else text
        case ("tools", _, "_delegate") | ("context", _, "tool", _, "_delegate"):
            return text if text == ANONYMOUS or is_url(text) else move(text)
        case (
            ("model" | "embeddings", *_)
            | ("tools", _, "_model", *_)
            | ("context", _, "tool", _, "_model", *_)
        ):
            provider, _, name = text.partition(":")
            is_file = provider in MODELS_IN_FILES and (source / name).exists()
            return f"{provider}:{move(name)}" if is_file else text
        case ("tools" | "context", *_, "_classifier") | ("tools" | "context", *_, "_classifier", "file"):
            return move(text)
        case ("mcp", _, "command") if is_there and Path(text).name != text:
            return path if "/" in (path := move(text)) else f"./{path}"
        case ("mcp", _, "args", _) if is_there and ("." in text or "/" in text):
            return move(text)
    return text


def _as_file(name: str, folder: Path) -> str:
    """A module that is found beside the plan can be named from elsewhere only by its file."""
    stem = name.replace(".", "/")
    files = (file for file in (name, f"{stem}.py", f"{stem}/__init__.py") if (folder / file).is_file())
    return next(files, name)
