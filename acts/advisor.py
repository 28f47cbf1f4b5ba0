"""The Advisor Act: personas that deliberate, in the same Request, before the Calls are chosen.

It uses only what `agentrun` exports, so it is also the fullest example of an Act.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Final

from agentrun.schemas.act import Act, Turn
from agentrun.schemas.errors import Retry, SetAside
from agentrun.schemas.load_context import LoadContext
from agentrun.schemas.messages import Advisor, Data, Message
from agentrun.schemas.request import Request
from agentrun.schemas.result import Solution
from agentrun.schemas.run_context import RunContext

CONSULT: Final = "ConsultAdvisor"
TALLY: Final = "The advisors' mean scores for the Tools were: "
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


@Act.register
class AdvisorAct(Act, Advisor):  # type: ignore[misc]  # Each base has a `register` of its own.
    """A persona that deliberates in the same request, before the Calls are chosen."""

    type: str = "advisor"
    turns_only = True

    def prepare(self, plan: LoadContext) -> Message:
        if ids := [advisor.id for advisor in _advisors_in(plan.messages) if advisor.on is None]:
            about = "Have an advisor speak in the next turn."
            plan.add_tool(consult, name=CONSULT, schema={"description": about, "properties": {"id": ids}})
        if self.schema_ is None:
            return self
        schema = plan.schema(self.schema_, "schema")
        types = schema.get("type", "object")
        if "object" not in types or ("enum" in schema and "properties" not in schema):
            hint = "name its fields under `properties`"
            plan.error("the schema of `advisor` must be an object's", "schema", hint=hint)
        for key in {"id", "calls"} & schema.get("properties", {}).keys():
            hint = "give this field another name"
            plan.error(f"all advice has its own `{key}`", "schema", "properties", key, hint=hint)
        return self.model_copy(update={"schema_": schema})

    def before_request(self, request: Request, run: RunContext) -> Request:
        instances = self._instances(request)
        lines = [f"Advisor {self.id}: {self.role}".rstrip(), _DUTIES[self.on]]
        lines += [f"Looks at: {', '.join(self.scopes)}."] if self.scopes else []
        lines += ["Gives one opinion for each instance."] if instances else []
        request = self._with_advice(request.with_text(" ".join(lines), "system"), instances)
        floor = _Floor(self.id, instances)
        request = request.with_callback("advisors", floor.hear)
        if self.on == "finish":
            return request.with_callback("", floor.require_for_output)
        if self._is_due(request):
            return request.with_callback("calls", floor.require).with_callback("", floor.require)
        return request

    def after_turn(self, turn: Turn, run: RunContext) -> Turn:
        """Count the votes, and summon whoever must speak next."""
        council = {advisor.id: advisor for advisor in _advisors_in(run.messages)}
        if next(iter(council.values())) != self:  # The first acts for all of them.
            return turn
        if votes := _tally(turn, council):
            scores = ", ".join(f"{tool} {score:.4g}" for tool, score in votes.items())
            turn = turn.with_votes(votes).with_message({"type": "text", "text": f"{TALLY}{scores}."})
        at_start = [id for id, advisor in council.items() if advisor.on == "start" and turn.is_first]
        were_due = run.notes.pop(turn.loop, at_start)
        consulted = [
            (c.params or {}).get("id") for c in turn.calls if (c.tool, c.status) == (CONSULT, "done")
        ]
        if due := [id for id in council if id in consulted or (turn.problem and id in were_due)]:
            run.notes[turn.loop] = due
            summons = f"These advisors must speak now: {', '.join(due)}."
            turn = turn.with_message({"type": "text", "text": summons, "advisors": due})
        return turn

    def _instances(self, request: Request) -> list[str]:
        named = (message.instance for message in request.context if isinstance(message, Data))
        return [instance for instance in dict.fromkeys(named) if instance is not None and self.is_instanced]

    def _with_advice(self, request: Request, instances: list[str]) -> Request:
        earlier = request.schema.get("properties", {}).get("advisors", {}).get("items", {}).get("anyOf", [])
        # As a property, its `$defs` join the Request's: shared where they are equal, and renamed where they clash.
        whole = request.with_property("advisors", self.schema_ or {}).schema
        fields = whole["properties"]["advisors"]
        who: dict[str, Any] = {"id": {"type": "string", "const": self.id}}
        who |= {"_instance": {"type": "string", "enum": instances}} if instances else {}
        advice = {
            "type": "object",
            "properties": who | fields.get("properties", {}) | {"calls": _SCORES},
            "required": [*who, *fields.get("required", ()), "calls"],
            "additionalProperties": fields.get("additionalProperties", False),
        }
        about = "What the Advisors who are due say, each in its own voice."
        schema = {"type": "array", "description": about, "items": {"anyOf": [*earlier, advice]}}
        return request.with_schema(whole | {"properties": whole["properties"] | {"advisors": schema}})

    def _is_due(self, request: Request) -> bool:
        latest = (message for message in request.context if message.turn == request.turn - 1)
        is_summoned = any(self.id in getattr(message, "advisors", ()) for message in latest)
        return (
            is_summoned or self.on == "request" or (self.on == "start" and request.turn == request.first_turn)
        )


class _Floor:
    """Listens to one reply for one Advisor."""

    def __init__(self, id: str, instances: list[str]) -> None:
        self.id = id
        self.unheard: list[str | None] = [*instances] or [None]

    def hear(self, item: dict[str, Any]) -> None:
        if item["id"] != self.id:
            return
        if not (advice := Solution.of({"advisors": [item]}).advisors):
            raise Retry(
                f"the `calls` of the advisor `{self.id}` must be a JSON object of scores from 0 to 100"
            )
        self.unheard = [other for other in self.unheard if other != advice[0].instance]

    def require(self, _: object) -> None:
        if self.unheard:
            raise Retry(f"{self._silence()}, so no Call ran and no output was taken")

    def require_for_output(self, solution: dict[str, Any]) -> None:
        if self.unheard and solution.get("output") is not None:
            raise SetAside(f"{self._silence()} in the turn that gives the output")

    def _silence(self) -> str:
        instances = json.dumps(self.unheard[:20], ensure_ascii=False)
        about = "" if self.unheard == [None] else f" about the instances {instances}"
        return f"the advisor `{self.id}` is due and hasn't spoken{about}"


def _advisors_in(messages: Iterable[Message]) -> list[AdvisorAct]:
    return [message for message in messages if isinstance(message, AdvisorAct)]


def _tally(turn: Turn, council: dict[str, AdvisorAct]) -> dict[str, float]:
    """Each Tool's weighted mean, over the Advisors who scored it. An Advisor's opinions share its weight."""
    scores: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for opinion in turn.solution.advisors:
        for tool, score in opinion.scores.items():
            if tool in turn.tools and opinion.id in council and council[opinion.id].weight:
                scores[tool][opinion.id].append(score)
    return {
        tool: sum(council[id].weight * sum(own) / len(own) for id, own in given.items())
        / sum(council[id].weight for id in given)
        for tool, given in scores.items()
    }


async def consult(id: str) -> str:
    return f"{id} will speak in the next turn"
