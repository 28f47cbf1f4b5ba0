"""`agentrun sessions`."""

from dataclasses import asdict
from pathlib import Path

import click

from agentrun.runtime.cli import formatting, streams
from agentrun.runtime.cli.flags import store_flag
from agentrun.runtime.cli.inputs import as_typed
from agentrun.runtime.cli.streams import paint
from agentrun.runtime.cli.transcript import transcript
from agentrun.runtime.launch.stored import delete_session, stored_exchanges, stored_sessions
from agentrun.runtime.loading.bundle import load_bundle
from agentrun.schemas.errors import PlanError, Problem, some_of, suggest
from agentrun.schemas.session import SessionInfo

plan_flag = click.option("--plan", metavar="PLAN", help="Only this plan's. Give its name or its file.")


class _ListsByDefault(click.Group):
    """A group that reads `agentrun sessions` as `agentrun sessions list`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_implied = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if is_implied else args)


@click.group(cls=_ListsByDefault)
def sessions() -> None:
    """List, show and delete conversations. With no command, it lists them."""
    streams.results()


@sessions.command("list")
@plan_flag
@click.option("--json", "as_json", is_flag=True, help="Print them as a JSON list.")
@store_flag
def list_sessions(plan: str | None, as_json: bool, store: Path) -> int:
    """List the stored sessions, the one that was used last first."""
    found = stored_sessions(store, _plan_name(plan))
    if as_json:
        streams.print_result([asdict(info) for info in found])
    elif found:
        head = [paint(name, "dim") for name in ("SESSION", "PLAN", "STARTED", "LAST USED")]
        streams.print_lines(formatting.aligned([head, *map(_cells, found)]))
    else:
        streams.tell(f"No sessions{f' of {plan}' if plan else ''} are stored in {store}.")
    return 0


def _cells(info: SessionInfo) -> list[str]:
    times = map(formatting.moment, (info.created, info.updated))
    return [streams.harmless(info.name), formatting.one_line(info.plan, 60), *times]


@sessions.command()
@click.argument("name")
@plan_flag
@click.option("--json", "as_json", is_flag=True, help="Print it as one JSON object.")
@store_flag
def show(name: str, plan: str | None, as_json: bool, store: Path) -> int:
    """Show a session's messages and answers, and whatever waits."""
    info = _find(store, name, plan)
    exchanges = stored_exchanges(store, info.plan, info.name)
    if as_json:
        streams.print_result(asdict(info) | {"exchanges": [asdict(each) for each in exchanges]})
        return 0
    title = paint(streams.harmless(info.name), "bold")
    heading = f"{title} · {formatting.one_line(info.plan)} · {formatting.count(len(exchanges), 'message')}"
    streams.print_rendered([heading, "", *transcript(exchanges, store)])
    return 0


@sessions.command()
@click.argument("name")
@plan_flag
@store_flag
def delete(name: str, plan: str | None, store: Path) -> int:
    """Delete a session and its runs. Memory records stay."""
    info = _find(store, name, plan)
    delete_session(store, info.plan, info.name)
    streams.tell(f"Deleted the session `{info.name}` of {info.plan}, with its runs.")
    return 0


def _plan_name(plan: str | None) -> str | None:
    if plan and plan.lower().endswith((".yaml", ".yml", ".json")):
        return load_bundle(plan).root.name
    return plan


def _find(store: Path, name: str, plan: str | None) -> SessionInfo:
    name, known = as_typed(name), stored_sessions(store, _plan_name(plan))
    found = [info for info in known if info.name == name]
    if not found:
        hint = suggest(name, [info.name for info in known], "the sessions are")
        cause = f"there is no session `{name}`{f' of {plan}' if plan else ''} in {store}"
        raise PlanError(Problem(cause, hint or "`agentrun sessions` lists them"))
    if len(found) > 1:
        cause = f"{len(found)} plans have a session `{name}`: {some_of(info.plan for info in found)}"
        raise PlanError(Problem(cause, "say which with --plan"))
    return found[0]
