"""Connects `httpcore`, and through it `httpx`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from .connection import ConnectError, Connection


def patch_httpcore(httpcore: ModuleType) -> None:
    def connect(_: object, host: str, port: int, *args: Any, **kwargs: Any) -> _Stream:
        return _Stream(httpcore, host, port)

    async def connect_async(_: object, host: str, port: int, *args: Any, **kwargs: Any) -> _AsyncStream:
        return _AsyncStream(httpcore, host, port)

    httpcore.SyncBackend.connect_tcp = connect
    httpcore.AnyIOBackend.connect_tcp = connect_async


@contextmanager
def _as_errors_of(httpcore: ModuleType) -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise httpcore.ReadTimeout("timed out") from None
    except ConnectError as error:
        raise httpcore.ConnectError(str(error)) from None
    except ConnectionError as error:
        raise httpcore.ReadError(str(error)) from None


class _BaseStream:
    def __init__(self, httpcore: ModuleType, host: str, port: int) -> None:
        self._httpcore = httpcore
        self._connection = Connection(host, port, is_tls=False)

    def get_extra_info(self, name: str) -> None:
        """There is no socket or TLS session to describe."""


class _Stream(_BaseStream):
    """An `httpcore.NetworkStream`."""

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        with _as_errors_of(self._httpcore):
            return self._connection.read(max_bytes, timeout)

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        with _as_errors_of(self._httpcore):
            self._connection.write(buffer)

    def close(self) -> None:
        self._connection.close()

    def start_tls(self, *args: Any, **kwargs: Any) -> _Stream:
        self._connection.is_tls = True
        return self


class _AsyncStream(_BaseStream):
    """An `httpcore.AsyncNetworkStream`."""

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        with _as_errors_of(self._httpcore):
            return await self._connection.read_async(max_bytes, timeout)

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        with _as_errors_of(self._httpcore):
            self._connection.write(buffer)

    async def aclose(self) -> None:
        self._connection.close()

    async def start_tls(self, *args: Any, **kwargs: Any) -> _AsyncStream:
        self._connection.is_tls = True
        return self
