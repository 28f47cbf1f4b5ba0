"""The Advisor Act: personas that deliberate, in the same Request, before the Calls are chosen."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Final

from agentrun.acts.instancing import instances_in
from agentrun.schemas.activity import Activity
from agentrun.schemas.definitions import definitions_of, embed
from agentrun.schemas.errors import Retry, SetAside
from agentrun.schemas.handler import Handler
from agentrun.schemas.messages import Advisor
from agentrun.schemas.request import Request
from agentrun.schemas.result import Advice
from agentrun.schemas.short import Finished
from agentrun.schemas.values import MISSING, Json, JsonObject, clone, quote, value_at

CONSULT: Final = "ConsultAdvisor"

_DUTIES: Final = {
    "start": "Speaks in the first turn.",
    "request": "Speaks in every turn.",
    "finish": "Speaks in the turn that gives the output.",
    None: f"Speaks in the turn after a {CONSULT} Call names it.",
}
_SCORES: Final = {
    "type": "string",
    "description": 'A JSON object, as text, that scores Tools from 0 to 100, such as {"search": 80}.',
}


@Handler.register("advisor")
def advisor(message: Advisor, request: Request) -> Request:
    instances = instances_in(request.context) if message.is_instanced else []
    lines = [f"Advisor {message.id}: {message.role}".rstrip(), _DUTIES[message.on]]
    lines += [f"Looks at: {', '.join(message.scopes)}."] if message.scopes else []
    lines += ["Gives one opinion for each instance."] if instances else []
    request = _with_advice(message, instances, request.with_text(" ".join(lines), "system"))

    floor = _Floor(message.id, instances)
    request = request.with_callback("advisors", floor.hear)
    if message.on == "finish":
        return request.with_callback("", floor.require_for_output)
    if _is_due(message, request):
        return request.with_callback("calls", floor.require).with_callback("", floor.require)
    return request


def _with_advice(message: Advisor, instances: list[str], request: Request) -> Request:
    definitions = dict(definitions_of(request.schema))
    fields = embed(clone(message.schema_ or {}), definitions)
    who: JsonObject = {"id": {"type": "string", "const": message.id}}
    who |= {"_instance": {"type": "string", "enum": instances}} if instances else {}
    advice = {
        "type": "object",
        "properties": who | fields.get("properties", {}) | {"calls": _SCORES},
        "required": [*who, *fields.get("required", ()), "calls"],
        "additionalProperties": fields.get("additionalProperties", False),
    }
    earlier = value_at(request.schema, ("properties", "advisors", "items", "anyOf"))
    options = [*([] if earlier is MISSING else earlier), advice]
    about = "What the Advisors who are due say, each in its own voice."
    schema = {"type": "array", "description": about, "items": {"anyOf": options}, "$defs": definitions}
    return request.with_property("advisors", Finished(schema))


def _is_due(message: Advisor, request: Request) -> bool:
    notes = (note for note in request.context if note.turn == request.turn - 1)
    summoned = any(message.id in getattr(note, "advisors", ()) for note in notes)
    return summoned or message.on == "request" or (message.on == "start" and request.turn == 1)


class _Floor:
    """Listens to one reply for one Advisor."""

    def __init__(self, id: str, instances: list[str]) -> None:
        self.id = id
        self.unheard: list[str | None] = [*instances] or [None]

    def hear(self, item: JsonObject) -> None:
        if item["id"] == self.id:
            instance = read_advice(item).instance
            self.unheard = [other for other in self.unheard if other != instance]

    def require(self, _: Json) -> None:
        if self.unheard:
            raise Retry(f"{self._silence()}, so no Call ran and no output was taken")

    def require_for_output(self, solution: JsonObject) -> None:
        if self.unheard and solution.get("output") is not None:
            raise SetAside(f"{self._silence()} in the turn that gives the output")

    def _silence(self) -> str:
        about = "" if self.unheard == [None] else f" about the instances {quote(self.unheard)}"
        return f"the advisor `{self.id}` is due and hasn't spoken{about}"


def read_advice(item: JsonObject) -> Advice:
    try:
        scores = json.loads(item.get("calls") or "{}")
    except (ValueError, TypeError, RecursionError):
        scores = None
    if not isinstance(scores, dict) or not all(
        type(n) in (int, float) and 0 <= n <= 100 for n in scores.values()
    ):
        raise Retry(
            f"the `calls` of the advisor `{item.get('id')}` must be a JSON object of scores from 0 to 100"
        )
    fields = {key: value for key, value in item.items() if key not in ("id", "calls", "_instance")}
    return Advice(str(item.get("id")), scores, fields, item.get("_instance"))


def advice_in(solution: JsonObject) -> list[Advice]:
    """The advice that can be read. A reply may have been refused for the rest."""
    items, advice = solution.get("advisors"), []
    for item in items if isinstance(items, list) else ():
        try:
            advice += [read_advice(item)] if isinstance(item, dict) else []
        except Retry:
            continue
    return advice


def tally(
    advice: Iterable[Advice], advisors: Mapping[str, Advisor], tools: Collection[str]
) -> dict[str, float]:
    """Each Tool's weighted mean, over the Advisors who scored it. An Advisor's opinions share its weight."""
    scores: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for opinion in advice:
        for tool, score in opinion.scores.items():
            if tool in tools and opinion.id in advisors and advisors[opinion.id].weight:
                scores[tool][opinion.id].append(score)
    return {
        tool: sum(advisors[id].weight * sum(own) / len(own) for id, own in given.items())
        / sum(advisors[id].weight for id in given)
        for tool, given in scores.items()
    }


def summons(ids: Collection[str]) -> JsonObject:
    """The message that makes Advisors due in the next turn."""
    return {
        "type": "text",
        "text": f"These advisors must speak now: {', '.join(ids)}.",
        "advisors": list(ids),
    }


def consult_tool(advisors: Iterable[Advisor]) -> JsonObject | None:
    if not (ids := [advisor.id for advisor in advisors if advisor.on is None]):
        return None
    return {"description": "Have an advisor speak in the next turn.", "properties": {"id": ids}}


@Activity.register(CONSULT)
async def consult(id: str) -> str:
    return f"{id} will speak in the next turn"
