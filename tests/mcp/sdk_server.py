"""A server on the official SDK. With `http`, it prints the port that it has picked."""

import socket
import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent

server = MCPServer("sdk", instructions="Never invert zero.")


@server.tool()
def invert(n: int) -> float:
    """Divides one by a number."""
    if n == 0:
        raise ToolError("zero has no inverse")
    return 1 / n


@server.tool()
def version(context: Context) -> str:
    """Says which protocol version the client speaks."""
    return context.request_context.protocol_version


@server.tool()
def cities() -> list[dict[str, str]]:
    """Lists cities."""
    return [{"name": "Oslo"}, {"name": "Rome"}]


@server.tool()
def orders() -> CallToolResult:
    """Lists orders."""
    summary = TextContent(type="text", text="Found 2 orders.")
    return CallToolResult(content=[summary], structured_content={"orders": [17, 18]})


if sys.argv[1:] == ["http"]:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
else:
    server.run()
