"""The agent's tools, as functions that need no import, and as the module `tools`."""

import builtins
import json
import keyword
import os
import re
import sys
import types
from collections.abc import Callable
from typing import Any

from . import host_channel


class ToolError(RuntimeError):
    """A tool failed, or its call was refused."""

    __module__ = "builtins"


def install(tools: list[dict[str, Any]]) -> None:
    if not tools:
        return
    functions = {_identifier(tool["name"]): _function(tool) for tool in tools}
    names = {**functions, "ToolError": ToolError}
    for name, value in names.items():
        # An earlier script may have had another tool of this name. Python's own names stay.
        if name not in vars(builtins) or getattr(vars(builtins)[name], "__module__", None) == __name__:
            vars(builtins)[name] = value
    if not (os.path.exists("tools.py") or os.path.isdir("tools")):
        vars(sys.modules.setdefault("tools", types.ModuleType("tools"))).update(names)


def _identifier(name: str) -> str:
    name = re.sub(r"\W|^(?=\d)", "_", name)
    return f"{name}_" if keyword.iskeyword(name) else name


def _function(tool: dict[str, Any]) -> Callable[..., Any]:
    name = tool["name"]
    parameters = tool["parameters"]

    def call(*args: Any, **kwargs: Any) -> Any:
        positional = dict(zip(parameters, args, strict=False))
        # The host would drop a misspelt argument, but in code that should be an error.
        has_unknown = not tool["allows_extra_arguments"] and any(key not in parameters for key in kwargs)
        has_repeated = any(key in positional for key in kwargs)
        if has_unknown or has_repeated or len(args) > len(parameters):
            raise TypeError(f"{name}() takes ({', '.join(parameters)})")
        header, body = host_channel.call("tool", name=name, arguments=positional | kwargs)
        if "error" in header:
            raise ToolError(header["error"])
        try:
            return json.loads(body)
        except ValueError:
            return body.decode()

    call.__name__ = call.__qualname__ = _identifier(name)
    call.__doc__ = tool["description"]
    return call
