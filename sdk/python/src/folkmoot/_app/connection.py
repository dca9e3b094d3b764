"""The host's process, and the lines of JSON that pass to and from it. `host/bridge` is the other side."""

import atexit
import collections
import contextlib
import itertools
import json
import os
import queue
import subprocess
import threading
import weakref
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from folkmoot._app import binary
from folkmoot._app.errors import FolkmootError, HostError, NotFoundError, TeamError, UsageError

Message: TypeAlias = dict[str, Any]
Listener: TypeAlias = Callable[[Message], None]
"""Gets a request's callbacks, and then its response. It is called on the reader's thread."""

_LINE_LIMIT = 256 << 20
_EXIT_SECONDS = 5
"""How long the host may take to end before it is killed."""
_ERRORS: dict[str, type[Exception]] = {
    "team": TeamError,
    "usage": UsageError,
    "not_found": NotFoundError,
    "host": HostError,
    "step": RuntimeError,
}


class Connection:
    """One `folkmoot bridge` process. Any thread may use it."""

    def __init__(self, variables: Mapping[str, str], server: Mapping[str, str | None] | None) -> None:
        command = binary.find()
        try:
            # In a session of its own, it does not get the terminal's Ctrl-C. It ends when its stdin does.
            self._process = subprocess.Popen(
                [command, "bridge"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, **variables},
                bufsize=0,
                start_new_session=True,
            )
        except OSError as error:
            raise HostError(f"cannot start {command}: {error}") from None
        assert self._process.stdin and self._process.stdout
        self._input = self._process.stdin
        self._output = self._process.stdout
        self._write_lock = threading.Lock()
        self._numbers = itertools.count(1)
        self._listeners: dict[int, Listener] = {}
        self._listeners_lock = threading.Lock()
        self._callbacks: dict[int, Listener] = {}
        self.is_open = True
        self.unloaded: collections.deque[int] = collections.deque()
        """The teams that the garbage collector has freed. It may not write, since it can run at any time."""
        _connections.add(self)
        self.send({"version": binary.VERSION, "server": server})
        threading.Thread(target=self._read, name="folkmoot-reader", daemon=True).start()

    def next_number(self) -> int:
        return next(self._numbers)

    def request(self, message: Message, listener: Listener) -> int:
        """Sends a request, and returns its number. The listener always gets a response in the end."""
        while self.unloaded:
            with contextlib.suppress(IndexError):
                self.notify("unload", self.unloaded.popleft())
        number = self.next_number()
        line = _encode({"id": number, **message})
        with self._listeners_lock:
            if not self.is_open:
                raise HostError(self._ending())
            self._listeners[number] = listener
        self._write(line)
        return number

    def request_sync(self, message: Message) -> Message:
        """Sends a request that causes no callbacks, and waits for its response."""
        responses: queue.SimpleQueue[Message] = queue.SimpleQueue()
        number = self.request(message, responses.put)
        try:
            return responses.get()
        except BaseException:
            self.notify("cancel", number)
            raise

    def notify(self, method: str, number: int) -> None:
        self.send({"method": method, "params": number})

    def send(self, message: Message) -> None:
        self._write(_encode(message))

    def finish_callback(self, number: int, outcome: Message) -> None:
        line = _encode({"callback": number, **outcome})
        self._callbacks.pop(number, None)
        self._write(line)

    def close(self) -> None:
        """Ends the process. Its unfinished runs count as interrupted."""
        self.is_open = False
        with self._write_lock:
            self._input.close()
        try:
            self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def close_soon(self) -> None:
        """Lets the process end, once nothing can use it any more. The reader does the rest."""
        self._input.close()

    def _write(self, line: bytes) -> None:
        # If the process has ended, the reader tells every listener.
        with self._write_lock, contextlib.suppress(OSError, ValueError):
            rest = memoryview(line)
            try:
                while rest:
                    rest = rest[self._input.write(rest) :]
            finally:
                # Ctrl-C can interrupt a long line, and the next would then be taken for the rest of it.
                while rest and len(rest) < len(line):
                    rest = rest[self._input.write(rest) :]

    def _read(self) -> None:
        try:
            # A buffered file has a lock, which a forked child could never take to close it.
            pending = bytearray()
            while chunk := self._output.read(1 << 16):
                pending += chunk
                if b"\n" in chunk:
                    *lines, pending = pending.split(b"\n")
                    for line in lines:
                        self._route(json.loads(line.decode()))
        finally:
            self._output.close()
            self.close()
            with self._listeners_lock:
                listeners = list(self._listeners.values())
                self._listeners.clear()
            for listener in listeners:
                listener({"error": {"kind": "host", "message": self._ending()}})

    def _route(self, message: Message) -> None:
        if "id" in message:
            listener = self._listeners.pop(message["id"], None)
        elif "cancel" in message:
            listener = self._callbacks.pop(message["cancel"], None)
        elif listener := self._listeners.get(message["request"]):
            self._callbacks[message["callback"]] = listener
        if listener:
            listener(message)

    def _ending(self) -> str:
        status = self._process.returncode
        if not status:
            return "the host was closed"
        cause = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        return f"the host's process {cause}"

    def _leave_to_parent(self) -> None:
        """A forked child must not write to the process, or keep it alive after the parent has ended."""
        self.is_open = False
        self._write_lock = threading.Lock()
        self._listeners_lock = threading.Lock()
        self._input.close()
        self._output.close()


def result_of(response: Message) -> Any:
    """Returns a response's result, or raises its error."""
    if error := response.get("error"):
        raise _ERRORS.get(error["kind"], FolkmootError)(error["message"])
    return response["result"]


def _encode(message: Message) -> bytes:
    text = _encoder.encode(message)
    # Half of a surrogate pair is not UTF-8.
    line = text.encode(errors="replace") + b"\n"
    if len(line) > _LINE_LIMIT:
        raise UsageError("this is larger than the limit of 256 MiB")
    return line


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} has no JSON form")


_encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain)
_connections: weakref.WeakSet[Connection] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    for connection in list(_connections):
        connection.close()


def _leave_all_to_parent() -> None:
    for connection in list(_connections):
        connection._leave_to_parent()
    _connections.clear()


os.register_at_fork(after_in_child=_leave_all_to_parent)
