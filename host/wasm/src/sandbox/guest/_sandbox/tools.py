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

from . import door


class ToolError(RuntimeError):
    """A tool failed, or its call was refused."""

    __module__ = "builtins"


def install(tools: list[dict[str, Any]]) -> None:
    if not tools:
        return
    functions = {_identifier(tool["name"]): _function(tool) for tool in tools}
    names = {**functions, "ToolError": ToolError}
    for name, value in names.items():
        vars(builtins).setdefault(name, value)
    if not (os.path.exists("tools.py") or os.path.isdir("tools")):
        vars(sys.modules.setdefault("tools", types.ModuleType("tools"))).update(names)


def _identifier(name: str) -> str:
    name = re.sub(r"\W|^(?=\d)", "_", name)
    return f"{name}_" if keyword.iskeyword(name) else name


def _function(tool: dict[str, Any]) -> Callable[..., Any]:
    name, parameters = tool["name"], tool["parameters"]

    def call(*ordered: Any, **named: Any) -> Any:
        given = dict(zip(parameters, ordered, strict=False))
        # The host would drop a misspelt argument, which in code is surely a mistake.
        strays = [key for key in named if key in given or (key not in parameters and not tool["open"])]
        if strays or len(ordered) > len(parameters):
            raise TypeError(f"{name}() takes ({', '.join(parameters)})")
        answer, body = door.ask("tool", name=name, arguments=given | named)
        if "error" in answer:
            raise ToolError(answer["error"])
        try:
            return json.loads(body)
        except ValueError:
            return body.decode()

    call.__name__ = call.__qualname__ = _identifier(name)
    call.__doc__ = tool["description"]
    return call
