"""A server on the official SDK that asks questions, has resources and prompts, and can add a tool.

Without arguments it speaks on stdio. With `http`, `old-http`, `sse` or `oauth`, it prints its URL.
"""

import secrets
import socket
import sys
import time
from typing import Annotated, Any, Literal

import anyio
import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import AcceptedElicitation, Context, Elicit, ElicitationResult, MCPServer, Resolve
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

MODE = sys.argv[1] if sys.argv[1:] else "stdio"
listener = socket.create_server(("127.0.0.1", 0))
BASE = f"http://127.0.0.1:{listener.getsockname()[1]}"


class Provider:
    """An authorization server whose refresh tokens work only once."""

    def __init__(self) -> None:
        self.clients: dict[str, OAuthClientInformationFull] = {}
        self.requests: dict[str, tuple[str, AuthorizationParams]] = {}
        self.codes: dict[str, AuthorizationCode] = {}
        self.access_tokens: dict[str, AccessToken] = {}
        self.refresh_tokens: dict[str, RefreshToken] = {}

    async def get_client(self, client_id: str) -> OAuthClientInformationFull | None:
        return self.clients.get(client_id)

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client: OAuthClientInformationFull, params: AuthorizationParams) -> str:
        request = secrets.token_hex()
        self.requests[request] = (client.client_id, params)
        return f"{BASE}/consent/{request}"

    async def load_authorization_code(self, client: object, code: str) -> AuthorizationCode | None:
        return self.codes.pop(code, None)

    async def exchange_authorization_code(self, client: object, code: AuthorizationCode) -> OAuthToken:
        return self.issue(code)

    async def load_refresh_token(self, client: object, token: str) -> RefreshToken | None:
        return self.refresh_tokens.pop(token, None)

    async def exchange_refresh_token(
        self, client: object, token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        return self.issue(token)

    async def load_access_token(self, token: str) -> AccessToken | None:
        return self.access_tokens.get(token)

    def issue(self, grant: AuthorizationCode | RefreshToken) -> OAuthToken:
        fields = grant.model_dump(include={"client_id", "scopes", "resource", "subject"})
        access = AccessToken(token=f"access-token-{secrets.token_hex()}", **fields)
        refresh = RefreshToken(token=f"refresh-token-{secrets.token_hex()}", **fields)
        self.access_tokens[access.token] = access
        self.refresh_tokens[refresh.token] = refresh
        return OAuthToken(access_token=access.token, refresh_token=refresh.token, expires_in=3600)


provider = Provider()
options: dict[str, Any] = {}
if MODE == "oauth":
    options["auth_server_provider"] = provider
    options["auth"] = AuthSettings(
        issuer_url=BASE,
        resource_server_url=f"{BASE}/mcp",
        validate_token_resource=True,
        client_registration_options=ClientRegistrationOptions(enabled=True),
    )
server = MCPServer("features", **options)


@server.custom_route("/consent/{request}", methods=["GET"])
async def consent(request: Request) -> Response:
    if "name" not in request.query_params:
        return HTMLResponse('<form><input name="name" aria-label="Name"></form>')
    client_id, params = provider.requests.pop(request.path_params["request"])
    code = AuthorizationCode(
        code=secrets.token_hex(),
        scopes=params.scopes or [],
        expires_at=time.time() + 600,
        client_id=client_id,
        subject=request.query_params["name"],
        **params.model_dump(exclude={"state", "scopes"}),
    )
    provider.codes[code.code] = code
    return RedirectResponse(
        construct_redirect_uri(str(params.redirect_uri), code=code.code, state=params.state), 302
    )


@server.tool()
def whoami() -> str:
    """Says whose token the call has, and echoes it."""
    token = get_access_token()
    return f"{token.subject} with {token.token}" if token else "nobody"


@server.tool()
def expire() -> str:
    """Makes every access token stop working."""
    provider.access_tokens.clear()
    return "expired"


class Booking(BaseModel):
    seats: int = Field(ge=1)
    room: Literal["bar", "garden"] = "bar"


def ask_booking(name: str) -> Elicit[Booking]:
    return Elicit(f"How many seats for {name}?", Booking)


@server.tool()
def book(name: str, booking: Annotated[ElicitationResult[Booking], Resolve(ask_booking)]) -> str:
    """Books a table. It asks in the way that the protocol's version has."""
    if isinstance(booking, AcceptedElicitation):
        return f"{name}: {booking.data.seats} in the {booking.data.room}"
    return booking.action


@server.tool()
async def pay(url: str, context: Context) -> str:
    """Sends the person to a page."""
    return (await context.elicit_url("Pay here.", url, "payment")).action


arrivals: list[anyio.Event] = []


@server.tool()
async def meet(name: str, context: Context) -> str:
    """Asks its question only when a second call is under way."""
    arrivals.append(anyio.Event())
    if len(arrivals) == 2:
        arrivals[0].set()
    else:
        await arrivals[0].wait()
    answer = await context.elicit(f"How many seats for {name}?", Booking)
    # The first call to end would otherwise leave the other alone, before its question has come.
    if len(arrivals) == 2:
        arrivals.append(anyio.Event())
        await arrivals[2].wait()
    arrivals[2].set()
    return book(name, answer)


@server.tool()
async def unlock(context: Context) -> str:
    """Adds the tool `bonus`."""
    server.add_tool(lambda: "found", name="bonus")
    if context.protocol_version == "2026-07-28":
        await context.notify_tools_changed()
    else:
        await context.session.send_tool_list_changed()
    return "unlocked"


@server.resource("menu://today", description="Today's dishes.")
def menu() -> str:
    return "Soup."


@server.resource("menu://wine/{colour}")
def wine(colour: str) -> str:
    return f"A {colour} wine."


@server.prompt()
def waiter(tone: str) -> str:
    """How to talk to guests."""
    return f"Be {tone} with guests."


def without_2026(app: ASGIApp) -> ASGIApp:
    async def refuse_or_pass(scope: Scope, receive: Receive, send: Send) -> None:
        is_new = (b"mcp-protocol-version", b"2026-07-28") in scope.get("headers", ())
        await (PlainTextResponse("Unknown version", 400) if is_new else app)(scope, receive, send)

    return refuse_or_pass


if MODE == "stdio":
    server.run()
else:
    app: ASGIApp = server.sse_app() if MODE == "sse" else server.streamable_http_app()
    if MODE == "old-http":
        app = without_2026(app)
    print(f"{BASE}/sse" if MODE == "sse" else f"{BASE}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
