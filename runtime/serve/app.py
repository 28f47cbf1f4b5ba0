"""The application: the API, its OpenAPI document, the page's files, and one form for every refusal."""

from importlib.metadata import version
from pathlib import Path
from typing import Final

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from agentrun.runtime.serve.bodies import Refusal
from agentrun.runtime.serve.guard import refused
from agentrun.runtime.serve.routes import api
from agentrun.runtime.serve.runs import Runs
from agentrun.schemas.errors import Fatal, PlanError, Problem
from agentrun.schemas.values import MAX_VALUE_BYTES, spell

_PAGE: Final = {path.name: path for path in Path(__file__).with_name("page").iterdir()}
_MEDIA_TYPES: Final = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}


def make_app(runs: Runs) -> FastAPI:
    app = FastAPI(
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
    app.state.runs = runs
    # The Guard checks the token. This only says so in the OpenAPI document.
    app.include_router(api, dependencies=[Depends(HTTPBearer(auto_error=False))])
    app.add_route("/", _page_file, include_in_schema=False)
    app.add_route("/page/{name}", _page_file, include_in_schema=False)
    for kind in (Refusal, PlanError, Fatal, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _explain)
    return app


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
