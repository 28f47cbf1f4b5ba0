"""`gemini:`: generateContent, on the Gemini API or Vertex AI."""

import os
import re
from base64 import b64decode
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, cast

import httpx2

from agentrun.runtime.models.adapter import thinking_level, thinking_tokens
from agentrun.runtime.models.conversation import base64_of
from agentrun.runtime.models.dialects.rules import GEMINI, Dialect
from agentrun.runtime.models.endpoint import Endpoint
from agentrun.runtime.models.faults import Fault
from agentrun.runtime.models.remote import PDF, Attempt, Remote, without_nulls
from agentrun.schemas.model import Chunk, Finish, ModelError, Thinking
from agentrun.schemas.request import Attachment
from agentrun.schemas.settings import Usage
from agentrun.schemas.values import Json, JsonObject

if TYPE_CHECKING:
    from google.genai import Client
    from google.genai.types import GenerateContentResponse

_REFUSAL = re.compile(r"SAFETY|RECITATION|BLOCKLIST|PROHIBITED_CONTENT|SPII|MODEL_ARMOR|LANGUAGE")
_LACKS_MINIMAL = re.compile(r"-pro|gemini-3\.7-flash(?!-lite)")
_ENDINGS = {
    "STOP": Finish(),
    "MAX_TOKENS": Finish("length"),
    "CONTINUATION": Finish("length", "CONTINUATION"),
}


class _Session(NamedTuple):
    """The SDK's client, and the HTTP client beneath it."""

    client: "Client"
    http: httpx2.AsyncClient
    """An HTTP client of our own: the SDK prefers aiohttp where that is installed, which fails in other ways."""


class Gemini(Remote[_Session]):
    """The provider for Gemini models, through Google's SDK."""

    vendor = "google"
    key_variables = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
    url_variable = "GOOGLE_GEMINI_BASE_URL"
    media_types = ("image/png", "image/jpeg", "image/webp", "image/heic", "image/heif", PDF)

    def needs_key(self, endpoint: Endpoint) -> bool:
        return endpoint.url is None and not _on_vertex()

    def connect(self, endpoint: Endpoint) -> _Session:
        from google.auth.exceptions import GoogleAuthError
        from google.genai import Client, types

        in_beta = re.search(r"latest|preview|exp", self.settings.model) and not _on_vertex()

        def add_headers(request: httpx2.Request) -> httpx2.Request:
            """The SDK's own option would add a second header where the case differs."""
            request.headers.update(endpoint.headers)
            return request

        http = httpx2.AsyncClient(follow_redirects=True, auth=add_headers)
        options = types.HttpOptions(
            base_url=endpoint.url,
            api_version="v1beta" if in_beta else None,
            timeout=int(endpoint.patience * 1000),
            httpx_async_client=http,
        )
        key = endpoint.key or (None if _on_vertex() else "none")
        try:
            return _Session(Client(api_key=key, http_options=options), http)
        except GoogleAuthError as error:
            raise self._no_credentials(error) from None
        except ValueError as error:
            raise ModelError(f"{self.settings.name}: {endpoint.quote(str(error))}", "fatal") from None

    async def disconnect(self, session: _Session) -> None:
        await session.http.aclose()
        session.client.close()

    def dialect(self, endpoint: Endpoint) -> Dialect:
        return GEMINI

    def least_thinking(self) -> tuple[str, ...]:
        if "gemini-2" in self.settings.model:
            return ("128",) if "-pro" in self.settings.model else ("0", "128")
        return ("low",) if _LACKS_MINIMAL.search(self.settings.model) else ("minimal", "low")

    async def exchange(self, session: _Session, attempt: Attempt) -> AsyncGenerator[Chunk, None]:
        from google.auth.exceptions import GoogleAuthError
        from google.genai import errors

        contents: Json = [
            {"role": "user" if turn.role == "user" else "model", "parts": list(map(_part, turn.parts))}
            for turn in attempt.conversation.turns
        ]
        config = _config(attempt, self._thinking(attempt))
        counts: JsonObject = {}
        reply_id = model = ""
        try:
            responses = await session.client.aio.models.generate_content_stream(
                model=attempt.settings.model, contents=contents, config=config
            )
            async with aclosing(cast("AsyncGenerator[GenerateContentResponse]", responses)) as responses:
                async for response in responses:
                    if response.usage_metadata:
                        counts |= without_nulls(dict(response.usage_metadata))
                        yield _usage(counts)
                    reply_id, model = response.response_id or reply_id, response.model_version or model
                    for chunk in _chunks(response):
                        yield (
                            replace(chunk, response_id=reply_id, response_model=model)
                            if isinstance(chunk, Finish)
                            else chunk
                        )
        except errors.APIError as error:
            raise Fault(error.code or 500, error.details, getattr(error.response, "headers", None)) from None
        except GoogleAuthError as error:
            raise self._no_credentials(error) from None

    async def vectors(self, session: _Session, texts: Sequence[str], is_query: bool) -> Json:
        from google.auth.exceptions import GoogleAuthError
        from google.genai import errors

        # Some models would take a plain list of texts for the parts of one content.
        contents: Json = [{"role": "user", "parts": [{"text": text}]} for text in texts]
        config: Json = {"task_type": "RETRIEVAL_QUERY" if is_query else "RETRIEVAL_DOCUMENT"}
        config |= {"http_options": {"extra_body": extra}} if (extra := self.settings.extra_body) else {}
        try:
            reply = await session.client.aio.models.embed_content(
                model=self.settings.model, contents=contents, config=config
            )
        except errors.APIError as error:
            raise Fault(error.code or 500, error.details, getattr(error.response, "headers", None)) from None
        except GoogleAuthError as error:
            raise self._no_credentials(error) from None
        return [each.values for each in reply.embeddings or ()]

    def _no_credentials(self, error: Exception) -> ModelError:
        remedy = "run `gcloud auth application-default login`"
        return ModelError(f"{self.settings.name}: {remedy} ({type(error).__name__})", "fatal")

    def _thinking(self, attempt: Attempt) -> JsonObject | None:
        """Gemini 2 takes a budget, and later models take a level."""
        if (wanted := attempt.settings.thinking) is None:
            return None
        level, least = thinking_level(wanted), self.thinking_for_none(attempt)
        config: JsonObject = {"include_thoughts": level != "none"}
        if "gemini-2" in attempt.settings.model:
            most = 32_768 if "-pro" in attempt.settings.model else 24_576
            return config | {"thinking_budget": min(max(thinking_tokens(wanted), int(least)), most)}
        return config | {"thinking_level": (least if level == "none" else level).upper()}


def _on_vertex() -> bool:
    """As the SDK decides it: the newer variable wins, even if it says no."""
    said = os.environ.get("GOOGLE_GENAI_USE_ENTERPRISE", os.environ.get("GOOGLE_GENAI_USE_VERTEXAI", ""))
    return said.lower() in ("1", "true")


def _config(attempt: Attempt, thinking: JsonObject | None) -> Json:
    extra_body = attempt.settings.extra_body  # The SDK builds the body, so it does the merging.
    config = {
        "system_instruction": attempt.conversation.system or None,
        "temperature": attempt.settings.temperature,
        "top_p": attempt.settings.top_p,
        "seed": attempt.settings.seed,
        "max_output_tokens": attempt.settings.max_tokens,
        "thinking_config": thinking,
        "response_mime_type": "application/json",
        "response_json_schema": attempt.lowered and attempt.lowered.schema,
        "automatic_function_calling": {"disable": True},
        "automatic_continuation": False,
        "http_options": {"extra_body": extra_body} if extra_body else None,
    }
    return without_nulls(config)


def _part(part: str | Attachment) -> JsonObject:
    if isinstance(part, str):
        return {"text": part}
    return {"inline_data": {"mime_type": part.media_type, "data": b64decode(base64_of(part))}}


def _chunks(response: "GenerateContentResponse") -> Iterator[Chunk]:
    if response.prompt_feedback and (blocked := response.prompt_feedback.block_reason):
        yield Finish("refusal", blocked.value)
    for candidate in response.candidates or ():
        for part in (candidate.content and candidate.content.parts) or ():
            if part.text:
                yield Thinking(part.text) if part.thought else part.text
        if candidate.finish_reason:
            reason = candidate.finish_reason.value
            yield _ENDINGS.get(reason) or Finish("refusal" if _REFUSAL.search(reason) else "failed", reason)


def _usage(counts: JsonObject) -> Usage:
    thoughts = counts.get("thoughts_token_count", 0)
    return Usage(
        input_tokens=counts.get("prompt_token_count", 0),
        output_tokens=counts.get("candidates_token_count", 0) + thoughts,
        thinking_tokens=thoughts,
        cache_read_tokens=counts.get("cached_content_token_count", 0),
    )
