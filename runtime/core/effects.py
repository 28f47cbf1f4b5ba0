"""What the core asks an engine to do. Effects are plain data, so they can be stored or sent elsewhere."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from agentrun.schemas.call import Call
from agentrun.schemas.messages import Message
from agentrun.schemas.result import CallRecord, Question
from agentrun.schemas.settings import ModelSettings
from agentrun.schemas.values import JsonObject, Position


class HistoryMessage(dict[str, Any]):
    """A message in a Loop's history. It never changes, so what it parses to is kept for the later turns."""

    parsed: Message | None = None
    settled: Any = None
    """What the turns from here on were composed to. Only the context's layout looks inside."""


@dataclass(slots=True)
class RunActivity:
    """Call a Tool's function, with its retries."""

    key: str
    plan: str
    """The address of the plan whose Tool this is."""
    call: Call
    scoped: JsonObject
    secrets: tuple[tuple[Position, str], ...] = ()
    """The parameters that are still names, to be read from the environment."""
    retries: int = 0
    timeout: float | None = None
    once: bool = False
    serial: str | None = None
    """Activities that share this run one at a time."""
    written: tuple[str, str] | None = None
    """For a `_once` Call: digests of it as it is written, and of its item. They outlast a change of its key."""
    callers: tuple[str, ...] = ()
    """The plans that delegated to its own."""
    partition: dict[str, str] = field(default_factory=dict)

    @property
    def plans(self) -> tuple[str, ...]:
        return (*self.callers, self.plan)


@dataclass(slots=True)
class AskLatent:
    """Have a model give one latent Call's result. The engine may pack it with others."""

    key: str
    plans: tuple[str, ...]
    """The Tool's plan, last, after those that delegated to it."""
    call: Call
    scoped: JsonObject
    model: ModelSettings | None = None
    alternatives: tuple[str, ...] = ()
    order: tuple[int, ...] = ()
    retries: int = 0
    timeout: float | None = None
    left_out: tuple[str, ...] = ()
    """The plan's messages that aren't loaded for it, by name."""
    declining: tuple[str, str] | None = None
    """If the model may decline: the output path of a result, and the one named `failed`."""
    instructions: str | None = None
    """The plan's, if they come from its input."""
    partition: dict[str, str] = field(default_factory=dict)
    """Whose run it is. Calls that differ in this never share a pack."""


@dataclass(slots=True)
class UseCache:
    """Look for the result of a delegate that has `_cache`, or keep it. A hit is an Outcome with `saved` set."""

    key: str
    plans: tuple[str, ...]
    call: Call
    scoped: JsonObject
    model: ModelSettings | None = None
    result: JsonObject | None = None
    """The Outcome to keep, once the delegate has run."""
    partition: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class TakeTurn:
    """Compose a Request and stream its Solution. It reports Progress, and its outcome's value is a TurnResult."""

    key: str
    plans: tuple[str, ...]
    turn: int
    opening: list[JsonObject]
    """Data messages with the values from before the history."""
    history: list[JsonObject] = field(default_factory=list)
    data: list[JsonObject] = field(default_factory=list)
    """Data messages with the values as they are now."""
    request: JsonObject = field(default_factory=dict)
    """The fields of the `request` message."""
    model: ModelSettings | None = None
    parent: str | None = None
    loop: str = ""
    """What the ids of its Calls begin with, which tells Loops apart."""
    asked: list[tuple[int, str]] = field(default_factory=list)
    """The names that `std.load` was given, each with its turn."""
    memo: JsonObject = field(default_factory=dict)
    """What the loader has sent, and how far compaction has gone."""
    counted: list[int] | None = None
    """The last request's tokens, as estimated and as the provider counted them."""
    partition: dict[str, str] = field(default_factory=dict)
    is_alone: bool = False
    """No Call will run and no turn will follow, so the model can't fetch what is left out."""
    instructions: str | None = None
    """The plan's, if they come from its input."""

    said_at: int | None = None
    """In a session, the turn that began with this run's input. The history shows that, and the opening doesn't."""


@dataclass(slots=True)
class AskPerson:
    """Put a question to a person. An approval's outcome is any changed parameters, and a question's the answer."""

    key: str
    plan: str
    question: Question
    need: Literal["always", "if_risky", "if_confirming"] = "always"
    """Without a need, it is approved at once, unless a `confirm` function is there to ask."""
    subject: str = ""
    """The key of the effect that is being approved."""


@dataclass(slots=True)
class CallHook:
    """Run one Act's hook on a Call. Its outcome is a rejection, or has a HookResult as its value."""

    key: str
    hook: Literal["before_call", "after_call"]
    plan: str
    act: int
    """Its place in that plan's context."""
    tool_plan: str
    """The Call's own plan, which may be a delegate of the Act's."""
    call: Call
    result: JsonObject | None = None
    """For `after_call`, the Call's Outcome."""
    subject: str = ""
    """For `before_call`, the key of the effect that is being guarded."""


@dataclass(slots=True)
class TurnHook:
    """Run the `after_turn` hooks of a plan's Acts."""

    key: str
    plan: str
    turn: int
    loop: str
    solution: JsonObject
    calls: list[CallRecord]
    problem: str | None
    first_turn: int = 1


@dataclass(slots=True)
class Sleep:
    """Wait, as for `std.sleep` or between a delegate's attempts."""

    key: str
    seconds: float
    fails: bool = False
    """Whether it is a time-out, whose end is a failure that a resume may try again."""
    since: float | None = None
    """The time from which its seconds count, if that isn't when it is performed."""

    def left_at(self, now: float) -> float:
        return (
            self.seconds if self.since is None else min(max(self.since + self.seconds - now, 0), self.seconds)
        )


@dataclass(slots=True)
class Stall:
    """A Loop is repeating itself. This fails, unless the run was resumed after failing here."""

    key: str
    cause: str


Effect: TypeAlias = (
    RunActivity | AskLatent | UseCache | TakeTurn | AskPerson | CallHook | TurnHook | Sleep | Stall
)


@dataclass(slots=True)
class Cancel:
    """These effects' outcomes are no longer wanted."""

    keys: tuple[str, ...]


@dataclass(slots=True)
class Verdict:
    """What became of some outcomes.

    A failure that was `handled` is final, and one that was `reopened` is being tried again by a resume.
    A `useless` result failed its Call.
    """

    keys: tuple[str, ...]
    verdict: Literal["handled", "reopened", "useless"]


@dataclass(slots=True)
class Notice:
    """A warning for whoever runs the plan."""

    text: str
