"""Reading a Tool, and finding what runs it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Final

from agentrun.acts.call import read_call
from agentrun.acts.digest import READ
from agentrun.acts.loop import LOAD
from agentrun.acts.syntax import AUTHOR
from agentrun.acts.variables import Template
from agentrun.runtime.core.invocation import ASK
from agentrun.runtime.core.program import Program
from agentrun.runtime.files.yaml.document import Excerpt
from agentrun.runtime.loading.mcp_tools import with_server_settings
from agentrun.runtime.loading.preparing import Supplies
from agentrun.runtime.loading.source import Source, checked_model
from agentrun.runtime.support.signatures import signature_of
from agentrun.schemas.conversion import to_plain
from agentrun.schemas.errors import Mistake, suggest
from agentrun.schemas.messages import PlanMessage
from agentrun.schemas.plan_file import CallOptions, ToolOptions, keys_for, read_leniently
from agentrun.schemas.settings import ClassifierSettings
from agentrun.schemas.shapes import clash, keys_of, schema_at, types_of
from agentrun.schemas.short import is_python_type, read_schema, schema_of
from agentrun.schemas.tool import INLINE, Tool
from agentrun.schemas.validation import about
from agentrun.schemas.values import JsonObject, Position

_NO_PARAMETERS: Final = {"type": "object", "properties": {}, "additionalProperties": False}
_ANY_PARAMETERS: Final = {"type": "object"}
_DECLARES_PARAMETERS: Final = frozenset(
    {"properties", "$ref", "additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf"}
)


@dataclass
class ToolReader:
    """Makes a Tool from what a plan, the registry and a function's signature say about it."""

    program: Program
    source: Source
    find_delegate: Callable[[str], Program | None]
    """Raises a Mistake if there is no such plan, and gives None if it can't be read."""
    read_inline: Callable[[str, Source], Program]
    """Given a Tool's name, and the plan that its `_delegate` holds."""
    forced_latent: Collection[str]
    latent_on_purpose: set[str]
    supplies: Supplies

    def read(self, name: str, written: Any, at: Position) -> Tool:
        """A Tool with a mistake is kept as one that takes anything, so that its Calls aren't blamed too."""
        if written is None and (shared := self.program.shared_tool(name)):
            self.latent_on_purpose.add(name)  # If it is a slip, the plan that defines it says so.
            return shared
        if written is None and name in self.source.imported_tools:
            at = ("tools", name)
        with self.source.at(*at):
            return self._read(name, self._definition(name, written), at)
        return Tool(
            name, parameters=_ANY_PARAMETERS, output={}, activity=name, call_keys=self.supplies.call_keys
        )

    def _definition(self, name: str, written: Any) -> JsonObject:
        registered = self.program.registry.tools.get(name)
        if written is None and registered is None and name not in self.program.registry.activities:
            if not self.source.has_all_imports:
                return {"additionalProperties": True, "_output": {}, "_activity": ""}
            known = [*self.program.registry.tools, *self.program.registry.activities]
            hint = suggest(name, known, "import the file that registers it, describe it here, or use one of")
            raise Mistake(f"no Tool or activity named `{name}` is registered", hint, on_key=True)
        own = self._as_mapping({} if written is None else written)
        if registered is None or own.keys() & _DECLARES_PARAMETERS:
            return own
        return self._as_mapping(registered) | own

    def _as_mapping(self, written: Any) -> JsonObject:
        if isinstance(written, Mapping):
            return dict(written)
        if is_python_type(written):
            return dict(read_schema(schema_of(written)))
        if isinstance(written, str) and written in self.program.named_schemas:
            return {"$ref": written}
        raise Mistake("a Tool is a mapping", "write `description: …` and `properties: …` under its name")

    def _read(self, name: str, written: JsonObject, at: Position) -> Tool:
        schema, meta, choices = self._separated(written, at)
        with self.source.collecting(*at) as mistakes:
            own = {key: value for key, value in meta.items() if key not in self._call_keys}
            options = read_leniently(ToolOptions, own, mistakes)
            for mistake in (mistake for mistake in mistakes if mistake.at == ("_cache",)):
                mistake.message = "`_cache` must be true, false or a number of seconds over 0"
        tool = Tool(
            name,
            description=str(schema.pop("description", "") or "").strip(),
            examples=tuple(to_plain(schema.pop("examples", None) or ())),
            fixed=to_plain({key: value for key, value in meta.items() if key not in own}),
            choices=choices,
            call_keys=self.supplies.call_keys,
            settings={key: value for key, value in own.items() if isinstance(value, str | int | float)},
            supplier=self.supplies.tools[name].act if name in self.supplies.tools else "",
            output=None if options.output is None else self._schema(options.output, (*at, "_output"), {}),
            delegate=INLINE if isinstance(options.delegate, dict) else options.delegate,
            home=self.program.address,
            bind=to_plain(options.bind),
            classifier=ClassifierSettings(file=named)
            if isinstance(named := options.classifier, str)
            else named,
            keywords=tuple(options.keywords),
            requires=tuple(options.requires),
            **options.model_dump(
                include={
                    "batch",
                    "confirm",
                    "once",
                    "cache",
                    "rate",
                    "concurrency",
                    "serial",
                    "load",
                    "group",
                }
            ),
        )
        if schema.keys() & _DECLARES_PARAMETERS:
            tool = replace(tool, parameters=self._parameters(schema, at))
        elif self._schema(schema, at, None) is None:
            tool = replace(tool, parameters=_ANY_PARAMETERS)
        if options.model:
            self.source.refuse_if_fetched("choose a model", (*at, "_model"))
            with self.source.at(*at, "_model"):
                tool = replace(
                    tool, model=checked_model(options.model, self.program.registry, self.source.folder)
                )
        tool = (
            self._with_delegate(tool, options, at)
            if tool.is_delegate
            else self._with_activity(tool, options, at)
        )
        tool = replace(tool, parameters=tool.parameters or _NO_PARAMETERS)
        return self._checked(tool, at)

    def _separated(self, written: JsonObject, at: Position) -> tuple[JsonObject, JsonObject, JsonObject]:
        """The parameters' schema, the fixed meta-properties, and the schemas of those left to a Call."""
        schema = {key: value for key, value in written.items() if not key.startswith("_")}
        meta = {key: value for key, value in written.items() if key.startswith("_")}
        choices: JsonObject = {}
        if not isinstance(properties := schema.get("properties"), dict):
            return schema, meta, choices
        inside = {key: part for key, part in properties.items() if key.startswith("_")}
        schema["properties"] = {key: part for key, part in properties.items() if key not in inside}
        if inside and not schema["properties"]:
            del schema["properties"]
        if isinstance(schema.get("required"), list):
            schema["required"] = [key for key in schema["required"] if key not in inside]
        for key, part in inside.items():
            place = (*at, "properties", key)
            if key == "_output":
                meta[key] = part
            elif isinstance(part, dict) and "const" in part:
                meta |= {} if key == "_tool" else {key: part["const"]}
            elif key in self._call_keys:
                choices[key] = self._schema(part, place, {})
            else:
                known = key in keys_for(ToolOptions)
                hint = "fix it beside `properties`" if known else "a parameter's name can't start with `_`"
                self.source.report(Mistake(f"a Call can't choose `{key}`", hint, on_key=True), *place)
        return schema, meta, choices

    def _schema(self, written: Any, at: Position, otherwise: Any) -> Any:
        with self.source.at(*at):
            return read_schema(written, self.program.named_schemas)
        return otherwise

    def _parameters(self, written: JsonObject, at: Position) -> JsonObject:
        schema: JsonObject = self._schema(written, at, _ANY_PARAMETERS)
        if "object" not in types_of(schema):
            raise Mistake("a Tool is an object schema", "name its parameters under `properties`", ("type",))
        return schema

    def _with_delegate(self, tool: Tool, options: ToolOptions, at: Position) -> Tool:
        assert tool.delegate
        if options.activity:
            raise Mistake(
                "a Tool can't have both an `_activity` and a `_delegate`", at=("_activity",), on_key=True
            )
        try:
            delegate = (
                self._inline(tool.name, options.delegate, at)
                if isinstance(options.delegate, dict)
                else self.find_delegate(tool.delegate)
            )
        except Mistake as mistake:
            raise mistake.under("_delegate") from None
        if delegate is None:
            return replace(tool, parameters=_ANY_PARAMETERS)
        takes = delegate.schemas.get("input", _ANY_PARAMETERS)
        if tool.parameters and not delegate.is_agent:
            _check_takes(
                tool,
                takes,
                "its inline workflow" if tool.is_inline_delegate else f"the workflow {tool.delegate}",
                is_scoped=bool({"_scopes"} & {*tool.fixed, *tool.choices}),
            )
        returns = delegate.output or (
            {"type": "string"} if delegate.is_agent and delegate.output is None else None
        )
        return replace(
            tool,
            delegate=delegate.address,
            description=tool.description or delegate.file.description or "",
            parameters=_with_bound(tool, takes),
            output=(None if delegate.instances and not delegate.is_agent else returns)
            if tool.output is None
            else tool.output,
        )

    def _inline(self, name: str, written: JsonObject, at: Position) -> Program:
        if not written:
            raise Mistake("this plan is empty", "give it a `plan`, or `instructions`")
        source = self.source
        excerpt = Excerpt(source.document, (*at, "_delegate"), written)
        return self.read_inline(
            name,
            Source(
                excerpt, source.folder, source.is_file, source.url, has_all_imports=source.has_all_imports
            ),
        )

    def _with_activity(self, tool: Tool, options: ToolOptions, at: Position) -> Tool:
        activities = self.program.registry.activities
        name = tool.name if options.activity is None and tool.name in activities else options.activity
        if not name:
            self.latent_on_purpose.update([tool.name] if name == "" or tool.supplier else [])
            return tool
        if name not in activities:
            if not self.source.has_all_imports:
                return replace(tool, activity=name, parameters=tool.parameters or _ANY_PARAMETERS)
            hint = suggest(name, activities, "add the file that registers it to `imports`, or use one of")
            raise Mistake(f"no activity named `{name}` is registered", hint, ("_activity",))
        if name not in (LOAD, READ) and not (name == tool.name and tool.supplier):
            self.source.refuse_if_fetched("run activities", at)
        try:
            signature = signature_of(activities[name])
        except Mistake as mistake:
            raise Mistake(f"the activity `{name}` can't be used: {mistake.message}", mistake.hint) from None
        declared = keys_of(tool.parameters)
        inputs = signature.inputs({*declared, *tool.bind, *self._keys_passed.get(tool.name, ())})
        takes = inputs.schema
        if tool.parameters:
            _check_takes(tool, takes, f"the activity `{name}`")
        return replace(
            with_server_settings(tool, name, self.program),
            activity="" if tool.name in self.forced_latent else name,
            description=tool.description or signature.description,
            parameters=_with_bound(tool, takes),
            withheld=inputs.withheld.difference(declared),
            presets={} if tool.parameters else inputs.presets,
            output=signature.output if tool.output is None else tool.output,
        )

    @cached_property
    def _call_keys(self) -> set[str]:
        """The meta-properties of a Call, which a Tool may fix or narrow."""
        return {*keys_for(CallOptions), *self.supplies.call_keys}

    @cached_property
    def _keys_passed(self) -> dict[str, set[str]]:
        """The names of the parameters that the plan's own Calls pass, by Tool."""
        plans = [message.plan for message in self.program.context if isinstance(message, PlanMessage)]
        written: defaultdict[str, set[object]] = defaultdict(set)
        for call in chain(self.program.file.plan or (), *plans):
            if isinstance(call, dict):
                written[str(call.get("_tool"))].update(call)
        return {
            name: {key for key in map(str, keys) if not key.startswith("_")} for name, keys in written.items()
        }

    def _checked(self, tool: Tool, at: Position) -> Tool:
        """Report what is wrong with its own values once, here, and not at each Call."""
        with self.source.collecting(*at) as mistakes:
            bound: list[Mistake] = []
            template = Template.of(tool.bind, AUTHOR, bound)
            bound += [
                about(tool.name, mistake)
                for mistake in tool.parameter_validator.mistakes(template.value, template.positions)
                if mistake.at and not bound
            ]
            mistakes += [mistake.under("_bind") for mistake in bound]
            mistakes += read_call(
                {"_tool": tool.name}, {tool.name: replace(tool, bind={}, confirm=None)}, AUTHOR
            ).mistakes
            if isinstance(tool.confirm, str):
                try:
                    AUTHOR.expression(tool.confirm, condition=True)
                except Mistake as mistake:
                    mistakes.append(mistake.under("_confirm"))
            if tool.cache and (tool.once or tool.activity == ASK):
                cause = f"{'a `_once` Tool' if tool.once else 'a question to a person'} can't be cached"
                mistakes.append(Mistake(cause, "remove `_cache`", ("_cache",), on_key=True))
            if tool.once and (tool.fixed.get("_retries") or "_retries" in tool.choices):
                mistakes.append(
                    Mistake("a `_once` Tool can't have `_retries`", at=("_retries",), on_key=True)
                )
            mistakes += _example_mistakes(tool) if tool.is_latent else ()
        return (
            replace(tool, parameters=_ANY_PARAMETERS, bind={}, fixed={}, confirm=None) if mistakes else tool
        )


def _with_bound(tool: Tool, takes: JsonObject) -> JsonObject:
    """A Tool's own `properties` needn't repeat the bound parameters that its activity or workflow takes."""
    if not (parameters := tool.parameters):
        return takes
    unlisted = [
        key for key in tool.bind if key not in keys_of(parameters) and schema_at(takes, (key,)) is not False
    ]
    return parameters | {"properties": parameters.get("properties", {}) | {key: {} for key in unlisted}}


def _check_takes(tool: Tool, takes: JsonObject, runner: str, *, is_scoped: bool = False) -> None:
    """A Tool's own parameters must be ones that its activity or workflow can take."""
    declared = keys_of(tool.parameters)
    for key in declared:
        if (wanted := schema_at(takes, (key,))) is False:
            hint = suggest(key, keys_of(takes), "it takes")
            raise Mistake(f"{runner} doesn't take `{key}`", hint, ("properties", key), on_key=True)
        if why := clash(schema_at(tool.parameters, (key,)), wanted):
            raise Mistake(f"for {runner}, `{key}` {why}", at=("properties", key))
    for key in () if is_scoped else takes.get("required", ()):
        if schema_at(tool.parameters, (key,)) is False and key not in tool.bind:
            raise Mistake(
                f"{runner} needs `{key}`, which this Tool lacks",
                "add it to `properties`",
                ("properties",),
                on_key=True,
            )


def _example_mistakes(tool: Tool) -> list[Mistake]:
    mistakes = []
    for index, example in enumerate(tool.examples):
        if not isinstance(example, dict) or "_output" not in example:
            mistakes.append(
                Mistake("an example is a mapping of parameters, with an `_output`", at=("examples", index))
            )
            continue
        found = tool.result_validator.mistakes(example["_output"])
        mistakes += [about("_output", mistake).under("examples", index, "_output") for mistake in found]
    return mistakes
