"""Folding a Loop's log into a snapshot of its data, the story so far, and what must never be lost."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Final, NamedTuple

from agentrun.acts.data import attach
from agentrun.acts.loop import EARLIER_RUN, FROM_ACT
from agentrun.runtime.core.effects import TakeTurn
from agentrun.schemas.messages import Data
from agentrun.schemas.request import Request
from agentrun.schemas.session import SAID
from agentrun.schemas.values import JsonObject, clip, spell, to_json, to_text

_DATA: Final = ("data", "input", "state")
_STORY: Final = "What happened earlier:\n"


class Squeeze(NamedTuple):
    """The tokens that a value from before the fold may take. None leaves the usual limit."""

    results: int | None = None
    data: int | None = None
    latest: int | None = None
    """For the results of the turn just before the fold, which the model hasn't seen yet."""
    as_one: tuple[str, ...] = ()
    """Where each kind counts as a single value."""
    cuts_files: bool = False
    """Whether a skill's file that was loaded just before the fold counts as any other value."""
    unloads: bool = False

    def limit_for(self, message: Data, folded: int) -> tuple[int | None, bool]:
        if message.kind == "input":
            return None, False
        if message.turn is not None:
            return self.latest if message.turn < folded else None, False
        part = "results" if message.kind == "result" else "data"
        return getattr(self, part), part in self.as_one


SQUEEZES: Final = (
    Squeeze(),
    Squeeze(results=60),
    Squeeze(results=20, as_one=("results",)),
    Squeeze(results=20, data=300, as_one=("results",), cuts_files=True),
    Squeeze(results=20, data=60, as_one=("results",), cuts_files=True),
    Squeeze(results=0, data=100, as_one=("results", "data"), cuts_files=True, unloads=True),
    Squeeze(results=0, data=0, latest=100, as_one=("results", "data"), cuts_files=True, unloads=True),
)
"""From the gentlest to the last resort."""


def split(effect: TakeTurn) -> tuple[list[JsonObject], list[JsonObject]]:
    """The old messages, and those of the latest turn."""
    old = [message for message in effect.history if message["_turn"] < effect.turn - 1]
    return old, [message for message in effect.history if message["_turn"] >= effect.turn - 1]


def snapshot(effect: TakeTurn, story: str, longest_reply: int) -> TakeTurn:
    old, latest = split(effect)
    told = [{"type": "text", "text": _STORY + story, "story": story}] if story else []
    lasting = [*told, *_decisions(old), *_open_errors(old, latest), *_last_of_each_type(old, latest)]
    lasting += _still_said(old, latest)
    history = [message | {"_turn": max(effect.turn - 2, 0)} for message in lasting]
    for message in latest:
        if message.get("role") == "assistant":
            history.append(message | {"text": clip(message["text"], longest_reply)})
        elif message["type"] not in _DATA or message.get("kind") == "result" or SAID in message:
            history.append(message)
    return replace(effect, opening=effect.data, history=history)


def squeezed(effect: TakeTurn, squeeze: int) -> TakeTurn:
    """Nothing counts as sent any more, so the loader starts afresh."""
    since = effect.turn - 1 if SQUEEZES[squeeze].unloads else effect.memo.get("asked_since", 0)
    return replace(effect, memo={"squeeze": squeeze, "folded": effect.turn, "asked_since": since})


def _calls_in(messages: Sequence[JsonObject]) -> Iterator[tuple[JsonObject, JsonObject]]:
    """Each Call's status, and the Call as it was written."""
    for message in messages:
        if message["type"] == "plan" and message.get("_progress"):
            for entry, call in zip(message["_progress"], message["plan"], strict=True):
                yield entry, call if isinstance(call, dict) else {}


def _decisions(old: Sequence[JsonObject]) -> Iterator[JsonObject]:
    """What people said is kept word for word. Approvals that changed nothing are counted."""
    yield from (message for message in old if "decision" in message)
    approved: Counter[str] = Counter()
    for message in old:
        approved.update(message.get("approved", {}))
    for entry, call in _calls_in(old):
        if entry.get("decision") == "approved":
            approved[entry["tool"]] += 1
        elif decision := entry.get("decision"):
            text = f"About {entry['id']}, {clip(to_json(call), 300)}: {decision}"
            yield {"type": "text", "text": text, "decision": True}
    if approved:
        counts = ", ".join(f"{count} to {tool}" for tool, count in approved.items())
        yield {
            "type": "text",
            "text": f"A person approved earlier Calls: {counts}.",
            "approved": dict(approved),
        }


def _still_said(old: Sequence[JsonObject], latest: Sequence[JsonObject]) -> list[JsonObject]:
    """In a session, the input is part of the history, but is never summarised while it is being answered."""
    last = {message["type"]: message for message in (*old, *latest) if SAID in message}
    return [message for message in last.values() if not any(message is other for other in latest)]


def _open_errors(old: Sequence[JsonObject], latest: Sequence[JsonObject]) -> list[JsonObject]:
    """A Tool's last error is open until a later Call to it succeeds."""
    errors: dict[str, JsonObject] = {}
    for message in (*old, *latest):
        for entry, _ in _calls_in([message]):
            if entry["status"] == "done":
                errors.pop(entry["tool"], None)
        if message["type"] == "error" and isinstance(call := message["data"].get("call"), dict):
            errors[str(call.get("_tool"))] = message
    return [error for error in errors.values() if not any(error is message for message in latest)]


def _last_of_each_type(old: Sequence[JsonObject], latest: Sequence[JsonObject]) -> list[JsonObject]:
    """Meta, and the custom messages that callbacks appended, may shape the schema."""
    passing = {"text", "plan", "error", "system", *_DATA, *(message["type"] for message in latest)}
    last = {message["type"]: message for message in old if message["type"] not in passing}
    instructions = {message["text"]: message for message in old if message["type"] == "system"}
    return [*instructions.values(), *last.values()]


def recital(old: Sequence[JsonObject], *, value_length: int = 0) -> list[str]:
    """The old messages in a line each. With a `value_length`, replies and values are among them."""
    lines, is_dialogue = [], any(SAID in message for message in old)
    for message in old:
        if "story" in message:
            lines.append(message["story"])
        elif SAID in message:
            lines.append(
                f"The user said: {message.get('text') or to_json(attach(message['data'], None, Request())[0])}"
            )
        elif message["type"] == "text" and not message.keys() & {"decision", "approved", FROM_ACT}:
            is_reply = message.get("role") == "assistant"
            if not is_reply or value_length or is_dialogue or message["_turn"] == EARLIER_RUN:
                lines.append(f"You said: {message['text']}" if is_reply else message["text"])
        elif message["type"] in _DATA and value_length:
            path = spell((message.get("kind") or message["type"], *message.get("_path", ())))
            lines.append(f"†{path} was given {clip(to_json(message.get('data')), value_length)}")
        elif message["type"] == "error" and value_length:
            lines.append(f"Error: {clip(to_text(message['data']), value_length)}")
        lines += [_call_line(entry, call) for entry, call in _calls_in([message])]
    return lines


def _call_line(entry: JsonObject, call: JsonObject) -> str:
    """The snapshot shows what a Call wrote to a path. A bare result means nothing without its parameters."""
    params = {key: value for key, value in call.items() if not key.startswith("_")}
    detail = f"into {call['_outputPath']}" if call.get("_outputPath") else clip(to_json(params), 200)
    return f"{entry['id']} {entry['status']}: {entry['tool']} {detail}"
