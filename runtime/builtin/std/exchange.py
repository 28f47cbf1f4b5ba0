"""One HTTP request, its redirects and its response."""

import re
from contextlib import aclosing, suppress
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

import httpx2

from agentrun.runtime.builtin.std.errors import ConnectionFailed, HttpError, RequestError, TooLarge
from agentrun.runtime.builtin.std.http import Response
from agentrun.runtime.files.attachments import from_data_url, media_type_of, to_data_url
from agentrun.runtime.files.charsets import decode_response
from agentrun.runtime.files.json import parse_json
from agentrun.runtime.files.text import spell_size
from agentrun.runtime.support.retry_after import seconds_until
from agentrun.runtime.support.tls import trusted_authorities
from agentrun.schemas.values import MAX_VALUE_BYTES, Json, JsonObject, quote, to_text

_TIMEOUT = httpx2.Timeout(600, connect=30)
_REDIRECTS = 10
_EXCERPT = 500

_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CREDENTIAL = re.compile(r"auth|cookie|key|pass|secret|sig|token", re.IGNORECASE)
# Any other header may hold a credential, whatever its name.
_HARMLESS = {"host", "accept", "accept-encoding", "accept-language", "connection", "range", "user-agent"}


@dataclass(frozen=True, slots=True)
class HttpExchange:
    """One Call of `std.http`. It sends the request, follows redirects, and keeps credentials out of errors."""

    method: str
    url: str
    query: JsonObject
    headers: JsonObject
    json: Json
    form: JsonObject | None
    body: str | None

    async def run(self) -> Response:
        try:
            async with httpx2.AsyncClient(verify=trusted_authorities(), timeout=_TIMEOUT) as client:
                response = await self._follow(client, self._build(client))
                data = await self._read(response)
        except (
            httpx2.InvalidURL,
            httpx2.UnsupportedProtocol,
            httpx2.LocalProtocolError,
            UnicodeError,
        ) as error:
            # Their own text quotes the URL or the header, perhaps encoded, where masking wouldn't find it.
            raise RequestError(
                self._say(f"the URL or a header is not valid ({type(error).__name__})")
            ) from None
        except httpx2.DecodingError as error:
            raise RequestError(self._say(f"the response can't be decompressed: {error}")) from None
        except httpx2.RequestError as error:
            raise ConnectionFailed(
                self._say(f"the connection failed: {str(error) or type(error).__name__}")
            ) from None
        if response.is_error:
            raise self._failure(response, data)
        return {
            "status": response.status_code,
            "headers": dict(response.headers),
            "body": _body(response, data),
        }

    def _build(self, client: httpx2.AsyncClient) -> httpx2.Request:
        url = httpx2.URL(self.url)
        if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
            raise RequestError(self._say("the URL must start with http:// or https://, and name a host"))
        if not _TOKEN.fullmatch(self.method):
            raise RequestError(f"{quote(self.method)} is not an HTTP method")
        if added := urlencode(_pairs(self.query)).encode():
            url = url.copy_with(query=b"&".join(filter(None, [url.query, added])))
        headers = dict(_header(name, value) for name, value in self.headers.items())
        if len(given := self._bodies_given()) > 1:
            raise RequestError(
                self._say(f"a request has one body, so give only one of {' and '.join(given)}")
            )
        if self.form is None and self.body is None:
            return client.build_request(self.method, url, headers=headers, json=self.json)
        content, media_type = self._content(headers.get(b"Content-Type", b""))
        headers.setdefault(b"Content-Type", media_type.encode())
        return client.build_request(self.method, url, headers=headers, content=content)

    def _bodies_given(self) -> list[str]:
        bodies = {"`json`": self.json, "`form`": self.form, "`body`": self.body}
        return [name for name, body in bodies.items() if body is not None]

    def _content(self, stated_type: bytes) -> tuple[bytes, str]:
        """The bytes of `form` or `body`, and the media type that they have unless a header states one."""
        if self.body is None:
            return urlencode(_pairs(self.form or {})).encode(), "application/x-www-form-urlencoded"
        if (
            not stated_type.lower().startswith(b"text/plain")
            and (file := from_data_url(self.body)) is not None
        ):
            return file, self.body.partition(";")[0].removeprefix("data:")
        return self.body.encode(errors="replace"), "text/plain; charset=utf-8"

    async def _follow(self, client: httpx2.AsyncClient, request: httpx2.Request) -> httpx2.Response:
        for _ in range(_REDIRECTS + 1):
            response = await client.send(request, stream=True)
            if not (onward := response.next_request):
                return response
            await response.aclose()
            if not _same_origin(request.url, onward.url):
                if self._bodies_given() and onward.method == self.method:
                    raise RequestError(
                        self._say(f"the body is not sent on to another origin, {onward.url.host}")
                    )
                onward.headers = httpx2.Headers({k: v for k, v in onward.headers.items() if k in _HARMLESS})
            request = onward
        raise RequestError(self._say(f"there were more than {_REDIRECTS} redirects"))

    async def _read(self, response: httpx2.Response) -> bytes:
        data = bytearray()
        async with aclosing(response.aiter_bytes()) as chunks:
            async for chunk in chunks:
                data += chunk
                if response.is_error and len(data) > 100 * _EXCERPT:
                    break
                if len(data) > MAX_VALUE_BYTES:
                    raise TooLarge(
                        self._say(f"the response is over the limit of {spell_size(MAX_VALUE_BYTES)}")
                    )
        return bytes(data)

    def _failure(self, response: httpx2.Response, data: bytes) -> HttpError:
        text = _text(response, data).strip()
        if len(text) > _EXCERPT:
            # A cut inside a word could leave a part of a secret, which masking wouldn't recognise.
            text = re.sub(r"""[^\s"'<>]*\Z""", "…", self._masked(text)[:_EXCERPT], count=1)
        status = f"{response.status_code} {response.reason_phrase}".strip()
        message = self._say(f"{status}: {text}" if text else status)
        return HttpError(
            message, response.status_code, seconds_until(response.headers.get("retry-after", ""))
        )

    def _say(self, what: str) -> str:
        """A message that shows neither the URL's password nor its query."""
        address = re.sub(r"(^|//)[^/]*@", r"\1", re.split("[?#]", self.url)[0], count=1)
        return self._masked(f"{self.method} {address}: {what}")

    def _masked(self, text: str) -> str:
        named = [*self.headers.items(), *_pairs(self.query), *parse_qsl(self.url.partition("?")[2])]
        named += _pairs(self.form or {})
        secrets = [to_text(value) for name, value in named if _CREDENTIAL.search(name)]
        for word in (word for secret in secrets for word in secret.split() if len(word) >= 8):
            text = text.replace(word, "***").replace(urlencode({"": word})[1:], "***")
        return text


def _pairs(fields: JsonObject) -> list[tuple[str, str]]:
    """The fields of a query or a form. A list repeats its name, and null is left out."""
    lists = {name: value if isinstance(value, list) else [value] for name, value in fields.items()}
    return [(name, to_text(item)) for name, items in lists.items() for item in items if item is not None]


def _header(name: str, value: Json) -> tuple[bytes, bytes]:
    text = to_text(value).strip()
    if not _TOKEN.fullmatch(name):
        raise RequestError(f"{quote(name)} is not a valid header name")
    if re.search(r"[\0-\x08\n-\x1f\x7f]", text):
        raise RequestError(f"the header `{name}` has a line break or a control character in its value")
    return name.title().encode(), text.encode()


def _same_origin(old: httpx2.URL, new: httpx2.URL) -> bool:
    """Whether a redirect stays on its origin. A move to HTTPS on the same host counts as staying."""
    return (old.host, old.port) == (new.host, new.port) and new.scheme in (old.scheme, "https")


def _body(response: httpx2.Response, data: bytes) -> Json:
    stated = _stated_type(response)
    if media_type := media_type_of(data):
        return to_data_url(data, media_type)
    text = _text(response, data)
    if not stated or stated.endswith("json"):
        with suppress(ValueError):
            return parse_json(text)
    return to_data_url(data, stated or "application/octet-stream") if "\0" in text else text


def _text(response: httpx2.Response, data: bytes) -> str:
    return decode_response(data, _stated_type(response), response.charset_encoding)


def _stated_type(response: httpx2.Response) -> str:
    return response.headers.get("content-type", "").partition(";")[0].strip().lower()
