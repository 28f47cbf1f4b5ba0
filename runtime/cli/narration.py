"""A run's events as lines: for people, or as the records of a JSON log."""

import time
from collections import Counter
from typing import Final

from agentrun.runtime.cli import formatting, streams
from agentrun.runtime.cli.logs import log_json
from agentrun.runtime.cli.streams import harmless, paint
from agentrun.schemas.events import (
    CallEnded,
    CallStarted,
    CallWaiting,
    Event,
    RequestEnded,
    RequestStarted,
    RunEnded,
    RunStarted,
    ThinkingStreamed,
    TurnEnded,
    TurnStarted,
)
from agentrun.schemas.result import CallRecord

_MOST_LINES: Final = 40
_MOST_FAILURES: Final = 20
_TALLY_SECONDS: Final = 5
_THOUGHT_WIDTH: Final = 100


class Brief:
    """The default listener where there is no live view: it prints a line for each Call and turn.

    In a long run it goes on with only the failures, and a tally now and then.
    """

    def __init__(self, *, shows_turns: bool = True) -> None:
        self._shows_turns = shows_turns
        self._ended: Counter[str] = Counter()
        self._lines, self._next_tally, self._started = 0, 0.0, time.time()

    def __call__(self, event: Event) -> None:
        if isinstance(event, CallEnded):
            self._ended[(call := event.call).status] += 1
            if call.started and call.started < self._started:  # It is being replayed from the journal.
                return
            if self._has_room() or (call.status == "failed" and self._ended["failed"] <= _MOST_FAILURES):
                _write(_ending(call))
            elif (now := time.monotonic()) > self._next_tally:
                if self._next_tally:
                    _write(f"Calls so far: {formatting.tally(self._ended)}")
                self._next_tally = now + _TALLY_SECONDS
        elif (
            isinstance(event, TurnStarted)
            and self._shows_turns
            and (event.parent is None or self._has_room())
        ):
            _write(_turn(event))

    def _has_room(self) -> bool:
        self._lines += 1
        if self._lines == _MOST_LINES + 1:
            _write(paint("… (-v lists every Call)", "dim"))
        return self._lines <= _MOST_LINES


class Verbose:
    """The listener for -v: it prints every Call with its values, every request, and the model's thinking."""

    def __init__(self, level: int) -> None:
        self._level, self._limit = level, 200 if level == 1 else 10_000
        self._thoughts: dict[int, str] = {}

    def __call__(self, event: Event) -> None:
        match event:
            case CallEnded(call):
                values = (f"  {line}" for line in formatting.values_of(call, self._limit))
                _write("\n".join([_ending(call), *values]))
            case TurnStarted():
                _write(_turn(event))
            case TurnEnded(votes=votes) if votes:
                _write(f"  {paint('votes', 'dim')}   {formatting.value_line(votes, self._limit)}")
            case RequestStarted(number, purpose, model, calls):
                subject = f" for {', '.join(calls)}" if calls else ""
                _write(paint(formatting.one_line(f"request {number} to {model}: {purpose}{subject}"), "dim"))
            case ThinkingStreamed(number, text):
                self._think(number, text)
            case RequestEnded():
                self._end_request(event)

    def _think(self, request: int, text: str) -> None:
        """Print a model's thinking in whole lines, since several requests may be thinking at once."""
        *lines, rest = (self._thoughts.get(request, "") + text).split("\n")
        if len(rest) > _THOUGHT_WIDTH:
            line, _, rest = rest.rpartition(" ") if " " in rest else (rest, "", "")
            lines.append(line)
        self._thoughts[request] = rest
        for line in filter(str.strip, lines):
            _write(paint(f"request {request} thinks: {harmless(line)}", "dim"))

    def _end_request(self, event: RequestEnded) -> None:
        self._think(event.request, "\n")
        del self._thoughts[event.request]
        usage = formatting.usage_words(event.usage).partition(", ")[2]
        ending = f"failed: {formatting.one_line(event.error)}" if event.error else "ended"
        _write(paint(f"request {event.request} {ending}{usage and f' ({usage})'}", "dim"))
        said = [(message["role"], message["content"]) for message in event.exchange["messages"]]
        for role, text in [*(said if self._level > 1 else ()), ("reply", event.exchange["reply"])]:
            _write(f"  {paint(f'{role:6}', 'dim')}  {formatting.one_line(text, self._limit)}")


def _write(painted: str) -> None:
    streams.channel().write(painted)


def _ending(call: CallRecord) -> str:
    via = f" ({formatting.via_word(call.via)})" if call.via not in (None, "activity") else ""
    took = f" in {formatting.duration(call.seconds)}" if call.seconds and call.status == "done" else ""
    remark = formatting.remark(call)
    name = formatting.one_line(f"{call.id} {call.tool}")
    return f"{name}{via}: {formatting.status_word(call.status)}{took}{remark and f': {remark}'}"


def _turn(event: TurnStarted) -> str:
    return paint(formatting.one_line(f"{event.parent or ''} turn {event.turn}"), "bold")


class Records:
    """The listener for `--log-format json`: it logs each event as a record.

    Values and thinking, which may be large or private, need -v.
    """

    def __init__(self, level: int) -> None:
        self._is_verbose, self._run = level > 0, ""

    def __call__(self, event: Event) -> None:
        match event:
            case RunStarted(run, plan):
                self._run = run
                self._log("run started", plan=plan)
            case CallStarted(call):
                self._log("call started", call=call.id, tool=call.tool, via=call.via)
            case CallWaiting(question):
                self._log("call waiting", call=question.call.id, tool=question.call.tool, kind=question.kind)
            case CallEnded(call):
                shown = ["tool", "via", "status", "seconds", "error", "note", "parent", "turn"]
                shown += ["params", "result"] if self._is_verbose else []
                self._log("call ended", call=call.id, **{name: getattr(call, name) for name in shown})
            case TurnStarted(turn, parent):
                self._log("turn started", turn=turn, parent=parent)
            case TurnEnded(turn, parent, _, votes):
                self._log("turn ended", turn=turn, parent=parent, votes=votes)
            case RequestStarted(number, purpose, model, calls):
                self._log("request started", request=number, purpose=purpose, model=model, calls=calls)
            case ThinkingStreamed(number, text) if self._is_verbose:
                self._log("thinking", request=number, text=text)
            case RequestEnded(number, usage, exchange, error):
                reply = {"reply": exchange["reply"]} if self._is_verbose else {}
                self._log("request ended", request=number, usage=usage.model_dump(), error=error, **reply)
            case RunEnded(result):
                self._log("run ended", status=result.status, usage=result.usage.model_dump())

    def _log(self, event: str, **fields: object) -> None:
        log_json("info", event, run=self._run, **fields)
