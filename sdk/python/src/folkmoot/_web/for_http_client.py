"""Connects `http.client`, and through it `urllib.request`, `urllib3` and `requests`."""

import functools
import http.client
import io
import socket
import urllib.error
import urllib.request
from types import ModuleType
from typing import Any

from .connection import NO_PROXIES, ConnectError, Connection


class _Socket:
    """The part of a socket that these libraries use."""

    def __init__(self, connection: Connection, timeout: object) -> None:
        self.connection = connection
        self._has_reader = False
        self.settimeout(timeout)

    def settimeout(self, timeout: object) -> None:
        # Each library has its own object that stands for the default.
        is_given = timeout is None or isinstance(timeout, int | float)
        self.timeout: Any = timeout if is_given else socket.getdefaulttimeout()

    def gettimeout(self) -> Any:
        return self.timeout

    def sendall(self, data: bytes) -> None:
        self.connection.write(memoryview(data))

    def makefile(self, *_: Any, **__: Any) -> io.BufferedReader:
        self._has_reader = True
        return io.BufferedReader(_Reader(self))

    def close(self) -> None:
        # As with a real socket, a response can still be read through its file.
        if not self._has_reader:
            self.connection.close()


class _Reader(io.RawIOBase):
    def __init__(self, owner: _Socket) -> None:
        self._socket = owner

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._socket.connection.read(len(buffer), self._socket.timeout)
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._socket.connection.close()
        super().close()


def _connect(client: Any, is_tls: bool) -> None:
    if client._tunnel_host:
        raise ConnectError(NO_PROXIES)
    client.sock = _Socket(Connection(client.host, client.port, is_tls), client.timeout)
    # The host checks every certificate. urllib3 warns unless it is told so.
    client.is_verified = is_tls


def _patch_connection_classes(module: ModuleType) -> None:
    module.HTTPConnection.connect = functools.partialmethod(_connect, is_tls=False)
    module.HTTPSConnection.connect = functools.partialmethod(_connect, is_tls=True)


def install() -> None:
    _patch_connection_classes(http.client)
    do_open = urllib.request.AbstractHTTPHandler.do_open

    # A failure to connect shows only when the response is read, which is later than urllib expects.
    def open_or_raise_url_error(*args: Any, **kwargs: Any) -> Any:
        try:
            return do_open(*args, **kwargs)
        except ConnectionError as error:
            raise urllib.error.URLError(str(error)) from None

    urllib.request.AbstractHTTPHandler.do_open = open_or_raise_url_error  # type: ignore[method-assign]


def patch_urllib3(module: ModuleType) -> None:
    _patch_connection_classes(module)
    get_response = module.HTTPConnection.getresponse

    def get_response_or_raise_connection_error(client: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return get_response(client, *args, **kwargs)
        except ConnectError as error:
            raise module.NewConnectionError(client, str(error)) from None

    module.HTTPConnection.getresponse = get_response_or_raise_connection_error
    module.HTTPSConnection.getresponse = get_response_or_raise_connection_error
