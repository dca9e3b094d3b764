"""The plugin's settings and the run's shared state.

The callables below work without a host, as in a unit test. A plugin or a program that has a
host replaces them with that host's functions.
"""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from folkmoot._schema import to_json

_native_shared: dict[str, str] = {}

read_settings: Callable[[], str] = lambda: "{}"  # noqa: E731 - the host or a test replaces it
read_shared: Callable[[str], str | None] = _native_shared.get
write_shared: Callable[[str, str], None] = _native_shared.__setitem__


async def _call_directly(step: Callable[[], str]) -> str:
    return step()


offload: Callable[[Callable[[], str]], Awaitable[str]] = _call_directly
"""Waits for a blocking call of a model or a tool. A program does that in another thread."""


def settings() -> dict[str, Any]:
    """Returns this plugin's `settings` table from the team file. It is empty if there is none."""
    table: dict[str, Any] = json.loads(read_settings())
    return table


def get_shared(key: str, default: Any = None) -> Any:
    """Returns a value from the run's shared state."""
    value = json.loads(read_shared(key) or "null")
    return default if value is None else value


def set_shared(key: str, value: object) -> None:
    """Sets a value in the run's shared state. `None` removes the key.

    The change is discarded if the plugin's call fails.
    """
    write_shared(key, to_json(value))
