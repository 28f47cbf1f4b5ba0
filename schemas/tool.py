"""A Tool, as it is once a plan has loaded."""

from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from typing import Literal, TypeAlias

from agentrun.schemas.registry import register
from agentrun.schemas.settings import ClassifierSettings, ModelSettings
from agentrun.schemas.validation import Validator, with_defaults
from agentrun.schemas.values import Json, JsonObject, equal, merge, to_compact_json

Via: TypeAlias = Literal["activity", "latent", "delegate", "classifier"]

ANONYMOUS = "anonymous"
INLINE = " > "
"""In the address of a plan that is written in place, between its caller's address and its Tool's name."""


@dataclass(frozen=True)
class CallKey:
    """A key that an Act has added to Calls."""

    schema: JsonObject
    for_model: bool

    @cached_property
    def validator(self) -> Validator:
        return Validator(self.schema)


@dataclass(frozen=True)
class Tool:
    """What a Call can name: its parameters and result, what runs it, and the rules for its Calls."""

    name: str
    description: str = ""
    parameters: JsonObject = field(default_factory=dict)
    """An object schema."""
    output: JsonObject | None = None
    activity: str = ""
    """Empty if no code runs it."""
    delegate: str | None = None
    """`anonymous`, or the address of a plan."""
    model: ModelSettings | None = None
    batch: int | None = None
    classifier: ClassifierSettings | None = field(default=None, repr=False)
    bind: JsonObject = field(default_factory=dict)
    confirm: bool | str | None = None
    once: bool = False
    cache: bool | float | None = None
    """Whether its results are kept across runs, or for how many seconds. None leaves it to the run."""
    rate: float | None = None
    concurrency: int | None = None
    serial: bool = False
    fixed: JsonObject = field(default_factory=dict)
    """A Call's meta-properties that the Tool decides, such as `_outputPath`."""
    choices: JsonObject = field(default_factory=dict)
    """Schemas for the meta-properties that it leaves to a Call."""
    examples: tuple[JsonObject, ...] = ()
    load: bool | str | None = None
    group: str | None = None
    keywords: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    withheld: frozenset[str] = frozenset()
    """The parameters that only a plan's own Call may pass, such as those that `functools.partial` has bound."""
    presets: JsonObject = field(default_factory=dict, repr=False)
    """The values that those have when a Call leaves them out. They are part of its key, and never shown."""
    call_keys: dict[str, CallKey] = field(default_factory=dict)
    settings: JsonObject = field(default_factory=dict, repr=False)
    """Its own meta-properties as they were written, such as `_activity`. A Call may repeat them."""
    supplier: str = ""
    """The type of the Act that supplied it."""
    home: str = field(default="", repr=False)
    """The address of the plan that defines it. Its inline delegates share it, with its `_rate` and `_concurrency`."""

    @staticmethod
    def register(name: str, schema: object) -> None:
        """Define a Tool, by a schema or a Python type, for plans that list its name with an empty value."""
        register("tools", name, schema)

    @cached_property
    def is_delegate(self) -> bool:
        """Whether another plan runs it. An anonymous delegate is still code or a latent request."""
        return self.delegate not in (None, ANONYMOUS)

    @property
    def is_inline_delegate(self) -> bool:
        return INLINE in (self.delegate or "")

    @cached_property
    def is_latent(self) -> bool:
        return not self.activity and not self.is_delegate

    @cached_property
    def via(self) -> Literal["activity", "latent", "delegate"]:
        return "delegate" if self.delegate else "activity" if self.activity else "latent"

    @cached_property
    def digest(self) -> str:
        """Changes when what a model is asked to do changes, and so when earlier answers no longer speak for it."""
        asked = [self.description, self.open_parameters, self.result_schema, self.examples]
        return blake2b(to_compact_json(asked).encode(errors="replace"), digest_size=8).hexdigest()

    @cached_property
    def result_schema(self) -> JsonObject:
        if self.output is None:
            return {"type": "string"} if self.is_latent else {}
        return self.output

    @cached_property
    def open_parameters(self) -> JsonObject:
        """The schema of the parameters that are neither bound nor withheld, which is all that a model is told."""
        if not self.bind and not self.withheld:
            return self.parameters
        return self.parameters | {
            "properties": self.unbound(self.parameters.get("properties", {})),
            "required": [key for key in self.parameters.get("required", ()) if key not in self.bind],
        }

    @cached_property
    def editable_parameters(self) -> Json:
        """For a person who approves a Call, and sees the bound ones without being able to change them."""
        bound = {key: {"readOnly": True} for key in self.bind}
        return merge(self.parameters, {"properties": bound}) if bound else self.parameters

    def without_repeats(self, call: JsonObject) -> JsonObject:
        """A Call less the meta-properties that only repeat what this Tool says."""
        said = {"_activity": self.activity} | self.settings | self.fixed
        return {key: value for key, value in call.items() if key not in said or not equal(value, said[key])}

    def unbound(self, params: JsonObject) -> JsonObject:
        return {
            key: value for key, value in params.items() if key not in self.bind and key not in self.withheld
        }

    @cached_property
    def parameter_validator(self) -> Validator:
        return Validator(self.parameters)

    @cached_property
    def result_validator(self) -> Validator:
        return Validator(self.result_schema)

    def with_defaults(self, params: JsonObject) -> Json:
        return with_defaults(params, self.parameters) if self.parameter_validator.has_defaults else params
