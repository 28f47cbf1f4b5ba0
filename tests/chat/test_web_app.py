"""The manual's FastAPI app, served on loopback to many users at once."""

import asyncio
import json
import re
import runpy
import socket
from contextlib import closing

import httpx2
import pytest
import uvicorn

from agentrun import Finish, Model
from tests.command import ROOT
from tests.test_docs import BLOCK

USERS = [f"user{number:02}" for number in range(50)]


class Clerk(Model):
    """It does as the last message says, and otherwise repeats every user's name that it has been shown."""

    async def stream(self, request):
        last = request.messages[-1]["content"]
        if last.startswith("Remember"):
            reply = {"calls": [{"_tool": "std.remember", "text": f"Likes {last}"}], "output": None}
        elif last.startswith("Refund"):
            reply = {"calls": [{"_tool": "refund", "order": last.split()[1]}], "output": None}
        else:
            seen = str(request.messages)
            reply = {"output": " ".join(sorted(set(re.findall(r"user\d\d|Noted by a model", seen))))}
        for piece in re.findall(".{1,8}", json.dumps(reply)):
            await asyncio.sleep(0)
            yield piece
        yield Finish()


@pytest.mark.anyio
async def test_fifty_users_at_once_each_see_only_their_own(shell, monkeypatch):
    blocks = BLOCK.findall((ROOT / "docs/chat.md").read_text(encoding="utf-8"))
    shell.write({title: text for _, title, text in blocks if title in ("app.py", "support.yaml")})
    Model.register("clerk", Clerk)
    monkeypatch.setenv("AGENTRUN_MODEL", "clerk:x")
    made = runpy.run_path("app.py")
    with (db := made["options"]["deps"]):
        db.execute("CREATE TABLE orders (id, user, refunded DEFAULT 0)")
        db.executemany(
            "INSERT INTO orders (id, user) VALUES (?, ?)", [(f"A{user[4:]}", user) for user in USERS]
        )

    async def visit(client, user):
        async def say(message):
            reply = await client.post("/chat", json={"message": message}, headers={"x-user": user})
            return [json.loads(line) for line in reply.text.splitlines()]

        await say(f"Remember {user}")
        pieces = await say("Who am I?")
        assert len(pieces) > 1 and "".join(piece["text"] for piece in pieces) == f"Noted by a model {user}"
        if user < "user05":
            address = f"/approve/{(await say(f'Refund A{user[4:]}'))[-1]['run']}"
            assert (await client.post(address, headers={"x-user": "user49"})).status_code == 404
            assert (await client.post(address, headers={"x-user": user})).json()["text"].endswith(user)

    with closing(db), socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(made["app"], log_config=None))
        serving = asyncio.create_task(server.serve([listener]))
        try:
            async with httpx2.AsyncClient(
                base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=120, trust_env=False
            ) as client:
                await asyncio.gather(*(visit(client, user) for user in USERS))
        finally:
            server.should_exit = True
            await serving
        assert [user for (user,) in db.execute("SELECT user FROM orders WHERE refunded")] == USERS[:5]
