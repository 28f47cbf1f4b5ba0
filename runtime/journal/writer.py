"""What a run writes to its journal as it goes."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, cast

from agentrun.runtime.core.effects import (
    AskLatent,
    AskPerson,
    CallHook,
    Effect,
    RunActivity,
    TurnHook,
    Verdict,
)
from agentrun.runtime.core.turn_results import (
    Progress,
    progress_as_json,
)
from agentrun.runtime.journal.entries import (
    ANSWER,
    BEGUN,
    CALL,
    CONVERSATION,
    ENDED,
    HANDLED,
    HOOK,
    ITEM,
    NOTES,
    OUTCOME,
    PROGRESS,
    REOPENED,
    REQUEST,
    SCRIPT,
    USAGE,
    USELESS,
    Begun,
    Data,
    Ended,
    Kind,
    NoteChanges,
    Scripted,
)
from agentrun.runtime.journal.events import Journal
from agentrun.runtime.journal.late import LateResults
from agentrun.runtime.journal.outline import OutlineWriter
from agentrun.runtime.journal.replay import label_of
from agentrun.runtime.support.changes import authors_of, edits_of
from agentrun.schemas.errors import Fatal
from agentrun.schemas.events import Event, RequestEnded, RequestStarted, ThinkingStreamed
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.result import CallRecord, Question, Result
from agentrun.schemas.settings import Usage
from agentrun.schemas.values import JsonObject, clip

_BLANK = CallRecord("", "").as_json()
_ITEM_OR_ROUND = re.compile(r"[/~]\d+$")
_LONGEST_THINKING = 1_000_000


class JournalWriter:
    """Appends the entries of one part of a journal: a run, or the rows of a batch that run together."""

    def __init__(
        self,
        journal: Journal,
        part: int,
        plan_digest: str,
        *,
        is_resumed: bool = False,
        late: LateResults | None = None,
    ) -> None:
        self._journal, self._part, self._plan_digest, self.late = journal, part, plan_digest, late
        self._changed: dict[str, CallRecord] = {}
        self._stored = stored_calls(journal, part) if is_resumed else {}
        self._outline = OutlineWriter(journal, is_resumed=is_resumed) if part == 0 else None

    def _append(self, kind: Kind[Data], key: str, data: Data, *, durable: bool = False) -> None:
        self._journal.append(self._part, kind, key, data, durable=durable)

    def outcome(self, effect: Effect, outcome: Outcome) -> None:
        is_weighty = isinstance(effect, AskPerson) and effect.need == "always"
        is_weighty |= isinstance(effect, RunActivity) and effect.once
        kind = (
            ANSWER
            if isinstance(effect, AskPerson)
            else HOOK
            if isinstance(effect, CallHook | TurnHook)
            else OUTCOME
        )
        self._append(kind, effect.key, outcome.as_json() | {"of": label_of(effect)}, durable=is_weighty)
        if isinstance(effect, AskLatent) and (effect.scoped or _ITEM_OR_ROUND.search(effect.call.id)):
            self._append(ITEM, effect.call.id, None if effect.scoped else effect.call.params)
        if outcome.saved is not None:
            self._journal.append(
                0, USAGE, "", Usage.of_cache_hit(outcome.saved).model_dump(exclude_defaults=True)
            )

    def progress(self, key: str, item: Progress) -> None:
        self._append(PROGRESS, key, progress_as_json(item))

    def notes(self, act: str, changes: NoteChanges) -> None:
        """The rows of a batch share their notes, so these belong to the run itself."""
        self._journal.append(0, NOTES, act, changes)

    def whole_text(self, key: str, text: str, model: str) -> None:
        self._append(SCRIPT, key, Scripted(text=text, model=model))

    def verdict(self, verdict: Verdict) -> None:
        for key in verdict.keys:
            if verdict.verdict == USELESS:
                self._append(USELESS, key, self._plan_digest)
            else:
                self._append(HANDLED if verdict.verdict == HANDLED else REOPENED, key, None)

    def begin(self, effect: RunActivity) -> None:
        """A `_once` Call is about to run. This must be committed before it does."""
        begun: Begun = {"of": label_of(effect), "as": effect.written}
        self._append(BEGUN, effect.key, begun, durable=True)

    def late_outcome(self, key: str, outcome: Outcome) -> None:
        """This may be called from any thread, and after the run has ended."""
        assert self.late
        self.late.record(self._part, key, outcome)

    def call(self, record: CallRecord) -> None:
        self._changed[record.id] = record

    def event(self, event: Event) -> None:
        if self._outline:
            self._outline.hear(event)

    def commit(self) -> None:
        self._append_changes()
        self._journal.commit()

    def try_commit(self) -> bool:
        """False if the store is busy."""
        self._append_changes()
        return self._journal.try_commit()

    async def flush(self) -> None:
        self._append_changes()
        await self._journal.flush()

    def commit_soon(self, on_fault: Callable[[Fatal], None]) -> None:
        """Together with what other rows add in this round of the event loop."""
        self._append_changes()
        self._journal.commit_soon(on_fault)

    def _append_changes(self) -> None:
        """Only what has changed in a Call's record is written, so a replay writes nothing."""
        for id, record in self._changed.items():
            before, now = self._stored.get(id, _BLANK), record.as_json()
            if changes := {
                name: value for name, value in now.items() if name != "id" and value != before[name]
            }:
                self._append(CALL, id, changes)
            self._stored[id] = now
        self._changed.clear()
        if self._outline:
            self._outline.append_changes()

    def end(
        self, result: Result[Any], questions: Mapping[str, Question], conversation: list[JsonObject]
    ) -> None:
        waiting = {key: question.as_json() for key, question in questions.items()}
        if self._part == 0:  # An empty one too, since it replaces that of an earlier stop.
            self._append(CONVERSATION, "", conversation)
        if self._outline:
            self._outline.drop_the_rest()
        for record in result.calls:
            self.call(record)
        summary = result.as_json(with_calls=False) | {
            "calls": [record.id for record in result.calls],
            "waiting": waiting,
        }
        self._append(ENDED, "", cast(Ended, summary))
        if self._part == 0:
            self._journal.set_status(result.status, result.meta)
        self.commit()


def stored_calls(journal: Journal, part: int = 0) -> dict[str, JsonObject]:
    calls: dict[str, JsonObject] = {}
    for entry in journal.all(CALL, part):
        calls[entry.key] = calls.get(entry.key, _BLANK | {"id": entry.key}) | entry.data
    return calls


def stored_requests(journal: Journal) -> Iterator[tuple[JsonObject, Usage]]:
    """Their `messages`, `decisions` and `authors` are still the names of chains."""
    request = None
    for entry in journal.entries([REQUEST, USAGE]):
        if REQUEST.of(entry):
            request = entry.data
        elif request:
            yield request, Usage(**entry.data)
            request = None


class RequestLog:
    """Records each model request, as a listener to the run's events."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._open: dict[int, RequestStarted] = {}
        self._thinking: dict[int, list[str]] = {}

    def __call__(self, event: object) -> None:
        if isinstance(event, RequestStarted):
            self._open[event.request] = event
        elif isinstance(event, ThinkingStreamed):
            self._thinking.setdefault(event.request, []).append(event.text)
        elif isinstance(event, RequestEnded):
            started, exchange = self._open.pop(event.request), event.exchange
            chain = self._journal.packing.chain
            stored = exchange | {"messages": chain(exchange["messages"], "messages")}
            stored |= {
                "turn": started.turn,
                "loop": started.loop,
                "calls": list(started.calls),
                "error": event.error,
            }
            if thinking := self._thinking.pop(event.request, None):
                stored["thinking"] = clip("".join(thinking), _LONGEST_THINKING)
            stored["decisions"] = chain([[d.name, d.level, d.reason] for d in event.decisions], "decisions")
            stored |= {
                "authors": chain(authors_of(event.changes), "authors"),
                "edits": edits_of(event.changes),
            }
            self._journal.append(0, REQUEST, "", stored)
            self._journal.append(0, USAGE, "", event.usage.model_dump(exclude_defaults=True))
