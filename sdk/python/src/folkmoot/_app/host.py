"""What runs a program's teams and stores their runs."""

import base64
import datetime
import os
import threading
import weakref
from types import TracebackType
from typing import TYPE_CHECKING, Any

from folkmoot._app import threads
from folkmoot._app.calls import Request
from folkmoot._app.connection import Connection
from folkmoot._app.results import Result, RunSummary, decode_events, decode_result
from folkmoot._app.values import Path

if TYPE_CHECKING:
    from folkmoot._app.team import Team


class Host:
    """A `folkmoot` process that belongs to this program. It starts when first needed, and again if it dies.

    Most programs need only the default one, which has the same store and cache as the command.

    Args:
        store: A SQLite file, or a `postgres://` URL. The default is `FOLKMOOT_STORE`.
        cache: The folder for the sandbox's Python and compiled plugins. The default is `FOLKMOOT_CACHE`.
    """

    def __init__(self, *, store: Path | None = None, cache: Path | None = None) -> None:
        self._variables: dict[str, str] = {}
        for name, value in {"FOLKMOOT_STORE": store, "FOLKMOOT_CACHE": cache}.items():
            if value is not None:
                text = os.fspath(value)
                self._variables[name] = text if "://" in text else os.path.abspath(text)
        self._server: dict[str, str | None] | None = None
        self._lock = threading.Lock()
        self._current: Connection | None = None

    def load(self, team: Path) -> "Team":
        """Loads a team file, or if this is a server, the served team of this name."""
        from folkmoot._app.team import load

        return load(team, host=self)

    async def runs(
        self,
        *,
        limit: int = 50,
        team: str | None = None,
        user: str | None = None,
        before: str | None = None,
        evaluations: bool = False,
    ) -> list[RunSummary]:
        """Lists stored runs, newest first. For the next page, give the last one's id as `before`.

        The runs that `folkmoot eval` made are left out, unless `evaluations` is true.
        """
        runs = await self._stored(
            "list", limit=limit, team=team, user=user, before=before, evaluations=evaluations
        )
        return [
            RunSummary(run["id"], run["team"], run["user"], run["task"], _time(run["started"]), run["status"])
            for run in runs
        ]

    def runs_sync(
        self,
        *,
        limit: int = 50,
        team: str | None = None,
        user: str | None = None,
        before: str | None = None,
        evaluations: bool = False,
    ) -> list[RunSummary]:
        """Does what `runs` does, without `await`."""
        return threads.run_sync(
            self.runs(limit=limit, team=team, user=user, before=before, evaluations=evaluations)
        )

    async def result(self, run_id: str) -> Result:
        """Reads a stored run. If it is still going, this waits until it stops."""
        end = await self._stored("result", run=run_id)
        return decode_result(decode_events(end["events"]), end)

    def result_sync(self, run_id: str) -> Result:
        """Does what `result` does, without `await`."""
        return threads.run_sync(self.result(run_id))

    async def read_file(self, run_id: str, path: str) -> bytes:
        """Reads one of a run's `files`, of at most 128 MiB."""
        return base64.b64decode(await self._stored("file", run=run_id, path=path))

    def read_file_sync(self, run_id: str, path: str) -> bytes:
        """Does what `read_file` does, without `await`."""
        return threads.run_sync(self.read_file(run_id, path))

    async def send(self, run_id: str, message: str) -> None:
        """Sends a running chat a message from the user, and waits until it has joined before the next turn.

        Raises:
            UsageError: If the run ends first, or this host is not running it.
        """
        await self._stored("send", run=run_id, content=message)

    def send_sync(self, run_id: str, message: str) -> None:
        """Does what `send` does, without `await`."""
        threads.run_sync(self.send(run_id, message))

    async def cancel(self, run_id: str) -> None:
        """Cancels a run that this host is running, or one that is waiting or was interrupted."""
        await self._stored("cancel", run=run_id)

    def cancel_sync(self, run_id: str) -> None:
        """Does what `cancel` does, without `await`."""
        threads.run_sync(self.cancel(run_id))

    async def delete(self, run_id: str) -> None:
        """Deletes a stored run and its files."""
        await self._stored("delete", run=run_id)

    def delete_sync(self, run_id: str) -> None:
        """Does what `delete` does, without `await`."""
        threads.run_sync(self.delete(run_id))

    def close(self) -> None:
        """Ends the process. A run that is still going raises `HostError`, and can be resumed."""
        if self._current and self._current.is_open:
            self._current.close()

    def __enter__(self) -> "Host":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _connection(self) -> Connection:
        with self._lock:
            if not (self._current and self._current.is_open):
                self._current = Connection(self._variables, self._server)
                weakref.finalize(self, self._current.close_soon).atexit = False
            return self._current

    async def _stored(self, action: str, **params: object) -> Any:
        return await Request(self._connection(), "stored", {action: params}).result()


default_host = Host()
"""The host of each team and sandbox that is not given one."""


def connect(url: str, *, token: str | None = None) -> Host:
    """Returns a host whose teams and runs are those of a `folkmoot serve` at this URL."""
    host = Host()
    host._server = {"url": url, "token": token}
    return host


def _time(text: str) -> datetime.datetime:
    return datetime.datetime.strptime(text, "%Y-%m-%dT%H:%M:%S%z")
