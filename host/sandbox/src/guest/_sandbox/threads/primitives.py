"""Makes `threading`, `queue` and `time.sleep` wait through the scheduler."""

import _thread
import _threading_local
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

from .scheduler import (
    Stuck,
    Task,
    known_threads,
    others_held_up_since,
    pause,
    queued,
    register,
    run,
    run_next,
    running,
    wait_until,
)

POLLING_SECONDS = 2
"""How long after its first sleep a thread is taken to be polling for the result of another."""

_main_ident = _thread.get_ident()


class _Lock:
    """A `threading.Lock`. Conditions, events, semaphores, queues and futures all wait through one."""

    def __init__(self) -> None:
        self._is_locked = False
        self._holder: Task | None = None

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        seconds = None if timeout < 0 else timeout
        if self._is_locked and not (blocking and wait_until(lambda: not self._is_locked, seconds)):
            return False
        self._is_locked = True
        self._holder = running[-1] if running else None
        if self._holder:
            self._holder.locks.add(self)
        return True

    def release(self) -> None:
        if not self._is_locked:
            raise RuntimeError("release unlocked lock")
        if self._holder:
            self._holder.locks.discard(self)
        self._is_locked = False

    def locked(self) -> bool:
        return self._is_locked

    __enter__ = acquire

    def __exit__(self, *_: object) -> None:
        self.release()


def _get_ident() -> int:
    if not running:
        return _main_ident
    ident: int = (running[-1].worker or running[-1].thread).ident or 0
    return ident


def _start(thread: Any) -> None:
    if thread._started.is_set():
        raise RuntimeError("threads can only be started once")
    register(thread)
    queued[thread] = Task(thread, time.monotonic())


def _start_timer(timer: Any) -> None:
    """A timer waits in the queue and not on the stack, where it would keep its starter from cancelling it."""
    _start(timer)
    queued[timer].not_before += timer.interval
    timer.interval = 0


def _cancel_timer(timer: Any) -> None:
    timer.finished.set()
    if queued.pop(timer, None):
        del known_threads[timer.ident]


def _has_ended(thread: threading.Thread) -> bool:
    return thread.ident not in known_threads


def _is_alive(thread: threading.Thread) -> bool:
    """Lets the thread run, or a loop that polls this would never end. A daemon may never end itself."""
    task = queued.get(thread)
    if task and not thread.daemon and task.may_start_now():
        run(task)
    return not _has_ended(thread)


def _join(thread: Any, timeout: float | None = None) -> None:
    if not thread._started.is_set():
        raise RuntimeError("cannot join thread before it is started")
    if thread is threading.current_thread():
        raise RuntimeError("cannot join current thread")
    wait_until(lambda: _has_ended(thread), timeout)


def _is_polling(task: Task) -> bool:
    """A thread that merely sleeps lets no other start, since that one might need a lock that it holds."""
    task.first_sleep = task.first_sleep or time.monotonic()
    return time.monotonic() - task.first_sleep > POLLING_SECONDS and not task.locks


def _sleep_or_run(seconds: float, /) -> None:
    if not queued or (running and not _is_polling(running[-1])):
        pause(seconds)
        return
    deadline = time.monotonic() + seconds
    # Even the shortest sleep lets another thread run.
    if not seconds:
        run_next()
    wait_until(lambda: False, deadline - time.monotonic())


def _notice_idle_workers(get: Callable[..., Any]) -> Callable[..., Any]:
    def get_or_end(items: Any, block: bool = True, timeout: float | None = None) -> Any:
        if not running:
            return get(items, block, timeout)
        task = running[-1]
        task.abandoned_queue = None
        try:
            return get(items, block, timeout)
        except Stuck as stuck:
            stuck.is_idle = True
            task.abandoned_queue = items
            raise
        except queue.Empty:
            if block and others_held_up_since() is not None:
                task.abandoned_queue = items
            raise

    return get_or_end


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
    ]
    for owner, name, value in changes:
        setattr(owner, name, value)
