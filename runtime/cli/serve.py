"""`agentrun serve`, and `agentrun key`, which gives someone a key to it."""

import logging
import os
import secrets
import socket
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path
from typing import Literal

import click

from agentrun.runtime.cli import streams
from agentrun.runtime.cli.flags import FILE, Driving, limit_flag, model_flag, plan_model_flag, store_flag
from agentrun.runtime.cli.inputs import read_pairs
from agentrun.runtime.cli.logs import log_json
from agentrun.runtime.cli.serving import load_served
from agentrun.runtime.cli.signals import until_stopped
from agentrun.runtime.serve.callers import Caller, Callers, add_key
from agentrun.runtime.serve.dispatcher import Bounds, Dispatcher
from agentrun.runtime.serve.records import records
from agentrun.runtime.support.extras import require_extra

log = logging.getLogger("agentrun")


@click.command(context_settings={"show_default": True})
@click.argument("plans", nargs=-1, required=True, type=FILE)
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), help="By default 8420, or on loopback any if that is taken."
)
@click.option("--public-name", "names", multiple=True, metavar="NAME", help="A host name that it answers to.")
@click.option("--keys", type=FILE, metavar="FILE", help="The callers, as `agentrun key` writes them.")
@click.option(
    "--max-runs", type=click.IntRange(1), default=Bounds.runs, metavar="N", help="Runs under way at once."
)
@click.option(
    "--max-queued", type=click.IntRange(0), default=Bounds.queued, metavar="N", help="Runs in line to start."
)
@click.option(
    "--drain",
    type=click.FloatRange(0),
    default=25,
    metavar="SECONDS",
    help="How long runs get after SIGTERM.",
)
@click.option("--resume", "resumes", is_flag=True, help="Go on with the runs that its last stop cut short.")
@click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    help="With json, each request and run is logged.",
)
@model_flag
@plan_model_flag
@limit_flag
@store_flag
def serve(
    plans: tuple[Path, ...],
    host: str,
    port: int | None,
    names: tuple[str, ...],
    keys: Path | None,
    max_runs: int,
    max_queued: int,
    drain: float,
    resumes: bool,
    log_format: Literal["text", "json"],
    model: str | None,
    plan_model: str | None,
    limit: tuple[str, ...],
    store: Path,
) -> int:
    """Offer plans as a web page and an HTTP API. It prints the address to open.

    The operator's token is new at each start, unless AGENTRUN_TOKEN fixes it.
    """
    require_extra("serve", "`agentrun serve`", "fastapi", "uvicorn", "fast_sugiyama")
    from agentrun.runtime.serve.app import make_app
    from agentrun.runtime.serve.server import Server, listen

    streams.results()
    fixed = os.environ.pop(
        "AGENTRUN_TOKEN", ""
    ).strip()  # No plan, and no program that one runs, may read it.
    callers = Callers(token := fixed or secrets.token_urlsafe(24), keys)
    driving = replace(Driving.unattended(model, limit, store), plan_model=plan_model, log_format=log_format)
    dispatcher = Dispatcher(load_served(plans, driving), driving.options(), Bounds(max_runs, max_queued))
    if log_format == "json":
        records.handlers, records.propagate = [_Records()], False
        records.setLevel(logging.INFO)
    with listen(host, port) as listener:
        place = _place_of(listener)
        address = ip_address(listener.getsockname()[0])
        is_named = not (address.is_unspecified or host in ("localhost", "127.0.0.1", "::1"))
        app = make_app(dispatcher, callers, [*names, *([host, str(address)] if is_named else [])])

        def announce() -> None:
            if not address.is_loopback:
                log.warning(
                    "other machines can reach this server, which has no TLS: put it behind a proxy that has"
                )
            streams.tell(f"Serving {', '.join(dispatcher.plans)}. Open this address, and stop with Ctrl-C:")
            streams.print_result(f"http://{place}/" + ("" if fixed else f"?token={token}"))

        server = Server(app, dispatcher, listener, drain)
        work = server.serve(resumes=resumes, announce=announce)
        return 0 if until_stopped(work, on_terminate=server.drain) else 130


def _place_of(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


class _Records(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log_json("info", record.getMessage(), **getattr(record, "fields", {}))


@click.command()
@click.argument("name")
@click.option("--keys", type=FILE, required=True, metavar="FILE", help="The file to add the caller to.")
@click.option("--approve", is_flag=True, help="Let them approve and reject the Calls of their own runs.")
@click.option("-i", "pairs", multiple=True, metavar="KEY=VALUE", help="An input that they can't change.")
def key(name: str, keys: Path, approve: bool, pairs: tuple[str, ...]) -> int:
    """Make a key for a caller of `agentrun serve`, and print it. The file holds only its hash."""
    streams.print_result(add_key(keys, Caller(name, approve, read_pairs(pairs, {}))))
    streams.tell(
        f"That is the key of {name}. It can't be shown again. To revoke it, delete its line from {keys}."
    )
    return 0
