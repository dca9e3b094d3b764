"""Describes or calls the functions of a `.py` plugin, once its file has run."""

import asyncio
import inspect
import json
import sys
import types
from collections.abc import Callable
from typing import Any

from . import door, schema


class Tool:
    """A function, and the arguments that it is given without the model's say."""

    def __init__(self, function: Callable[..., Any], given: dict[str, Any]) -> None:
        self._function, self._given = function, given

    def describe(self) -> dict[str, Any]:
        return schema.describe(self._function, skip=self._given)

    def run(self, arguments: dict[str, Any]) -> object:
        result = self._function(**schema.bind(self._function, arguments, skip=self._given), **self._given)
        return asyncio.run(result) if inspect.iscoroutine(result) else result

    def call(self, arguments: dict[str, Any]) -> str:
        return schema.to_text(self.run(arguments))


offered: dict[str, Tool] = {}
"""If the file puts any here, they are its only tools."""


def install(settings: dict[str, Any]) -> None:
    """Gives the file the part of the SDK that a tool needs."""
    module = sys.modules["folkmoot"] = types.ModuleType("folkmoot")
    vars(module).update(settings=lambda: settings, tool=lambda function: function)
    vars(module).update(get_shared=_get_shared, set_shared=_set_shared)


def _get_shared(key: str, default: Any = None) -> Any:
    value = _ask("get_shared", key=key)["value"]
    return default if value is None else value


def _set_shared(key: str, value: object) -> None:
    _ask("set_shared", key=key, value=value)


def _ask(operation: str, **fields: Any) -> dict[str, Any]:
    answer, _ = door.ask(operation, **fields)
    if "error" in answer:
        raise RuntimeError(answer["error"])
    return answer


def serve(module: types.ModuleType, order: dict[str, Any]) -> None:
    tools = offered or {name: Tool(function, {}) for name, function in _public(module).items()}
    if "name" in order:
        answer: Any = tools[order["name"]].call(order["arguments"])
    else:
        answer = [_describe(name, tool) for name, tool in tools.items()]
    door.ask("answer", json.dumps(answer).encode())


def _public(module: types.ModuleType) -> dict[str, Callable[..., Any]]:
    def is_public(name: str, value: object) -> bool:
        if hasattr(module, "__all__"):
            return name in module.__all__
        return not name.startswith("_") and getattr(value, "__module__", None) == module.__name__

    # Unwrapped, so that a cached or decorated function counts, and a class does not.
    functions = {
        n: v for n, v in vars(module).items() if callable(v) and inspect.isfunction(inspect.unwrap(v))
    }
    return {name: function for name, function in functions.items() if is_public(name, function)}


def _describe(name: str, tool: Tool) -> dict[str, Any]:
    try:
        return {**tool.describe(), "name": name}
    except Exception as error:
        return {"name": name, "reason": str(error)}
