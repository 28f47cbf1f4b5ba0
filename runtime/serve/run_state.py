"""A run as its watchers see it: the latest state of each Call, turn and model request."""

import secrets
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from agentrun.runtime.batch.spec import BatchSpec
from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.serve.bodies import (
    Asked,
    CallView,
    RequestView,
    RunLine,
    RunState,
    Status,
    TextView,
    TurnView,
    WholeRun,
)
from agentrun.schemas import events
from agentrun.schemas.result import CallRecord, Question, Result
from agentrun.schemas.settings import Usage
from agentrun.schemas.values import JsonObject, quote

Item: TypeAlias = CallView | TurnView | RequestView | TextView

_RECORDED = [name for name in CallView.model_fields if name != "after"]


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

    def hear(self, event: events.Event) -> None:
        match event:
            case events.CallListed(record, after):
                self.set_call(record).after = list(after)
            case events.CallStarted(record) | events.CallEnded(record):
                self.set_call(record)
            case events.TurnStarted(number, parent):
                self.turn(number, parent).status = "running"
            case events.TurnEnded(number, parent, solution, votes):
                turn = self.turn(number, parent)
                turn.status, turn.solution, turn.votes = "done", solution, votes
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
                self.turn(
                    self._open[request].turn, next(iter(self._open[request].calls), None)
                ).thinking += text
            case events.RequestEnded(request, usage, exchange, error):
                started = self._open.pop(request)
                self.add_request(
                    exchange | {"turn": started.turn, "calls": started.calls, "error": error}, usage
                )

    def set_call(self, record: CallRecord) -> CallView:
        earlier = self.calls.get(record.id)
        call = earlier or self.calls.setdefault(record.id, CallView(id=record.id, tool=record.tool))
        for name in _RECORDED:
            setattr(call, name, getattr(record, name))
        if record.status == "pending" and record.started is not None and self.state.status == "running":
            call.status = "running"
        self._touch(call)
        return call

    def turn(self, number: int, parent: str | None) -> TurnView:
        """A turn's view, made if it is new. It is marked as changed, so the caller must change it at once."""
        id = turn_id(number, parent)
        self._touch(turn := self.turns.setdefault(id, TurnView(id=id, turn=number, parent=parent)))
        return turn

    def add_request(self, stored: JsonObject, usage: Usage) -> None:
        self.requests.append(request := request_view(len(self.requests) + 1, stored, usage))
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
        for turn in self.turns.values():
            if turn.status == "running" and self.state.status not in ("running",):
                turn.status = "pending"
                self._touch(turn)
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

    def _latest_first(self, version: int) -> Iterator[Item]:
        for changed, item in reversed(self._changes.values()):
            if changed <= version:
                return
            yield item

    def _touch(self, item: Item) -> None:
        self.version += 1
        self._changes.pop(id(item), None)
        self._changes[id(item)] = self.version, item


def turn_id(number: int, parent: str | None) -> str:
    return f"{parent}.t{number}" if parent else f"t{number}"


def run_line(plan: str, spec: RunSpec, status: Status, usage: Usage) -> RunLine:
    values = spec.data.get("input", {}).values()
    texts = (value[:80] if isinstance(value, str) else quote(value) for value in values)
    summary = " · ".join(text for text in texts if not text.startswith("data:"))[:80]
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
