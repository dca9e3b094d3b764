"""A server on the official SDK. With `http`, it prints the port that it has picked."""

import socket
import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("sdk")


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


if sys.argv[1:] == ["http"]:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
else:
    server.run()
