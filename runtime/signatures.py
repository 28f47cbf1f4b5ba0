"""What a Python function says about its Tool, and how to call it with a Call's parameters."""

import inspect
import sys
import typing
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Annotated, Any, Final

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model

from agentrun.schemas.call import Branch, Call, Context
from agentrun.schemas.definitions import definitions_of, standalone, walk
from agentrun.schemas.errors import Mistake
from agentrun.schemas.messages import Data
from agentrun.schemas.outcome import Failure
from agentrun.schemas.short import read_schema, schema_of
from agentrun.schemas.tool import Tool
from agentrun.schemas.validation import Validator
from agentrun.schemas.values import JsonObject, clone, spell

_EMPTY: Final = inspect.Parameter.empty


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        """Raises a Mistake if the function can't be an activity."""
        self.function = function
        self.is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(
            type(function).__call__
        )
        self.description = "" if isinstance(function, partial) else inspect.getdoc(function) or ""
        try:
            signature = inspect.signature(function)
            hints = {name: self._resolved(p.annotation) for name, p in signature.parameters.items()}
            self._returns = self._resolved(signature.return_annotation)
        except (NameError, TypeError, ValueError, AttributeError, SyntaxError) as error:
            raise Mistake(
                f"its signature can't be read: {error}", "define or import its types at the top of the file"
            ) from None
        self.supplied = {
            name: hint for name, hint in hints.items() if any(hint is kind for kind in (Call, Tool, Context))
        }
        self.takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
        self._named = {
            name: parameter.replace(annotation=hints[name])
            for name, parameter in signature.parameters.items()
            if name not in self.supplied
            and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        }
        types = {name: parameter.annotation for name, parameter in self._named.items()}
        self._plain_types = types if all(kind in (str, int, float, bool) for kind in types.values()) else None
        self._positional = [name for name, p in signature.parameters.items() if p.kind is p.POSITIONAL_ONLY]

    def _resolved(self, annotation: Any) -> Any:
        if annotation is _EMPTY:
            return Any
        source = inspect.unwrap(getattr(self.function, "func", self.function))
        module = sys.modules.get(getattr(source, "__module__", ""))
        names = getattr(source, "__globals__", None) or (vars(module) if module else {})
        holder = type("Holder", (), {"__annotations__": {"it": annotation}})
        return typing.get_type_hints(holder, names, {}, include_extras=True)["it"]

    @property
    def names(self) -> list[str]:
        return list(self._named)

    @cached_property
    def _model(self) -> type[BaseModel]:
        # Fields are numbered, since a parameter may have a name that pydantic keeps for itself.
        fields: dict[str, Any] = {
            f"field_{number}": (
                Annotated[parameter.annotation, Field(alias=name)],
                ... if parameter.default is _EMPTY else parameter.default,
            )
            for number, (name, parameter) in enumerate(self._named.items())
        }
        config = ConfigDict(extra="allow" if self.takes_any else "forbid")
        try:
            return create_model("Parameters", __config__=config, **fields)
        except PydanticUserError as error:
            cause = str(error).partition(". ")[0]
            raise Mistake(f"a parameter's type can't be made from JSON: {cause}") from None

    @cached_property
    def parameters(self) -> JsonObject:
        return _without_unfit_defaults(_untitled(read_schema(schema_of(self._model))))

    @cached_property
    def output(self) -> JsonObject | None:
        if any(kind in (Any, Branch, Data) for kind in (self._returns, *_union_members(self._returns))):
            return None
        try:
            return _untitled(read_schema(schema_of(self._returns, "serialization"))) or None
        except Mistake:
            return None

    def bind(self, call: Call, tool: Tool, scoped: JsonObject) -> Callable[[], Any]:
        """The function, with arguments that are its own to change."""
        arguments = (
            dict(call.params)
            if self._needs_no_converting(call.params)
            else self._converted(clone(call.params))
        )
        for name, kind in self.supplied.items():
            if kind is Call:
                arguments[name] = replace(call, params=clone(call.params))
            else:
                arguments[name] = tool if kind is Tool else Context(clone(scoped))
        return partial(self.function, *list(map(arguments.pop, self._positional)), **arguments)

    def _needs_no_converting(self, params: JsonObject) -> bool:
        """Whether each parameter is given, as the very type of plain value that it is annotated with."""
        return self._plain_types == {key: type(value) for key, value in params.items()}

    def _converted(self, params: JsonObject) -> dict[str, Any]:
        try:
            model = self._model.model_validate(params)
        except ValidationError as error:
            # pydantic's own text shortens values, which would keep a secret in one from being masked.
            faults = [f"{spell(fault['loc'])}: {fault['msg']}" for fault in error.errors()]
            raise Failure("BadParameters", "; ".join(faults)) from None
        return dict(zip(self._named, vars(model).values(), strict=True)) | (model.model_extra or {})


class Described:
    """An activity that brings its own JSON Schemas, as an MCP server's tool does. It takes one mapping."""

    is_async = True

    def __init__(
        self,
        function: Callable[[JsonObject], Awaitable[Any]],
        description: str,
        parameters: JsonObject,
        output: JsonObject | None,
    ) -> None:
        """The schemas have been through `read_schema`."""
        self.function, self.description, self.output = function, description, output
        self.parameters = _without_unfit_defaults(parameters)

    def bind(self, call: Call, tool: Tool, scoped: JsonObject) -> Callable[[], Any]:
        return partial(self.function, call.params)


def _without_unfit_defaults(schema: JsonObject) -> JsonObject:
    """As in `name: str = None`, where leaving the parameter out is the only way to get the default."""
    for part in walk(schema):
        if "default" in part and not Validator(standalone(part, definitions_of(schema))).accepts(
            part["default"]
        ):
            del part["default"]
    return schema


def _union_members(annotation: Any) -> tuple[Any, ...]:
    return typing.get_args(annotation) if "Union" in str(typing.get_origin(annotation)) else ()


def _untitled(schema: JsonObject) -> JsonObject:
    """pydantic's titles only repeat the names, at a cost in tokens."""
    for part in walk(schema):
        part.pop("title", None)
    return schema


@lru_cache(maxsize=1024)
def _cached_signature(function: Callable[..., Any]) -> Signature:
    return Signature(function)


def signature_of(function: Callable[..., Any] | Described) -> Signature | Described:
    if isinstance(function, Described):
        return function
    return _cached_signature(function) if function.__hash__ is not None else Signature(function)
