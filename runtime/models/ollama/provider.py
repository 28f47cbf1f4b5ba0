"""The provider: it settles the window, and keeps the server from dropping input."""

import os
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from typing import ClassVar, Final

import anyio
import httpx2

from agentrun.runtime.models.dialects.rules import GRAMMAR, Dialect
from agentrun.runtime.models.endpoint import Endpoint
from agentrun.runtime.models.faults import Fault
from agentrun.runtime.models.ollama.chat import WINDOW_FULL, chat, chat_body
from agentrun.runtime.models.ollama.compatible import OllamaCompatible
from agentrun.runtime.models.ollama.server import HEEDS_TRUNCATE_SINCE, NoOwnApi, Served, address_of, body_of
from agentrun.runtime.models.remote import IMAGES, Attempt, Remote, timeout_of
from agentrun.runtime.support.tls import trusted_authorities
from agentrun.runtime.support.tokens import count_request
from agentrun.schemas.model import Chunk, Finish, ModelError
from agentrun.schemas.request import Request
from agentrun.schemas.settings import ModelSettings, Usage
from agentrun.schemas.values import Json, JsonObject

_DEFAULT_WINDOW: Final = 8192
_LEAST_SERVER_DEFAULT: Final = 4096
_ROOM_TO_GROW: Final = 1.25
_TEMPLATE_TOKENS: Final = 8
"""What a chat template adds to each message, at most."""


class Ollama(Remote[httpx2.AsyncClient]):
    """The provider for an Ollama server. One that lacks Ollama's own API is asked through Chat Completions."""

    vendor = "ollama"
    key_variables = ("OLLAMA_API_KEY",)
    url_variable = "OLLAMA_HOST"
    media_types: ClassVar[tuple[str, ...]] = IMAGES
    if_unreachable = "start it with `ollama serve`, or set OLLAMA_HOST"

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self.if_unknown = f"get it with `ollama pull {settings.model}`"
        self._compatible = OllamaCompatible(settings, self.url(settings))
        self._compatible.if_unknown = self.if_unknown
        self._has_own_api = True
        self._served: Served | None = None
        self._asking = anyio.Lock()
        self._chosen_window = _chosen_window(settings)
        self._num_ctx = self._chosen_window or _DEFAULT_WINDOW
        """The window that the server is asked for. Each change makes it load the model again."""

    def url(self, settings: ModelSettings) -> str:
        return address_of(super().url(settings) or "")

    def connect(self, endpoint: Endpoint) -> httpx2.AsyncClient:
        headers = httpx2.Headers({"content-type": "application/json"})
        headers.update({"authorization": f"Bearer {endpoint.key}"} if endpoint.key else {})
        headers.update(dict(endpoint.headers))
        return httpx2.AsyncClient(
            base_url=endpoint.url or "",
            headers=headers,
            timeout=timeout_of(endpoint),
            verify=trusted_authorities(),
            follow_redirects=True,
        )

    async def disconnect(self, client: httpx2.AsyncClient) -> None:
        await client.aclose()

    async def aclose(self) -> None:
        await super().aclose()
        await self._compatible.aclose()

    def dialect(self, endpoint: Endpoint) -> Dialect:
        return GRAMMAR

    def shows_schema(self, endpoint: Endpoint) -> bool:
        return False

    @property
    def window(self) -> int:
        """The window to plan for, which is never more than the server has."""
        default = _DEFAULT_WINDOW if self._has_own_api else _LEAST_SERVER_DEFAULT
        return min(self._chosen_window or default, self._num_ctx)

    @property
    def is_self_hosted(self) -> bool:
        return self._compatible.is_self_hosted

    @property
    def listing(self) -> None:
        return None

    @property
    def priced(self) -> bool:
        return True

    def cost(self, usage: Usage | None) -> float:
        return 0.0

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        self.check_attachments(request, self.media_types)
        if self._has_own_api:
            with suppress(NoOwnApi):
                async with aclosing(super().stream(request)) as chunks:
                    async for chunk in chunks:
                        yield chunk
                return
            self._has_own_api = False
        async with aclosing(self._compatible.stream(request)) as chunks:
            async for chunk in chunks:
                self.warn(
                    f"{self.settings.name} is asked through `/v1`, since its server lacks Ollama's own API. "
                    "There Ollama cuts a long prompt without saying so; for another server, use `openai:`"
                )
                yield chunk

    async def exchange(self, client: httpx2.AsyncClient, attempt: Attempt) -> AsyncGenerator[Chunk, None]:
        served = self._served or await self._meet(client)
        if served.is_blind and attempt.request.attachments:  # The server would answer without them.
            raise Fault(400, "the model has no vision; choose one that has")
        self._grow_for(attempt.request, served)
        body = chat_body(attempt, self._num_ctx)
        try:
            if not served.heeds_truncate:
                await self._keep_within_window(client, body)
            async with aclosing(chat(client, body)) as chunks:
                async for chunk in chunks:
                    if chunk == Finish("length", WINDOW_FULL):
                        self.warn(f"{self.settings.name}: a reply filled {self._no_room(served)}")
                    yield chunk
        except Fault as fault:
            if fault.is_about("length"):
                message = f"{self.settings.name}: the request is too long for {self._no_room(served)}"
                raise ModelError(message, "too_long") from None
            if fault.mentions("requires more system memory"):
                cause = f"doesn't fit in the server's memory with a window of {self._num_ctx:,} tokens"
                message = f"{self.settings.name} {cause}; lower `window`, or choose a smaller model"
                raise ModelError(message, "fatal") from None
            raise

    async def vectors(self, client: httpx2.AsyncClient, texts: Sequence[str], is_query: bool) -> Json:
        body = {"model": self.settings.model, "input": list(texts)} | (self.settings.extra_body or {})
        response = await client.post("/api/embed", json=body)
        if response.is_error:
            raise Fault(response.status_code, body_of(response), response.headers)
        return found.get("embeddings") if isinstance(found := body_of(response), dict) else None

    async def _meet(self, client: httpx2.AsyncClient) -> Served:
        """Ask the server about the model, once, and settle the window."""
        async with self._asking:
            if self._served:
                return self._served
            served, name = await Served.ask(client, self.settings.model), self.settings.name
            wanted = self._chosen_window or served.own_window or _DEFAULT_WINDOW
            self._served, self._num_ctx = served, min(wanted, served.longest_window or wanted)
        if self._chosen_window and self._num_ctx < wanted:
            self.warn(f"{name} holds only {self._num_ctx:,} tokens, so that is its window, not {wanted:,}")
        if not served.heeds_truncate:
            since = ".".join(map(str, HEEDS_TRUNCATE_SINCE))
            self.warn(f"{name}: Ollama before {since} must read each long prompt twice; update it")
        return served

    def _grow_for(self, request: Request, served: Served) -> None:
        """Double a default window that the request is past, as a plan's own `window.tokens` allows it to be."""
        if self._chosen_window or served.own_window or (size := count_request(request)) <= _DEFAULT_WINDOW:
            return
        while self._num_ctx < size * _ROOM_TO_GROW:
            self._num_ctx *= 2
        self._num_ctx = min(self._num_ctx, served.longest_window or self._num_ctx)

    async def _keep_within_window(self, client: httpx2.AsyncClient, body: JsonObject) -> None:
        """Do the work of `truncate` and `shift` for a server that ignores them, and cap the reply in `body`.

        Such a server drops whole messages unseen. But as one message, a prompt that it cuts fills the window.
        """
        messages, options = body["messages"], body["options"]
        text = "\n\n".join(message["content"] for message in messages)
        images = [image for message in messages for image in message.get("images", ())]
        tokens = len(text.encode(errors="replace"))  # No token is shorter than a byte.
        if images or tokens > self._num_ctx / 2:
            whole = [{"role": "user", "content": text, "images": images}]
            counting = body | {"messages": whole, "options": options | {"num_predict": 1}}
            counts = [chunk async for chunk in chat(client, counting) if isinstance(chunk, Usage)]
            tokens = counts[0].input_tokens if counts else tokens
        if (room := self._num_ctx - tokens - _TEMPLATE_TOKENS * len(messages)) <= 0:
            raise Fault(400, "the input length exceeds the context length")
        options["num_predict"] = min(room, options.get("num_predict", room))

    def _no_room(self, served: Served) -> str:
        """The end of a message that the window is too small, with the remedy."""
        is_longest = self._num_ctx == served.longest_window
        remedy = "choose a model that holds more" if is_longest else "raise the model's `window` setting"
        return f"its window of {self._num_ctx:,} tokens; {remedy}"


def _chosen_window(settings: ModelSettings) -> int | None:
    """The window that the user has asked for. `extra_body` comes first, since the server gets it as it is."""
    options = (settings.extra_body or {}).get("options")
    passed_on = options.get("num_ctx") if isinstance(options, dict) else None
    for choice in (passed_on, settings.window, os.environ.get("OLLAMA_CONTEXT_LENGTH")):
        if (digits := str(choice).strip(" \"'")).isdecimal() and int(digits):
            return int(digits)
    return None
