"""A model behind an SDK: everything about one attempt that is the same for all providers."""

import os
from abc import abstractmethod
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, Generic, TypeVar

import anyio
import httpx2

from agentrun.runtime.models.adapter import Adapter, thinking_level
from agentrun.runtime.models.conversation import Conversation
from agentrun.runtime.models.dialects.lower import Lowered, lower
from agentrun.runtime.models.dialects.prompt import as_instruction
from agentrun.runtime.models.dialects.rules import Dialect
from agentrun.runtime.models.endpoint import Endpoint, address_in
from agentrun.runtime.models.faults import Fault
from agentrun.runtime.models.prices import Listing, listing_of, window_of_family
from agentrun.runtime.support.extras import needs_extra
from agentrun.runtime.support.proxies import proxy_problem
from agentrun.schemas.model import Chunk, Finish, ModelError
from agentrun.schemas.request import Request
from agentrun.schemas.settings import ModelSettings, Usage
from agentrun.schemas.values import Json, JsonObject, merge, to_compact_json

Client = TypeVar("Client")

IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
PDF = "application/pdf"


@dataclass(frozen=True, slots=True)
class Attempt:
    """One try at a request, with its settings, messages and schema prepared for the provider."""

    request: Request
    settings: ModelSettings
    conversation: Conversation
    dialect: Dialect
    lowered: Lowered | None
    """The schema to enforce, or None when it is in the prompt instead."""
    refused: frozenset[str]
    """Parameters that the server has turned down before."""

    def with_extra_body(self, body: JsonObject) -> JsonObject:
        """A request's body with the `extra_body` setting merged over it. Objects merge, and all else replaces."""
        merged: JsonObject = merge(body, self.settings.extra_body or {})
        return merged


class Remote(Adapter, Generic[Client]):
    """The base of the providers that are reached over HTTP.

    A subclass connects, names its schema dialect and sends one request. This class finds the key, lowers the
    schema, prices the usage, and tries again without whatever the server refuses.
    """

    vendor: ClassVar[str]
    """The provider's id in genai-prices."""
    key_variables: ClassVar[tuple[str, ...]]
    url_variable: ClassVar[str]
    media_types: ClassVar[tuple[str, ...]] = (*IMAGES, PDF)
    dispensable: ClassVar[dict[str, str]] = {
        "temperature": "temperature",
        "top_p": "top_?p",
        "seed": "seed",
        "thinking": "reasoning|think|effort",
    }
    """The parameters that a request can do without, each with a pattern for the errors that name it."""
    if_unreachable = "check the network and `base_url`, or start the server"
    if_unknown = "check the model's name and `base_url`"

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self._clients: dict[Endpoint, Client] = {}
        self._connecting = anyio.Lock()
        self._reached = False
        self._refused: frozenset[str] = frozenset()
        self._refused_schemas: set[str] = set()

    @abstractmethod
    def connect(self, endpoint: Endpoint) -> Client:
        """Import the SDK and make its client."""

    @abstractmethod
    async def disconnect(self, client: Client, /) -> None: ...

    @abstractmethod
    def dialect(self, endpoint: Endpoint) -> Dialect: ...

    @abstractmethod
    def exchange(self, client: Client, attempt: Attempt, /) -> AsyncGenerator[Chunk, None]:
        """Send one request. An error from the server is raised as a Fault, and one from httpx as it is."""

    async def vectors(self, client: Client, texts: Sequence[str], is_query: bool, /) -> Json:
        """Ask for the embeddings of some texts. Errors are raised as in `exchange`."""
        raise ModelError(f"{self.settings.name}: this provider has no embedding models", "fatal")

    def url(self, settings: ModelSettings) -> str | None:
        return address_in(settings, set()) or os.environ.get(self.url_variable) or None

    def needs_key(self, endpoint: Endpoint) -> bool:
        return endpoint.url is None

    def shows_schema(self, endpoint: Endpoint) -> bool:
        """Whether the provider shows the model the schema that it enforces."""
        return True

    def try_stricter(self, attempt: Attempt) -> bool:
        """Change to a stricter dialect after a schema was refused. False if there is none."""
        return False

    def least_thinking(self) -> tuple[str, ...]:
        """What `thinking: none` may become, lowest first. Each is tried once the server has refused the one before."""
        return ("none",)

    def thinking_for_none(self, attempt: Attempt) -> str:
        return next(level for level in self.least_thinking() if f"thinking {level}" not in attempt.refused)

    @property
    def listing(self) -> Listing | None:
        return listing_of(self.settings.model, self.vendor, self.url(self.settings))

    @property
    def window(self) -> int:
        known = self.settings.window or (self.listing and self.listing.window)
        return known or window_of_family(self.settings.model) or super().window

    @property
    def revision(self) -> str:
        return self.url(self.settings) or ""

    @property
    def priced(self) -> bool:
        return self.listing is not None

    def cost(self, usage: Usage | None) -> float | None:
        return self.listing.cost(usage) if self.listing and usage else None

    async def aclose(self) -> None:
        while self._clients:
            await self.disconnect(self._clients.popitem()[1])

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        settings = self.settings_for(request)
        self.check_attachments(request, self.media_types)
        endpoint = self._endpoint(settings)
        client = self._clients.get(endpoint) or await self._connect(endpoint)
        while True:
            attempt, begun = self._attempt(request, settings, endpoint), False
            try:
                async with aclosing(self._reply(client, attempt)) as chunks:
                    async for chunk in chunks:
                        begun = self._reached = True
                        yield chunk
                return
            except Fault as fault:
                self._reached = True
                if begun or not self._adapt(fault, attempt):
                    raise endpoint.explain(fault, request, self.if_unknown) from None
            except (httpx2.HTTPError, OSError, ValueError) as error:
                raise self._lost(error, endpoint) from None

    async def embed(self, texts: Sequence[str], *, is_query: bool) -> Json:
        """Make one attempt at a vector for each text."""
        endpoint = self._endpoint(self.settings)
        client = await self._connect(endpoint)
        try:
            with anyio.fail_after(self.settings.timeout):
                return await self.vectors(client, texts, is_query)
        except Fault as fault:
            self._reached = True
            raise endpoint.explain(fault, Request(), self.if_unknown) from None
        except (httpx2.HTTPError, OSError, ValueError) as error:
            raise self._lost(error, endpoint) from None

    def _endpoint(self, settings: ModelSettings) -> Endpoint:
        variables = (settings.api_key_env,) if settings.api_key_env else self.key_variables
        endpoint = Endpoint.of(settings, self.url(settings), variables)
        if not endpoint.key and (settings.api_key_env or (self.needs_key(endpoint) and not endpoint.secrets)):
            raise ModelError(f"{settings.name} needs an API key: set {endpoint.variable}", "fatal")
        return endpoint

    async def _connect(self, endpoint: Endpoint) -> Client:
        async with self._connecting:
            if endpoint not in self._clients:
                if problem := proxy_problem():
                    raise ModelError(f"{self.settings.name}: {problem}", "fatal")
                try:
                    # Importing an SDK takes a second or two, which running Calls shouldn't wait for.
                    self._clients[endpoint] = await anyio.to_thread.run_sync(self.connect, endpoint)
                    await anyio.to_thread.run_sync(lambda: self.listing)
                except ImportError:
                    raise ModelError(
                        needs_extra(self.settings.provider, self.settings.name), "fatal"
                    ) from None
        return self._clients[endpoint]

    def _attempt(self, request: Request, settings: ModelSettings, endpoint: Endpoint) -> Attempt:
        refused = self._refused_schemas and to_compact_json(request.schema) in self._refused_schemas
        dialect = self.dialect(endpoint)
        lowered = None if refused else lower(request.schema, dialect)
        if lowered is None:
            instruction = as_instruction(request.schema)
        else:
            instruction = "" if self.shows_schema(endpoint) else lowered.outline
        dropped = dict.fromkeys(self._refused & ModelSettings.model_fields.keys())
        conversation = Conversation.of(request, instruction)
        settings = settings.model_copy(update=dropped)
        return Attempt(request, settings, conversation, dialect, lowered, self._refused)

    async def _reply(self, client: Client, attempt: Attempt) -> AsyncGenerator[Chunk, None]:
        """The chunks of one exchange, put in order: Restore, the text, a priced Usage, Finish."""
        restore = attempt.lowered and attempt.lowered.restore
        usage: Usage | None = None
        finish: Finish | None = None
        priced = cache(self._priced)  # Looking up a price is slow, and most replies count their tokens once.
        try:
            async with aclosing(self.exchange(client, attempt)) as chunks:
                async for chunk in chunks:
                    if isinstance(chunk, Finish):
                        finish = chunk
                    elif isinstance(chunk, Usage):
                        if usage is None:  # A reply that is abandoned has still been paid for.
                            yield priced(chunk)
                        usage = chunk
                    else:
                        if restore:
                            yield restore
                            restore = None
                        yield chunk
        except (Fault, httpx2.HTTPError) as error:
            if finish is None or isinstance(error, Fault):
                if usage:
                    yield priced(usage)
                raise
        yield priced(usage or (None if finish else Usage()))
        if finish:
            yield finish

    def _priced(self, usage: Usage | None) -> Usage:
        return (usage or Usage()).model_copy(update={"requests": 1, "cost": self.cost(usage)})

    def _adapt(self, fault: Fault, attempt: Attempt) -> bool:
        """Give up whatever the server objects to, for good. False if there is nothing to give up."""
        if not fault.blames_request:
            return False
        if attempt.lowered and fault.is_about("schema"):
            if self.try_stricter(attempt):
                return True
            self._refused_schemas.add(to_compact_json(attempt.request.schema))
            self.warn_of_schema()
            return True
        for name, pattern in self.dispensable.items():
            sent = name not in attempt.refused and getattr(attempt.settings, name, True) is not None
            if sent and fault.status in (400, 422) and fault.mentions(pattern):
                if name == "thinking" and self._think_a_little(attempt):
                    return True
                self._refused |= {name}
                if name in ModelSettings.model_fields:
                    self.drop(name)
                return True
        return False

    def _think_a_little(self, attempt: Attempt) -> bool:
        """Step up from a refused `thinking: none`, since without the setting the default effort is paid for."""
        if attempt.settings.thinking is None or thinking_level(attempt.settings.thinking) != "none":
            return False
        if (level := self.thinking_for_none(attempt)) == self.least_thinking()[-1]:
            return False
        self._refused |= {f"thinking {level}"}
        return True

    def _lost(self, error: Exception, endpoint: Endpoint) -> ModelError:
        name, cause = self.settings.name, endpoint.quote(str(error) or type(error).__name__)
        if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout) and not self._reached:
            message = f"{name}: can't connect to {endpoint.place}; {self.if_unreachable} ({cause})"
            return ModelError(message, "fatal")
        return ModelError(f"{name}: the reply from {endpoint.place} was lost ({cause})")


def timeout_of(endpoint: Endpoint) -> httpx2.Timeout:
    return httpx2.Timeout(endpoint.patience, connect=10)


def without_nulls(body: JsonObject) -> JsonObject:
    return {key: value for key, value in body.items() if value is not None}
