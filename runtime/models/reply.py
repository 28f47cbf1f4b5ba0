"""A model's reply as it arrives, and how it ended."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Final

from agentrun.runtime.models.lead_in import END_OF_THINKING, answers_in
from agentrun.runtime.models.reply_parser import ReplyParser
from agentrun.schemas.model import Chunk, Finish, Restore
from agentrun.schemas.request import Request
from agentrun.schemas.settings import Usage
from agentrun.schemas.values import MISSING, Json, JsonObject, Position, value_at

_DRAFTS_PER_DOUBLING: Final = 200


class Listener:
    """Takes the pieces of one reply as they stream in."""

    has_acted = False
    """Once it has, the request can't be made again."""
    on_whole_text: Callable[[str, str], None] | None = None
    """Given all of a scripted reply, and its model's name, before its first piece."""
    on_draft: Callable[[Json], None] | None = None
    """Given the reply's object as it grows, unchecked."""

    @property
    def can_discard(self) -> bool:
        """Whether a reply that has turned out to be worthless can be forgotten, and another asked for."""
        return not self.has_acted

    async def hear(self, position: Position, value: Json) -> None:
        """A top-level property, or before that one of its items or keys."""

    async def hear_end(self) -> None:
        """The reply has come whole, and could be read."""

    def restart(self) -> None:
        """Forget what a failed attempt gave."""


@dataclass
class Reply:
    """One attempt's text, usage and ending. It parses the text as it comes, and hands the pieces to a Listener."""

    chunks: list[str] = field(default_factory=list)
    finish: Finish | None = None
    usage: Usage = field(default_factory=lambda: Usage(requests=1))
    parser: ReplyParser = field(default_factory=ReplyParser)
    restore: Restore | None = None
    interruption: str = "its stream ended without a finish reason"
    length: int = 0
    is_from_fallback: bool = False
    _has_drafts: bool = False
    _drafted: int = 0
    _as_written: JsonObject = field(default_factory=dict)

    @property
    def text(self) -> str:
        return "".join(self.chunks)

    @property
    def is_discarded(self) -> bool:
        """Whether even its complete pieces can't be trusted."""
        return self.finish is not None and self.finish.reason in ("refusal", "failed")

    @property
    def is_refusal(self) -> bool:
        return self.finish is not None and self.finish.reason == "refusal"

    @property
    def is_worth_resending(self) -> bool:
        """Whether the provider itself disowned it. Otherwise it is better to tell the model what was wrong."""
        return self.is_discarded and not self._has_drafts

    @property
    def has_filled_window(self) -> bool:
        return self.finish is not None and "context_window" in self.finish.detail

    @property
    def remedy(self) -> str | None:
        """The setting that helps with its problem. This is for people, and a model isn't told it."""
        if self.is_refusal:
            return "reword the request, or set the model's `fallback`"
        if self.finish is None or self.finish.reason != "length":
            return None
        if self.has_filled_window:
            return (
                "it filled the context window, so lower `window.tokens`, or give the model a larger `window`"
            )
        has_thought = self.usage.thinking_tokens * 2 > self.usage.output_tokens
        return "raise the model's `max_tokens`" + (", or lower its `thinking`" if has_thought else "")

    @property
    def problem(self) -> str | None:
        if self.finish is None:
            return f"the reply broke off: {self.interruption}"
        detail = f": {self.finish.detail}" if self.finish.detail else ""
        if self.finish.reason == "refusal":
            return f"the model refused{detail}"
        if self.finish.reason == "failed":
            return f"the reply broke off{detail}"
        if self.finish.reason == "length":
            return "the reply was cut off at the limit on its length"
        if self.parser.fault:
            return f"the reply can't be read: {self.parser.fault}"
        if not self.parser.has_begun:
            return "the reply must be one JSON object that follows the schema"
        return None if self.parser.is_complete else "the reply was cut off before its JSON ended"

    def note(self, chunk: Chunk) -> None:
        """Keep what a chunk other than text says about the reply."""
        match chunk:
            case Restore():
                self.restore = chunk
            case Usage():
                self.usage = chunk
            case Finish():
                self.finish = chunk

    async def add(self, chunk: str, request: Request, listener: Listener) -> None:
        self.chunks.append(chunk)
        self.length += len(chunk)
        await self._read(chunk, request, listener)
        # Each draft is parsed from the start, so those of a long reply come further apart.
        if listener.on_draft and self.length - self._drafted > self.length // _DRAFTS_PER_DOUBLING:
            self._drafted = self.length
            if (draft := self.parser.so_far()) is not MISSING:
                listener.on_draft(draft)

    async def end(self, request: Request, listener: Listener) -> None:
        await self._read_again(request, listener)
        if not self.problem:
            await listener.hear_end()

    async def _read_again(self, request: Request, listener: Listener) -> None:
        """Read what had to wait for the whole reply: JSON after prose, or after the end of unopened reasoning."""
        is_unread = self.parser.lead_in.is_prose
        is_whole = self.finish is not None and self.finish.reason == "stop"
        if not is_whole or not (is_unread or END_OF_THINKING.search(self.text)):
            return
        answers = answers_in(self.text, {"output", *request.schema.get("properties", ())})
        if not is_unread and answers and self.parser.text.startswith(answers[0]):
            return  # The tag was in the reply's own text, or closed reasoning that was skipped.
        if len(answers) > 1 or listener.has_acted:
            self.finish = Finish("failed", "it has more than one answer, so one may be a draft")
            self._has_drafts = True
            return
        listener.restart()
        self.parser, self._as_written = ReplyParser(), {}
        await self._read("".join(answers), request, listener)

    async def _read(self, chunk: str, request: Request, listener: Listener) -> None:
        was_complete = self.parser.is_complete
        for position, value in self.parser.feed(chunk):
            if (value := self._restored(position, value, request)) is not MISSING:
                await self._pass_on(position, value, request, listener)
        if request.short_form and self.parser.is_complete and not was_complete:
            await self._pass_on((), self._as_written, request, listener)

    async def _pass_on(self, position: Position, value: Json, request: Request, listener: Listener) -> None:
        if request.short_form is None:
            await listener.hear(position, value)
            return
        if len(position) == 1:
            self._as_written[str(position[0])] = value
        for piece in request.short_form.expand(position, value):
            await listener.hear(*piece)

    def _restored(self, position: Position, value: Json, request: Request) -> Json:
        if self.restore is None:
            return value
        schema = value_at(request.schema, ("properties", position[0]))
        # Only arrays and fixed properties keep their form when lowered. The members of a map mean nothing alone.
        if len(position) == 2:
            member = ("items",) if isinstance(position[1], int) else ("properties", position[1])
            if value_at(schema, member) is MISSING:
                return MISSING
        try:
            return self.restore.value(position, value)
        except ValueError:
            return value  # Validation then says what is wrong with it.
