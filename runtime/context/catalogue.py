"""What can be loaded: its names, the list that a model is given, and `std.load`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Final

import anyio.to_thread

from agentrun.acts.loop import LOAD
from agentrun.runtime.context import skills
from agentrun.runtime.surroundings import surroundings
from agentrun.runtime.tokens import count_tokens
from agentrun.schemas.activity import Activity
from agentrun.schemas.errors import Mistake, some_of, suggest
from agentrun.schemas.loader import ON_DEMAND, Item, Level, is_condition
from agentrun.schemas.messages import Data, Message, Skill, Text
from agentrun.schemas.outcome import Failure
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import clip, to_json

_HEADING: Final = f"These aren't loaded. To have one from the next turn on, call {LOAD} with its name."


@Activity.register(LOAD)
async def load(name: str, tool: Tool) -> str:
    """Load a Tool, group, skill, skill's file or note that is listed by name. You have it from the next turn."""
    program = surroundings.get().program_of(tool)
    things: list[Tool | Message] = [*program.offered.values(), *program.context]
    loadable = [
        thing for thing in things if not is_condition(thing.load) and thing.load not in (False, "none")
    ]
    names = dict.fromkeys(name for thing in loadable for name in (thing.name, thing.group) if name)
    if name in names:
        members = [thing.name for thing in loadable if thing.group == name and thing.name]
        return f"loaded: {some_of(members or [name], 50)}"
    files = skills.files_in(thing for thing in loadable if isinstance(thing, Skill))
    if name not in files:
        cause = Mistake(f"there is nothing to load named `{name}`", suggest(name, [*names, *files]))
        raise Failure("BadParameters", str(cause))
    return await anyio.to_thread.run_sync(skills.read_file, *files[name])


def listing(entries: Sequence[tuple[Item, Level]], room: int) -> Text:
    """One line for each thing or group. If that takes more tokens than there is room for, only the names."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    lines: dict[str, str] = {}
    for item, level in entries:
        if item.group:
            groups[item.group].append(item.name)
        else:
            about = "" if level == "reference" else _about(item, level)
            lines[item.name] = f"- {item.name} ({item.type}){': ' if about else ''}{about}"
    lines |= {group: f"- {group} (group): {some_of(names, 6)}" for group, names in groups.items()}
    text = "\n".join(lines.values())
    if count_tokens(text) > room:
        text = clip(", ".join(lines), 8 * room)
    return Text(text=f"{_HEADING}\n{text}")


def _about(item: Item, level: Level) -> str:
    content = item.content
    description = " ".join((content.description or "").split())
    if item.type == "tool":
        return clip(description.partition(". ")[0], 80)
    if item.load == ON_DEMAND or (description and level == "summary"):
        return description
    body = to_json(content.data) if isinstance(content, Data) else getattr(content, "text", "")
    first, *rest = str(body).strip().partition("\n")[0].split(". ", 1)
    start = clip(str(body), 400) if level == "digest" else clip(first, 200) + ". …" * len(rest)
    return " ".join(f"{description} {start}".split())
