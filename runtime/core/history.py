"""A Loop's history: what the model is shown between turns, and what of that goes on to other runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from agentrun.acts import loop as told
from agentrun.runtime.core.effects import HistoryMessage
from agentrun.runtime.core.graph import Node
from agentrun.schemas.session import SAID, Conversation
from agentrun.schemas.values import JsonObject


@dataclass
class History:
    """A fold replaces the messages, the opening and the memo together."""

    opening: list[JsonObject]
    """The data as it was before the messages."""
    messages: list[JsonObject]
    memo: JsonObject = field(default_factory=dict)
    """What the loader needs to know of the earlier turns."""
    counted: list[int] | None = None

    @classmethod
    def of_session(cls, earlier: Conversation, data: list[JsonObject]) -> "History":
        """`data` is what this run starts with. The plan may have been edited, so only the state is the old one."""
        opening = _lasting(data)
        for shown in (message for message in earlier.opening or () if message["kind"] == "state"):
            for at, message in enumerate(opening):
                if message["kind"] == "state":
                    added = {key: value for key, value in message["data"].items() if key not in earlier.state}
                    opening[at] = shown | {"data": shown["data"] | added}
        # With no old opening, the state is shown as it is now, and older writes after it would contradict that.
        messages = [m for m in earlier.history if earlier.opening is not None or m.get("kind") != "state"]
        return cls(opening, messages, earlier.memo, earlier.counted)

    def tell(self, messages: Sequence[JsonObject], turn: int) -> None:
        self.messages += _in_turn(messages, turn)

    def for_session(self, last_words: Sequence[JsonObject], turn: int) -> Conversation:
        history = [*self.messages, *_in_turn(last_words, turn)]
        return Conversation(
            history, turn, opening=_lasting(self.opening), memo=self.memo, counted=self.counted
        )

    def for_later_run(
        self, input: JsonObject, last_words: Sequence[JsonObject], said_at: int | None
    ) -> list[JsonObject]:
        """Of a session, only the message that was `said_at` that turn goes on, or each run would store it all."""
        earlier = [message for message in self.messages if message["_turn"] == told.EARLIER_RUN]
        own = [m for m in self.messages if m["_turn"] >= (said_at or 0) and SAID not in m]
        return earlier + told.carried(input, [*own, *last_words])

    def last_error(self, turn: int) -> str | None:
        latest = (message for message in reversed(self.messages) if message.get("_turn") == turn)
        errors = (message["data"]["error"] for message in latest if message["type"] == "error")
        return next((error["message"] for error in errors if "message" in error), None)


def report(nodes: Sequence[Node], prefix: str, *, show_calls: bool = False) -> list[JsonObject]:
    """The Plan with its status, then the results and the errors. The Calls' ids lose their `prefix`."""
    if not nodes:
        return []
    records = [replace(node.record, id=node.record.id.removeprefix(prefix)) for node in nodes]
    entries = [told.plan_entry(record, node.decision) for node, record in zip(nodes, records, strict=True)]
    messages = [told.plan_message(entries, [node.call.written for node in nodes], is_brief=not show_calls)]
    for node, record in zip(nodes, records, strict=True):
        messages += [told.data_message(write, record) for write in node.writes]
        if node.failure and record.error:
            messages.append(told.error_message(record.error, record))
    return messages


def _in_turn(messages: Sequence[JsonObject], turn: int) -> list[JsonObject]:
    return [HistoryMessage(message, _turn=turn) for message in messages]


def _lasting(opening: Sequence[JsonObject]) -> list[JsonObject]:
    """In a session each input is in the history, and a result lasts only as long as that has it."""
    return [message for message in opening if message["kind"] not in ("input", "result")]
