"""A model that calls `add_one` in every turn but the last, and at once. It prints its address."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TURNS = int(sys.argv[1])
HEAD = {"id": "reply", "created": 1, "model": "gpt-4.1"}
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}


def message_for(body: dict[str, list[dict[str, str]]]) -> dict[str, object]:
    turn = sum(message["role"] == "assistant" for message in body["messages"]) + 1
    if turn > 1 and str(turn) not in body["messages"][-1]["content"]:
        return {"content": "a result is missing"}
    if "tools" in body:
        call = {
            "id": f"c{turn}",
            "type": "function",
            "function": {"name": "add_one", "arguments": f'{{"n": {turn}}}'},
        }
        return {"content": "done"} if turn == TURNS else {"content": None, "tool_calls": [call]}
    calls = [] if turn == TURNS else [{"_tool": "add_one", "n": turn}]
    return {"content": json.dumps({"calls": calls, "output": None if calls else "done"})}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        message = {"role": "assistant"} | message_for(body)
        choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        if is_streamed := body.get("stream"):
            chunk = HEAD | {
                "object": "chat.completion.chunk",
                "choices": [choice | {"delta": message}],
                "usage": USAGE,
            }
            text = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        else:
            text = json.dumps(
                HEAD
                | {"object": "chat.completion", "choices": [choice | {"message": message}], "usage": USAGE}
            )
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if is_streamed else "application/json")
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: object) -> None:
        pass


with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
