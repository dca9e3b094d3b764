"""Runs threads one at a time, since WebAssembly has one stack.

A thread that is started joins a queue. Code that would wait runs the queued threads instead, each on
top of its own stack, and so cannot continue until that thread has ended. That is one of the orders in
which real threads might run. If it is an order in which a thread can never end, that raises.
"""

import _thread
import _threading_local
import asyncio
import concurrent.futures
import contextvars
import dataclasses
import itertools
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

ADVICE = (
    "Threads run one at a time here, each from start to end, when other code waits. "
    "Give a thread all its work before you wait for it, or use a ThreadPoolExecutor or asyncio"
)
PATIENCE = 10
"""For how many seconds a thread may keep waiting while it holds up code that could continue."""
POLLING_SLEEPS = 10
"""After how many sleeps a thread is taken to be polling for the result of another."""
DEPTH_LIMIT = 40
"""How many threads may be on the stack at once, so that together they stay within the recursion limit."""

_sleep = time.sleep
_main_ident = _thread.get_ident()
_idents = itertools.count(1)


class ThreadError(Exception):
    """A thread cannot continue. This is no RuntimeError, because `threading` swallows those."""


class _Stuck(BaseException):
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

    def seconds_held_up(self) -> float:
        now = time.monotonic()
        if self.over_since is None and (
            self.is_over() or (self.deadline is not None and now >= self.deadline)
        ):
            self.over_since = now
        return 0 if self.over_since is None else now - self.over_since


_queued: dict[threading.Thread, float] = {}
"""The threads that have yet to run, in order, each with the earliest time at which it may."""
_running: list[Any] = []
_waits: list[_Wait] = []
"""What each level of the stack is waiting for."""


def earliest(*times: float | None) -> float | None:
    return min((moment for moment in times if moment is not None), default=None)


def next_start() -> float | None:
    return earliest(*_queued.values()) if len(_running) < DEPTH_LIMIT else None


def run_next() -> bool:
    """Runs the first thread that may start now, and returns whether there was one."""
    if len(_running) >= DEPTH_LIMIT:
        return False
    now = time.monotonic()
    thread = next((thread for thread, start in _queued.items() if start <= now), None)
    if thread:
        _run(thread)
    return thread is not None


def pause(seconds: float) -> None:
    """Sleeps and runs nothing. A thread that has held up other code for too long raises instead."""
    if any(wait.seconds_held_up() > PATIENCE for wait in _waits if wait.depth < len(_running)):
        raise _Stuck
    _sleep(seconds)


def _wait_until(is_over: Callable[[], bool], timeout: float | None) -> bool:
    """Runs other threads until the wait is over, which returns True, or the time is up."""
    wait = _Wait(is_over, None if timeout is None else time.monotonic() + timeout, len(_running))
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
            elif _running:
                raise _Stuck
            else:
                raise ThreadError(f"this waits for something that no thread is left to do. {ADVICE}")
        return True
    finally:
        _waits.pop()


def _run(thread: Any) -> None:
    del _queued[thread]
    outer_loop = asyncio.events._get_running_loop()
    asyncio.events._set_running_loop(None)
    threading._active[thread.ident] = thread  # type: ignore[attr-defined]
    _running.append(thread)
    try:
        (thread._context or contextvars.Context()).run(thread.run)
    except _Stuck as stuck:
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
        _running.pop()
        del threading._active[thread.ident]  # type: ignore[attr-defined]
        asyncio.events._set_running_loop(outer_loop)


_failures: list[ThreadError] = []


def finish() -> None:
    """Runs the threads that the interpreter would wait for before it exits."""
    _wait_until(lambda: all(thread.daemon for thread in _queued), None)
    if _failures:
        raise _failures[0]


class _Lock:
    """A `threading.Lock`. Conditions, events, semaphores, queues and futures all wait through one."""

    def __init__(self) -> None:
        self._is_locked = False

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        seconds = None if timeout < 0 else timeout
        if self._is_locked and not (blocking and _wait_until(lambda: not self._is_locked, seconds)):
            return False
        self._is_locked = True
        return True

    def release(self) -> None:
        if not self._is_locked:
            raise RuntimeError("release unlocked lock")
        self._is_locked = False

    def locked(self) -> bool:
        return self._is_locked

    __enter__ = acquire

    def __exit__(self, *_: object) -> None:
        self.release()


class _EndedWorker:
    """Stands in a queue's list of waiters, so that an item for a worker that has ended is not lost."""

    def __init__(self, name: str) -> None:
        self._name = name

    def release(self) -> None:
        raise ThreadError(f"{self._name} ended when it ran out of work, so it cannot take more. {ADVICE}")


def _get_ident() -> int:
    return _running[-1].ident if _running else _main_ident


def _start(thread: Any) -> None:
    if thread._started.is_set():
        raise RuntimeError("threads can only be started once")
    thread._ident = thread._native_id = next(_idents)
    thread._sleeps = 0
    thread._started.set()
    _queued[thread] = time.monotonic()


def _start_timer(timer: Any) -> None:
    """A timer waits in the queue and not on the stack, where it would keep its starter from cancelling it."""
    _start(timer)
    _queued[timer] += timer.interval
    timer.interval = 0


def _cancel_timer(timer: Any) -> None:
    timer.finished.set()
    _queued.pop(timer, None)


def _has_ended(thread: threading.Thread) -> bool:
    return thread not in _queued and thread not in _running and thread is not threading.main_thread()


def _is_alive(thread: threading.Thread) -> bool:
    """Lets the thread run, or a loop that polls this would never end. A daemon may never end itself."""
    if not thread.daemon and _queued.get(thread, float("inf")) <= time.monotonic():
        _run(thread)
    return not _has_ended(thread)


def _join(thread: Any, timeout: float | None = None) -> None:
    if not thread._started.is_set():
        raise RuntimeError("cannot join thread before it is started")
    if thread is threading.current_thread():
        raise RuntimeError("cannot join current thread")
    _wait_until(lambda: _has_ended(thread), timeout)


def _sleep_or_run(seconds: float, /) -> None:
    if _running:
        _running[-1]._sleeps += 1
    # A thread that merely sleeps lets no other start, since that one might need a lock that it holds.
    if not _queued or (_running and _running[-1]._sleeps <= POLLING_SLEEPS):
        pause(seconds)
        return
    deadline = time.monotonic() + seconds
    # Even the shortest sleep lets another thread run.
    if not seconds:
        run_next()
    _wait_until(lambda: False, deadline - time.monotonic())


def _notice_idle_workers(get: Callable[..., Any]) -> Callable[..., Any]:
    def get_or_end(items: Any, block: bool = True, timeout: float | None = None) -> Any:
        try:
            return get(items, block, timeout)
        except _Stuck as stuck:
            stuck.is_idle = True
            items.not_empty._waiters.append(_EndedWorker(threading.current_thread().name))
            raise

    return get_or_end


def _submit(pool: Any, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Gives each job a thread of its own, because a worker cannot be kept waiting between jobs."""
    if pool._shutdown:
        raise RuntimeError("cannot schedule new futures after shutdown")
    future: concurrent.futures.Future[Any] = concurrent.futures.Future()
    context = pool._create_worker_context()

    def run_job() -> None:
        try:
            if future.set_running_or_notify_cancel():
                context.initialize()
                future.set_result(function(*args, **kwargs))
        except _Stuck:
            raise
        except BaseException as error:
            future.set_exception(error)
        finally:
            del jobs[thread]

    thread = threading.Thread(target=run_job, name=f"{pool._thread_name_prefix}_0", daemon=False)
    jobs = vars(pool).setdefault("_jobs", {})
    jobs[thread] = future
    thread.start()
    return future


def _shut_down(pool: Any, wait: bool = True, *, cancel_futures: bool = False) -> None:
    pool._shutdown = True
    jobs = vars(pool).get("_jobs", {})
    if cancel_futures:
        for future in jobs.values():
            future.cancel()
    if wait:
        _wait_until(lambda: not jobs, None)


def install() -> None:
    time.sleep = _sleep_or_run  # type: ignore[assignment]
    vars(threading).update(Lock=_Lock, _allocate_lock=_Lock, _LockType=_Lock, _CRLock=None)
    vars(threading).update(get_ident=_get_ident, local=_threading_local.local)
    vars(queue).update(SimpleQueue=queue._PySimpleQueue)  # type: ignore[attr-defined]
    changes: list[tuple[type, str, Any]] = [
        (threading.Thread, "start", _start),
        (threading.Thread, "join", _join),
        (threading.Thread, "is_alive", _is_alive),
        (threading.Timer, "start", _start_timer),
        (threading.Timer, "cancel", _cancel_timer),
        (queue.Queue, "get", _notice_idle_workers(queue.Queue.get)),
        (concurrent.futures.ThreadPoolExecutor, "submit", _submit),
        (concurrent.futures.ThreadPoolExecutor, "shutdown", _shut_down),
    ]
    for owner, name, value in changes:
        setattr(owner, name, value)
