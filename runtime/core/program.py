"""A plan that has been loaded and checked: all that a run needs, with no file behind it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Final, NamedTuple, TypeAlias

from pydantic import TypeAdapter

from agentrun.acts.call import PlannedCall
from agentrun.acts.instancing import instances_in
from agentrun.acts.tool import allows_inline_results, switched_off, tools_in
from agentrun.acts.variables import Template
from agentrun.runtime.core.keys import fields_of
from agentrun.schemas.act import Act, has_hook
from agentrun.schemas.conversion import VALIDATOR_FAULTS, describe_invalid
from agentrun.schemas.mcp import McpServer
from agentrun.schemas.messages import Data, Message, Meta, MetaMessage, PlanMessage
from agentrun.schemas.plan_file import PlanFile
from agentrun.schemas.registry import Registry, is_built_in
from agentrun.schemas.settings import ModelSettings
from agentrun.schemas.tool import Tool
from agentrun.schemas.validation import Validator, with_defaults
from agentrun.schemas.values import Json, JsonObject, Position, merge, to_compact_json

ROOT: Final = "."
"""The address of the plan that was loaded. Its delegates' addresses are relative to its folder."""

Instance: TypeAlias = str | None
"""None is the global data."""


class HookedAct(NamedTuple):
    """An Act that has a `before_call` or an `after_call`, and where to find it."""

    plan: str
    place: int
    """In that plan's context."""
    type: str
    fields: str
    """As the plan sets them. An Act that is added or edited must not inherit another's verdicts."""
    number: int
    """Among the plan's Acts of that type with the same fields."""
    has_before: bool
    has_after: bool

    @property
    def identity(self) -> list[object]:
        """What its effects' keys are made from. It outlasts an edit of the plan's other messages."""
        return [self.plan, self.type, self.fields, self.number]


@dataclass
class Program:
    """One plan, loaded and checked. A run has one for its own plan, and one for each plan that it delegates to."""

    address: str
    name: str
    folder: Path
    file: PlanFile
    registry: Registry
    model: ModelSettings | None = None
    named_schemas: JsonObject = field(default_factory=dict)
    context: tuple[Message, ...] = ()
    tools: dict[str, Tool] = field(default_factory=dict)
    """Those in the context, and the activities that the plan calls without declaring."""
    helpers: dict[str, Tool] = field(default_factory=dict)
    """`std.read` and `std.load`, which the loader offers when they are of use."""
    calls: list[PlannedCall] = field(default_factory=list)
    returns: Template | None = None
    output: JsonObject | None = None
    output_type: Any = None
    is_agent: bool = False
    risky: dict[str, bool] = field(default_factory=dict)
    """The Tools that a model can't call unapproved: always (True), or with some parameters."""
    serial_for_models: frozenset[str] = frozenset()
    env_names: set[str] = field(default_factory=set)
    secret_names: set[str] = field(default_factory=set)
    paths: list[tuple[Position, str]] = field(default_factory=list)
    """The paths that its Acts name, as they were written and where."""
    files: list[tuple[Path, str]] = field(default_factory=list)
    """The files that it and its Acts read, each with what it is."""
    classifiers: dict[str, Any] = field(default_factory=dict)
    """By the names of the Tools that it defines. Only the engine looks inside."""
    instructions: Template | None = None
    """Set if they are a reference to the input."""
    partition_by: dict[str, Template] = field(default_factory=dict)
    """The references that say whose run it is, by their text. The run's own plan has its delegates' too."""
    included: list[Path] = field(default_factory=list)
    """The text and YAML files that it takes parts from."""
    imported_tools: JsonObject = field(default_factory=dict)
    """The definitions in the YAML files that it imports."""
    imported_code: list[str] = field(default_factory=list)
    """The Python that those files import."""
    loaded_at: float = 0.0
    """The time just before its Python was imported."""
    outer: "Program | None" = None
    """The plan that it is written inside, if it is an inline delegate."""

    @property
    def servers(self) -> dict[str, McpServer]:
        return (self.outer.servers if self.outer else {}) | self.file.mcp

    def context_with(self, instructions: str | None) -> tuple[Message, ...]:
        """Its context, with this text in place of the reference in `instructions`, which is the first message."""
        if instructions is None or self.instructions is None:
            return self.context
        first = [self.context[0].model_copy(update={"text": instructions})] if instructions else []
        return (*first, *self.context[1:])

    def shared_tool(self, name: str) -> Tool | None:
        """A Tool of a plan around it. One that an Act supplies stays with that Act's plan."""
        if self.outer is None:
            return None
        tool = self.outer.tools.get(name) if name not in self.outer.helpers else None
        return tool if tool and not tool.supplier else self.outer.shared_tool(name)

    @property
    def callable_tools(self) -> list[Tool]:
        """Those that the plan calls, or that a model may."""
        called = {call.name for call in self.calls}
        return [tool for name, tool in self.tools.items() if name in called or self.has_loop]

    @property
    def has_loop(self) -> bool:
        return self.is_agent or self.file.recover or self.is_under_review

    @cached_property
    def offered(self) -> dict[str, Tool]:
        return tools_in(self.context)

    @cached_property
    def callable_by_model(self) -> dict[str, Tool]:
        """A turn's schema offers some of these."""
        return self.helpers | self.offered

    @cached_property
    def custom_handlers(self) -> frozenset[str]:
        """The types of message whose handlers aren't built in."""
        return frozenset(
            type for type, each in self.registry.handlers.items() if not is_built_in(each.function)
        )

    @cached_property
    def has_messages_to_load(self) -> bool:
        return any(message.load is not None for message in self.context)

    @cached_property
    def is_lazy(self) -> bool:
        return not allows_inline_results(self.context)

    @cached_property
    def instances(self) -> list[str]:
        return instances_in(self.context)

    @cached_property
    def call_acts(self) -> list[HookedAct]:
        """The Acts that stand around its Calls, and around its delegates'."""
        found, seen = [], Counter[tuple[str, str]]()
        for index, act in enumerate(self.context):
            if act.type not in self._off and any(
                hooks := (has_hook(act, "before_call"), has_hook(act, "after_call"))
            ):
                seen[kind := (act.type, fields_of(act))] += 1
                found.append(HookedAct(self.address, index, *kind, seen[kind], *hooks))
        return found

    @cached_property
    def around_acts(self) -> list[Act]:
        acts = (act for act in self.context if isinstance(act, Act) and act.type not in self._off)
        return [act for act in acts if has_hook(act, "around_call")]

    @cached_property
    def turn_acts(self) -> list[Act]:
        acts = (act for act in self.context if isinstance(act, Act) and act.type not in self._off)
        return [act for act in acts if has_hook(act, "after_turn")]

    @cached_property
    def _off(self) -> set[str]:
        return switched_off(self.context)

    @cached_property
    def is_under_review(self) -> bool:
        """Whether its Calls are only a proposal to the model."""
        return any(isinstance(message, PlanMessage) and message.mode == "review" for message in self.context)

    @cached_property
    def meta(self) -> Meta | None:
        metas = [message.meta for message in self.context if isinstance(message, MetaMessage)]
        return metas[-1] if metas else None

    @cached_property
    def data_messages(self) -> list[Data]:
        return [message for message in self.context if isinstance(message, Data)]

    @cached_property
    def schemas(self) -> dict[str, JsonObject]:
        """By kind. The global message's schema wins over an instance's."""
        ordered = sorted(self.data_messages, key=lambda message: message.instance is None)
        return {message.kind: message.schema_ for message in ordered if message.schema_}

    @cached_property
    def input_validator(self) -> Validator | None:
        return Validator(self.schemas["input"]) if "input" in self.schemas else None

    @cached_property
    def output_validator(self) -> Validator | None:
        return None if self.output is None else Validator(self.output)

    @cached_property
    def _output_adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.output_type)

    def typed(self, output: Json) -> Any:
        """An output as the Python type that the plan asks for, if it asks for one."""
        if self.output_type is None:
            return output
        return self._output_adapter.validate_json(to_compact_json(output))

    def complaint_about_type(self, output: Json) -> str | None:
        """A type's own validators may refuse what its schema allows."""
        try:
            self.typed(output)
        except VALIDATOR_FAULTS as error:
            return describe_invalid(error, "output")
        return None

    @cached_property
    def own_data(self) -> dict[Instance, JsonObject]:
        """What the context gives each instance, and the global data, by kind."""
        data: dict[Instance, JsonObject] = {None: {"input": {}, "state": {}}}
        for message in self.data_messages:
            data.setdefault(message.instance, {})[message.kind] = message.data
        for kind, schema in self.schemas.items():
            if kind != "input":
                start = data[None].get(kind, {})
                start = merge(schema["default"], start) if isinstance(schema.get("default"), dict) else start
                data[None][kind] = with_defaults(start, schema)
        return data


def reached_from(tool: Tool, programs: Mapping[str, Program]) -> Iterator[Program]:
    """The plan that a Tool delegates to, and those that it may delegate to in turn."""
    pending, seen = [tool], set[str]()
    while pending:
        address = pending.pop().delegate
        if address is not None and address in programs and address not in seen:
            seen.add(address)
            yield programs[address]
            pending += programs[address].tools.values()
