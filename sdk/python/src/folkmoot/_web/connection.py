"""What a library takes for a connection to a server."""

import http.client
import io
from collections.abc import Callable
from dataclasses import dataclass, field

NO_PROXIES = "a plugin cannot choose a proxy. The host uses its own, if it has one"

_CONNECTION_HEADERS = frozenset(
    [
        "connection",
        "expect",
        "host",
        "http2-settings",
        "keep-alive",
        "proxy-connection",
        "te",
        "transfer-encoding",
        "upgrade",
    ]
)
"""These describe one connection, and the real ones are the host's."""


class ConnectError(ConnectionError):
    """The request was not sent, because its host is not granted or cannot be reached."""


@dataclass(frozen=True)
class HttpRequest:
    """A request that a plugin has sent."""

    method: str
    url: str
    headers: dict[str, str] = field(repr=False)
    """The names are in lower case."""
    body: bytes = field(repr=False)


@dataclass(frozen=True)
class HttpResponse:
    status: int
    headers: list[tuple[str, str]]
    body: bytes


def _refuse(request: HttpRequest, timeout: float | None) -> HttpResponse:
    raise ConnectError("there is no HTTP while a plugin is built\nhint: send requests inside a function")


send: Callable[[HttpRequest, float | None], HttpResponse] = _refuse
"""Returns a request's response, within a number of seconds. The host or a test replaces this."""


class Connection:
    """Takes the bytes of one HTTP/1.1 request, and gives the bytes of its response."""

    def __init__(self, host: str, port: int, is_tls: bool) -> None:
        self.is_tls = is_tls
        self._host = f"[{host}]" if ":" in host else host
        self._port = port
        self._request = io.BytesIO()
        self._response: io.BytesIO | None = None

    def write(self, data: bytes | bytearray | memoryview) -> None:
        self._request.write(data)

    def read(self, size: int, timeout: float | None) -> bytes:
        """Returns at most `size` bytes, or none at the end. Raises TimeoutError or ConnectionError."""
        # Each library writes its whole request before it reads.
        if self._response is None:
            request = self._parse_request()
            self._response = io.BytesIO(_encode(send(request, timeout), request.method))
        return self._response.read(size)

    async def read_async(self, size: int, timeout: float | None) -> bytes:
        return self.read(size, timeout)

    def close(self) -> None:
        """The host keeps the real connection."""

    def _parse_request(self) -> HttpRequest:
        self._request.seek(0)
        method, target, _ = self._request.readline().decode("latin-1").split(" ")
        if not target.startswith("/"):
            raise ConnectError(NO_PROXIES)
        sent = http.client.parse_headers(self._request)
        is_chunked = sent.get("transfer-encoding", "").lower() == "chunked"
        body = _read_chunks(self._request) if is_chunked else self._request.read()
        names = [name.lower() for name in sent if name.lower() not in _CONNECTION_HEADERS]
        headers = {name: ", ".join(sent.get_all(name, ())) for name in names}

        scheme, default_port = ("https", 443) if self.is_tls else ("http", 80)
        port = "" if self._port == default_port else f":{self._port}"
        return HttpRequest(method, f"{scheme}://{self._host}{port}{target}", headers, body)


def _read_chunks(stream: io.BytesIO) -> bytes:
    chunks = []
    while size := int(stream.readline(), 16):
        chunks.append(stream.read(size))
        stream.readline()
    return b"".join(chunks)


def _encode(response: HttpResponse, method: str) -> bytes:
    headers = [(name.lower(), value) for name, value in response.headers]
    headers = [header for header in headers if header[0] not in _CONNECTION_HEADERS]
    if method != "HEAD":
        # The host may have redacted the body, which changes its length.
        headers = [header for header in headers if header[0] != "content-length"]
        headers.append(("content-length", str(len(response.body))))
    lines = [f"HTTP/1.1 {response.status} {http.client.responses.get(response.status, '')}"]
    lines += [f"{name}: {value}" for name, value in headers]
    lines += ["connection: close", "", ""]
    return "\r\n".join(lines).encode("latin-1") + response.body
