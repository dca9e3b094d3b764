"""Describes or calls the functions of a `.py` plugin, once its file has run."""

import asyncio
import inspect
import json
import sys
import types
from collections.abc import Callable
from typing import Any

from . import door, schema


def install(settings: dict[str, Any]) -> None:
    """Gives the file the part of the SDK that a tool needs."""
    module = sys.modules["folkmoot"] = types.ModuleType("folkmoot")
    vars(module).update(settings=lambda: settings, tool=lambda function: function)


def serve(module: types.ModuleType, order: dict[str, Any]) -> None:
    functions = _public(module)
    if "name" in order:
        answer: Any = _call(functions[order["name"]], order["arguments"])
    else:
        answer = [_describe(name, function) for name, function in functions.items()]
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


def _describe(name: str, function: Callable[..., Any]) -> dict[str, Any]:
    try:
        return {**schema.describe(function), "name": name}
    except Exception as error:
        return {"name": name, "reason": str(error)}


def _call(function: Callable[..., Any], arguments: dict[str, Any]) -> str:
    result = function(**schema.bind(function, arguments))
    return schema.to_text(asyncio.run(result) if inspect.iscoroutine(result) else result)
