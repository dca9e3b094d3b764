"""The queue of started threads, and the waits that run them."""

import asyncio
import contextvars
import dataclasses
import itertools
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

ADVICE = (
    "Threads run one at a time here, each from start to end, when other code waits. "
    "Give a thread all its work before you wait for it, or use a ThreadPoolExecutor or asyncio"
)
PATIENCE = 10
"""For how many seconds a thread may keep waiting while it holds up code that could continue."""
DEPTH_LIMIT = 40
"""How many threads may be on the stack at once, so that together they stay within the recursion limit."""

_sleep = time.sleep
_idents = itertools.count(1)


class ThreadError(Exception):
    """A thread cannot continue. This is no RuntimeError, because `threading` swallows those."""


class Stuck(BaseException):
    """Ends a thread that waits for the code beneath it. Its own `except Exception` must not catch this."""

    is_idle = False
    """Whether the thread was a worker that waited for a queue's next item."""


@dataclasses.dataclass
class _Wait:
    is_over: Callable[[], bool]
    deadline: float | None
    depth: int
    """How many threads were on the stack when it began."""
    over_since: float | None = None

    def held_up_since(self) -> float | None:
        """Returns when the wait was first seen to be over, if it is."""
        now = time.monotonic()
        has_timed_out = self.deadline is not None and now >= self.deadline
        if self.over_since is None and (has_timed_out or self.is_over()):
            self.over_since = now
        return self.over_since


@dataclasses.dataclass
class Task:
    """A thread that has been started and has not ended."""

    thread: Any
    not_before: float
    has_room: Callable[[], bool] = lambda: True
    """Whether its pool, if it has one, lets another job start."""
    worker: threading.Thread | None = None
    """The thread that a pool's job appears to run in."""
    first_sleep: float | None = None
    locks: weakref.WeakSet[Any] = dataclasses.field(default_factory=weakref.WeakSet)
    """The locks that it holds."""
    abandoned_queue: Any = None
    """The queue on which it last gave up waiting, while holding up code that might have filled it."""

    def is_startable(self) -> bool:
        return len(running) < DEPTH_LIMIT and self.has_room()

    def may_start_now(self) -> bool:
        return self.not_before <= time.monotonic() and self.is_startable()


queued: dict[threading.Thread, Task] = {}
"""The threads that have yet to run, in order."""
running: list[Task] = []
_waits: list[_Wait] = []
"""What each level of the stack is waiting for."""
_failures: list[ThreadError] = []
known_threads: dict[int | None, threading.Thread] = threading._active  # type: ignore[attr-defined]
"""What `threading.enumerate` and `threading.current_thread` consult."""


def earliest(*times: float | None) -> float | None:
    return min((moment for moment in times if moment is not None), default=None)


def next_start() -> float | None:
    return earliest(*(task.not_before for task in queued.values() if task.is_startable()))


def run_next() -> bool:
    """Runs the first thread that may start now, and returns whether there was one."""
    task = next((task for task in queued.values() if task.may_start_now()), None)
    if task:
        run(task)
    return task is not None


def others_held_up_since() -> float | None:
    """Returns since when the running thread has held up code that could continue, if it does."""
    return earliest(*(wait.held_up_since() for wait in _waits if wait.depth < len(running)))


def pause(seconds: float) -> None:
    """Sleeps and runs nothing. A thread that has held up other code for too long raises instead."""
    since = others_held_up_since()
    if since is not None and time.monotonic() - since > PATIENCE:
        raise Stuck
    _sleep(seconds)


def wait_until(is_over: Callable[[], bool], timeout: float | None) -> bool:
    """Runs other threads until the wait is over, which returns True, or the time is up."""
    wait = _Wait(is_over, None if timeout is None else time.monotonic() + timeout, len(running))
    _waits.append(wait)
    try:
        while not is_over():
            if wait.deadline is not None and time.monotonic() >= wait.deadline:
                return False
            if run_next():
                continue
            wake = earliest(wait.deadline, next_start())
            if wake is not None:
                pause(max(wake - time.monotonic(), 0))
            elif running:
                raise Stuck
            else:
                raise ThreadError(f"this waits for something that no thread is left to do. {ADVICE}")
        return True
    finally:
        _waits.pop()


def run(task: Task) -> None:
    thread = task.thread
    del queued[thread]
    outer_loop = asyncio.events._get_running_loop()
    asyncio.events._set_running_loop(None)
    running.append(task)
    try:
        (thread._context or contextvars.Context()).run(thread.run)
    except Stuck as stuck:
        if thread.daemon and stuck.is_idle:
            return
        message = f"{thread.name} cannot continue, because it waits for code that is waiting for it. {ADVICE}"
        # The script must fail even if a thread beneath this one catches the error.
        _failures.append(ThreadError(message).with_traceback(stuck.__traceback__))
        raise _failures[-1] from None
    except ThreadError:
        raise
    except BaseException:
        thread._invoke_excepthook(thread)
    finally:
        running.pop()
        del known_threads[thread.ident]
        if task.abandoned_queue:
            task.abandoned_queue.not_empty._waiters.append(_EndedWorker(thread.name))
        asyncio.events._set_running_loop(outer_loop)


def finish() -> None:
    """Runs the threads that the interpreter would wait for before it exits."""
    wait_until(lambda: all(thread.daemon for thread in queued), None)
    if _failures:
        raise _failures[0]


def forget_failures() -> None:
    """Keeps one block's failures from failing the blocks after it."""
    _failures.clear()


class _EndedWorker:
    """Stands in a queue's list of waiters, so that an item for a worker that has ended is not lost."""

    def __init__(self, name: str) -> None:
        self._name = name

    def release(self) -> None:
        raise ThreadError(f"{self._name} ended when it ran out of work, so it cannot take more. {ADVICE}")


def register(thread: Any) -> None:
    thread._ident = thread._native_id = thread.ident or next(_idents)
    thread._started.set()
    known_threads[thread.ident] = thread
