"""How a run's input, and a turn that didn't end in its time, enter a session's history."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Final

from agentrun.acts.data import is_data_url
from agentrun.acts.loop import carried
from agentrun.acts.output import Write
from agentrun.schemas.definitions import definitions_of
from agentrun.schemas.result import CallRecord
from agentrun.schemas.session import SAID, Conversation
from agentrun.schemas.shapes import schema_at, types_of
from agentrun.schemas.values import MISSING, DataPath, Json, JsonObject, clip, equal, to_json

MESSAGE: Final = "message"
_MOST_UNFINISHED: Final = 40
_LONGEST_QUOTE: Final = 200


def message_field(schema: JsonObject | None, besides: Collection[str] = ()) -> str:
    """The field of an input that holds what the user says: its one required text, or else `message`."""
    definitions = definitions_of(schema := schema or {})
    required = [name for name in schema.get("required", ()) if name not in besides]
    texts = [name for name in required if types_of(schema_at(schema, (name,)), definitions) == {"string"}]
    return str(texts[0]) if len(texts) == 1 else MESSAGE


def split(input: JsonObject, field: str | None) -> tuple[str, JsonObject]:
    """The message, if there is one, and the other fields."""
    text = input.get(field or "")
    if not isinstance(text, str) or not text.strip() or is_data_url(text):
        return "", input
    return text, {name: value for name, value in input.items() if name != field}


def said(text: str, fields: JsonObject, schema: JsonObject | None, earlier: Conversation) -> list[JsonObject]:
    """The message is shown as the user's own words. The other fields are shown only when they have changed."""
    messages: list[JsonObject] = []
    if not text or not equal(fields, earlier.fields):
        own = {name: part for name, part in (schema or {}).get("properties", {}).items() if name in fields}
        about = schema and schema | {"properties": own, "required": list(own)}
        messages.append(
            {"type": "input", "data": fields, "schema": about, "_outputMethod": "set", "_load": "full"}
        )
    if text or not fields:
        messages.append({"type": "text", "text": text or "Go ahead."})
    return [message | {SAID: True} for message in messages]


def results_in(history: Sequence[JsonObject]) -> JsonObject:
    """Those that the model is still shown, and so may refer to."""
    return {
        told["_path"][0]: told["data"]
        for told in history
        if told.get("kind") == "result" and told.get("_path")
    }


def unfinished(status: str, records: Sequence[CallRecord], *, with_done: bool = False) -> JsonObject:
    """What the model is told of an answer that wasn't given. `with_done` is for Calls that the history lacks."""
    fate = {"waiting": "is on hold", "failed": "failed"}.get(status, "was stopped")
    lines = [f"(Your answer to that message {fate}. Don't take it up again unless the user asks.)"]
    for record in [record for record in records if with_done or record.status != "done"][:_MOST_UNFINISHED]:
        if record.status == "waiting" and status != "waiting":
            lines.append(f"{record.id} ({record.tool}) got no answer from a person.")
        elif record.status == "waiting":
            lines.append(
                f"{record.id} ({record.tool}) is waiting for a person. You will be told the outcome."
            )
        elif record.status in ("pending", "running") and (record.started or with_done):
            lines.append(f"{record.id} ({record.tool}) had started, and may have taken effect.")
        elif record.status == "done":
            lines.append(
                f"{record.id} ({record.tool}) was done, with {clip(to_json(record.params), _LONGEST_QUOTE)}."
            )
    return {"type": "text", "text": "\n".join(lines)}


def with_late_outcome(
    now: Conversation, about: str, told: Sequence[JsonObject], state: JsonObject
) -> Conversation:
    """A session that has gone on meanwhile gains what an earlier run has since been `told`, and a new `state`."""
    heading = {
        "type": "text",
        "text": f"(Since then, work went on with the earlier message: {clip(about, _LONGEST_QUOTE)})",
    }
    # The ids of its Calls may be another's by now, so their results are only recalled as text.
    messages = [heading, *carried(None, told), *_changes(now.state, state)]
    history = [*now.history, *(message | {"_turn": now.turn + 1} for message in messages)]
    return replace(now, history=history, turn=now.turn + 1, state=state)


def _changes(old: JsonObject, new: JsonObject) -> list[JsonObject]:
    """Messages that lead from one state to the other."""
    changed = [([key], value) for key, value in new.items() if not equal(value, old.get(key, MISSING))]
    return [
        {"type": "state", "kind": "state", "data": value, "_path": path, "_outputMethod": "set"}
        for path, value in ([([], new)] if old.keys() - new.keys() else changed)
    ]


def rebased(now: JsonObject, before: JsonObject, after: JsonObject, writes: Sequence[Write]) -> JsonObject:
    """The state `now`, with what a run's `writes` have changed from `before` to `after`."""
    replaced = {write.path for write in writes if write.method == "set"}
    replaced |= {(*write.path, key) for write in writes if write.method == "assign" for key in write.value}
    extended = {write.path for write in writes if write.method in ("push", "concat")}

    def joined(now: Json, before: Json, after: Json, path: DataPath) -> Json:
        if equal(before, after):
            return now
        if path in replaced or type(now) is not type(after) or not isinstance(after, dict | list | str):
            return after
        before = before if type(before) is type(after) else type(after)()
        if isinstance(after, dict):
            parts = {
                key: joined(
                    now.get(key, MISSING), before.get(key, MISSING), after.get(key, MISSING), (*path, key)
                )
                for key in now | after
            }
            return {key: part for key, part in parts.items() if part is not MISSING}
        if path in extended and after[: len(before)] == before:
            return now + after[len(before) :]
        if path in extended and now[: len(before)] == before:  # A Call was redone.
            return after + now[len(before) :]
        return after

    return dict(joined(now, before, after, ("state",)))
