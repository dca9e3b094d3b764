"""Has a host load a team, once for each of the host's processes."""

import asyncio
import concurrent.futures
import os
import threading
import weakref
from dataclasses import dataclass

from folkmoot._app.calls import log
from folkmoot._app.connection import Connection, Message, result_of
from folkmoot._app.description import Description
from folkmoot._app.host import Host


@dataclass(frozen=True)
class LoadedTeam:
    connection: Connection
    number: int
    response: "concurrent.futures.Future[Message]"

    @property
    def has_failed(self) -> bool:
        return self.response.done() and "error" in self.response.result()


class Loader:
    def __init__(self, host: Host, description: Description) -> None:
        self.description = description
        self.host = host
        self._lock = threading.Lock()
        self._team: LoadedTeam | None = None

    async def load(self) -> LoadedTeam:
        team = self._start()
        if not team.response.done():
            await asyncio.wrap_future(team.response)
        result_of(team.response.result())
        return team

    def load_sync(self) -> str:
        """Returns the team's name."""
        return str(result_of(self._start().response.result())["name"])

    def _start(self) -> LoadedTeam:
        connection = self.host._connection()
        with self._lock:
            if not self._team or self._team.connection is not connection or self._team.has_failed:
                self._team = self._request(connection)
            return self._team

    def _request(self, connection: Connection) -> LoadedTeam:
        response: concurrent.futures.Future[Message] = concurrent.futures.Future()
        # Many runs may wait for it, so none of them may cancel it.
        response.set_running_or_notify_cancel()

        def receive(message: Message) -> None:
            for warning in message.get("result", {}).get("warnings", ()):
                log.warning("%s", warning)
            response.set_result(message)

        number = connection.next_number()
        params = {"team": number, "environment": dict(os.environ), **self.description.request()}
        connection.request({"method": "load", "params": params}, receive)
        weakref.finalize(self, connection.unloaded.append, number)
        return LoadedTeam(connection, number, response)
