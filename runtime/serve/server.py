"""Listening until stopped."""

import asyncio
import errno
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Final

import anyio
import uvicorn
from starlette.types import ASGIApp

from agentrun.runtime.serve.callers import OPERATOR
from agentrun.runtime.serve.dispatcher import Dispatcher
from agentrun.runtime.serve.records import record
from agentrun.runtime.serve.runs import Runs
from agentrun.schemas.errors import PlanError, Problem

LOOPBACK: Final = "127.0.0.1"
_USUAL_PORT: Final = 8420
_OPEN_FILES: Final = 10_240


class _Uvicorn(uvicorn.Server):
    """A uvicorn server that leaves signals alone."""

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Install no handlers. The command handles signals, and cancels `serve`."""
        yield


def listen(host: str, port: int | None) -> socket.socket:
    """Open a listening socket. On loopback with no port, it takes the usual one, or any if that is taken."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server(
            (host, _USUAL_PORT if port is None else port), family=family, backlog=2048
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE and port is None and host == LOOPBACK:
            return listen(host, 0)
        cause = f"can't listen on {host}:{port or _USUAL_PORT}: {str(error.strerror).partition(' (')[0]}"
        if error.errno in (errno.EADDRINUSE, errno.EACCES):
            raise PlanError(Problem(cause, "choose another, or 0 for any that is free", "--port")) from None
        raise PlanError(
            Problem(cause, "give one of this machine's addresses, or 0.0.0.0 for all", "--host")
        ) from None


class Server:
    """An app on a socket."""

    def __init__(
        self, app: ASGIApp, dispatcher: Dispatcher, listener: socket.socket, drain_seconds: float
    ) -> None:
        self._dispatcher, self._listener, self._drain_seconds = dispatcher, listener, drain_seconds
        self._is_told_to_drain = asyncio.Event()
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=3,
        )
        self._uvicorn = _Uvicorn(config)

    def drain(self) -> None:
        self._is_told_to_drain.set()

    async def serve(self, *, resumes: bool, announce: Callable[[], None]) -> bool:
        """Serve until it has drained or is cancelled. The runs still under way are then recorded as interrupted."""
        _allow_many_files()
        try:
            if resumes:
                Runs(self._dispatcher, OPERATOR).resume_interrupted()
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._uvicorn.serve, [self._listener])
                announce()
                await self._is_told_to_drain.wait()
                record("draining", runs=len(self._dispatcher.live))
                await self._dispatcher.drain(self._drain_seconds)
                tasks.cancel_scope.cancel()
        finally:
            await self._dispatcher.aclose()
            with anyio.CancelScope(shield=True):
                if self._uvicorn.started:
                    await self._uvicorn.shutdown([self._listener])
        return True


def _allow_many_files() -> None:
    """Raise the limit on open files. Each run holds the store and its lock open, and macOS starts with 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
