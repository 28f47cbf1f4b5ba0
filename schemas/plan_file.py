"""The plan file, as authors write it. The JSON Schema for editors is generated from these models."""

from functools import cache, lru_cache
from typing import Annotated, Any, Final, Literal, TypeAlias, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StrictBool,
    ValidationError,
)
from pydantic.json_schema import WithJsonSchema
from pydantic_core import ErrorDetails

from agentrun.schemas.base import Frozen
from agentrun.schemas.errors import Mistake, suggest
from agentrun.schemas.mcp import McpServer
from agentrun.schemas.memory import MemorySettings
from agentrun.schemas.messages import Meta, Mode, WrittenSchema
from agentrun.schemas.settings import CacheSettings, ClassifierSettings, Limits, ModelSettings, Window
from agentrun.schemas.values import MISSING, Json, Position, quote, value_at

WriteMethod: TypeAlias = Literal["set", "merge", "assign", "push", "concat"]

LONGEST_SLEEP: Final = 366 * 24 * 3600


def _checked_later(definition: str) -> WithJsonSchema:
    """Marks a part that is read item by item, so that one mistake in it doesn't hide the others."""
    return WithJsonSchema({"x-is": definition})


class CallOptions(Frozen):
    """The meta-properties that say how a Call runs."""

    output_path: str | None = Field(default=None, alias="_outputPath")
    """Where the result is written: `†state.x`, both of `a && b`, or one of `a || b`."""
    output_method: WriteMethod = Field(default="set", alias="_outputMethod")
    scopes: list[str] = Field(default=[], alias="_scopes")
    """The kinds or paths that it may see."""
    retries: NonNegativeInt = Field(default=0, alias="_retries")
    """Further attempts after a failure."""
    timeout: PositiveFloat | None = Field(default=None, alias="_timeout")
    """Seconds for each attempt."""
    when: str | bool | None = Field(default=None, alias="_when")
    """Run only if this condition is true."""
    after: str | None = Field(default=None, alias="_after")
    """Run once this is present."""
    each: str | list[Any] | None = Field(default=None, alias="_each")
    """Run for every item of this list, with `†item` bound."""
    until: str | None = Field(default=None, alias="_until")
    """Repeat until this condition is true."""
    max: PositiveInt = Field(default=10, alias="_max")
    """The most rounds of `_until`."""
    wait: Annotated[float, Field(ge=0, le=LONGEST_SLEEP)] = Field(default=0, alias="_wait")
    """Seconds between the rounds of `_until`."""
    is_else: bool = Field(default=False, alias="_else")
    """Run only if the `_when` of the Call before, and of each in that chain, was false."""
    always: bool = Field(default=False, alias="_always")
    """Wait for the Calls listed before, and run however they ended."""
    instance: str | int | None = Field(default=None, alias="_instance")
    reasoning: str | None = Field(default=None, alias="_reasoningForCall")


class WrittenCall(CallOptions):
    """A Tool's name, its parameters, and how to run it."""

    model_config = ConfigDict(extra="allow")

    tool: str = Field(alias="_tool")
    output: Any = Field(default=None, alias="_output")
    """A latent result, written inline."""


class ToolOptions(Frozen):
    """The meta-properties that only a Tool has."""

    output: WrittenSchema = Field(default=None, alias="_output")
    """The schema of the result."""
    activity: str | None = Field(default=None, alias="_activity")
    """The activity to run. Empty text means latent on purpose."""
    delegate: str | Annotated[dict[str, Any], _checked_later("")] | None = Field(
        default=None, alias="_delegate"
    )
    """A plan file, a URL, `anonymous` or a plan written in place, to run in a context of its own."""
    model: str | ModelSettings | None = Field(default=None, alias="_model")
    batch: PositiveInt | None = Field(default=None, alias="_batch")
    """The most latent Calls in a request that holds one of this Tool's."""
    classifier: str | ClassifierSettings | None = Field(default=None, alias="_classifier")
    """A file from `agentrun distill`. It answers the Calls that it is sure of, in place of the model."""
    bind: dict[str, Any] = Field(default={}, alias="_bind")
    """Fixed parameters that no model sees."""
    confirm: bool | str | None = Field(default=None, alias="_confirm")
    """Whether a person must approve each Call: true, false or a condition."""
    once: bool = Field(default=False, alias="_once")
    """A Call must never run twice."""
    cache: StrictBool | PositiveFloat | None = Field(default=None, alias="_cache")
    """Whether later runs reuse its results: true, false, or for how many seconds."""
    rate: PositiveFloat | None = Field(default=None, alias="_rate")
    """The most Calls in a second."""
    concurrency: PositiveInt | None = Field(default=None, alias="_concurrency")
    """The most Calls at once."""
    serial: bool = Field(default=False, alias="_serial")
    """Calls to all such Tools run one at a time, in listed order."""
    load: bool | str | None = Field(default=None, alias="_load")
    """`on_demand`, a level of detail, or a condition."""
    group: str | None = Field(default=None, alias="_group")
    keywords: list[str] = Field(default=[], alias="_keywords")
    requires: list[str] = Field(default=[], alias="_requires")


class PlanFile(Frozen):
    """An agentrun plan."""

    name: str | None = None
    description: str | None = None
    model: str | ModelSettings | None = None
    """`provider:name`, or a mapping with `name` and settings."""
    imports: list[str] = []
    """Python files or modules that register activities and the like, and YAML files of schemas and Tools."""
    schemas: dict[str, WrittenSchema] = {}
    """Named schemas."""
    instructions: str | None = None
    """System text, `{file: PATH}`, or one reference to the input."""
    input: WrittenSchema = None
    state: WrittenSchema = None
    output: WrittenSchema = None
    tools: dict[str, Annotated[Any, _checked_later("WrittenTool")]] = {}
    """Name to Tool. An empty value takes the Tool from the registry."""
    plan: list[Annotated[Any, _checked_later("WrittenCall")]] | None = None
    """A list of Calls."""
    returns: Any = Field(default=None, alias="return")
    """The result: any value, with references."""
    mode: Mode = "eager"
    """`lazy` starts nothing until a whole reply is checked. `review` lets the model revise `plan` before it runs."""
    recover: bool = False
    """Bring the model in if a failure goes uncaught."""
    advisors: dict[str, Annotated[Any, _checked_later("WrittenAdvisor")]] = {}
    meta: Meta | None = None
    limits: Limits = Field(default_factory=Limits)
    cache: bool | CacheSettings = False
    """Keep latent results in the store, and reuse them in later runs."""
    mcp: dict[str, McpServer] = {}
    """Name to MCP server. Its tools are the activities `NAME.tool`."""
    skills: list[str] = []
    """Folders in the Agent Skills format, or folders of those."""
    documents: list[str] = []
    """Files to search, or folders of them: text, Markdown, PDF, Word, PowerPoint or HTML."""
    embeddings: str | ModelSettings | None = None
    """A model, as `provider:name`, with which things are found by meaning as well as by words."""
    memory: MemorySettings | None = None
    window: Window = Field(default_factory=Window)
    context: list[Annotated[Any, _checked_later("WrittenMessage")]] = []
    """Messages in full form, custom types included."""


ModelType = TypeVar("ModelType", bound=BaseModel)


def keys_for(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


@cache
def built_in_call_keys() -> frozenset[str]:
    """The keys that mean something on a Call or a Tool already, and so can't be an Act's."""
    return frozenset([*keys_for(WrittenCall), *keys_for(ToolOptions), "_flow", "_params"])


def read_leniently(model: type[ModelType], written: dict[str, Any], mistakes: list[Mistake]) -> ModelType:
    """Read a mapping whose keys are all optional. A bad key is reported and left out."""
    try:
        return model.model_validate(written)
    except ValidationError as error:
        mistakes += mistakes_in(error, model, written)
        bad = {details["loc"][0] for details in error.errors()}
        return model.model_validate({key: value for key, value in written.items() if key not in bad})


def mistakes_in(error: ValidationError, model: type[BaseModel], written: Json) -> list[Mistake]:
    """pydantic's errors in an author's terms, one for each place."""
    found: dict[Position, Mistake] = {}
    for details in error.errors():
        mistake = _translate(details, model, written)
        found.setdefault(mistake.at, mistake)
    parents = {at[:length] for at in found for length in range(1, len(at))}
    return [mistake for at, mistake in found.items() if at not in parents]


def _translate(details: ErrorDetails, model: type[BaseModel], written: Json) -> Mistake:
    at: Position = ()
    for key in details["loc"]:  # It also holds the names of union members, which are no places.
        if value_at(written, (*at, key)) is not MISSING:
            at = (*at, key)
    name = next((key for key in reversed(at) if isinstance(key, str)), "it")
    if details["type"] == "missing":
        return Mistake(f"`{details['loc'][-1]}` is missing", at=at)
    if details["type"] == "extra_forbidden":
        return Mistake(f"unknown key `{name}`", suggest(name, _keys_beside(model, at)), at, on_key=True)
    cause = (
        details["msg"].replace("Input should", "must").replace("a valid ", "a ").replace("Value error, ", "")
    )
    cause = cause.replace("dictionary", "mapping").partition(" or instance of")[0].partition(", unable")[0]
    hint = "put it in brackets: `[…]`" if details["type"] == "list_type" and details["input"] else ""
    message = f"`{name}` {cause}, not {quote(_plain(details['input']))}"
    return Mistake(message, hint, at, wants_text=details["type"] == "string_type")


def _plain(value: object) -> Json:
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value, fallback=repr)


@lru_cache(maxsize=64)
def _schema_of(model: type[BaseModel]) -> Json:
    return model.model_json_schema()


def _keys_beside(model: type[BaseModel], at: Position) -> list[str]:
    schema = _schema_of(model)
    definitions = schema.get("$defs", {})
    for key in at[:-1]:
        schema = _object_in(schema, definitions)
        schema = (
            schema.get("properties", {}).get(key) or schema.get("items") or schema.get("additionalProperties")
        )
    return list(_object_in(schema, definitions).get("properties", {}))


def _object_in(schema: Json, definitions: Json) -> Json:
    options = schema.get("anyOf", [schema]) if isinstance(schema, dict) else []
    resolved = (definitions[part["$ref"].rpartition("/")[2]] if "$ref" in part else part for part in options)
    return next((part for part in resolved if part.get("type") in ("object", "array")), {})
