"""The application: the API, its OpenAPI document, the page's files, and one form for every refusal."""

from collections.abc import AsyncIterator, Collection
from contextlib import aclosing, asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, Final

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from agentrun.runtime.serve import batches, routes, sessions
from agentrun.runtime.serve.bodies import Complaints, Refusal
from agentrun.runtime.serve.callers import Callers
from agentrun.runtime.serve.dispatcher import Dispatcher
from agentrun.runtime.serve.guard import Guard, checked_names, refused
from agentrun.schemas.errors import Fatal, PlanError, Problem
from agentrun.schemas.values import MAX_VALUE_BYTES, spell

_PAGE: Final = {path.name: path for path in Path(__file__).with_name("page").iterdir()}
_MEDIA_TYPES: Final = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_REFUSALS: Final[dict[int | str, dict[str, Any]]] = {"4XX": {"model": Complaints, "description": "A refusal"}}


def make_app(dispatcher: Dispatcher, callers: Callers, names: Collection[str]) -> FastAPI:
    """`names` are those that it answers to, besides loopback's."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with aclosing(dispatcher):
            yield

    app = FastAPI(
        lifespan=lifespan,
        title="agentrun",
        version=version("agentrun-acts"),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        max_body_size=MAX_VALUE_BYTES,
        generate_unique_id_function=lambda route: route.name,
        # FastAPI's own spans and logs would carry the token and people's input.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.dispatcher = dispatcher
    app.add_middleware(Guard, callers, checked_names(names))
    # The Guard checks the token. This only says so in the OpenAPI document.
    secured = [Depends(HTTPBearer(auto_error=False))]
    for router in (routes.api, sessions.api, batches.api):
        app.include_router(router, prefix="/api", dependencies=secured, responses=_REFUSALS)
    app.get("/health")(health)
    app.add_route("/", _page_file, include_in_schema=False)
    app.add_route("/page/{name}", _page_file, include_in_schema=False)
    for kind in (Refusal, PlanError, Fatal, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _explain)
    return app


async def health(request: Request) -> dict[str, str]:
    """It needs no token, and gives 503 once the server is stopping."""
    if request.app.state.dispatcher.is_draining:
        raise Refusal(503, Problem("the server is stopping"))
    return {"status": "ok"}


async def _page_file(request: Request) -> Response:
    path = _PAGE.get(request.path_params.get("name", "index.html"))
    if path is None or path.suffix not in _MEDIA_TYPES:
        raise HTTPException(404)
    return Response(path.read_bytes(), media_type=_MEDIA_TYPES[path.suffix])


async def _explain(request: Request, error: Exception) -> Response:
    match error:
        case Refusal():
            return refused(error)
        case PlanError():
            return refused(Refusal(409, *error.problems))
        case RequestValidationError():
            faults = (f"{spell(fault['loc'])}: {fault['msg']}" for fault in error.errors())
            hint = "/openapi.json describes the request, whose body is `application/json`"
            return refused(Refusal(422, *(Problem(fault, hint) for fault in faults)))
        case HTTPException(status_code=413):
            return refused(Refusal(413, Problem(f"the body is over the limit of {MAX_VALUE_BYTES >> 20} MB")))
        case HTTPException():
            return refused(Refusal(error.status_code, Problem(error.detail)))
    return refused(Refusal(503, Problem(str(error))))
