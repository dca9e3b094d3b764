"""What a library takes for a connection to a server. `sandbox/http.rs` is the other side."""

import asyncio
import http.client
import time
from collections.abc import Callable
from typing import Any

import h11

from .. import host_channel

NO_PROXIES = "a script cannot choose a proxy. The host uses its own, if it has one"
BODY_LIMIT = 15 << 20
"""A call of the host holds 16 MiB, and the headers need some of that."""


class ConnectError(ConnectionError):
    """The request was not sent, because its host is not granted or cannot be reached."""


class Connection:
    """Takes the bytes of one HTTP/1.1 request, and gives the bytes of its response."""

    def __init__(self, host: str, port: int, is_tls: bool) -> None:
        self.is_tls = is_tls
        self._authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        self._server = h11.Connection(h11.SERVER, max_incomplete_event_size=1 << 20)
        self._request: h11.Request | None = None
        self._request_body = bytearray()
        # The host's id for the request, while it is under way.
        self._id: int | None = None
        # A response that is held back until its true length is known, and its body so far.
        self._held_head: dict[str, Any] | None = None
        self._held_body = bytearray()
        self._unread = bytearray()
        self._error: OSError | None = None
        self._has_ended = False

    def write(self, data: bytes | bytearray | memoryview) -> None:
        # To h11, no data means that the connection is closed.
        if data:
            self._server.receive_data(bytes(data))
        try:
            while (event := self._server.next_event()) not in (h11.NEED_DATA, h11.PAUSED):
                self._take_request_part(event)
        except h11.RemoteProtocolError as error:
            raise ConnectionError(f"the request is not valid HTTP/1.1: {error}") from None
        if self._server.they_are_waiting_for_100_continue:
            self._unread += self._server.send(h11.InformationalResponse(status_code=100, headers=[]))

    def _take_request_part(self, event: object) -> None:
        match event:
            case h11.Request(target=target):
                if not target.startswith(b"/"):
                    raise ConnectError(NO_PROXIES)
                self._request = event
            case h11.Data(data=data):
                self._request_body += data
                if len(self._request_body) > BODY_LIMIT:
                    raise ConnectionError("the request is larger than the limit of 15 MiB")
            case h11.EndOfMessage():
                self._send()

    def _send(self) -> None:
        assert self._request, "h11 gives a request's head before its end"
        scheme = "https" if self.is_tls else "http"
        reply, _ = host_channel.call(
            "send",
            bytes(self._request_body),
            method=self._request.method.decode(),
            url=f"{scheme}://{self._authority}{self._request.target.decode()}",
            headers=[(name.decode(), list(value)) for name, value in self._request.headers],
        )
        self._request_body.clear()
        if "error" in reply:
            self._error = ConnectError(reply["error"])
        else:
            self._id = reply["id"]

    @property
    def is_readable(self) -> bool:
        """Whether `read` would return or raise without waiting."""
        return bool(self._unread or self._error or self._has_ended)

    def read(self, size: int, timeout: float | None) -> bytes:
        """Returns at most `size` bytes, or none at the end. Raises TimeoutError or ConnectionError."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while not self.is_readable:
            if self._id is None:
                raise ConnectionError("no request has been sent")
            seconds = None if deadline is None else max(deadline - time.monotonic(), 0)
            if not _receive({self._id: self}, seconds):
                raise TimeoutError("timed out")
            if self._held_head and timeout is not None:
                # The timeout bounds each wait for the server, and not the whole response.
                deadline = time.monotonic() + timeout
        if self._error and not self._unread:
            raise self._error
        data = bytes(self._unread[:size])
        del self._unread[:size]
        return data

    def when_readable(self, callback: Callable[[], object] | None) -> None:
        """Calls this once, now or from the event loop, when there is something to read. `None` cancels."""
        _watched.pop(self, None)
        if callback and self.is_readable:
            callback()
        elif callback:
            _watched[self] = callback

    async def read_async(self, size: int, timeout: float | None) -> bytes:
        if not self.is_readable:
            is_readable = asyncio.Event()
            self.when_readable(is_readable.set)
            try:
                async with asyncio.timeout(timeout):
                    await is_readable.wait()
            finally:
                self.when_readable(None)
        return self.read(size, 0)

    def close(self) -> None:
        _watched.pop(self, None)
        self._has_ended = True
        if self._id is not None:
            host_channel.call("close", id=self._id)
            self._id = None

    def __del__(self) -> None:
        self.close()

    def _take_event(self, event: dict[str, Any], data: bytes) -> None:
        if event["type"] in ("end", "failed"):
            self._id = None
        try:
            self._translate(event, data)
        except h11.LocalProtocolError as error:
            self._error = ConnectionError(f"the response is not valid HTTP: {error}")

    def _translate(self, event: dict[str, Any], data: bytes) -> None:
        match event["type"]:
            case "head" if event["is_redacted"] and "content-length" in dict(event["headers"]):
                self._held_head = event
            case "head":
                self._write_head(event)
            case "data" if self._held_head:
                self._held_body += data
            case "data":
                self._unread += self._server.send(h11.Data(data))
            case "end":
                self._release_held_response()
                self._unread += self._server.send(h11.EndOfMessage())
                self._has_ended = True
            case "failed":
                self._error = (ConnectionError if event["was_connected"] else ConnectError)(event["reason"])

    def _release_held_response(self) -> None:
        if self._held_head:
            self._write_head(self._held_head, len(self._held_body))
            if self._held_body:
                self._unread += self._server.send(h11.Data(bytes(self._held_body)))
            self._held_body.clear()

    def _write_head(self, head: dict[str, Any], length: int = 0) -> None:
        headers = [(name.encode(), bytes(value).strip()) for name, value in head["headers"]]
        if length:
            headers = [header for header in headers if header[0] != b"content-length"]
            headers.append((b"content-length", b"%d" % length))
        # The host keeps the real connections, so the library has no reason to.
        headers.append((b"connection", b"close"))
        reason = http.client.responses.get(head["status"], "")
        self._unread += self._server.send(
            h11.Response(status_code=head["status"], headers=headers, reason=reason)
        )


_watched: dict[Connection, Callable[[], object]] = {}
"""The connections that the event loop waits for, and what it calls for each."""


def is_any_awaited() -> bool:
    return any(connection._id is not None for connection in _watched)


def wait_for_any(seconds: float | None) -> None:
    """Waits until a response that the event loop awaits has more to read, or the time is up."""
    waiting = {connection._id: connection for connection in _watched if connection._id is not None}
    connection = _receive(waiting, seconds)
    if connection and (callback := _watched.pop(connection, None)):
        if connection.is_readable:
            callback()
        else:
            _watched[connection] = callback


def _receive(connections: dict[int, Connection], seconds: float | None) -> Connection | None:
    reply, data = host_channel.call("receive", ids=list(connections), seconds=seconds)
    if "id" not in reply:
        return None
    connection = connections[reply["id"]]
    connection._take_event(reply["event"], data)
    return connection
