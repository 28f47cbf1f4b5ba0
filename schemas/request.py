"""One model call, as handlers build it."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeAlias, TypedDict

from agentrun.schemas.definitions import definitions_of, embed
from agentrun.schemas.loader import Decision, Level
from agentrun.schemas.short import read_part
from agentrun.schemas.values import Json, JsonObject, Position

if TYPE_CHECKING:
    from agentrun.schemas.messages import Message

Purpose: TypeAlias = Literal["turn", "latent", "summary", "judge"]
Callback: TypeAlias = Callable[[Any], Any]

# A model writes properties in order, so this order is what makes it deliberate before it acts.
_PROTOCOL_ORDER = {"advisors": 1, "meta": 2, "calls": 3, "output": 4, "return": 4}


class ChatMessage(TypedDict):
    role: str
    content: str


@dataclass(frozen=True, slots=True)
class Attachment:
    """An image or a PDF. It belongs with the first message whose text mentions its `label`."""

    label: str
    media_type: str
    url: str
    """A base64 `data:` URL."""


class Change(NamedTuple):
    """What one handler did to a Request."""

    type: str
    added: int
    """How many messages."""
    origins: tuple[int | None, ...] | None
    """If it changed the messages that were there: where each one was before, or None for a new one."""
    schemas: tuple[JsonObject, JsonObject]
    configs: tuple[Mapping[str, Json], Mapping[str, Json]]
    """Each before and after."""
    authors: tuple[str, ...] = ()
    """If it only sent again what other handlers had made: the type behind each message."""


@dataclass(frozen=True, slots=True)
class ShortForm:
    """A reply's schema as a model is offered it: shorter than the one that the reply is checked against.

    `expand(position, value)` gives the pieces of the full form that one piece of the reply stands for. It is
    given each top-level property, after that property's own items or keys, and last the whole reply, at the
    empty position. A reply that is already in the full form passes through.
    """

    schema: JsonObject
    expand: Callable[[Position, Json], Iterable[tuple[Position, Json]]]


def empty_schema() -> JsonObject:
    return {"type": "object", "properties": {}, "required": [], "additionalProperties": False}


@dataclass(frozen=True)
class Request:
    """One request to a model, as handlers build it. It is immutable: each `with_` method returns a changed copy."""

    schema: JsonObject = field(default_factory=empty_schema)
    messages: tuple[ChatMessage, ...] = ()
    config: Mapping[str, Json] = field(default_factory=dict)
    """The model's `name` and settings."""
    context: tuple["Message", ...] = ()
    turn: int = 0
    """Counts from 1 in a Loop."""
    first_turn: int = field(default=1, repr=False, kw_only=True)
    """The turn in which its run began. In a session that is the first since the latest message."""
    purpose: Purpose = "turn"
    attachments: tuple[Attachment, ...] = ()
    callbacks: tuple[tuple[str, Callback], ...] = ()
    cache: bool = False
    """Whether later requests will begin with this one, so that a provider should cache it."""
    shared_messages: int = 0
    """How many of its first messages other requests have too, as in a batch. A provider should cache those."""
    data: Mapping[str, Json] = field(default_factory=dict)
    """In a turn, the global data by kind, as it is now."""
    decisions: tuple[Decision, ...] = ()
    partition: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False, kw_only=True)
    """In a turn, what its handlers get as `run.partition`."""
    changes: tuple[Change, ...] = field(default=(), repr=False, compare=False)
    """Filled in once all the handlers have run, as are the next three."""
    plans: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """The addresses of the plans whose handlers ran, with a delegate after its caller."""
    reviews: tuple[Callable[[JsonObject, "Request"], Awaitable[JsonObject]], ...] = field(
        default=(), repr=False, compare=False
    )
    """The Acts' `after_reply` hooks, in the order in which a reply passes through them."""
    short_form: ShortForm | None = field(default=None, repr=False, compare=False)
    is_short: bool = False
    """Whether the model takes the short form. The full form's wording is fixed, since recordings hold it."""
    counted: tuple[int, int, int] = field(default=(0, 0, 0), repr=False, compare=False)
    """The start and the end of a stretch of messages whose tokens are known, and those tokens."""

    def as_sent(self) -> Self:
        """The Request with the schema that the model is offered."""
        return self._with(schema=self.short_form.schema) if self.short_form else self

    def with_schema(self, schema: JsonObject) -> Self:
        return self._with(schema=schema)

    def with_property(self, name: str, schema: Json, *, required: bool = True) -> Self:
        """Ask for one more property of the Solution, or replace it. Short schemas and Python types work."""
        definitions = dict(definitions_of(self.schema))
        added = embed(read_part(schema, definitions), definitions)
        properties = {**self.schema.get("properties", {}), name: added}
        order = sorted(properties, key=lambda key: _PROTOCOL_ORDER.get(key, 0))
        needed = {*self.schema.get("required", ())} - {name} | ({name} if required else set())
        changed = {
            "properties": {key: properties[key] for key in order},
            "required": [key for key in order if key in needed],
        }
        return self.with_schema(self.schema | changed | ({"$defs": definitions} if definitions else {}))

    def with_messages(self, messages: Iterable[Mapping[str, Any]]) -> Self:
        """Replace all the messages."""
        return self._with(messages=tuple(_chat(item["role"], item["content"]) for item in messages))

    def with_text(self, text: str, role: str = "user") -> Self:
        return self._with(messages=(*self.messages, _chat(role, text)))

    def with_config(self, settings: Mapping[str, Json] | None = None, /, **named: Json) -> Self:
        return self._with(config=MappingProxyType({**self.config, **(settings or {}), **named}))

    def with_callback(self, path: str, function: Callback) -> Self:
        """Call a function with the value at a dotted path of the Solution, as soon as it has streamed in."""
        return self._with(callbacks=(*self.callbacks, (path, function)))

    def with_decision(self, name: str, level: Level, reason: str) -> Self:
        """Record how much of something was loaded and why, for `agentrun explain`."""
        return self._with(decisions=(*self.decisions, Decision(name, level, reason)))

    def with_attachment(self, attachment: Attachment) -> Self:
        if attachment in self.attachments:
            return self
        return self._with(attachments=(*self.attachments, attachment))

    def _with(self, **changes: object) -> Self:
        """Several times as fast as `dataclasses.replace`, and a turn makes a copy for each message."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **changes)
        return copy


def _chat(role: str, content: str) -> ChatMessage:
    if not isinstance(content, str):
        raise TypeError(f"a message's content must be text, not {type(content).__name__}")
    return {"role": role, "content": content}
