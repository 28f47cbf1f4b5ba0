"""A server made with the official SDK. Given a file descriptor, it listens on that socket."""

import os
import socket
import sys

import anyio
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("shop", log_level="ERROR")


class Order(BaseModel):
    id: int
    total: float


@server.tool()
def order(id: int, discount: float = 0) -> Order:
    """Look an order up."""
    return Order(id=id, total=id * 10 - discount)


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


@server.tool(structured_output=False)
def note() -> str:
    return "†secret.TOKEN"


@server.tool(structured_output=False)
def photo():
    return ["A pixel.", Image(data=b"\x89PNG", format="png")]


@server.tool()
def refund() -> str:
    raise ToolError("the till is empty")


@server.tool(structured_output=False)
def header(name: str, context: Context) -> str:
    return context.request_context.request.headers[name]


@server.tool()
async def wait() -> str:
    await anyio.sleep_forever()


@server.tool()
def crash() -> str:
    print("the shelf fell over", file=sys.stderr, flush=True)
    os._exit(3)


if len(sys.argv) > 1:
    import uvicorn

    config = uvicorn.Config(server.streamable_http_app(), log_level="critical")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
else:
    server.run()
