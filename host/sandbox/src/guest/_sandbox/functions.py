"""Describes or calls the functions of a `.py` plugin, once its file has run."""

import asyncio
import inspect
import json
import sys
import types
from collections.abc import Callable
from typing import Any

from . import host_channel, schema


class Tool:
    """A function, with the arguments that are supplied for it and hidden from the model."""

    def __init__(self, function: Callable[..., Any], fixed_arguments: dict[str, Any]) -> None:
        self._function = function
        self._fixed_arguments = fixed_arguments

    def describe(self) -> dict[str, Any]:
        return schema.describe(self._function, skip=self._fixed_arguments)

    def run(self, arguments: dict[str, Any]) -> object:
        bound = schema.bind(self._function, arguments, skip=self._fixed_arguments)
        result = self._function(**bound, **self._fixed_arguments)
        return asyncio.run(result) if inspect.iscoroutine(result) else result

    def call(self, arguments: dict[str, Any]) -> str:
        return schema.to_text(self.run(arguments))


registered: dict[str, Tool] = {}
"""The tools that the file has registered by name. If there are any, they are its only tools."""


def install(settings: dict[str, Any]) -> None:
    """Creates the module `folkmoot`, with the part of the SDK that a tool needs."""
    module = sys.modules["folkmoot"] = types.ModuleType("folkmoot")
    vars(module).update(settings=lambda: settings, tool=lambda function: function)
    vars(module).update(get_shared=_get_shared, set_shared=_set_shared)


def _get_shared(key: str, default: Any = None) -> Any:
    value = _call_host("get_shared", key=key)["value"]
    return default if value is None else value


def _set_shared(key: str, value: object) -> None:
    _call_host("set_shared", key=key, value=value)


def _call_host(operation: str, **fields: Any) -> dict[str, Any]:
    response, _ = host_channel.call(operation, **fields)
    if "error" in response:
        raise RuntimeError(response["error"])
    return response


def handle(module: types.ModuleType, request: dict[str, Any]) -> None:
    """Calls the function that the request names. If it names none, describes all the functions."""
    tools = registered or {name: Tool(function, {}) for name, function in _public_functions(module).items()}
    if "name" in request:
        result: Any = tools[request["name"]].call(request["arguments"])
    else:
        result = [_describe(name, tool) for name, tool in tools.items()]
    host_channel.call("result", json.dumps(result).encode())


def _public_functions(module: types.ModuleType) -> dict[str, Callable[..., Any]]:
    def is_public(name: str, value: object) -> bool:
        if hasattr(module, "__all__"):
            return name in module.__all__
        return not name.startswith("_") and getattr(value, "__module__", None) == module.__name__

    def is_function(value: Any) -> bool:
        # Unwrapping makes a cached or decorated function count. A class does not.
        return callable(value) and inspect.isfunction(inspect.unwrap(value))

    members = vars(module).items()
    return {name: value for name, value in members if is_function(value) and is_public(name, value)}


def _describe(name: str, tool: Tool) -> dict[str, Any]:
    try:
        return {**tool.describe(), "name": name}
    except Exception as error:
        return {"name": name, "reason": str(error)}
