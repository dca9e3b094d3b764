"""Runs the jobs of a `ThreadPoolExecutor` through the scheduler."""

import concurrent.futures
import threading
from collections.abc import Callable
from typing import Any

from .scheduler import Stuck, known_threads, queued, register, running, wait_until


class _Pool:
    """The jobs of an executor. Each is queued as a thread, since a worker cannot wait between jobs."""

    def __init__(self, executor: Any) -> None:
        self._size = executor._max_workers
        self._name = executor._thread_name_prefix
        self._create_context = executor._create_worker_context
        # A worker only lends a job its name and its thread-local data.
        self._idle_workers: list[threading.Thread] = []
        self._worker_count = 0
        self.futures: set[concurrent.futures.Future[Any]] = set()

    @staticmethod
    def of(executor: Any) -> "_Pool":
        if "_pool" not in vars(executor):
            executor._pool = _Pool(executor)
        pool: _Pool = executor._pool
        return pool

    def _has_room(self) -> bool:
        return bool(self._idle_workers) or self._worker_count < self._size

    def submit(self, job: Callable[[], Any]) -> Any:
        future: concurrent.futures.Future[Any] = concurrent.futures.Future()
        thread = threading.Thread(target=self._run, args=(job, future), name=self._name, daemon=False)
        thread.start()
        queued[thread].has_room = self._has_room
        self.futures.add(future)
        return future

    def _run(self, job: Callable[[], Any], future: concurrent.futures.Future[Any]) -> None:
        is_new = not self._idle_workers
        worker = (
            threading.Thread(name=f"{self._name}_{self._worker_count}")
            if is_new
            else self._idle_workers.pop()
        )
        self._worker_count += is_new
        register(worker)
        running[-1].worker = worker
        try:
            if is_new:
                self._create_context().initialize()
            if future.set_running_or_notify_cancel():
                future.set_result(job())
        except Stuck:
            raise
        except BaseException as error:
            future.set_exception(error)
        finally:
            running[-1].worker = None
            del known_threads[worker.ident]
            self._idle_workers.append(worker)
            self.futures.remove(future)


def _submit(executor: Any, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if executor._shutdown:
        raise RuntimeError("cannot schedule new futures after shutdown")
    return _Pool.of(executor).submit(lambda: function(*args, **kwargs))


def _shut_down(executor: Any, wait: bool = True, *, cancel_futures: bool = False) -> None:
    executor._shutdown = True
    futures = _Pool.of(executor).futures
    if cancel_futures:
        for future in list(futures):
            future.cancel()
    if wait:
        wait_until(lambda: not futures, None)


def install() -> None:
    executor: Any = concurrent.futures.ThreadPoolExecutor
    executor.submit = _submit
    executor.shutdown = _shut_down
