"""Stand-ins for the providers: loopback servers that speak their protocols and enforce their rules.

with OpenAIServer(Reply({"output": "Hi"})) as server:
    agentrun.run(plan, model=server.settings())
    assert server.requests[0].body["model"] == "gpt-5-mini"
"""

import json
import re
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agentrun.schemas.settings import ModelSettings
from agentrun.schemas.values import to_text
from tests.models import rules
from tests.models.rules import Broken, require

DROP = "drop"
"""An ending: the connection is cut."""
SILENCE = "silence"
"""An ending: the stream closes properly, with no finish reason."""


@dataclass
class Reply:
    content: object = field(default_factory=lambda: {"output": "ok"})
    """Text as it is, and anything else as JSON."""
    thinking: str = ""
    ending: object = None
    """The provider's own finish reason, DROP, SILENCE, or a Failure to send in mid-stream."""
    hold: threading.Event | None = None
    """The text from `hold_at` onwards waits for this."""
    hold_at: str = '"output"'
    seconds: float = 0
    """The time over which its text is streamed."""
    bytewise: bool = False
    """Whether each byte is a chunk of its own on the wire."""
    events: list | None = None
    """The provider's own events, to send instead."""


@dataclass
class Failure:
    status: int
    message: str = "It went wrong."
    fields: dict = field(default_factory=dict)
    """More of the provider's error object."""
    headers: dict = field(default_factory=dict)


@dataclass
class Received:
    path: str
    headers: dict
    body: dict


class Server:
    """Answers from `replies` in order. Each is a Reply, a Failure, or a function from a body to one.

    A reply counts 100 input tokens, 40 read from the cache, and 30 output tokens, 10 of them thinking.
    """

    model = prefix = success = ""

    def __init__(self, *replies, key=None):
        self.replies, self.key = deque(replies), key
        self.requests, self.broken = [], []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.provider = self
        self.url = f"http://127.0.0.1:{self._http.server_port}{self.prefix}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def settings(self, **more):
        return ModelSettings(**{"name": self.model, "base_url": self.url} | more)

    def answer(self, request):
        self.requests.append(request)
        if self.key and self.key not in " ".join(request.headers.values()):
            return Failure(401, "Incorrect API key provided.")
        try:
            self.check(request)
            if schema := self.schema_in(request.body):
                self.check_schema(schema)
        except Broken as rule:
            self.broken.append(str(rule))
            return Failure(400, str(rule))
        reply = self.replies.popleft() if self.replies else Failure(400, "The stand-in has no more replies.")
        return reply(request.body) if callable(reply) else reply

    def check_schema(self, schema):
        try:
            self.schema_rules(schema)
        except Broken as rule:
            raise Broken(f"Invalid schema: {rule}") from None

    def stream(self, reply):
        yield from self.opening(reply)
        text = to_text(reply.content)
        cut = text.rindex(reply.hold_at) if reply.hold else len(text)
        began, pieces = time.monotonic(), list(self._pieces(text[:cut]))
        for number, piece in enumerate(pieces, 1):
            time.sleep(max(began + reply.seconds * number / len(pieces) - time.monotonic(), 0))
            yield piece
        if reply.hold:
            reply.hold.wait(60)
        yield from self._pieces(text[cut:])
        if isinstance(reply.ending, Failure):
            yield self.error(reply.ending)
        elif reply.ending not in (DROP, SILENCE):
            yield from self.closing(reply.ending or self.success)

    def _pieces(self, text):
        return (self.text(text[start : start + 16]) for start in range(0, len(text), 16))

    def frame(self, event):
        return f"data: {to_text(event)}\n\n"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        provider = self.server.provider
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = provider.answer(Received(self.path, headers, body))
        if isinstance(reply, Failure):
            self._begin(reply.status, {"content-type": "application/json"} | reply.headers)
            self._send(json.dumps(provider.error(reply)).encode())
        else:
            self._begin(200, {"content-type": "text/event-stream"})
            for event in provider.stream(reply) if reply.events is None else reply.events:
                data = provider.frame(event).encode()
                for piece in [bytes([byte]) for byte in data] if reply.bytewise else [data]:
                    self._send(piece)
            if reply.ending == DROP:
                self.close_connection = True
                return
        self._send(b"")

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in (headers | {"transfer-encoding": "chunked"}).items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass


def _alternate(roles, assistant):
    require(roles == [("user", assistant)[index % 2] for index in range(len(roles))], "roles must alternate")
    require(roles[-1:] == ["user"], "the conversation must end with a user message")


class OpenAIServer(Server):
    model, prefix, success = "openai:gpt-5-mini", "/v1", "stop"
    schema_rules = staticmethod(rules.openai)
    thinking_field = "reasoning_content"

    def check(self, request):
        body = request.body
        require(request.path == "/v1/chat/completions" and body["stream"], "unknown URL")
        roles = [message["role"] for message in body["messages"]]
        _alternate(roles[roles[0] == "system" :], "assistant")
        if re.match(r"gpt-5|o\d", body["model"]):
            require("max_tokens" not in body, "Unsupported parameter: 'max_tokens'")
            thinks = body.get("reasoning_effort") != "none"
            require(not (thinks and "temperature" in body), "Unsupported parameter: 'temperature'")
        if body["model"].startswith("gpt-4"):
            require("reasoning_effort" not in body, "Unsupported parameter: 'reasoning_effort'")
        if form := body.get("response_format"):
            require(re.fullmatch(r"[\w-]{1,64}", form["json_schema"]["name"]), "invalid name")
            require(form["json_schema"]["strict"], "the stand-in enforces only strict mode")

    def schema_in(self, body):
        return body.get("response_format", {}).get("json_schema", {}).get("schema")

    def error(self, failure):
        return {"error": {"message": failure.message, "type": "server_error", "code": None} | failure.fields}

    def delta(self, finish_reason=None, **delta):
        return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    def opening(self, reply):
        yield self.delta(role="assistant", content="", refusal=None)
        if reply.thinking:
            yield self.delta(**{self.thinking_field: reply.thinking})

    def text(self, text):
        return self.delta(content=text)

    def closing(self, reason):
        yield self.delta(reason)
        usage = {
            "prompt_tokens": 100,
            "prompt_tokens_details": {"cached_tokens": 40, "cache_write_tokens": 5},
        }
        usage |= {"completion_tokens": 30, "completion_tokens_details": {"reasoning_tokens": 10}}
        yield {"choices": [], "usage": usage}
        yield "[DONE]"


class OllamaServer(OpenAIServer):
    model = "ollama:qwen3"
    schema_rules = staticmethod(rules.grammar)
    thinking_field = "reasoning"

    def check(self, request):
        super().check(request)
        require("max_completion_tokens" not in request.body, "this cap would be ignored")


class AnthropicServer(Server):
    model, success = "anthropic:claude-sonnet-4-6", "end_turn"
    schema_rules = staticmethod(rules.anthropic)

    def check(self, request):
        body = request.body
        require(request.path == "/v1/messages" and body["stream"], "unknown URL")
        require("anthropic-version" in request.headers, "anthropic-version: header is required")
        require("max_tokens" in body, "max_tokens: Field required")
        require("temperature" not in body, "temperature: Extra inputs are not permitted")
        _alternate([message["role"] for message in body["messages"]], "assistant")
        blocks = [*body.get("system", ()), *(block for turn in body["messages"] for block in turn["content"])]
        require(all(block.get("text", "-").strip() for block in blocks), "text blocks must be non-empty")
        require(sum("cache_control" in block for block in blocks) <= 4, "at most 4 blocks with cache_control")
        thinking, older = body.get("thinking", {}), "4-5" in body["model"]
        require(thinking.get("type") != ("adaptive" if older else "enabled"), "unsupported thinking.type")
        if "budget_tokens" in thinking:
            require(1024 <= thinking["budget_tokens"] < body["max_tokens"], "invalid thinking.budget_tokens")

    def schema_in(self, body):
        return body.get("output_config", {}).get("format", {}).get("schema")

    def frame(self, event):
        return f"event: {event['type']}\n{super().frame(event)}"

    def error(self, failure):
        return {"type": "error", "error": {"type": "api_error", "message": failure.message} | failure.fields}

    def opening(self, reply):
        usage = {"input_tokens": 55, "cache_read_input_tokens": 40, "cache_creation_input_tokens": 5}
        yield {
            "type": "message_start",
            "message": {"role": "assistant", "usage": usage | {"output_tokens": 1}},
        }
        yield {"type": "ping"}
        if reply.thinking:
            yield {
                "type": "content_block_delta",
                "delta": {"type": "thinking_delta", "thinking": reply.thinking},
            }
        yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}

    def text(self, text):
        return {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}}

    def closing(self, reason):
        details = {"type": "refusal", "explanation": "Not this."} if reason == "refusal" else None
        usage = {"input_tokens": None, "output_tokens": 30, "output_tokens_details": {"thinking_tokens": 10}}
        yield {"type": "content_block_stop", "index": 0}
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": reason, "stop_details": details},
            "usage": usage,
        }
        yield {"type": "message_stop"}


class GeminiServer(Server):
    model, success = "gemini:gemini-2.5-flash", "STOP"
    schema_rules = staticmethod(rules.gemini)

    def check(self, request):
        require(
            re.fullmatch(r"/v1(beta)?/models/.+:streamGenerateContent\?alt=sse", request.path), "unknown URL"
        )
        require("-latest" not in request.path or "/v1beta/" in request.path, "not found for API version v1")
        _alternate([content["role"] for content in request.body["contents"]], "model")
        thinking = str(request.body["generationConfig"].get("thinkingConfig")).lower()
        require(("level" if "gemini-2" in request.path else "budget") not in thinking, "unsupported thinking")

    def schema_in(self, body):
        return body["generationConfig"].get("responseJsonSchema")

    def error(self, failure):
        return {"error": {"code": failure.status, "message": failure.message} | failure.fields}

    def candidate(self, *parts, **more):
        return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, **more}]}

    def opening(self, reply):
        usage = {"promptTokenCount": 100, "cachedContentTokenCount": 40, "thoughtsTokenCount": 10}
        yield self.candidate({"text": reply.thinking, "thought": True}) | {"usageMetadata": usage}

    def text(self, text):
        return self.candidate({"text": text})

    def closing(self, reason):
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 20}
        yield self.candidate(finishReason=reason) | {"usageMetadata": usage}


SERVERS = (OpenAIServer, OllamaServer, AnthropicServer, GeminiServer)
