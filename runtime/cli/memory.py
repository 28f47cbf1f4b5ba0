"""`agentrun memory`."""

import secrets
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Final

import click
from pydantic import ValidationError

from agentrun.acts.memory import is_models
from agentrun.runtime.builtin.memory import forgetting
from agentrun.runtime.builtin.memory.remember import id_from
from agentrun.runtime.builtin.memory.space import Space, spaces_in
from agentrun.runtime.cli import streams
from agentrun.runtime.cli.flags import store_flag
from agentrun.runtime.cli.memory_target import target_of
from agentrun.runtime.files.text import decode
from agentrun.runtime.journal.store import Store
from agentrun.runtime.launch.prepared import refusing_bad_store
from agentrun.schemas.errors import PlanError, Problem, some_of, suggest
from agentrun.schemas.memory import Record, StoredRecord
from agentrun.schemas.plan_file import mistakes_in
from agentrun.schemas.values import JsonObject

_OUT_OF_REACH: Final = (
    "Out of reach: a model's paraphrases, traces, exports, copies of the store, and what a provider has kept."
)
_user_flag = click.option(
    "-i", "pairs", multiple=True, metavar="KEY=VALUE", help="The input that says whose space it is."
)


@click.group()
def memory() -> None:
    """Add, list and forget memory records.

    SPACE is the name of a space, or a plan file, which stands for its space. If the plan keeps
    one for each user, say whose with its input, as in `-i user=ann`.
    """
    streams.results()


@memory.command()
@click.argument("space")
@click.argument("text")
@click.option("--id", help="By default one is made up.")
@click.option("--value", type=float, metavar="NUMBER", help="What it is worth to load it.  [default: 1]")
@click.option("--tokens", type=int, metavar="NUMBER", help="Its size. By default it is counted.")
@click.option("--p", type=float, metavar="NUMBER", help="The chance that it still holds.  [default: 1]")
@click.option("--written-at", metavar="TIME", help="In ISO 8601.  [default: now]")
@click.option("--ttl", type=float, metavar="SECONDS", help="When it expires.")
@click.option("--source", help="Where it comes from.")
@click.option("--derived-from", multiple=True, metavar="ID", help="A record that it rests on.")
@click.option("--subject", help="With --version, what it carries authority for.")
@click.option("--version", help="The version of the subject that it holds for.")
@_user_flag
@store_flag
def add(space: str, text: str, pairs: Sequence[str], store: Path, **fields: Any) -> int:
    """Add a record, and print its id. A TEXT of - is read from standard input."""
    target = target_of(space, pairs)
    name, settings = target.name(), target.settings
    record = _record(decode(sys.stdin.buffer.read()) if text == "-" else text, fields)
    own = [each.id for each in settings.records]
    with refusing_bad_store(), Store(store) as opened:
        stored = Space(opened, name)
        known = [*own, *(parent.id for parent in stored.named(record.derived_from))]
        for parent in (parent for parent in record.derived_from if parent not in known):
            hint = suggest(parent, [*own, *(each.id for each in stored.records())], "it has")
            hint += "; " * bool(hint) + "for a plan's own record, give the plan file as the space"
            raise PlanError(Problem(f"there is no record `{parent}` in the space `{stored.name}`", hint))
        if record.id in own or not stored.add([record]):
            cause = f"the space `{stored.name}` has a record `{record.id}` already"
            raise PlanError(Problem(cause, "forget that one first, or choose another id"))
    if target.is_plan and record.subject and record.subject not in settings.versions:
        _warn(
            f"{space} has no version of `{record.subject}`, so it won't load this",
            "add it to `memory.versions`",
        )
    streams.print_result(record.id)
    return 0


def _record(text: str, fields: JsonObject) -> StoredRecord:
    given = {name: value for name, value in fields.items() if value is not None}
    written = {
        "id": id_from(secrets.token_hex()),
        "written_at": datetime.now(UTC),
        "text": text.strip(),
    } | given
    if not written["text"]:
        raise PlanError("the record's text is empty")
    if ("subject" in given) != ("version" in given):
        raise PlanError(Problem("authority needs both --subject and --version", "give both, or neither"))
    try:
        return StoredRecord.model_validate(written)
    except ValidationError as error:
        raise PlanError(*(Problem(m.message, m.hint) for m in mistakes_in(error, Record, written))) from None


@memory.command("list")
@click.argument("space", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print a list with every field of each record.")
@_user_flag
@store_flag
def list_records(space: str | None, pairs: Sequence[str], as_json: bool, store: Path) -> int:
    """List the stored records of one space or of all, the oldest first."""
    if pairs and space is None:
        raise PlanError(Problem("-i needs a plan file", "write `memory list PLAN -i user=NAME`"))
    name = None if space is None else target_of(space, pairs).name()
    spaces: list[str] = []
    found: dict[str, list[StoredRecord]] = {}
    if store.exists():
        with refusing_bad_store(), Store(store) as opened:
            spaces = spaces_in(opened)
            found = {each: Space(opened, each).records() for each in spaces if name in (None, each)}
    if as_json:
        fields = [(each, r.model_dump(mode="json", exclude={"basis"})) for each in found for r in found[each]]
        streams.print_result([{"space": each} | record for each, record in fields])
    elif found:
        streams.print_lines(line for each, records in found.items() for line in _lines(each, records))
    else:
        hint = suggest(name or "", spaces, "the spaces are")
        streams.tell(
            f"No records in {f'the space `{name}`' if spaces else store}" + (f"; {hint}" if hint else ".")
        )
    return 0


def _lines(space: str, records: Sequence[StoredRecord]) -> list[str]:
    lines = [streams.paint(streams.harmless(space), "bold")]
    width = min(24, max(len(record.id) for record in records))
    for record in records:
        text = f"  {record.id:<{width}}  " + record.text.replace("\n", "\n" + " " * (width + 4))
        lines += [
            streams.harmless(text),
            " " * (width + 4) + streams.paint(streams.harmless(_about(record)), "dim"),
        ]
    return lines


def _about(record: StoredRecord) -> str:
    facts = [
        record.subject and f"authority for {record.subject} {record.version}",
        f"value {record.value:g}" + (f" at p {record.p:g}" if record.p < 1 else ""),
        record.written_at and f"{record.written_at:%Y-%m-%d %H:%M %Z}",
        record.ttl is not None and f"ttl {record.ttl:g} s",
        is_models(record) and "by a model",
        record.source and f"from {record.source}",
        record.derived_from and f"derived from {some_of(record.derived_from)}",
    ]
    return "; ".join(fact for fact in facts if isinstance(fact, str))


@memory.command()
@click.argument("space")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--all", "every", is_flag=True, help="Every stored record of the space.")
@_user_flag
@store_flag
def forget(space: str, ids: tuple[str, ...], every: bool, pairs: Sequence[str], store: Path) -> int:
    """Erase records, all that derives from them, and their copies in stored runs."""
    if bool(ids) == every:
        raise PlanError(Problem("say what to forget", "give either the ids of records, or --all"))
    target = target_of(space, pairs)
    names, settings = target.all_names() if every else [target.name()], target.settings
    with refusing_bad_store(), Store(store, create=False) as opened:
        spaces = spaces_in(opened)
    if every and set(names).isdisjoint(spaces):
        cause = f"there are no records in the space `{names[0]}`"
        raise PlanError(Problem(cause, "`agentrun memory list` shows the spaces"))
    done = (
        forgetting.forget_all(store, names)
        if every
        else forgetting.forget(store, names[0], ids, settings.records)
    )
    runs = f", with the copies in {done.runs} stored run{'s' * (done.runs > 1)}" if done.runs else ""
    streams.tell(f"Forgot {some_of(done.ids)}{runs}." if done.ids else "That was forgotten already.")
    streams.tell(_OUT_OF_REACH)
    if own := [record.id for record in settings.records if record.id in done.ids and not every]:
        _warn(
            f"{space} itself holds {some_of(own)}, which the next run may load again", "delete it there too"
        )
    if done.shared:
        _warn(
            f"another user's record or run has the text of {some_of(done.shared)} too, so copies may remain",
            "`agentrun prune RUN` deletes a run",
        )
    streams.tell_problems(done.remains)
    return 1 if done.remains else 0


def _warn(cause: str, hint: str) -> None:
    streams.tell_problems([Problem(cause, hint, severity="warning")])
