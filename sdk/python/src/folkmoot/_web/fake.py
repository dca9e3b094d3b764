"""Scripted HTTP responses, for a plugin's tests."""

import http.client
import importlib
import importlib.util
import os
import urllib.request
from collections import deque
from collections.abc import Mapping
from contextlib import ExitStack
from unittest import mock

from folkmoot._schema import to_text
from folkmoot._web import connection, for_http_client, for_httpx
from folkmoot._web.connection import ConnectError, HttpRequest, HttpResponse


class FakeHttp:
    """Inside a `with` block, answers the requests of `urllib`, `requests` and `httpx` in place of a server.

    A request for which no response is left fails as one to a host that is not granted does.
    """

    def __init__(self) -> None:
        self.requests: list[HttpRequest] = []
        """The requests that have been sent."""
        self._responses: deque[HttpResponse] = deque()
        self._patches = ExitStack()

    def respond(
        self, body: object = "", *, status: int = 200, headers: Mapping[str, str] | None = None
    ) -> None:
        """Adds a scripted response. A body that is not text or bytes is sent as JSON."""
        data = body if isinstance(body, bytes) else to_text(body).encode()
        self._responses.append(HttpResponse(status, list((headers or {}).items()), data))

    def __enter__(self) -> "FakeHttp":
        self._patches.enter_context(mock.patch.object(connection, "send", self._send))
        self._patches.enter_context(mock.patch.dict(os.environ, no_proxy="*"))
        self._restore_later("connect", http.client.HTTPConnection, http.client.HTTPSConnection)
        self._restore_later("do_open", urllib.request.AbstractHTTPHandler)
        for_http_client.install()
        if importlib.util.find_spec("urllib3"):
            urllib3 = importlib.import_module("urllib3.connection")
            for method in ("connect", "getresponse"):
                self._restore_later(method, urllib3.HTTPConnection, urllib3.HTTPSConnection)
            for_http_client.patch_urllib3(urllib3)
        if importlib.util.find_spec("httpcore"):
            httpcore = importlib.import_module("httpcore")
            self._restore_later("connect_tcp", httpcore.SyncBackend, httpcore.AnyIOBackend)
            for_httpx.patch_httpcore(httpcore)
        return self

    def __exit__(self, *_: object) -> None:
        self._patches.close()

    def _restore_later(self, method: str, *owners: type) -> None:
        for owner in owners:
            self._patches.enter_context(
                mock.patch.object(owner, method, getattr(owner, method, None), create=True)
            )

    def _send(self, request: HttpRequest, timeout: float | None) -> HttpResponse:
        self.requests.append(request)
        if not self._responses:
            raise ConnectError("the test has no response left\nhint: add one with FakeHttp.respond")
        return self._responses.popleft()
