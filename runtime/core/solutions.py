"""A model's reply as a typed Solution."""

from typing import Any

from pydantic import ValidationError

from agentrun.acts.advisor import advice_in
from agentrun.schemas.call import Call
from agentrun.schemas.messages import Meta
from agentrun.schemas.result import Solution
from agentrun.schemas.values import JsonObject


def read_solution(reply: JsonObject) -> Solution[Any]:
    """Parts that can't be read are left out, since a reply that was refused is kept too."""
    listed = reply["calls"] if isinstance(reply.get("calls"), list) else []
    calls = [_read_call(call) for call in listed if isinstance(call, dict)]
    try:
        meta = Meta.model_validate(reply["meta"]) if "meta" in reply else None
    except ValidationError:
        meta = None
    return Solution(reply.get("output"), calls, advice_in(reply), meta, reply)


def _read_call(call: JsonObject) -> Call:
    params = {key: value for key, value in call.items() if not key.startswith("_")}
    tool, instance, reasoning = str(call.get("_tool")), call.get("_instance"), call.get("_reasoningForCall")
    return Call(tool, params, instance=instance, reasoning=reasoning, by_model=True)
