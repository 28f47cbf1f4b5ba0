"""The provider: it connects, picks an API, sends a request, and adapts to what the server refuses."""

import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Final
from urllib.parse import quote, unquote

from pydantic_core import to_json

from agentrun.runtime.models.adapter import thinking_level
from agentrun.runtime.models.dialects.rules import COMPATIBLE, GRAMMAR, OPENAI, Dialect
from agentrun.runtime.models.endpoint import Endpoint, is_private
from agentrun.runtime.models.faults import Fault
from agentrun.runtime.models.openai import traits
from agentrun.runtime.models.openai.address import Address, Api
from agentrun.runtime.models.openai.caching import cache_parameters
from agentrun.runtime.models.openai.chat import ChatReader, chat_body
from agentrun.runtime.models.openai.effort import effort_for, refused_efforts
from agentrun.runtime.models.openai.events import NotTheApi, events_in
from agentrun.runtime.models.openai.reasoning import ReasoningCache
from agentrun.runtime.models.openai.responses import ResponsesReader, responses_body
from agentrun.runtime.models.remote import Attempt, Remote, timeout_of, without_nulls
from agentrun.runtime.support.tls import trusted_authorities
from agentrun.schemas.model import Chunk, Finish, ModelError
from agentrun.schemas.settings import ModelSettings, Usage
from agentrun.schemas.values import Json, JsonObject

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_NEEDS_RESPONSES: Final = (
    r"v1/responses|responses api|not a chat model|chatCompletion operation does not work"
)
_EXTRAS: Final = {
    "stream_options": "stream_options|include_usage",
    "prompt_cache_key": "prompt_cache_key",
    "prompt_cache_options": "prompt_cache_(options|breakpoint)",
    "cache_control": "cache_control",
    "include": r"encrypted.content|items are not persisted|without its required|\binclude\W+(is|param)",
    "summary": r"reasoning.summar",
}
"""What a request can do without and no setting asks for, each with a pattern for the errors that name it."""


@dataclass(frozen=True, slots=True)
class Connection:
    """The SDK's client, and where it sends requests."""

    client: "AsyncOpenAI"
    endpoint: Endpoint
    address: Address


class OpenAI(Remote[Connection]):
    """The provider for OpenAI and for compatible servers, through OpenAI's SDK.

    Besides parameters, `Attempt.refused` may name an API, `json_object` or a level of thinking.
    """

    vendor = "openai"
    key_variables: ClassVar[tuple[str, ...]] = ("OPENAI_API_KEY",)
    url_variable = "OPENAI_BASE_URL"
    token_variable: ClassVar[str] = "AZURE_OPENAI_AD_TOKEN"
    """The variable whose value Azure takes as a bearer token, where it takes any other as an `api-key`."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self._reasoning = ReasoningCache()
        self._is_strict = False
        """Whether a server that seemed self-hosted has refused a schema, as a proxy for OpenAI would."""
        self._has_answered = False
        if settings.api:
            self.if_unknown += f", and whether `api` should be `{settings.api}`"

    def connect(self, endpoint: Endpoint) -> Connection:
        from openai import AsyncAzureOpenAI, AsyncOpenAI, DefaultAsyncHttpxClient

        address = self._address(endpoint.url)
        options: dict[str, Any] = {
            "base_url": address.base,
            "default_query": address.query,
            "max_retries": 0,
            "timeout": timeout_of(endpoint),
            "http_client": DefaultAsyncHttpxClient(verify=trusted_authorities()),
        }
        # Without a key of some kind, the SDK would look for one in the environment.
        key = endpoint.key or "none"
        if address.deployment is None:
            return Connection(AsyncOpenAI(api_key=key, **options), endpoint, address)
        is_token = endpoint.variable == self.token_variable or not endpoint.key
        options["azure_ad_token" if is_token else "api_key"] = key
        return Connection(
            AsyncAzureOpenAI(api_version=address.query["api-version"], **options), endpoint, address
        )

    async def disconnect(self, connection: Connection) -> None:
        await connection.client.close()

    @property
    def is_self_hosted(self) -> bool:
        """Whether the server is on a private network and runs the model itself.

        It may instead be a proxy for a hosted service, which then shows in the model's name.
        """
        is_nearby = is_private(self.url(self.settings))
        return is_nearby and not traits.is_hosted(self.settings.model) and self.listing is None

    def needs_key(self, endpoint: Endpoint) -> bool:
        return self._is_openai(endpoint)

    def shows_schema(self, endpoint: Endpoint) -> bool:
        return self._is_openai(endpoint)

    def dialect(self, endpoint: Endpoint) -> Dialect:
        if self.is_self_hosted and not self._is_strict:
            return GRAMMAR
        return (
            OPENAI if self._is_openai(endpoint) and not self.settings.model.startswith("ft:") else COMPATIBLE
        )

    def try_stricter(self, attempt: Attempt) -> bool:
        self._is_strict = True
        return attempt.dialect is GRAMMAR and self.settings.provider == "openai"

    def reads_max_tokens(self, address: Address) -> bool:
        """Whether the cap goes by its older name. Some servers ignore the newer one, and OpenAI refuses the older."""
        is_openai = address.is_at("api.openai.com") or address.is_at("azure.com") or address.deployment
        return not (is_openai or traits.is_openais(self.settings.model))

    async def exchange(self, connection: Connection, attempt: Attempt) -> AsyncGenerator[Chunk, None]:
        import openai

        api = self._api(attempt, connection.address)
        reader = ChatReader() if api == "chat" else ResponsesReader(attempt, self._reasoning)
        try:
            # The SDK's `create` sends the same, after walking every message for its types, twice.
            stream = await connection.client.post(
                connection.address.path(api),
                content=to_json(self._body(attempt, api, connection.address)),
                options={"headers": _headers(connection.endpoint)},
                cast_to=object,
                stream=True,
                stream_cls=openai.AsyncStream[Json],
            )
            async with stream, aclosing(events_in(stream.response.aiter_bytes())) as events:
                async for event in events:
                    self._has_answered = True
                    for chunk in reader.read(event):
                        yield chunk
            for chunk in reader.end():
                yield chunk
        except openai.APIConnectionError as error:
            raise error.__cause__ or ConnectionError(error.message) from None
        except openai.APIStatusError as error:
            fault = Fault(error.status_code, error.body, error.response.headers)
            if fault.status != 400 or not fault.is_about("filter"):
                raise fault from None
            yield Usage()
            yield Finish("refusal", "content_filter")
        except NotTheApi as page:
            raise self._not_the_api(str(page), connection.endpoint) from None

    async def vectors(self, connection: Connection, texts: Sequence[str], is_query: bool) -> Json:
        import openai

        try:
            reply = await connection.client.embeddings.create(
                model=connection.address.deployment or self.settings.model,
                input=list(texts),
                extra_headers=_headers(connection.endpoint),
                extra_body=self.settings.extra_body,
            )
            return [each.embedding for each in sorted(reply.data, key=lambda each: each.index or 0)]
        except openai.APIConnectionError as error:
            raise error.__cause__ or ConnectionError(error.message) from None
        except openai.APIStatusError as error:
            raise Fault(error.status_code, error.body, error.response.headers) from None
        except (AttributeError, ValueError):  # The body isn't the API's, as when it is a web page.
            return None

    def _address(self, url: str | None) -> Address:
        return Address.of(url, quote(self.settings.model, safe=""))

    def _is_openai(self, endpoint: Endpoint) -> bool:
        return self._address(endpoint.url).is_at("api.openai.com")

    def _api(self, attempt: Attempt, address: Address) -> Api:
        if attempt.settings.api:
            return attempt.settings.api
        is_likely = address.api == "responses" or traits.needs_responses(self.settings.model)
        is_wanted = is_likely or "chat" in attempt.refused
        return "responses" if is_wanted and "responses" not in attempt.refused else "chat"

    def _cap(self, attempt: Attempt, address: Address) -> str:
        names = ["max_completion_tokens", "max_tokens"]
        first, second = reversed(names) if self.reads_max_tokens(address) else names
        return second if "cap" in attempt.refused else first

    def _body(self, attempt: Attempt, api: Api, address: Address) -> JsonObject:
        effort = self._effort(attempt)
        body = {"model": self.settings.model, "stream": True} | self._sampling(attempt, effort)
        if api == "chat":
            body |= chat_body(attempt, effort, self._cap(attempt, address))
        else:
            body |= responses_body(attempt, effort, self._reasoning)
            if address.deployment:
                body["model"] = unquote(address.deployment)
            if attempt.settings.seed is not None:
                self.drop("seed")
        if address.is_at("openrouter.ai") and attempt.lowered:
            body["provider"] = {"require_parameters": True}
        body |= cache_parameters(attempt) | dict.fromkeys(attempt.refused)
        return attempt.with_extra_body(without_nulls(body))

    def _effort(self, attempt: Attempt) -> str | None:
        effort, asked = effort_for(attempt), attempt.settings.thinking
        if effort is None and asked is not None and thinking_level(asked) != "none":
            self.drop("thinking")
        return effort

    def _sampling(self, attempt: Attempt, effort: str | None) -> JsonObject:
        sampling = without_nulls(
            {"temperature": attempt.settings.temperature, "top_p": attempt.settings.top_p}
        )
        if effort == "none" or not traits.reasons(self.settings.model):
            return sampling
        for setting in sampling:
            self.drop(setting)
        return {}

    def _adapt(self, fault: Fault, attempt: Attempt) -> bool:
        if refused := self._refused_in(fault, attempt) - attempt.refused:
            self._refused |= refused
            return True
        return super()._adapt(fault, attempt)

    def _refused_in(self, fault: Fault, attempt: Attempt) -> set[str]:
        """What the server objects to, of the things that only this provider sends."""
        api = self._api(attempt, self._address(self.url(attempt.settings)))
        if not (fault.blames_request or fault.status == 405):
            return set()
        if not attempt.settings.api and api == "chat" and fault.mentions(_NEEDS_RESPONSES):
            return {"chat"}
        if extras := {name for name, pattern in _EXTRAS.items() if fault.mentions(pattern)} - attempt.refused:
            return extras
        if not attempt.settings.api and api == "responses" and fault.status in (404, 405, 501):
            # A proxy may serve through Chat Completions a model that OpenAI doesn't.
            return set() if "chat" in attempt.refused or self._has_answered else {"responses"}
        # An error about `max_tokens` alone is about its value, and the other name might be ignored.
        if api == "chat" and attempt.settings.max_tokens and fault.mentions("max_completion_tokens"):
            return set() if fault.mentions("too large|at most|less than") else {"cap"}
        if not attempt.lowered and (
            fault.is_about("schema") or fault.mentions(r"json.(object|mode)|text\.format")
        ):
            return {"json_object"}
        if efforts := refused_efforts(fault, attempt):
            asked = f"`thinking: {attempt.settings.thinking}`"
            self.warn(
                f"{self.settings.name} doesn't take {asked}, so it gets the nearest level that it takes"
            )
        return efforts

    def _not_the_api(self, body: str, endpoint: Endpoint) -> ModelError:
        """The error for a body such as a web page. From a server that has answered before, it may pass."""
        title = re.search(r"<title>([^<]*)", body, re.IGNORECASE)
        what = "a web page" if body.startswith("<") else "plain text"
        said = endpoint.quote(" ".join((title[1] if title else body).split()))
        message = f"{self.settings.name}: {endpoint.place} sent {what} in place of a reply"
        remedy = f"check that `base_url` or {self.url_variable} is the address of the API"
        return ModelError(f"{message}; {remedy} ({said})", "passing" if self._has_answered else "fatal")


def _headers(endpoint: Endpoint) -> dict[str, Any]:
    from openai import omit

    # Where a header of the user's is the credential, a server may object to the placeholder key.
    unsent = {"authorization": omit} if endpoint.headers and not endpoint.key else {}
    return unsent | {name.lower(): value for name, value in endpoint.headers}
