"""A plan's documents: finding them when it loads, showing the best passages, and `std.search`."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Final

from pydantic import Field, PrivateAttr

from agentrun.runtime.builtin.documents.finding import find_documents
from agentrun.runtime.builtin.documents.index import Index, index_path
from agentrun.runtime.builtin.documents.passages import Passage
from agentrun.runtime.builtin.meaning.act import embedder_in
from agentrun.runtime.builtin.meaning.queries import queries_of
from agentrun.runtime.builtin.meaning.ranking import interleaved
from agentrun.runtime.builtin.trust import refuse_if_fetched
from agentrun.runtime.models.embeddings import Embedder
from agentrun.runtime.support.tokens import count_tokens
from agentrun.schemas.act import Act
from agentrun.schemas.activity import ActivityError
from agentrun.schemas.errors import Mistake
from agentrun.schemas.load_context import LoadContext
from agentrun.schemas.messages import Message
from agentrun.schemas.request import Request
from agentrun.schemas.run_context import RunContext

log = logging.getLogger("agentrun")

SEARCH: Final = "std.search"
_MOST_PASSAGES: Final = 5
"""For each input."""
_MOST_TOKENS: Final = 1500
_SHARE_OF_WINDOW: Final = 8
_INTRODUCTION: Final = "The passages of the documents that best match the input, each with its source:"


class NoDocuments(ActivityError):
    retryable = False


class Documents(Act):
    """Files to search. The passages that best match the input are shown, and the model can look for others."""

    type: str = "documents"
    paths: list[str]
    """Files, or folders of them."""
    turns_only = True
    follows_input = True

    _index: Index | None = PrivateAttr(None)
    """Made as the plan loads, so that all of its runs share it."""
    _tokens: int = PrivateAttr(_MOST_TOKENS)

    def prepare(self, plan: LoadContext) -> Message:
        """Another handler may take what is no path here, such as the name of a collection."""
        refuse_if_fetched(plan, "read files or memory")
        files: dict[Path, str] = {}
        paths: list[str] = []
        for number, written in enumerate(self.paths):
            try:
                found = find_documents(written, plan.folder)
            except Mistake as mistake:
                if not plan.is_replaced:
                    plan.error(mistake.message, "paths", number, hint=mistake.hint)
                paths.append(written)
                continue
            plan.path(written, "paths", number)
            files |= {file: name for file, name in found.files.items() if file not in files}
            paths += map(str, found.places)
            for warning in () if plan.is_replaced else found.warnings(written):
                plan.warn(warning.message, "paths", number, hint=warning.hint)
        plan.reads(files, "one of the plan's documents")
        plan.add_tool(name=SEARCH)
        prepared = self.model_copy(update={"paths": paths})
        prepared._index = Index(files, index_path(plan.folder, self.paths))
        if window := plan.window.tokens:
            prepared._tokens = min(_MOST_TOKENS, window // _SHARE_OF_WINDOW)
        return prepared

    async def before_request(self, request: Request, run: RunContext) -> Request:
        found = await _search([self], queries_of(request), _MOST_PASSAGES, run)
        if not found:
            return request.with_decision("documents", "none", "no passage matches the input")
        room = self._tokens - count_tokens(_INTRODUCTION)
        shown: list[str] = []
        for rank, passage in enumerate(found, 1):
            name, text = f"document {passage.place}", f"\n\n{passage}"
            if (tokens := count_tokens(text)) <= room:
                shown.append(text)
                request, room = (
                    request.with_decision(name, "full", f"match {rank} for the input"),
                    room - tokens,
                )
            elif rank <= 4 * _MOST_PASSAGES:
                request = request.with_decision(name, "none", f"match {rank}, but there is no room for it")
        return request.with_text(_INTRODUCTION + "".join(shown)) if shown else request


async def search(query: str, run: RunContext, limit: Annotated[int, Field(ge=1, le=50)] = 5) -> list[Passage]:
    """Search the documents for words. Gives the passages that match best, each with its source."""
    if not (acts := [message for message in run.messages if isinstance(message, Documents)]):
        raise NoDocuments("there is nothing to search: name files or folders under `documents` in the plan")
    return (await _search(acts, [query], limit, run))[:limit]


async def _search(
    acts: Sequence[Documents], queries: Sequence[str], limit: int, run: RunContext
) -> list[Passage]:
    embedder = embedder_in(run.messages)
    indexes = [each._index or _index_of(tuple(each.paths), embedder) for each in acts]
    return interleaved([await index.search(query, limit, embedder) for index in indexes for query in queries])


@lru_cache(maxsize=8)
def _index_of(paths: tuple[str, ...], embedder: Embedder | None) -> Index:
    """For a message that was appended during a run, and so is kept as plain data. Each Embedder has its own."""
    files: dict[Path, str] = {}
    for path in map(Path, paths):
        try:
            found = find_documents(path.name, path.parent)
        except Mistake as mistake:
            log.warning("a document is left out: %s", mistake.message)
            continue
        files |= found.files
        for warning in found.warnings(path.name):
            log.warning("%s", warning)
    return Index(files, index_path(Path.cwd(), paths))
