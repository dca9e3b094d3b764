"""Connects `aiohttp`."""

import asyncio
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .connection import NO_PROXIES, ConnectError, Connection

_READ_SIZE = 1 << 16


def patch(aiohttp: ModuleType) -> None:
    async def create_connection(connector: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
        def connector_error(error: OSError) -> Any:
            # aiohttp's message quotes `strerror`, which an OSError has only with an `errno`.
            return aiohttp.ClientConnectorError(request.connection_key, OSError(None, str(error)))

        if request.proxy:
            raise connector_error(ConnectError(NO_PROXIES))
        protocol = connector._factory()
        connection = Connection(request.url.raw_host, request.port, request.is_ssl())
        protocol.connection_made(_Transport(connection, protocol, connector_error))
        return protocol

    aiohttp.TCPConnector._create_connection = create_connection


class _Transport(asyncio.Transport):
    def __init__(
        self, connection: Connection, protocol: Any, connector_error: Callable[[OSError], Any]
    ) -> None:
        super().__init__()
        self._connection = connection
        self._protocol = protocol
        self._connector_error = connector_error
        self._loop = asyncio.get_running_loop()
        self._is_paused = False
        self._is_closing = False

    def write(self, data: bytes | bytearray | memoryview) -> None:
        try:
            self._connection.write(data)
        except ConnectionError as error:
            self._close(error)
        self._watch()

    def _watch(self) -> None:
        self._connection.when_readable(self._schedule_read if self.is_reading() else None)

    def _schedule_read(self) -> None:
        self._loop.call_soon(self._read)

    def _read(self) -> None:
        if self.is_reading() and self._connection.is_readable:
            try:
                data = self._connection.read(_READ_SIZE, 0)
            except ConnectionError as error:
                self._close(error)
                return
            if data:
                self._protocol.data_received(data)
            else:
                self._close(None)
        self._watch()

    def _close(self, error: OSError | None) -> None:
        if self._is_closing:
            return
        self._is_closing = True
        self._connection.close()
        if isinstance(error, ConnectError):
            error = self._connector_error(error)
            self._protocol.set_exception(error)
        if not self._loop.is_closed():
            self._loop.call_soon(self._protocol.connection_lost, error)

    def close(self) -> None:
        self._close(None)

    abort = close

    def is_closing(self) -> bool:
        return self._is_closing

    def is_reading(self) -> bool:
        return not (self._is_paused or self._is_closing)

    def pause_reading(self) -> None:
        self._is_paused = True
        self._watch()

    def resume_reading(self) -> None:
        self._is_paused = False
        self._watch()

    def get_write_buffer_size(self) -> int:
        return 0
