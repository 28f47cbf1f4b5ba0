"""An MCP server, as a plan names it."""

from agentrun.schemas.base import Frozen


class McpServer(Frozen):
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    url: str | None = None
    headers: dict[str, str] = {}
