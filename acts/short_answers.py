"""The short form of a latent request: what someone would write by hand for the same task.

| Calls | The model is given | And writes |
|---|---|---|
| One | The Tool's description, then the parameters | The result's own properties, or `{"answer": …}` |
| Several | The same, with a numbered line for each Call | The same under each key, after restating that Call |

Restating keeps a model on the right Call. Without it, small models answer a pack far worse than single Calls.
Where the schema may hold the Calls' text, it makes the model restate each one whole. Elsewhere, the model is
asked for a Call's first words.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Final

from agentrun.acts.data import attach
from agentrun.acts.packs import LatentCall, Pack, exactly, examples_of, keyed, parameters_as_shown, with_calls
from agentrun.acts.tool import shared
from agentrun.schemas.definitions import PLAIN_OBJECT_KEYWORDS, definitions_of, resolve, standalone
from agentrun.schemas.request import Request, ShortForm
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import MISSING, Json, JsonObject, Position, to_json, to_text, value_at

ANSWER: Final = "answer"
QUOTED_LENGTH: Final = 400
"""The most characters of a Call that a schema holds."""

BEGINS: Final = "_begins"
_FIRST_WORDS: Final = 5
_ABOUT_BEGINS: Final = {"type": "string", "description": "This input's first five words, copied."}
_ABOUT_PACKS: Final = "Do this for each numbered input by itself"
_LONG_TASK: Final = 2000
"""A task of this many characters comes first, as it does for one Call, so that a provider's cache serves both."""
_ABOUT_MIXED_PACKS: Final = "Each numbered input names one of these tasks. Do it for that input by itself."


def with_short_prompt(pack: Pack, request: Request) -> Request:
    if len(pack.calls) == 1:
        return _with_one_call(pack.calls["c1"], request)
    tools = {call.tool.name: call.tool for call in pack.calls.values()}
    tasks = [f"{name}: {_task(tool)}" for name, tool in tools.items()]
    if len(tools) == 1:
        task = _task(*tools.values())
        if pack.may_quote:
            request = request.with_text(task, "system")
        elif len(task) < _LONG_TASK:
            request = request.with_text(f"{_ABOUT_PACKS}: {task}", "system")
        else:
            request = request.with_text(task, "system").with_text(f"{_ABOUT_PACKS}.", "system")
    else:
        request = request.with_text("\n".join([_ABOUT_MIXED_PACKS, *tasks]), "system")
    if examples := [example for tool in tools.values() for example in examples_of(tool)]:
        calls, answers = keyed([call for call, _ in examples]), {}
        for key, (call, result) in zip(calls, examples, strict=True):
            text = _text_of(call.params.values())
            like = next(other for other in pack.calls.values() if other.tool.name == call.tool.name)
            layout = _Layout.in_pack(pack, call.tool, _schema_for(like), text)
            answers[key] = layout.written(_as_answer(like, result))
        request = with_calls(calls, request).with_text(to_json({"output": answers}), "assistant")
    return with_calls(pack.calls, request)


def _with_one_call(call: LatentCall, request: Request) -> Request:
    request = request.with_text(_task(call.tool), "system")
    if call.complaint:  # Beside the parameters, it could be taken for part of the text to work on.
        request = request.with_text(f"Your last answer was not accepted: {call.complaint}", "system")
    for example, result in examples_of(call.tool):
        written = _Layout.of(_schema_for(call)).written(_as_answer(call, result))
        request = _with_parameters(example, request).with_text(to_json(written), "assistant")
    return _with_parameters(call, request)


def _schema_for(call: LatentCall) -> Json:
    """As much of its answer's schema as decides the layout of an example."""
    return {} if call.declining else call.tool.result_schema


def _as_answer(call: LatentCall, result: Json) -> Json:
    return {"_outputPath": call.declining[0], "_output": result} if call.declining else result


def _task(tool: Tool) -> str:
    """Its description, and those of its parameters."""
    definitions, lines = definitions_of(tool.parameters), [tool.description or f"Carry out `{tool.name}`."]
    for name, part in tool.open_parameters.get("properties", {}).items():
        if (about := value_at(resolve(part, definitions), ["description"])) is not MISSING:
            lines.append(f"{name}: {about}")
    return "\n".join(lines)


def _with_parameters(call: LatentCall, request: Request) -> Request:
    """The only parameter of a Tool needs no label, if it is text."""
    params, request = attach(call.params, call.tool.parameters, request)
    scoped, request = attach(call.scoped, None, request)
    lines = [f"{name}: {to_text(value)}" for name, value in params.items()]
    lines += [f"Context: {to_json(scoped)}"] if scoped else []
    text = params.get(_only_parameter(call.tool))
    is_bare = len(lines) == 1 and isinstance(text, str) and text.strip()
    return request.with_text(text if is_bare else "\n".join(lines) or "Go ahead.")


def _only_parameter(tool: Tool) -> str | None:
    names = list(tool.open_parameters.get("properties", ()))
    return names[0] if len(names) == 1 else None


def _text_of(values: Iterable[Json]) -> str:
    return " ".join(" | ".join(map(to_text, values)).split())


@dataclass(frozen=True, slots=True)
class _Layout:
    """How one Call's result is written."""

    own: JsonObject
    """The result's schema if it is a plain object, and otherwise that of `{"answer": …}`."""
    is_wrapped: bool
    restated_as: str | None = None
    """In a pack, the key under which the Call is restated."""
    text: str = ""
    """What the Call says."""

    @classmethod
    def of(cls, result: Json, definitions: JsonObject | None = None) -> "_Layout":
        found = resolve(result, definitions or definitions_of(result))
        is_plain = (
            isinstance(found, dict)
            and found.get("type") == "object"
            and found.keys() <= PLAIN_OBJECT_KEYWORDS
            and not found.get("additionalProperties")
            and "output" not in found.get("properties", ["output"])
        )
        return cls(found, False) if is_plain else cls(exactly({ANSWER: result}), True)

    @classmethod
    def in_pack(
        cls, pack: Pack, tool: Tool, result: Json, text: str, definitions: JsonObject | None = None
    ) -> "_Layout":
        alone = cls.of(result, definitions)
        names = (_only_parameter(tool), "input", "_input") if pack.may_quote else (BEGINS,)
        key = next((name for name in names if name and name not in alone.own["properties"]), None)
        return cls(alone.own, alone.is_wrapped, key if text else None, text)

    @property
    def restatement(self) -> str:
        if self.restated_as == BEGINS:
            return " ".join(self.text.split()[:_FIRST_WORDS])
        return self.text[:QUOTED_LENGTH]

    @property
    def schema(self) -> JsonObject:
        if (key := self.restated_as) is None:
            return self.own
        restated = _ABOUT_BEGINS if key == BEGINS else {"type": "string", "const": self.restatement}
        return self.own | {
            "properties": {key: restated} | self.own["properties"],
            "required": [key, *self.own.get("required", ())],
        }

    def written(self, result: Json) -> Json:
        restated = {self.restated_as: self.restatement} if self.restated_as else {}
        return restated | ({ANSWER: result} if self.is_wrapped else result)

    def result_in(self, written: Json) -> Json:
        """What isn't laid out in this way is taken for the bare result."""
        if not isinstance(written, dict):
            return written
        own = {key: value for key, value in written.items() if key != self.restated_as}
        if not self.is_wrapped:
            return own
        is_laid_out = own.keys() == {ANSWER} and (self.restated_as is None or self.restated_as in written)
        return own[ANSWER] if is_laid_out else written


def short_answers(request: Request) -> ShortForm | None:
    """None if a handler has made the reply into something else than an answer for each Call."""
    pack = next(message for message in request.context if isinstance(message, Pack))
    definitions = definitions_of(request.schema)
    output = resolve(request.schema.get("properties", {}).get("output"), definitions)
    if not isinstance(output, dict) or output.get("properties", {}).keys() != pack.calls.keys():
        return None
    if len(pack.calls) == 1:
        return _for_one_call(request.schema, _Layout.of(output["properties"]["c1"], definitions))
    texts = _distinct_texts(pack, parameters_as_shown(request))
    layouts = {
        key: _Layout.in_pack(pack, call.tool, output["properties"][key], texts[key], definitions)
        for key, call in pack.calls.items()
    }
    return _for_a_pack(request.schema, layouts)


def _for_one_call(schema: JsonObject, layout: _Layout) -> ShortForm | None:
    """The properties that handlers ask for stay, and come first."""
    added = {name: part for name, part in schema["properties"].items() if name != "output"}
    if added.keys() & layout.own["properties"].keys():
        return None

    def expand(position: Position, value: Json) -> Iterator[tuple[Position, Json]]:
        if position and (position[0] in added or position[0] == "output"):
            yield position, value
        elif not position and "output" not in value:
            result = layout.result_in({name: part for name, part in value.items() if name not in added})
            yield ("output",), {"c1": result}

    short = layout.own | {
        "properties": added | layout.own["properties"],
        "required": [name for name in schema["required"] if name in added] + layout.own.get("required", []),
        "additionalProperties": False,
    }
    return ShortForm(standalone(short, definitions_of(schema)), expand)


def result_so_far(draft: JsonObject, tool: Tool, request: Request) -> Json:
    """The result in the unfinished reply to one Call, in either form."""
    if request.short_form is None or "output" in draft:
        return value_at(draft, ["output", "c1"])
    return value_at(draft, [ANSWER]) if _Layout.of(tool.result_schema).is_wrapped else draft


def _distinct_texts(pack: Pack, shown: Mapping[str, JsonObject]) -> dict[str, str]:
    """What each Call says that not all of the others do."""
    texts = {}
    for key in pack.calls:
        own = shown.get(key, {})
        differ = (v for name, v in own.items() if any(other.get(name) != v for other in shown.values()))
        texts[key] = _text_of(differ) or _text_of(own.values())
    return texts


def _for_a_pack(schema: JsonObject, layouts: Mapping[str, _Layout]) -> ShortForm:
    definitions, answers = dict(definitions_of(schema)), {}
    names: dict[str, str] = {}
    for key, layout in layouts.items():
        name = names.setdefault(to_json(layout.schema), f"act-answer-{len(names) + 1}")
        definitions[name], answers[key] = layout.schema, shared(name)
    short = schema | {"properties": schema["properties"] | {"output": exactly(answers)}}
    return ShortForm(standalone(short, definitions), partial(_expand_pack, layouts))


def _expand_pack(
    layouts: Mapping[str, _Layout], position: Position, value: Json
) -> Iterator[tuple[Position, Json]]:
    """An answer that has slipped to another Call's key is left out, so that its Call is asked again."""

    def results_in(answers: JsonObject) -> JsonObject:
        return {
            key: layouts[key].result_in(answer) if key in layouts else answer
            for key, answer in answers.items()
            if not _has_slipped(key, answer, layouts)
        }

    if position == ("output",) and isinstance(value, dict):
        yield position, results_in(value)
    elif len(position) == 2 and position[0] == "output" and isinstance(key := position[1], str):
        yield from ((position, result) for result in results_in({key: value}).values())
    elif position:
        yield position, value


def _has_slipped(key: str, answer: Json, layouts: Mapping[str, _Layout]) -> bool:
    """Whether it restates another Call, and not its own."""
    layout = layouts.get(key)
    if (
        not layout
        or not layout.restated_as
        or not isinstance(said := value_at(answer, [layout.restated_as]), str)
    ):
        return False
    words = _words(said)
    return words not in _words(layout.text) and any(
        _words(other.text).startswith(words) for other in layouts.values()
    )


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
