"""Access control: a request must name this server, come from no other site's page, and have a key."""

import time
from collections.abc import Collection
from contextlib import suppress
from typing import Final
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agentrun.runtime.serve.bodies import Refusal
from agentrun.runtime.serve.callers import Callers
from agentrun.runtime.serve.records import record
from agentrun.schemas.errors import PlanError, Problem

_LOOPBACK: Final = ("127.0.0.1", "localhost", "::1")
_POLLED: Final = "/runs/{run}/changes"
"""Each tab asks for it several times a second, which would drown the rest of the log."""
_HEADERS: Final = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """ASGI middleware that finds out who is asking, adds the security headers, and logs each request."""

    def __init__(self, app: ASGIApp, callers: Callers, names: Collection[str]) -> None:
        """`names` are those that it answers to, besides loopback's."""
        self._app, self._callers, self._names = app, callers, names

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, status = time.monotonic(), 500
        refusal = self._refusal(Request(scope))

        async def send_guarded(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            await (refused(refusal) if refusal else self._app)(scope, receive, send_guarded)
        finally:
            _record_request(scope, status, time.monotonic() - began)

    def _refusal(self, request: Request) -> Refusal | None:
        path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
        if path == "/health":  # A load balancer asks by address.
            return None
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if _name_in(host) not in (*_LOOPBACK, *self._names):
            hint = "use 127.0.0.1 or localhost, or start the server with `--public-name NAME`"
            return Refusal(403, Problem("the `Host` header doesn't name this server", hint))
        if origin is not None and not self._is_own(origin, host):
            return Refusal(403, Problem("the `Origin` header names another site"))
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer if scheme.lower() == "bearer" else request.query_params.get("token", "")
        request.scope["caller"] = self._callers.with_key(given.strip())
        # The page's own files hold nothing private, and it needs them to ask for a key.
        is_page = path.startswith("/page/") or (
            path == "/" and "text/html" in request.headers.get("accept", "")
        )
        if request.scope["caller"] or is_page:
            return None
        hint = "open the address that `agentrun serve` printed, or send `Authorization: Bearer TOKEN`"
        return Refusal(401, Problem("the token is missing or wrong", hint))

    def _is_own(self, origin: str, host: str) -> bool:
        """A proxy may have changed the port or the name in `Host`."""
        place = origin.partition("://")[2]
        return place.lower() == host.lower() or _name_in(place) in self._names


def _record_request(scope: Scope, status: int, seconds: float) -> None:
    """The query, the headers and the body are left out, since any may hold a key or someone's text."""
    caller, route = scope.get("caller"), getattr(scope.get("route"), "path", None)
    if (route, status) != (_POLLED, 200):
        record(
            "request",
            method=scope["method"],
            route=route,
            run=scope.get("path_params", {}).get("run", "")[:40] or None,
            status=status,
            caller=caller and caller.name,
            seconds=round(seconds, 4),
        )


def refused(refusal: Refusal) -> Response:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
    return Response(
        refusal.body.model_dump_json(), refusal.status, headers.get(refusal.status), "application/json"
    )


def _name_in(host: str) -> str | None:
    with suppress(ValueError):
        parts = urlsplit(f"//{host}")
        return parts.hostname if parts.netloc == host and "@" not in host and parts.port != 0 else None
    return None


def checked_names(written: Collection[str]) -> set[str]:
    return set(map(_public_name, written))


def _public_name(written: str) -> str:
    place = written.rpartition("://")[2].rstrip("/")
    if (name := _name_in(place) or _name_in(f"[{place}]")) is None or "*" in name:
        raise PlanError(Problem(f"`{written}` is no host's name", "write one such as agents.example.com"))
    return name
