"""Lets asyncio run without sockets. Its event loop waits for timers, threads and HTTP responses."""

import asyncio
import selectors
import time

from .threads import scheduler
from .web import connection


class _Selector(selectors.SelectSelector):
    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        # A thread runs to its end, so it starts only when no task is ready.
        if timeout != 0 and scheduler.run_next():
            return []
        deadline = scheduler.earliest(
            None if timeout is None else time.monotonic() + timeout, scheduler.next_start()
        )
        seconds = None if deadline is None else max(deadline - time.monotonic(), 0)
        if connection.is_any_awaited():
            connection.wait_for_any(seconds)
        elif seconds is None:
            raise RuntimeError("every task is waiting, and nothing can wake any of them")
        elif seconds:
            scheduler.pause(seconds)
        return []


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        super().__init__(_Selector())

    def _make_self_pipe(self) -> None:
        """No signal can wake the loop, and a thread runs only when the loop lets it."""

    _close_self_pipe = _write_to_self = _make_self_pipe


def install() -> None:
    for module in (asyncio, asyncio.events):
        vars(module)["new_event_loop"] = _Loop
