"""Reading one plan into a Program.

It takes three passes, because plans may delegate to each other: what a caller needs to know of it, then its
Tools and Calls, and last the check of the whole.
"""

import re
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Final

from agentrun.acts.call import read_call
from agentrun.acts.data import merged
from agentrun.acts.digest import READ
from agentrun.acts.loop import LOAD
from agentrun.acts.syntax import AUTHOR, PRIVATE_KINDS
from agentrun.acts.tool import switched_off
from agentrun.acts.variables import Template
from agentrun.runtime.builtin import built_in
from agentrun.runtime.builtin.std.risks import ALWAYS_RISKY, SERIAL, SOMETIMES_RISKY
from agentrun.runtime.core.check import check_plan, check_tool
from agentrun.runtime.core.program import ROOT, Program
from agentrun.runtime.loading.demand import check_loading, named, with_loading_of
from agentrun.runtime.loading.given import Given
from agentrun.runtime.loading.imports import plugin_registrations, registrations_of
from agentrun.runtime.loading.includes import Included, is_yaml, with_includes
from agentrun.runtime.loading.instructions import read_instructions
from agentrun.runtime.loading.mcp_tools import (
    needs_tasks,
    registrations_for,
    server_instructions,
    warn_of_destructive,
)
from agentrun.runtime.loading.messages import read_context
from agentrun.runtime.loading.preparing import Preparation, Supplies
from agentrun.runtime.loading.queries import check_queries
from agentrun.runtime.loading.source import Source, checked_model
from agentrun.runtime.loading.templates import check_templates
from agentrun.runtime.loading.tools import ToolReader
from agentrun.runtime.loading.unresolved import warn_of_unresolved
from agentrun.runtime.loading.versions import with_versions_as_written
from agentrun.runtime.loading.workbooks import check_workbooks
from agentrun.schemas.act import Act
from agentrun.schemas.act import registrations_of as registrations_of_act
from agentrun.schemas.conversion import to_plain
from agentrun.schemas.errors import Mistake, suggest
from agentrun.schemas.messages import Message, PlanMessage, Tools
from agentrun.schemas.plan_file import PlanFile, read_leniently
from agentrun.schemas.registry import Registration, Registry, by_host
from agentrun.schemas.short import expand, is_python_type, read_schema
from agentrun.schemas.shorthand import WrittenMessage, with_bare_keys_filled
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import DataPath, Json, JsonObject, Position, strings_in, value_at

MAX_CALLS: Final = 100_000


class PlanReader:
    """Builds one Program from its Source, and reports every mistake that it finds there."""

    def __init__(
        self,
        source: Source,
        address: str,
        name: str,
        given: Given,
        output: object = None,
        outer: "PlanReader | None" = None,
    ) -> None:
        """`output` replaces the plan's own. An inline delegate shares the definitions of its `outer`."""
        self._outer, began = outer, time.time()
        self._given, self._supplies = given, Supplies()
        self.source = source
        self.tool_places: dict[str, Position] = {}
        self.latent_on_purpose: set[str] = set()
        self._call_places: list[Position] = []
        written = self._without_extras(with_versions_as_written(source.document)) | (
            {} if output is None else {"output": output}
        )
        self._included: Included = Included(tools=dict(outer._included.tools) if outer else {})
        written = with_includes(written, source, self._included)
        if outer and outer.program.file.embeddings:
            written = {"embeddings": outer.program.file.embeddings} | written
        with source.collecting() as mistakes:
            file = read_leniently(PlanFile, written, mistakes)
        self._has_return = "return" in written
        program = Program(address, file.name or name, source.folder, file, self._registry(file))
        self.program: Program = program
        program.outer, self._imported = outer.program if outer else None, program.registry
        program.files += self._included.files
        program.included = [file for file, _ in self._included.files]
        program.secret_names |= self._included.secret_names
        program.imported_tools = {name: tool.value for name, tool in self._included.tools.items()}
        program.imported_code = [name for names in self._included.python.values() for name in names]
        program.loaded_at = began
        self._read_model()
        self._read_schemas()
        read = read_context(program, source, given.acts if address == ROOT else ())
        program.context = tuple(merged(message for _, message in read))
        has_plan = "plan" in written or any(isinstance(m, PlanMessage) and m.plan for m in program.context)
        program.is_agent = not self._has_return and (file.output is not None or not has_plan)
        if file.recover and program.is_agent:
            source.report(
                Mistake("`recover` is for a workflow, and this is an agent", "add a `return`"), "recover"
            )
        self._prepare_acts(read)
        program.instructions = read_instructions(written.get("instructions"), program, source)

    def _prepare_acts(self, read: Sequence[tuple[WrittenMessage, Message]]) -> None:
        program, supplies, off = self.program, self._supplies, switched_off(self.program.context)
        as_written = [message for _, message in read]
        self._context: list[tuple[Position, Message]] = []
        for written, message in read:
            found = [message]
            if isinstance(message, Act):  # One that is switched off is still checked, but supplies nothing.
                own = Supplies() if message.type in off else supplies
                found = Preparation(written, as_written, program, self.source, own).prepared(message)
            for each in found:
                self._context.append((written.at, named(each, len(self._context) + 1)))
        program.context = tuple(merged(message for _, message in self._context))
        program.registry = supplies.added_to(program.registry)

    def _without_extras(self, written: JsonObject) -> JsonObject:
        self._output_key = "schema" if "context" in written and "output" not in written else "output"
        kept = {key: value for key, value in written.items() if not str(key).startswith("x-")}
        if self._output_key == "schema" and "schema" in kept:  # A saved Request.
            kept["output"] = kept.pop("schema")
        return with_bare_keys_filled(kept)

    def _registry(self, file: PlanFile) -> Registry:
        source, registrations = self.source, list(built_in())
        if source.url:
            if file.imports:
                source.refuse_if_fetched("import code", ("imports",))
            if file.mcp:
                source.refuse_if_fetched("start servers", ("mcp",))
            return Registry.of(registrations)
        with source.at():
            registrations += plugin_registrations()
        registrations += self._outer._imported.registrations() if self._outer else by_host.values()
        for index, name in enumerate(file.imports):
            try:
                for module in self._included.python.get(index, []) if is_yaml(name) else [name]:
                    registrations += registrations_of(module, source.folder)
            except Mistake as mistake:
                source.report(mistake, "imports", index)
                source.has_all_imports, source.cause = False, mistake.__cause__
        registrations += [
            Registration("tools", name, tool.value) for name, tool in self._included.tools.items()
        ]
        if file.mcp:
            registrations += registrations_for(file.mcp, source)
        for act in (written for written in file.context if isinstance(written, Act)):
            registrations += registrations_of_act(type(act), act.type)
        return Registry.of([*registrations, *self._given.registrations()])

    def _read_model(self) -> None:
        program = self.program
        if program.file.model:
            self.source.refuse_if_fetched("choose a model", ("model",))
            with self.source.at("model"):
                program.model = checked_model(program.file.model, program.registry, program.folder)

    def _read_schemas(self) -> None:
        program, source = self.program, self.source
        shared = program.outer.named_schemas if program.outer else {}
        schemas = {**program.registry.schemas, **shared, **program.file.schemas}
        program.named_schemas = {name: {} for name in schemas}
        for name, schema in schemas.items():
            with source.at("schemas", name):
                program.named_schemas[name] = expand(schema, schemas)
        for name in program.file.schemas:
            try:
                read_schema(program.named_schemas[name], program.named_schemas)
            except Mistake as mistake:
                source.report(mistake, "schemas", name)
                program.named_schemas[name] = {}
        if (output := program.file.output) is not None:
            with source.at(self._output_key):
                program.output = read_schema(output, program.named_schemas)
            program.output_type = output if is_python_type(output) else None

    def read_calls(
        self,
        find_delegate: Callable[[str], Program | None],
        read_inline: Callable[[str, Source], Program],
        forced_latent: Collection[str],
    ) -> None:
        program = self.program
        reader = ToolReader(
            program,
            self.source,
            find_delegate,
            read_inline,
            forced_latent,
            self.latent_on_purpose,
            self._supplies,
        )
        program.context = tuple(merged(self._finished_context(reader)))
        program.context += tuple(server_instructions(program))
        if program.has_loop:
            program.helpers = {
                name: replace(reader.read(name, None, ()), call_keys={})
                for name in (READ, LOAD)
                if name not in program.tools
            }
            program.tools |= program.helpers
        for at, calls in self._written_plans():
            for index, written in enumerate(calls):
                name = written.get("_tool") if isinstance(written, dict) else None
                if isinstance(name, str) and name not in program.tools and self._is_registered(name):
                    program.tools[name] = reader.read(name, None, (*at, index, "_tool"))
                program.calls.append(read_call(written, program.tools, AUTHOR))
                self._call_places.append((*at, index))
        if self._has_return:
            with self.source.collecting("return") as mistakes:
                program.returns = Template.of(
                    self._plain(program.file.returns, ("return",)), AUTHOR, mistakes
                )
        activities = {name: tool.activity for name, tool in program.tools.items()}
        risky = ALWAYS_RISKY | SOMETIMES_RISKY
        program.risky = {
            name: activity in ALWAYS_RISKY for name, activity in activities.items() if activity in risky
        }
        program.serial_for_models = frozenset(
            name for name, activity in activities.items() if activity in SERIAL
        )

    def _is_registered(self, name: str) -> bool:
        registry = self.program.registry
        is_known = name in registry.activities or name in registry.tools or self.program.shared_tool(name)
        return bool(is_known) or not self.source.has_all_imports

    def _finished_context(self, reader: ToolReader) -> Iterator[Message]:
        for at, message in self._context:
            if isinstance(message, Tools):
                yield self._read_tools(message, reader, at if at == ("tools",) else (*at, "tool"))
            elif isinstance(message, PlanMessage):
                yield message.model_copy(update={"plan": []})  # The Loop shows the Calls, with their status.
            else:
                yield message
        for at, name in self._unlisted_tools() if self.program.has_loop else ():
            if name not in self.program.tools:
                yield self._read_tools(Tools(tool={name: None}), reader, at)

    def _unlisted_tools(self) -> Iterator[tuple[Position, str]]:
        """Those that a model is offered though the plan doesn't list them. Recordings depend on this order."""
        for name in sorted(self._supplies.tools, key=lambda name: not name.startswith("std.")):
            yield self._supplies.tools[name].at, name
        for at, calls in self._written_plans() if self.program.is_under_review else ():
            for index, name in enumerate(value_at(call, ["_tool"]) for call in calls):
                if isinstance(name, str) and self._is_registered(name):
                    yield (*at, index, "_tool"), name

    def _read_tools(self, message: Tools, reader: ToolReader, at: Position) -> Tools:
        tools = {}
        for key, written in message.tool.items():
            for name in self._names_meant(key, message):
                tools[name] = with_loading_of(message, reader.read(name, written, (*at, key)))
                self.tool_places[name] = (*at, key)
        self.program.tools |= tools
        return message.model_copy(update={"tool": tools})

    def _names_meant(self, key: str, message: Tools) -> list[str]:
        """`NAME.*` is each of an MCP server's tools that isn't listed by itself."""
        if not key.endswith(".*") or key[:-2] not in self.program.servers:
            return [key]
        served = (name for name in self.program.registry.activities if name.startswith(key[:-1]))
        return [name for name in served if name not in message.tool and not needs_tasks(name, self.program)]

    def _written_plans(self) -> Iterator[tuple[Position, list[Json]]]:
        plans: list[tuple[Position, list[Json]]] = [(("plan",), self.program.file.plan or [])]
        plans += [
            ((*at, "plan"), message.plan) for at, message in self._context if isinstance(message, PlanMessage)
        ]
        if sum(len(calls) for _, calls in plans) > MAX_CALLS:
            self.source.report(Mistake(f"a plan may have at most {MAX_CALLS:,} Calls", "use `_each`"), "plan")
            return
        for at, calls in plans:
            yield at, self._plain(calls, at) or []

    def _plain(self, written: Json, at: Position) -> Json:
        """What a file holds is JSON already, and what Python gives may not be."""
        try:
            return written if self.source.is_file else to_plain(written)
        except ValueError as error:
            self.source.report(Mistake(f"this can't be used: {error}"), *at)
            return None

    def check(self, supplied: Collection[DataPath]) -> None:
        program, source = self.program, self.source
        self._suggest_registered_tools()
        for finding in check_plan(program, supplied):
            if finding.call is None:
                source.report(finding.mistake, "return", severity=finding.severity)
            else:
                source.report(finding.mistake, *self._call_places[finding.call], severity=finding.severity)
        for name, tool in program.tools.items():
            if tool.bind and tool.is_latent and name in self.tool_places:
                cause = Mistake("no model sees a bound parameter, and this Tool is latent", "use a `default`")
                source.report(cause, *self.tool_places[name], "_bind", severity="warning")
        warn_of_unresolved(program, source, {at: message.type for at, message in self._context})
        for at, path in self._paths_read():
            if path[0] in PRIVATE_KINDS:
                source.refuse_if_fetched(f"read †{path[0]}", at)
                (program.env_names if path[0] == "env" else program.secret_names).update(path[1:2])
        for _, text in strings_in([server.model_dump() for server in program.file.mcp.values()]):
            program.secret_names.update(re.findall(r"[†$]secret\.([\w-]+)", text))
        warn_of_destructive(program, source)
        placed_calls = list(zip(self._call_places, program.calls, strict=True))
        for check in (check_templates, check_queries, check_workbooks):
            check(placed_calls, source)
        self._check_offered_tools()
        self._check_loading()

    def _check_loading(self) -> None:
        program, source = self.program, self.source
        things: list[tuple[Position, Tool | Message]] = [
            (at, program.tools[name]) for name, at in self.tool_places.items()
        ]
        things += [(at, message) for at, message in self._context if not isinstance(message, Tools)]
        check_loading(things, program, source)

    def _check_offered_tools(self) -> None:
        """What a Tool binds or fixes is checked with its Calls. Those that only a model calls have none yet."""
        called = {call.name for call in self.program.calls}
        for name, at in self.tool_places.items():
            for mistake in () if name in called else check_tool(self.program, name):
                self.source.report(mistake, *at)

    def _suggest_registered_tools(self) -> None:
        """A Call may name any activity, so a near match is looked for among those too."""
        registry = self.program.registry
        outer = self.program.outer.tools if self.program.outer else ()
        known = dict.fromkeys([*self.program.tools, *outer, *registry.tools, *registry.activities])
        for call in self.program.calls:
            if call.name and call.tool is None:
                hint = suggest(
                    call.name, known, "declare it under `tools`, import its activity, or use one of"
                )
                call.mistakes[0].hint = hint

    def _paths_read(self) -> Iterator[tuple[Position, DataPath]]:
        """Every path that the author's text reads, in a Tool that only a model calls too."""
        program = self.program
        calls = list(zip(self._call_places, program.calls, strict=True))
        calls += [
            (at, read_call({"_tool": name}, program.tools, AUTHOR)) for name, at in self.tool_places.items()
        ]
        for at, call in calls:
            for _, reference, _ in call.references():
                yield at, reference.path
            for _, name in call.secrets:
                yield at, ("secret", name)
        if program.returns:
            yield from ((("return",), reference.path) for _, reference, _ in program.returns.references())
