"""A run as its watchers see it: the latest state of each Call, turn and model request."""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from agentrun.runtime.batch.spec import BatchSpec
from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.journal.outline import Place, facts_in, turn_id
from agentrun.runtime.serve.bodies import (
    Asked,
    CallView,
    ItemView,
    Progress,
    RequestView,
    RunLine,
    RunState,
    Status,
    TextView,
    TurnView,
    WholeRun,
)
from agentrun.schemas import events
from agentrun.schemas.result import CallRecord, Question, Result, Solution
from agentrun.schemas.settings import Usage
from agentrun.schemas.values import Json, JsonObject, quote

Item: TypeAlias = CallView | TurnView | RequestView | TextView

_RECORDED = [name for name in CallView.model_fields if name in CallRecord.__slots__]


class WatchedRun:
    """The current state of a run, with a version that grows at each change.

    It holds states and not events, so a watcher that is late or slow costs nothing and misses nothing.
    """

    def __init__(self, plan: str, spec: RunSpec) -> None:
        self.input: JsonObject = spec.data.get("input", {})
        self.state = RunState(**dict(run_line(plan, spec, "running", Usage())))
        self.calls: dict[str, CallView] = {}
        self.turns: dict[str, TurnView] = {}
        self.requests: list[RequestView] = []
        self.texts: dict[str, TextView] = {}
        self.version = 0
        self.epoch = secrets.token_hex(4)
        """What tells these versions from those that the run had before a resume."""
        self._changes: dict[int, tuple[int, Item]] = {}
        self._open: dict[int, events.RequestStarted] = {}
        self._turns_under: defaultdict[str | None, list[TurnView]] = defaultdict(list)
        self._stored_thinking: defaultdict[str, str] = defaultdict(str)

    def hear(self, event: events.Event) -> None:
        match event:
            case events.CallListed(record) | events.CallStarted(record) | events.CallEnded(record):
                self.set_call(record)
            case events.OutputStreamed(text, path):
                self._touch(streamed := self.texts.setdefault(path, TextView(path=path, text="")))
                streamed.text += text
            case events.OutputWithdrawn():
                for streamed in self.texts.values():
                    streamed.text = ""
                    self._touch(streamed)
            case events.RequestStarted():
                self._open[event.request] = event
            case events.ThinkingStreamed(request, text) if self._open[request].purpose == "turn":
                started = self._open[request]
                self._turn(started.turn, next(iter(started.calls), None)).thinking += text
            case events.RequestEnded(request, usage, exchange, error):
                started = self._open.pop(request)
                self.add_request(
                    exchange | {"turn": started.turn, "calls": started.calls, "error": error}, usage
                )
        for place, fields in facts_in(event):
            self.set_outline(place, fields)

    def set_call(self, record: CallRecord) -> None:
        earlier = self.calls.get(record.id)
        call = earlier or self.calls.setdefault(record.id, CallView(id=record.id, tool=record.tool))
        for name in _RECORDED:
            setattr(call, name, getattr(record, name))
        if record.status == "pending" and record.started is not None and self.state.status == "running":
            call.status = "running"
        elif record.status == "waiting" and self.state.status == "interrupted":
            call.status = "pending"
        elif record.status in ("done", "failed"):
            self._stop_turns(record.id, "failed", record.error["message"] if record.error else None)
        self._touch(call)

    def set_outline(self, place: Place, fields: JsonObject) -> None:
        """Take some fields of the run's outline, whether they were stored or have just been heard."""
        section, id = place
        if section == "turns":
            self._set_turn(self.turns.get(id) or self._turn(fields["turn"], fields["parent"]), fields)
        elif call := self.calls.get(id if section == "calls" else id.rpartition("/")[0]):
            if section == "items":
                call.items[fields["index"]] = ItemView(**fields | {"value": _start_of(fields["value"])})
            else:
                call.after = fields.get("after", call.after)
                call.progress = Progress(**fields["progress"]) if fields["progress"] else None
            self._touch(call)

    def add_request(self, stored: JsonObject, usage: Usage) -> None:
        self.requests.append(request := request_view(len(self.requests) + 1, stored, usage))
        if stored["purpose"] == "turn" and "thinking" in stored:
            self._stored_thinking[request.owners[0]] += stored["thinking"]
        self.state.usage += usage
        self._touch(request)

    def set_waiting(self, questions: Mapping[str, Question]) -> None:
        self.state.waiting = [_asked(key, question) for key, question in questions.items()]
        self.version += 1

    def settle(self, result: Result[Any]) -> None:
        status: Status = result.status  # A stored run may be `running` in another process.
        self.state.status, self.state.output, self.state.errors = status, result.output, result.errors
        for record in result.calls:
            self.set_call(record)
        if status in ("waiting", "interrupted", "failed"):
            problem = next((error.message for error in result.errors if error.call is None), None)
            for parent in self._turns_under:
                self._stop_turns(parent, status, problem)
        self.version += 1

    @property
    def cursor(self) -> str:
        return f"{self.epoch}-{self.version}"

    def version_at(self, cursor: str) -> int:
        """The version that an earlier `cursor` stands for, or 0 if it is of another epoch."""
        epoch, _, version = cursor.partition("-")
        return int(version) if epoch == self.epoch and version.isdecimal() and len(version) < 18 else 0

    def since(self, version: int) -> list[Item]:
        """What has changed, each item once."""
        return list(self._latest_first(version))[::-1]

    def whole(self) -> WholeRun:
        calls, turns = list(self.calls.values()), list(self.turns.values())
        return WholeRun(
            **dict(self.state), input=self.input, calls=calls, turns=turns, requests=self.requests
        )

    def _turn(self, number: int, parent: str | None) -> TurnView:
        """A turn's view, made if it is new. It is marked as changed, so the caller must change it at once."""
        if (id := turn_id(number, parent)) not in self.turns:
            self.turns[id] = TurnView(id=id, turn=number, parent=parent, thinking=self._stored_thinking[id])
            self._turns_under[parent].append(self.turns[id])
        self._touch(self.turns[id])
        return self.turns[id]

    def _set_turn(self, turn: TurnView, fields: JsonObject) -> None:
        for name, value in fields.items():
            setattr(turn, name, value)
        turn.scores = [(advice.id, advice.scores) for advice in Solution.of(turn.solution or {}).advisors]
        self._touch(turn)

    def _stop_turns(self, parent: str | None, status: Status, problem: str | None) -> None:
        """A turn that never ends has no event to say so. It stands as its delegate, or its run, does."""
        for turn in self._turns_under.get(parent, ()):
            if turn.status == "running":
                self._set_turn(turn, {"status": status, "problem": problem})

    def _latest_first(self, version: int) -> Iterator[Item]:
        for changed, item in reversed(self._changes.values()):
            if changed <= version:
                return
            yield item

    def _touch(self, item: Item) -> None:
        self.version += 1
        self._changes.pop(id(item), None)
        self._changes[id(item)] = self.version, item


def run_line(plan: str, spec: RunSpec, status: Status, usage: Usage) -> RunLine:
    values = spec.data.get("input", {}).values()
    summary = " · ".join(text for text in map(_start_of, values) if not text.startswith("data:"))[:80]
    if batching := spec.batch and BatchSpec.of(spec):
        summary = f"{batching.source} · {batching.total:,} row{'s' * (batching.total != 1)}"
    return RunLine(
        id=spec.id,
        plan=plan,
        status=status,
        created=spec.time,
        summary=summary,
        usage=usage,
        rows=batching.total if batching else None,
        caller=spec.caller,
        session=spec.session and spec.session.removeprefix(f"{spec.caller}/"),
    )


def request_view(number: int, stored: JsonObject, usage: Usage) -> RequestView:
    owners = list(stored["calls"])
    if stored["turn"] and stored["purpose"] != "latent":
        owners = [turn_id(stored["turn"], next(iter(owners), None))]
    named = {name: stored[name] for name in ("purpose", "model", "error")}
    return RequestView(number=number, owners=owners, usage=usage, **named)


def _start_of(value: Json) -> str:
    return value[:80] if isinstance(value, str) else quote(value)


def _asked(key: str, question: Question) -> Asked:
    call = question.call
    return Asked(
        id=key,
        kind=question.kind,
        text=question.text,
        call=call.id,
        instance=call.instance,
        tool=call.tool,
        params=call.params,
        scopes=list(call.scopes),
        reasoning=call.reasoning,
        value_schema=question.schema,
    )
