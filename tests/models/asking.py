"""Asking an adapter directly, and schemas to ask with."""

import json
from dataclasses import dataclass

import pytest

from agentrun.runtime.models import providers
from agentrun.schemas.model import Finish, ModelError, Restore, Thinking
from agentrun.schemas.registry import Registry, by_module
from agentrun.schemas.request import Request
from agentrun.schemas.settings import ModelSettings, Usage
from agentrun.schemas.values import MISSING

STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
REFERENCE = {"$ref": "#/$defs/Reference"}


def record(*optional, **properties):
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def agent_schema(tools):
    """From a mapping of each Tool's name to its parameters."""
    meta = {"_when": STRING, "_outputPath": {"type": "string", "pattern": r"^†state\.\w{1,8}$"}}
    calls = [
        record(
            *meta,
            _tool={"type": "string", "const": name},
            **{key: {"anyOf": [value, REFERENCE]} for key, value in parameters.items()},
            **meta,
        )
        | {"title": name, "description": f"Does the {name} job."}
        for name, parameters in tools.items()
    ]
    schema = record(calls={"type": "array", "items": {"anyOf": calls}}, output={"anyOf": [STRING, NULL]})
    return schema | {"$defs": {"Reference": {"type": "string", "pattern": "^†.+$"}}}


def request(*messages, schema=None, **fields):
    """Each message is the user's text, or a role and a text."""
    pairs = [("user", item) if isinstance(item, str) else item for item in messages or ["Hello"]]
    chat = tuple({"role": role, "content": text} for role, text in pairs)
    return Request(schema=schema or record(output=STRING), messages=chat, **fields)


def model_for(settings):
    settings = ModelSettings.of(settings)
    return Registry.of(by_module[providers.__name__]).models[settings.provider](settings)


@dataclass
class Answer:
    chunks: list

    def last(self, kind):
        return next((chunk for chunk in reversed(self.chunks) if isinstance(chunk, kind)), None)

    @property
    def text(self):
        return "".join(chunk for chunk in self.chunks if isinstance(chunk, str))

    @property
    def thinking(self):
        return "".join(chunk.text for chunk in self.chunks if isinstance(chunk, Thinking))

    @property
    def usage(self):
        return self.last(Usage)

    @property
    def finish(self):
        return self.last(Finish)

    @property
    def solution(self):
        written, restore = (
            json.loads(self.text.strip().removeprefix("```json").removesuffix("```")),
            self.last(Restore),
        )
        return restored(restore, written)


def restored(restore, written):
    members = {key: restore.value((key,), value) if restore else value for key, value in written.items()}
    return {key: value for key, value in members.items() if value is not MISSING}


async def ask(model, asked=None):
    return Answer([chunk async for chunk in model.stream(asked or request())])


async def failure(model, asked=None):
    with pytest.raises(ModelError) as raised:
        await ask(model, asked)
    assert "\n" not in str(raised.value)
    return raised.value
