"""Lets asyncio run without sockets. Its event loop then has only timers to wait for."""

import asyncio
import selectors
import time


class _SleepingSelector(selectors.SelectSelector):
    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout is None:
            raise RuntimeError("every task is waiting, and nothing can wake any of them")
        time.sleep(timeout)
        return []


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        super().__init__(_SleepingSelector())

    def _make_self_pipe(self) -> None:
        """No other thread or signal exists to wake the loop."""

    _close_self_pipe = _write_to_self = _make_self_pipe


def install() -> None:
    for module in (asyncio, asyncio.events):
        vars(module)["new_event_loop"] = _Loop
