"""Hosted embeddings, through each provider's real client and a stand-in on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import agentrun

DOCS = {"docs/a.md": "Cats purr.", "docs/b.md": "Dogs bark."}


class Embeds(BaseHTTPRequestHandler):
    """A kitten is like a cat. The status of each reply comes from `server.statuses`, and then is 200."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        texts = body.get("input") or [each["content"]["parts"][0]["text"] for each in body["requests"]]
        self.server.received.append((self.path, texts, dict(self.headers)))
        vectors = [[3.0, 0.0] if "Cats" in text or "kitten" in text else [0.0, 2.0] for text in texts]
        reply = {
            "embeddings": {"data": [{"index": at, "embedding": v} for at, v in enumerate(vectors)][::-1]},
            "embed": {"embeddings": vectors},
            "m:batchEmbedContents": {"embeddings": [{"values": vector} for vector in vectors]},
        }[self.path.rpartition("/")[2]]
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        reply = {200: reply, 203: {"hello": 1}}.get(
            status, {"error": {"message": "no sk-the-key", "code": status}}
        )
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(params=["openai", "gemini", "ollama"])
def server(request, bench, monkeypatch):
    monkeypatch.setenv("KEY", "sk-the-key")
    bench.write(DOCS)
    with ThreadingHTTPServer(("127.0.0.1", 0), Embeds) as server:
        server.received, server.statuses = [], []
        model = {"name": f"{request.param}:m", "base_url": f"http://127.0.0.1:{server.server_port}"}
        server.plan = {
            "embeddings": model | {"api_key_env": "KEY"},
            "documents": ["docs"],
            "plan": [{"_tool": "std.search", "query": "kitten", "_outputPath": "†state.found"}],
            "return": "†state.found[*].source",
        }
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_passage_is_paid_for_once_and_a_busy_server_is_asked_again(bench, server):
    server.statuses = [429]
    assert bench.output(server.plan) == ["docs/a.md"]
    assert "sk-the-key" in str(server.received[0][2])
    server.received.clear()
    bench.write({"docs/b.md": "Dogs bark.", "docs/c.md": "Cows moo."})
    assert bench.output(server.plan) == ["docs/a.md"]
    assert [texts for _, texts, _ in server.received] == [["Cows moo."], ["kitten"]]


@pytest.mark.parametrize(("status", "cause"), [(401, "check the API key in KEY"), (203, "embeddings")])
def test_a_fault_stops_the_run_and_never_falls_back_to_words(bench, server, status, cause):
    server.statuses = [status] * 6
    failure = bench.failure(server.plan)
    assert cause in failure and "sk-the-key" not in failure


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("minilm", "must be written `provider:name`"),
        ("anthropic:x", "there are no `anthropic:` embedding models"),
        ("{name: 'openai:x', temperature: 1}", "has no setting `temperature`"),
    ],
)
def test_a_mistake_in_the_key_is_found_as_the_plan_loads(bench, written, cause):
    with pytest.raises(agentrun.PlanError, match=rf"plan.yaml:1:\d+: error: .*{cause}"):
        bench.load(f"embeddings: {written}")


def test_a_folder_with_no_onnx_model_is_named(bench, minilm):
    bench.write({"mine/config.json": "{}"})
    plan = {"embeddings": "local:mine", "plan": [{"_tool": "std.group_similar", "texts": ["a"]}]}
    assert "mine can't be used: it lacks onnx/model.onnx" in bench.failure(plan)
