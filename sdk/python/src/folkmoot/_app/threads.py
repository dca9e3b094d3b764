"""The threads on which plain functions run, and the loop on which `run_sync` does.

They are daemons, so a function that hangs cannot keep the program from ending. The standard
library's pools are joined at exit.
"""

import asyncio
import concurrent.futures
import contextlib
import contextvars
import inspect
import os
import queue
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from folkmoot._app.errors import UsageError

T = TypeVar("T")

_IDLE_SECONDS = 30
"""How long a worker waits for more work."""
_CANCEL_SECONDS = 5
"""How long an interrupted `run_sync` waits for its run to be stored as cancelled."""


class _Threads:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[queue.SimpleQueue[Callable[[], None]]] = []
        self._loop: asyncio.AbstractEventLoop | None = None

    def submit(self, job: Callable[[], None]) -> None:
        """Runs a job at once. Jobs wait for each other, so a queue for a fixed pool could deadlock."""
        with self._lock:
            if self._idle:
                return self._idle.pop().put(job)
        inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        inbox.put(job)
        threading.Thread(target=self._work, args=[inbox], name="folkmoot-function", daemon=True).start()

    def loop(self) -> asyncio.AbstractEventLoop:
        """There is only one, so that a client which one run opens still works in the next."""
        with self._lock:
            if not self._loop:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, name="folkmoot-loop", daemon=True).start()
            return self._loop

    def _work(self, inbox: "queue.SimpleQueue[Callable[[], None]]") -> None:
        while True:
            try:
                inbox.get(timeout=_IDLE_SECONDS)()
            except queue.Empty:
                with self._lock:
                    if inbox in self._idle:
                        return self._idle.remove(inbox)
            else:
                with self._lock:
                    self._idle.append(inbox)


_threads = _Threads()
# A forked child has none of its parent's threads.
os.register_at_fork(after_in_child=_threads.__init__)  # type: ignore[misc]


def submit(job: Callable[[], None]) -> None:
    _threads.submit(job)


async def in_thread(function: Callable[[], T]) -> T:
    """Calls a blocking function in another thread, with the caller's context variables."""
    loop = asyncio.get_running_loop()
    context = contextvars.copy_context()
    # The exception travels as a value, because a future refuses StopIteration.
    future: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()

    def job() -> None:
        try:
            outcome = (context.run(function), None)
        except BaseException as error:
            outcome = (None, error)  # type: ignore[assignment]
        call_soon(loop, settle, future, outcome)

    submit(job)
    result, error = await future
    if error:
        raise error
    return result  # type: ignore[no-any-return]


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls one of the program's functions: an `async def` on the loop, and any other in a thread."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    result = await in_thread(lambda: function(*args, **kwargs))
    # A lambda, or a decorator that knows nothing of async, may return a coroutine.
    return await result if inspect.isawaitable(result) else result


def run_sync(coroutine: Coroutine[Any, Any, T]) -> T:
    """Waits for a coroutine, even in a thread whose own loop is running, as a notebook's is."""
    loop = _threads.loop()
    if running_loop() is loop:
        coroutine.close()
        raise UsageError("this would wait for the loop that it is on\nhint: await the async form instead")
    has_ended = threading.Event()

    async def run() -> T:
        try:
            return await coroutine
        finally:
            has_ended.set()

    future = asyncio.run_coroutine_threadsafe(run(), loop)
    try:
        concurrent.futures.wait([future])
    except BaseException:
        future.cancel()
        has_ended.wait(_CANCEL_SECONDS)
        raise
    return future.result()


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def call_soon(loop: asyncio.AbstractEventLoop, function: Callable[..., object], *args: object) -> None:
    """Schedules a call from another thread. If the loop is closed, nobody waits for it."""
    with contextlib.suppress(RuntimeError):
        loop.call_soon_threadsafe(function, *args)


def settle(future: "asyncio.Future[T]", result: T) -> None:
    if not future.done():
        future.set_result(result)
