"""Checking what a plan says about loading: `_load`, `_group`, `_keywords` and `_requires`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from agentrun.acts.expressions import references_in
from agentrun.acts.syntax import AUTHOR
from agentrun.runtime.core.graph import BOUND_KINDS
from agentrun.runtime.core.program import Program
from agentrun.runtime.loading.source import Source
from agentrun.schemas.errors import Mistake, suggest
from agentrun.schemas.loader import LEVELS, ON_DEMAND, is_condition
from agentrun.schemas.messages import Data, Message, Tools
from agentrun.schemas.shapes import keys_of, schema_at
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import Position


def named(message: Message, place: int) -> Message:
    """A message that may be left out needs a name to be loaded by."""
    if message.name or (message.load is None and not message.group) or isinstance(message, Tools):
        return message
    name = message.kind if isinstance(message, Data) else f"{message.type}-{place}"
    return message.model_copy(update={"name": name})


def with_loading_of(message: Tools, tool: Tool) -> Tool:
    """What a `tool` message says about loading holds for each of its Tools that doesn't say otherwise."""
    if message.load is None and not (message.name or message.group or message.keywords or message.requires):
        return tool
    return replace(
        tool,
        load=message.load if tool.load is None else tool.load,
        group=tool.group or message.group or message.name,
        keywords=(*tool.keywords, *message.keywords),
        requires=(*tool.requires, *message.requires),
    )


def check_loading(
    things: Sequence[tuple[Position, Tool | Message]], program: Program, source: Source
) -> None:
    names = dict.fromkeys(name for _, thing in things for name in (thing.name, thing.group) if name)
    taken: set[str] = set()
    for at, thing in things:
        with source.at(*at, "_load"):
            _check_condition(thing.load, program)
        for index, name in enumerate(thing.requires):
            if name not in names:
                mistake = Mistake(f"there is no Tool, message or group named `{name}`", suggest(name, names))
                source.report(mistake, *at, "_requires", index)
        if thing.name in taken and thing.load is not None and not isinstance(thing, Data):
            source.report(Mistake(f"two things to load are named `{thing.name}`", "rename one of them"), *at)
        taken.add(thing.name or "")


def _check_condition(load: bool | str | None, program: Program) -> None:
    if not isinstance(load, str) or not is_condition(load):
        return
    if not set("†$").intersection(load):
        hint = suggest(load, [ON_DEMAND, *reversed(LEVELS)], "write a condition, or one of")
        raise Mistake(f"`_load` can't be `{load}`", hint)
    for path in _paths_in(load):
        if path[0] in BOUND_KINDS:
            raise Mistake(
                f"`_load` can't read †{path[0]}", "it is decided from the input, the state and other data"
            )
        if schema_at(schema := program.schemas.get(path[0], True), path[1:2]) is False:
            raise Mistake(f"the {path[0]} has no `{path[1]}`", suggest(path[1], keys_of(schema), "it has"))


def _paths_in(condition: str) -> Iterable[tuple[str, ...]]:
    return (reference.path for reference, _ in references_in(AUTHOR.expression(condition, condition=True)))
