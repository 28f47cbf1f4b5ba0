"""The Loop Act: what the model is told after a turn, and when turns must stop."""

from collections.abc import Sequence
from typing import Final

from agentrun.acts.output import Write
from agentrun.schemas.handler import Handler
from agentrun.schemas.messages import ErrorMessage
from agentrun.schemas.request import Request
from agentrun.schemas.result import CallRecord
from agentrun.schemas.values import Json, JsonObject, to_json, to_text

REPEATS: Final = 3
"""This many turns in a row with the same Calls and results stop the Loop."""
EARLIER_RUN: Final = -1
"""The turn of a message that was carried over from another run."""


@Handler.register("error")
def error(message: ErrorMessage, request: Request) -> Request:
    call, cause = message.data.get("call"), message.data.get("error")
    if isinstance(cause, dict) and "message" in cause:
        cause = f"{cause.get('type', 'Error')}: {cause['message']}"
    if isinstance(call, dict) and call.keys() == {"id", "_tool"}:
        call = f"{call['id']} ({call['_tool']})"
    return request.with_text(f"Error{f' in {to_text(call)}' if call else ''}: {to_text(cause)}")


def plan_message(records: Sequence[CallRecord], written: Sequence[Json] = ()) -> JsonObject:
    progress = [{"id": r.id, "tool": r.tool, "status": r.status, "note": r.note} for r in records]
    return {"type": "plan", "plan": list(written), "_progress": progress}


def data_message(write: Write, record: CallRecord) -> JsonObject:
    return {
        "type": "state" if write.path[0] == "state" else "data",
        "kind": write.path[0],
        "data": write.value,
        "_path": list(write.path[1:]),
        "_outputMethod": write.method,
        "_instance": record.instance,
        "_call": record.id,
        "_date": record.started and record.started + (record.seconds or 0),
    }


def error_message(cause: JsonObject, record: CallRecord | None = None) -> JsonObject:
    call = record and {"id": record.id, "_tool": record.tool}
    return {"type": "error", "data": {"call": call, "error": cause}}


def reply_error(reason: str) -> JsonObject:
    return error_message({"type": "InvalidReply", "message": reason})


def carried(input: Json, history: Sequence[JsonObject]) -> list[JsonObject]:
    """A conversation as a later run sees it. What belongs to this run alone is left out."""
    asked = [{"type": "text", "text": f"An earlier input: {to_json(input)}"}] if input else []
    kept = [message for message in history if message["type"] != "meta" and "advisors" not in message]
    return [message | {"_turn": EARLIER_RUN} for message in [*asked, *kept]]


def footprint(written: Sequence[Json], records: Sequence[CallRecord], problem: str | None) -> Json:
    """What must be the same in two turns for one to repeat the other."""
    calls = [call | {"_reasoningForCall": None} if isinstance(call, dict) else call for call in written]
    return [calls, [[record.status, record.result, record.error] for record in records], problem]
