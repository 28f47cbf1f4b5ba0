"""A plan with one latent Call, and stand-ins that answer it, so that every answer shows whose it is."""

import json
import re

from agentrun import Model
from agentrun.schemas.model import Finish
from agentrun.schemas.settings import Usage
from tests.models.servers import OpenAIServer

PLAN = {
    "input": {"properties": {"text": "string"}},
    "tools": {"shout": {"description": "Repeat the text in capitals.", "properties": {"text": "string"}}},
    "plan": [{"_tool": "shout", "text": "†input.text", "_outputPath": "†state.loud"}],
    "return": {"loud": "†state.loud"},
}


def texts_in(messages):
    """The text of each Call of a pack, by its key."""
    calls = re.findall(r"^(c\d+): shout (.*)$", messages[-1]["content"], re.MULTILINE)
    return {key: json.loads(params)["text"] for key, params in calls} or {"c1": messages[-1]["content"]}


def shouted(texts):
    return {"output": {key: text.upper() for key, text in texts.items()}}


def serving(reply, **options):
    """A server that gives each request's body to one function."""
    server = OpenAIServer(**options)
    server.replies = _Endless(reply)
    return server


class _Endless:
    def __init__(self, reply):
        self.popleft = lambda: reply


class Shouter(Model):
    """Answers at once, in this process."""

    async def stream(self, request):
        yield json.dumps(shouted(texts_in(request.messages)))
        yield Usage(requests=1, input_tokens=100, output_tokens=10)
        yield Finish()
