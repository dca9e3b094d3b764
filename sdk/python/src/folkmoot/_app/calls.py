"""A request on the program's loop, and the callbacks that the host makes while it is open."""

import asyncio
import contextlib
import contextvars
import json
import logging
import threading
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from folkmoot import _host, _registry
from folkmoot._app import threads
from folkmoot._app.connection import Connection, Message, result_of
from folkmoot._app.errors import UsageError
from folkmoot._app.results import ChatMessage
from folkmoot._roles import ToolError
from folkmoot.events import Image

log = logging.getLogger("folkmoot")

_CANCEL_SECONDS = 5
"""How long a cancelled request waits for the host to store its run's end."""


@dataclass
class Callback:
    """One call of one of the program's functions."""

    connection: Connection
    number: int
    method: str
    params: Any
    messages: list[ChatMessage]
    """The chat as it was when the call began."""
    shared: dict[str, Any] = field(default_factory=dict)

    def tell(self, operation: str, **fields: object) -> None:
        """Asks the host for something that has no result."""
        self.connection.send(self._operation(operation, fields))

    def step(self, operation: str, **fields: object) -> str:
        """Calls a model or a tool, and waits for its text."""
        if threads.running_loop():
            # The model or the tool may be a function that needs this loop.
            raise UsageError(f"in an `async def`, write `await {self._receiver}.{operation}_async(...)`")
        response = self.connection.request_sync(self._operation(operation, fields))
        if response.get("error", {}).get("kind") in ("cancelled", "host"):
            raise asyncio.CancelledError
        result = result_of(response)
        self.shared = result["shared"]
        return str(result["text"])

    @property
    def _receiver(self) -> str:
        return "turn" if self.method == "agent" else "selection"

    def _operation(self, operation: str, fields: Mapping[str, object]) -> Message:
        return {"callback": self.number, "method": "operation", "params": {"operation": operation, **fields}}


Handler: TypeAlias = Callable[[Callback], Awaitable[object]]


class Request:
    """A request whose callbacks run as tasks on the current loop, with the current context variables."""

    def __init__(self, connection: Connection, method: str, params: object, handler: Handler | None = None):
        self._connection = connection
        self._handler = handler
        self._loop = asyncio.get_running_loop()
        self._context = contextvars.copy_context()
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._messages: list[ChatMessage] = []
        self.response: asyncio.Future[Message] = self._loop.create_future()
        self._number = connection.request({"method": method, "params": params}, self._listen)

    async def result(self) -> Any:
        """Waits for the response. Cancelling this cancels the request."""
        try:
            return result_of(await asyncio.shield(self.response))
        except asyncio.CancelledError:
            await self.cancel()
            raise

    def signal(self, method: str) -> None:
        self._connection.notify(method, self._number)

    async def cancel(self) -> None:
        """Cancels the request, and waits until the host has ended it."""
        if not self.response.done():
            self.signal("cancel")
            await asyncio.wait([self.response], timeout=_CANCEL_SECONDS)

    def _listen(self, message: Message) -> None:
        try:
            self._loop.call_soon_threadsafe(self._receive, message, context=self._context)
        except RuntimeError:
            # The loop is closed, so none of the run's functions can be called.
            threads.submit(lambda: self.signal("cancel"))

    def _receive(self, message: Message) -> None:
        if "callback" in message:
            self._start(message)
        elif "cancel" in message:
            if task := self._tasks.pop(message["cancel"], None):
                task.cancel()
        else:
            while self._tasks:
                self._tasks.popitem()[1].cancel()
            threads.settle(self.response, message)

    def _start(self, message: Message) -> None:
        params = message["params"]
        callback = Callback(self._connection, message["callback"], message["method"], params, [])
        if isinstance(params, dict):
            callback.shared = params.get("shared", {})
            if "kept_messages" in params:
                new = map(decode_message, params["new_messages"])
                self._messages = callback.messages = [*self._messages[: params["kept_messages"]], *new]
        self._tasks[callback.number] = self._loop.create_task(self._answer(callback))

    async def _answer(self, callback: Callback) -> None:
        assert self._handler
        _current.set(callback)
        try:
            result = await self._handler(callback)
            self._connection.finish_callback(callback.number, {"result": result})
        except BaseException as error:
            # Only the main thread gets Ctrl-C. Elsewhere a function has raised this itself.
            if isinstance(error, KeyboardInterrupt) and threading.current_thread() is threading.main_thread():
                raise
            if callback.number not in self._tasks:
                return
            if callback.method == "events":
                return self.signal("cancel")
            if isinstance(error, asyncio.CancelledError) and await self._is_shutting_down():
                return
            if not isinstance(error, ToolError):
                name = callback.params.get("key", "on_question").rpartition(":")[2]
                log.error("the function `%s` failed", name, exc_info=_without_own_frames(error))
            self._connection.finish_callback(callback.number, {"error": _registry.error_text(error)})
        finally:
            self._tasks.pop(callback.number, None)

    async def _is_shutting_down(self) -> bool:
        """Tells a loop that is cancelling all its tasks from a function that has raised CancelledError.

        In the first case the run is about to be cancelled too, and must not record a failure.
        """
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.wait([self.response], timeout=1)
        return self.response.done()


def _without_own_frames(error: BaseException) -> BaseException:
    """Starts the traceback at the program's function, unless the error is this package's own."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_globals.get("__name__", "").startswith("folkmoot."):
        trace = trace.tb_next
    return error.with_traceback(trace or error.__traceback__)


def decode_message(fields: Mapping[str, Any]) -> ChatMessage:
    content = fields["content"]
    if isinstance(content, str):
        return ChatMessage(fields["source"], content, fields["turn"], (), fields.get("handoff"))
    images = [Image(**image) for image in content["images"]]
    return ChatMessage(fields["source"], content["text"], fields["turn"], images, fields.get("handoff"))


_current: contextvars.ContextVar[Callback | None] = contextvars.ContextVar("folkmoot", default=None)
_read_shared_without_run = _host.read_shared
_write_shared_without_run = _host.write_shared


def _callback_with_shared_state() -> Callback | None:
    callback = _current.get()
    if callback and "shared" not in callback.params:
        raise UsageError(f"a {callback.method} has no shared state")
    return callback


def _read_shared(key: str) -> str | None:
    callback = _callback_with_shared_state()
    return json.dumps(callback.shared.get(key)) if callback else _read_shared_without_run(key)


def _write_shared(key: str, text: str) -> None:
    if callback := _callback_with_shared_state():
        callback.shared[key] = json.loads(text)
        callback.tell("set_shared", key=key, value=callback.shared[key])
    else:
        _write_shared_without_run(key, text)


_host.read_shared = _read_shared
_host.write_shared = _write_shared
_host.offload = threads.in_thread
