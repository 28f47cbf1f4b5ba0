"""A plan's documents: finding them when it loads, showing the best passages, and `std.search`."""

import os
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Final

import anyio.to_thread
from pydantic import Field, PrivateAttr

from agentrun.runtime.core.program import Program
from agentrun.runtime.documents.index import Index, is_text
from agentrun.runtime.documents.passages import Passage
from agentrun.runtime.documents.queries import queries_of
from agentrun.runtime.files.globs import files_matching, is_pattern
from agentrun.runtime.surroundings import surroundings
from agentrun.runtime.tokens import count_tokens
from agentrun.schemas.activity import ActivityError
from agentrun.schemas.errors import Mistake, PlanError
from agentrun.schemas.messages import Documents
from agentrun.schemas.request import Request
from agentrun.schemas.tool import Tool

_MOST_PASSAGES: Final = 5
"""For each input."""
_MOST_TOKENS: Final = 1500
_SHARE_OF_WINDOW: Final = 8
_INTRODUCTION: Final = "The passages of the documents that best match the input, each with its source:"


class NoDocuments(ActivityError):
    retryable = False


class Shelf(Documents):
    """The message as a loaded plan holds it, so that all of its runs share one index."""

    _index: Index = PrivateAttr()
    _tokens: int = PrivateAttr()


def prepared(message: Documents, program: Program) -> Documents:
    """With absolute paths. Another handler may take what is no path here, such as the name of a collection."""
    is_ours = program.registry.handlers["documents"].function is show_passages
    places: dict[Path, str] = {}
    paths: list[str] = []
    for number, written in enumerate(message.paths):
        try:
            places |= (found := _places(written, program.folder))
            paths += map(str, found)
        except Mistake as mistake:
            if is_ours:
                key = () if message.paths == program.file.documents else ("paths",)
                raise mistake.under(*key, number) from None
            paths.append(written)
    shelf = Shelf.model_validate(message.as_json() | {"paths": paths})
    window = program.file.window.tokens
    shelf._index = Index(places)
    shelf._tokens = min(_MOST_TOKENS, window // _SHARE_OF_WINDOW) if window else _MOST_TOKENS
    return shelf


def _places(written: str, folder: Path) -> dict[Path, str]:
    if not written.strip() or "\0" in written:
        raise Mistake("this is no path", "name a file or a folder")
    path = folder / os.path.expanduser(written)  # noqa: PTH111 (Path's own raises for an unknown user)
    if os.path.isdir(path):  # noqa: PTH112
        return {path.resolve(): written}
    if is_pattern(written) and not os.path.exists(path):  # noqa: PTH110
        if files := [Path(file) for file in files_matching(str(path))]:
            return {f.resolve(): str(f.relative_to(folder) if f.is_relative_to(folder) else f) for f in files}
        raise Mistake(f"no file matches `{written}`", "paths are relative to the plan's file")
    try:
        if is_text(path):
            return {path.resolve(): written}
    except PlanError as error:
        cause = error.problems[0].message.replace("no such file", "no such file or folder")
        hint = error.problems[0].hint or "paths are relative to the plan's file"
        raise Mistake(f"`{written}`: {cause}", hint) from None
    raise Mistake(f"`{written}` is a binary file", "save it as text or Markdown")


async def show_passages(message: Documents, request: Request) -> Request:
    found = await _search([message], queries_of(request), _MOST_PASSAGES)
    if not found:
        return request.with_decision("documents", "none", "no passage matches the input")
    room = (message._tokens if isinstance(message, Shelf) else _MOST_TOKENS) - count_tokens(_INTRODUCTION)
    shown: list[str] = []
    for rank, passage in enumerate(found, 1):
        name, text = f"document {passage.source}:{passage.line}", f"\n\n{passage}"
        if (tokens := count_tokens(text)) <= room:
            shown.append(text)
            request, room = request.with_decision(name, "full", f"match {rank} for the input"), room - tokens
        elif rank <= 4 * _MOST_PASSAGES:
            request = request.with_decision(name, "none", f"match {rank}, but there is no room for it")
    return request.with_text(_INTRODUCTION + "".join(shown)) if shown else request


async def search(query: str, tool: Tool, limit: Annotated[int, Field(ge=1, le=50)] = 5) -> list[Passage]:
    """Search the documents for words. Gives the passages that match best, each with its source."""
    context = surroundings.get().program_of(tool).context
    if not (shelves := [message for message in context if isinstance(message, Documents)]):
        raise NoDocuments("there is nothing to search: name files or folders under `documents` in the plan")
    return (await _search(shelves, [query], limit))[:limit]


async def _search(shelves: Sequence[Documents], queries: Sequence[str], limit: int) -> list[Passage]:
    indexes = [each._index if isinstance(each, Shelf) else _index_of(tuple(each.paths)) for each in shelves]
    return await anyio.to_thread.run_sync(
        lambda: _in_turns(index.search(query, limit) for index in indexes for query in queries),
        abandon_on_cancel=True,
    )


@lru_cache(maxsize=8)
def _index_of(paths: tuple[str, ...]) -> Index:
    """For a message that was appended during a run, and so is kept as plain data."""
    return Index({Path(path): Path(path).name for path in paths})


def _in_turns(rankings: Iterable[Sequence[Passage]]) -> list[Passage]:
    """The best of each, then the second best of each, and so on."""
    return list(dict.fromkeys(passage for alike in zip_longest(*rankings) for passage in alike if passage))
