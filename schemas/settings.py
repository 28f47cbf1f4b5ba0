"""Model settings, limits and usage."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from agentrun.schemas.base import Frozen

_FOR_ANY_MODEL = {"temperature", "top_p", "seed", "max_tokens", "thinking", "timeout"}
_FOR_ONE_PROVIDER = {"base_url", "api_key_env"}
_FOR_ONE_SERVER = {"headers", "extra_body", "api"}
_FOR_ONE_MODEL = {"fallback", "price", "window"}


class Price(Frozen):
    """What a model costs, in dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    """By default, the same as `input`."""
    cache_write: NonNegativeFloat | None = None
    """By default, the same as `input`."""

    def of(self, usage: "Usage") -> float:
        read, written = usage.cache_read_tokens, usage.cache_write_tokens
        return (
            max(usage.input_tokens - read - written, 0) * self.input
            + read * (self.input if self.cache_read is None else self.cache_read)
            + written * (self.input if self.cache_write is None else self.cache_write)
            + usage.output_tokens * self.output
        ) / 1_000_000


class ModelSettings(Frozen):
    """A model's name, how it is reached, and how it is to answer."""

    name: str
    """`provider:name`, such as `openai:gpt-6.1-terra`."""
    temperature: NonNegativeFloat | None = None
    top_p: Annotated[float, Field(ge=0, le=1)] | None = None
    seed: int | None = None
    max_tokens: PositiveInt | None = None
    """The most tokens that one reply may have."""
    thinking: Literal["none", "low", "medium", "high"] | NonNegativeInt | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    """The environment variable that holds the API key."""
    headers: dict[str, str] | None = None
    """HTTP headers for every request. A value may be `†secret.NAME`, alone or after a word such as `Bearer`."""
    extra_body: dict[str, Any] | None = None
    """Merged into the body of every request, as it is."""
    api: Literal["chat", "responses"] | None = None
    """Which of OpenAI's APIs to use. By default Chat Completions, unless the model needs Responses."""
    price: Price | None = None
    """Dollars for a million tokens, in place of the listed price."""
    window: PositiveInt | None = None
    """The model's context window in tokens, in place of the listed one."""
    timeout: PositiveFloat | None = None
    """Seconds that one request may take."""
    fallback: "str | ModelSettings | None" = None
    """The model to ask when this one can't answer."""

    def __hash__(self) -> int:
        return hash((self.name, self.base_url))  # The mappings among the settings have no hash.

    @classmethod
    def of(cls, model: "str | ModelSettings") -> "ModelSettings":
        return cls(name=model) if isinstance(model, str) else model

    def in_place_of(self, planned: "ModelSettings | None") -> "ModelSettings":
        """This model with a plan's general settings, but its address and key only for the same provider."""
        if planned is None:
            return self
        kept = set(_FOR_ANY_MODEL)
        if planned.provider == self.provider:
            kept |= _FOR_ONE_PROVIDER
            kept |= _FOR_ONE_SERVER if self.base_url in (None, planned.base_url) else set()
            kept |= _FOR_ONE_MODEL if planned.name == self.name else set()
        return self.model_copy(
            update={key: getattr(planned, key) for key in kept if getattr(self, key) is None}
        )

    def with_fallbacks(self) -> list["ModelSettings"]:
        return [self, *(self.of(self.fallback).with_fallbacks() if self.fallback else ())]

    @property
    def provider(self) -> str:
        return self.name.partition(":")[0]

    @property
    def model(self) -> str:
        return self.name.partition(":")[2]


class Limits(Frozen):
    turns: PositiveInt = 25
    """Turns of one Loop."""
    depth: Annotated[int, Field(ge=0, le=200)] = 8
    """Delegates inside delegates."""
    batch: PositiveInt | None = None
    """Latent Calls in one request: 10 by default, and 1 for `local:` models."""
    concurrency: PositiveInt = 64
    """Activities at once."""
    requests: PositiveInt = 8
    """Model requests at once."""
    tokens: NonNegativeInt | None = None
    """A budget of input and output tokens."""
    cost: NonNegativeFloat | None = None
    """A budget in dollars."""
    seconds: NonNegativeFloat | None = None
    """A budget of time."""


class Window(Frozen):
    tokens: PositiveInt | None = None
    """The most tokens in one request. By default, the model's window."""
    cache: bool = True
    """Whether a turn only appends. Otherwise each shows one merged snapshot."""
    value_tokens: PositiveInt = 2000
    """A larger value is shown as a digest."""


class CacheSettings(Frozen):
    megabytes: PositiveFloat = 1000
    """The most that the store's cache may hold. Past it, the entries that were used longest ago go."""


class ClassifierSettings(Frozen):
    file: str
    """What `agentrun distill` wrote."""
    check: Annotated[float, Field(ge=0, le=1)] = 0
    """The share of the Calls that it is sure of which go to the model all the same, to look for drift."""


def _is_zero(count: float) -> bool:
    return count == 0


class Usage(Frozen):
    requests: int = 0
    input_tokens: int = 0
    """Cached ones included."""
    output_tokens: int = 0
    """Thinking included."""
    thinking_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = 0.0
    """Dollars, or None where a price is unknown."""
    cache_hits: int = Field(default=0, exclude_if=_is_zero)
    """Calls that were answered from the cache. As JSON, this and the next two are left out while they are 0."""
    saved_tokens: int = Field(default=0, exclude_if=_is_zero)
    saved_cost: float = Field(default=0.0, exclude_if=_is_zero)
    """What those Calls cost when they were made, as far as it is known."""

    def __add__(self, other: Self) -> Self:
        theirs = vars(other)
        counts = {name: count + theirs[name] for name, count in vars(self).items() if name != "cost"}
        cost = None if self.cost is None or other.cost is None else self.cost + other.cost
        return type(self)(**counts, cost=cost)

    @classmethod
    def of_cache_hit(cls, saved: dict[str, Any]) -> Self:
        """From an Outcome's `saved`."""
        return cls(cache_hits=1, saved_tokens=saved.get("tokens", 0), saved_cost=saved.get("cost", 0))

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens
