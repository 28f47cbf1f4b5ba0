"""A server with no SDK, which starts quickly, speaks an older protocol and misbehaves on request.

It notes its process id in `started`, and that of a child which never ends in `children`.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

DRAFT_7 = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "type": "object",
    "properties": {
        "pair": {"type": "array", "items": [{"type": "string"}, {"$ref": "#/definitions/count"}]},
        "label": {"type": "string", "default": None, "nullable": True},
    },
    "definitions": {"count": {"type": "integer", "minimum": 0, "exclusiveMinimum": True}},
}
SCHEMAS = {
    "about": {"type": "object"},
    "crash": {"type": "object"},
    "hang": {"type": "object"},
    "echo": {"type": "object"},
    "old": DRAFT_7,
    "hidden": {"type": "object", "properties": {"_id": {"type": "integer"}}, "required": ["_id"]},
    "broken": {"type": "object", "properties": {"x": {"$ref": "#/nowhere"}}},
}


def note(file, pid):
    with Path(file).open("a") as notes:
        notes.write(f"{pid}\n")


def say(text):
    print(text, file=sys.stderr, flush=True)


def hang():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    say("still thinking")
    note("hanging", os.getpid())
    time.sleep(600)


def call(name, arguments):
    if name == "crash" or arguments.get("crash"):
        say(f"bad key {os.environ.get('KEY')}")
        os._exit(7)
    if name == "hang":
        hang()
    if name == "about":
        arguments = {
            "pid": os.getpid(),
            "args": sys.argv[1:],
            "env": dict(os.environ),
            "cwd": str(Path.cwd()),
        }
    return {"content": [], "structuredContent": arguments}


def answer(method, params):
    if method == "initialize":
        info = {"name": "rough", "version": "1"}
        return {
            "result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
        }
    if method == "tools/list":
        start = int(params.get("cursor") or 0)
        page = [{"name": name, "inputSchema": schema} for name, schema in SCHEMAS.items()][start : start + 3]
        return {"result": {"tools": page} | ({"nextCursor": str(start + 3)} if page else {})}
    if method == "tools/call":
        return {"result": call(params["name"], params.get("arguments") or {})}
    return {"error": {"code": -32601, "message": "no such method"}}


note("started", os.getpid())
note("children", subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"]).pid)
print("A banner, where only messages belong.", flush=True)
if "exit" in sys.argv or Path("broken").exists():
    call("crash", {})
if "mute" in sys.argv:
    hang()
for line in sys.stdin:
    if "id" in (message := json.loads(line)):
        reply = answer(message["method"], message.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | reply), flush=True)
