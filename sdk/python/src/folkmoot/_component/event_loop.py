"""Lets asyncio run in a component, which has no sockets and no threads."""

import asyncio
import selectors
import time
from collections.abc import Callable
from typing import Any


class _Timers(selectors.SelectSelector):
    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout is None:
            raise RuntimeError("every task is waiting, and nothing can wake any of them")
        if timeout > 0:
            time.sleep(timeout)
        return []


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        super().__init__(_Timers())

    def run_in_executor(  # type: ignore[override]
        self, executor: Any, func: Callable[..., Any], *args: Any
    ) -> asyncio.Future[Any]:
        """Calls the function at once, which makes `asyncio.to_thread` work."""
        future = self.create_future()
        try:
            future.set_result(func(*args))
        except Exception as error:
            future.set_exception(error)
        return future

    def _make_self_pipe(self) -> None:
        """Nothing outside the loop can wake it."""

    _close_self_pipe = _write_to_self = _make_self_pipe


def install() -> None:
    for module in (asyncio, asyncio.events):
        vars(module)["new_event_loop"] = _Loop
