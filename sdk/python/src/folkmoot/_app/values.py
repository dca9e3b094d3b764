"""Turns Python's values into those of a team file."""

import datetime
import itertools
import math
import os
from collections.abc import Container, Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")

Duration: TypeAlias = float | datetime.timedelta | str
"""A number of seconds, a `timedelta`, or a team file's text such as `"2m"`."""
Path: TypeAlias = str | os.PathLike[str]

_DURATIONS = {"timeout", "idle_timeout", "compile_timeout"}
_SIZES = {"memory", "disk", "output", "variables_size", "max_tool_output", "max_reply"}
# Each of these holds a table of settings under each name.
_NAMED_TABLES = {"a2a", "mcp", "plugins"}


def duration_text(duration: Duration) -> str:
    if isinstance(duration, str):
        return duration
    seconds = duration.total_seconds() if isinstance(duration, datetime.timedelta) else duration
    return f"{math.ceil(seconds * 1000)}ms"


def names(one_or_many: str | Iterable[str]) -> list[str]:
    return [one_or_many] if isinstance(one_or_many, str) else list(one_or_many)


def as_list(argument: str, items: Iterable[T]) -> list[T]:
    """Refuses a lone string or function, which is an easy slip."""
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise TypeError(f"`{argument}` is a list\nhint: write {argument}=[...]")
    return list(items)


def unused_name(wanted: str, taken: Container[str]) -> str:
    numbered = (f"{wanted} ({number})" for number in itertools.count(2))
    return next(name for name in itertools.chain([wanted], numbered) if name not in taken)


def table(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Leaves out each setting that is `None`, and adds the units to durations and sizes."""
    result = {}
    for key, value in settings.items():
        if value is None:
            continue
        if key in _DURATIONS:
            value = duration_text(value)
        elif key in _SIZES and isinstance(value, int):
            value = f"{value}B"
        elif key in _NAMED_TABLES and isinstance(value, Mapping):
            value = {name: table(own) if isinstance(own, Mapping) else own for name, own in value.items()}
        # `from` is a keyword in Python.
        result["from" if key == "from_" else key] = value
    return result
