"""Chat Completions: a request's body, and its reply as OpenAI and the compatible servers send it."""

from collections.abc import Iterator
from typing import Final

from agentrun.runtime.models.openai import caching
from agentrun.runtime.models.openai.events import DONE, fault_of, mapping
from agentrun.runtime.models.openai.usage import usage_of
from agentrun.runtime.models.openai.wire import file_of, is_whole, output_format
from agentrun.runtime.models.remote import PDF, Attempt
from agentrun.schemas.model import Chunk, Finish, Thinking
from agentrun.schemas.request import Attachment
from agentrun.schemas.values import Json, JsonObject, to_text

_NORMAL_ENDS: Final = {
    "stop",
    "eos",
    "eos_token",
    "end",
    "end_turn",
    "stop_sequence",
    "complete",
    "completed",
}
_LIMITS: Final = {
    "length",
    "max_tokens",
    "max_output_tokens",
    "model_length",
    "model_context_window_exceeded",
}
_REFUSALS: Final = {"content_filter", "content_filtered", "refusal", "safety", "sensitive", "recitation"}
_BLANK: Final = {"", "null", "none"}


def chat_body(attempt: Attempt, effort: str | None, cap: str) -> JsonObject:
    """What is particular to a Chat Completions request. `cap` is the server's name for `max_tokens`."""
    form = output_format(attempt)
    if form and attempt.lowered:
        form = {"type": form.pop("type"), "json_schema": form}
    return {
        "messages": caching.messages(attempt, _part, can_mark_replies=True),
        "stream_options": {"include_usage": True},
        cap: attempt.settings.max_tokens,
        "seed": attempt.settings.seed,
        "reasoning_effort": effort,
        "response_format": form,
    }


def _part(part: str | Attachment) -> JsonObject:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if part.media_type == PDF:
        return {"type": "file", "file": file_of(part)}
    return {"type": "image_url", "image_url": {"url": part.url}}


class ChatReader:
    """Turns the events of one reply into chunks."""

    def __init__(self) -> None:
        self._text: list[str] = []
        self._refusal = self._reason = self._id = self._model = ""
        self._has_deltas = self._has_thought = self._is_done = False

    def read(self, event: JsonObject) -> Iterator[Chunk]:
        self._is_done |= event is DONE
        self._id, self._model = event.get("id") or self._id, event.get("model") or self._model
        choices = event.get("choices")
        choice = mapping(choices[0]) if choices and isinstance(choices, list) else {}
        if error := choice.get("error"):
            raise fault_of(error)
        if delta := mapping(choice.get("delta")) or ({"content": choice["text"]} if "text" in choice else {}):
            yield from self._delta(delta)
        if message := mapping(choice.get("message")):
            yield from self._message(message)
        for place in (event, choice, mapping(event.get("x_groq"))):
            if usage := usage_of(place.get("usage")):
                yield usage
                break
        reason = str(choice.get("finish_reason") or "").strip()
        # A proxy may add a `stop` of its own after the model's `length`.
        if reason.lower() not in _BLANK and (not self._reason or self._reason.lower() in _NORMAL_ENDS):
            self._reason = reason
            yield self._finish()

    def end(self) -> Iterator[Chunk]:
        """The Finish of a body that has ended. There is none if the reply may have been cut."""
        if self._reason or self._refusal or (self._is_done and is_whole("".join(self._text))):
            yield self._finish()

    def _delta(self, delta: JsonObject) -> Iterator[Chunk]:
        self._refusal += _text_in(delta.get("refusal"))
        for chunk in _chunks_in(delta):
            if isinstance(chunk, str):
                self._text.append(chunk)
                self._has_deltas = True
            else:
                self._has_thought = True
            yield chunk

    def _message(self, message: JsonObject) -> Iterator[Chunk]:
        """A `message` may be the whole reply, all of it so far, or only its next piece."""
        self._is_done = True
        self._refusal = self._refusal or _text_in(message.get("refusal"))
        chunks, so_far = list(_chunks_in(message)), "".join(self._text)
        if not (self._has_thought or so_far):
            yield from (chunk for chunk in chunks if isinstance(chunk, Thinking))
        text = "".join(chunk for chunk in chunks if isinstance(chunk, str))
        is_news = text.startswith(so_far) or not self._has_deltas
        if is_news and (text := text.removeprefix(so_far)):
            self._text.append(text)
            yield text

    def _finish(self) -> Finish:
        names, reason = (str(self._id), str(self._model)), self._reason.lower()
        if self._refusal or reason in _REFUSALS:
            return Finish("refusal", self._refusal or self._reason, *names)
        if reason in _LIMITS:
            return Finish("length", reason if "context_window" in reason else "", *names)
        # Some servers enforce a schema by way of a tool, and leave that tool's finish reason.
        if not reason or reason in _NORMAL_ENDS or (reason == "tool_calls" and is_whole("".join(self._text))):
            return Finish("stop", "", *names)
        return Finish("failed", self._reason, *names)


def _chunks_in(delta: JsonObject) -> Iterator[str | Thinking]:
    if thought := _text_in(delta.get("reasoning") or delta.get("reasoning_content") or delta.get("thinking")):
        yield Thinking(thought)
    content = delta.get("content")
    if not isinstance(content, list):
        # A server that parses what the model wrote may send a number or an object in place of its text.
        if content is not None and (text := to_text(content)):
            yield text
        return
    for part in content:
        kind = str(mapping(part).get("type", "text"))
        if text := _text_in(part):
            yield (
                text
                if kind in ("text", "output_text") and not mapping(part).get("thought")
                else Thinking(text)
            )


def _text_in(value: Json) -> str:
    """The text in a string, a content part or a list of parts."""
    if isinstance(value, list):
        return "".join(map(_text_in, value))
    if isinstance(value, dict):
        return _text_in(next(filter(None, map(value.get, ("text", "thinking", "reasoning", "summary"))), ""))
    return value if isinstance(value, str) else ""
