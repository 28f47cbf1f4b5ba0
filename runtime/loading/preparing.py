"""Calling each Act's `prepare`, and gathering what the Acts supply to their plan."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from agentrun.acts.expressions import references_in
from agentrun.acts.syntax import AUTHOR
from agentrun.acts.variables import Template
from agentrun.runtime.core.program import Program
from agentrun.runtime.loading.source import Source
from agentrun.schemas.act import Act, is_guard
from agentrun.schemas.activity import name_of_function
from agentrun.schemas.conversion import VALIDATOR_FAULTS, text_of
from agentrun.schemas.errors import Mistake, suggest
from agentrun.schemas.load_context import LoadContext
from agentrun.schemas.messages import Data, Message, PlanMessage, Tools
from agentrun.schemas.plan_file import built_in_call_keys
from agentrun.schemas.registry import Registry, is_built_in
from agentrun.schemas.shapes import keys_of, schema_at
from agentrun.schemas.short import Finished, read_schema
from agentrun.schemas.shorthand import WrittenMessage
from agentrun.schemas.tool import CallKey
from agentrun.schemas.values import DataPath, JsonObject, Position, strings_in, value_at


@dataclass(frozen=True)
class SuppliedTool:
    """A Tool as an Act gave it."""

    act: str
    at: Position
    function: Callable[..., Any] | None
    schema: object


@dataclass
class Supplies:
    """What a plan's Acts have added to it."""

    tools: dict[str, SuppliedTool] = field(default_factory=dict)
    call_keys: dict[str, CallKey] = field(default_factory=dict)
    key_owners: dict[str, str] = field(default_factory=dict)

    def added_to(self, registry: Registry) -> Registry:
        functions = {name: tool.function for name, tool in self.tools.items() if tool.function}
        schemas = {name: tool.schema for name, tool in self.tools.items() if tool.schema is not None}
        return replace(
            registry, activities={**registry.activities, **functions}, tools={**registry.tools, **schemas}
        )


class Preparation(LoadContext):
    """The LoadContext of one message."""

    def __init__(
        self,
        written: WrittenMessage,
        messages: Sequence[Message],
        program: Program,
        source: Source,
        supplies: Supplies,
    ) -> None:
        self._written, self._program, self._source, self._supplies = written, program, source, supplies
        self.name, self.folder, self.messages = program.name, program.folder, messages
        self.has_loop, self.window, self.is_fetched = program.has_loop, program.file.window, bool(source.url)
        self._type = ""

    def prepared(self, act: Act) -> list[Message]:
        """What stands in the Act's place. Nothing does, if its `prepare` fails."""
        handler = self._program.registry.handlers[act.type]
        self._type, self.is_replaced = act.type, handler.function is not type(act).before_request
        if is_guard(act) and act.load is not None:
            hint = "decide in its hooks when it should act"
            self.error(f"`{act.type}` guards the run, so it can't be left out by `_load`", "_load", hint=hint)
        try:
            returned = act.prepare(self)
        except Mistake as mistake:
            self._report(mistake)
        except VALIDATOR_FAULTS as error:
            cause = f"`prepare` of the Act `{act.type}` raised {type(error).__name__}: {text_of(error)}"
            has_place = bool(self._source.document.name)  # With no line to point at, the Act must be named.
            self.error(text_of(error) if type(error) is ValueError and has_place else cause)
            self._source.cause = self._source.cause or error
        else:
            return self._messages_in(act if returned is None else returned, act)
        return []

    def _messages_in(self, returned: object, act: Act) -> list[Message]:
        messages: list[Any] = list(returned) if isinstance(returned, list | tuple) else [returned]
        for message in messages:
            if not isinstance(message, Message) or message.type not in self._program.registry.handlers:
                self.error(
                    f"`prepare` of the Act `{self._type}` must return messages of known types, or None"
                )
                return []
        if is_guard(act) and not any(map(is_guard, messages)):
            cause = (
                f"`prepare` of the Act `{self._type}` leaves the Act out, so its other hooks would never run"
            )
            self.error(cause, hint="return a list that has `self` in it")
        return messages

    @cached_property
    def tools(self) -> list[str]:  # type: ignore[override]
        registry, names = self._program.registry, dict[str, None]()
        for key in (key for message in self.messages if isinstance(message, Tools) for key in message.tool):
            served = [
                name for name in registry.activities if key.endswith(".*") and name.startswith(key[:-1])
            ]
            names |= dict.fromkeys(served or [key])
        plans = (message.plan for message in self.messages if isinstance(message, PlanMessage))
        called = (value_at(call, ["_tool"]) for call in chain(self._program.file.plan or (), *plans))
        return list(names | dict.fromkeys(name for name in called if isinstance(name, str)))

    def error(self, message: str, *at: str | int, hint: str = "") -> None:
        self._report(Mistake(message, hint, at))

    def warn(self, message: str, *at: str | int, hint: str = "") -> None:
        """One that quotes a reference points at it."""
        source, place, quoted = self._source, self._written.place_of(at), re.search(r"[†$]\S+", message)
        source.explained.add(place)
        source.problems.append(
            source.document.problem(Mistake(message, hint, place), "warning", quoted[0] if quoted else "")
        )

    def _report(self, mistake: Mistake) -> None:
        self._source.report_in(self._written, mistake)

    def schema(self, written: object, *at: str | int) -> JsonObject:
        try:
            return Finished(read_schema(written, self._program.named_schemas))
        except Mistake as mistake:
            self._report(mistake.under(*at))
            return {}

    def reference(self, written: str, *at: str | int) -> None:
        self._source.explained.add(self._written.place_of(at))
        try:
            for reference, _ in references_in(AUTHOR.expression(written)):
                self._check_path(reference.path, str(reference))
        except Mistake as mistake:
            self._report(mistake.under(*at))

    def partition_by(self, written: str, *at: str | int) -> None:
        template = Template.of(written, AUTHOR, [])
        if {reference.path[0] for _, reference, _ in template.references()} != {"input"}:
            self.error(
                f"`{written}` is no reference to the input", *at, hint="write one such as `†input.user`"
            )
            return
        self.reference(written, *at)
        self._program.partition_by[written] = template

    def _check_path(self, path: DataPath, spelled: str) -> None:
        if path[0] not in (kinds := ["input", "state", "env", *self._other_kinds()]):
            raise Mistake(
                f"there is no data of the kind `{path[0]}`", suggest(path[0], kinds, "the kinds are")
            )
        own = [message for message in self.messages if isinstance(message, Data) and message.kind == path[0]]
        if len(own) == 1 and own[0].schema_ and schema_at(own[0].schema_, path[1:]) is False:
            hint = suggest(path[-1], keys_of(schema_at(own[0].schema_, path[1:-1])), "it has")
            raise Mistake(f"the `{path[0]}` schema has no {spelled}", hint)

    def _other_kinds(self) -> Iterator[str]:
        """The Calls aren't read yet, so any kind that they, the Tools or the context name is taken to exist."""
        file = self._program.file
        yield from (message.kind for message in self.messages if isinstance(message, Data))
        for at, text in strings_in([file.plan, file.tools, file.context]):
            yield from re.findall(
                r"^\w+" if "_scopes" in at and text[:1].isalpha() else r"(?<=[†$])\w+", text
            )

    def path(self, written: str, *at: str | int) -> Path:
        self._program.paths.append((self._written.place_of(at), written))
        with suppress(RuntimeError):  # It names a user who doesn't exist.
            return self.folder / Path(written).expanduser()
        return self.folder / written

    def reads(self, files: Iterable[Path], what: str) -> None:
        self._program.files += [(Path(file), what) for file in files]

    def add_tool(
        self, function: Callable[..., Any] | None = None, *, name: str | None = None, schema: object = None
    ) -> None:
        if not callable(function) and (function is not None or name is None):
            raise TypeError("`add_tool` takes a function, or a `name=` with a `schema=`")
        name = name or name_of_function(function)
        if (earlier := self._supplies.tools.get(name)) and earlier.act != self._type:
            raise Mistake(f"the Acts `{earlier.act}` and `{self._type}` both supply a Tool named `{name}`")
        taken = self._program.registry.activities.get(name, function)
        if function and taken != function and not (is_built_in(taken) or is_built_in(function)):
            cause = f"the Act `{self._type}` supplies a Tool named `{name}`, and an activity has that name"
            raise Mistake(cause, "rename one of them")
        self._supplies.tools[name] = SuppliedTool(self._type, self._written.at, function, schema)

    def add_call_key(self, name: str, schema: object, *, for_model: bool = True) -> None:
        if not re.fullmatch(r"_\w+", name) or name in built_in_call_keys():
            raise Mistake(
                f"an Act can't add the key `{name}`", "begin it with `_`, and choose one that is new"
            )
        if (owner := self._supplies.key_owners.setdefault(name, self._type)) != self._type:
            raise Mistake(f"the Acts `{owner}` and `{self._type}` both add the key `{name}`")
        self._supplies.call_keys[name] = CallKey(self.schema(schema), for_model)
