"""Runs inside the sandbox, and gives an agent's code its variables and its tools."""

import builtins
import json
import sys
from collections.abc import Callable
from typing import Any

from folkmoot._smolagents.values import decode, encode

_MAX_VALUE_LENGTH = 4 * 2**20
"""A longer last value might exceed the limit on a tool's arguments."""


def install(variables: str, tool_names: list[str]) -> None:
    namespace = vars(sys.modules["__main__"])
    namespace.update(decode(json.loads(variables)))
    namespace.update({name: _tool(name) for name in tool_names})
    vars(builtins)["_report_last_value"] = _report_last_value


def _tool(name: str) -> Callable[..., Any]:
    is_final = name == "final_answer"
    convert = _encode_or_text if is_final else encode

    def call(*args: Any, **kwargs: Any) -> Any:
        arguments = [list(map(convert, args)), [[key, convert(value)] for key, value in kwargs.items()]]
        result = vars(builtins)["_call_agent_tool"](name, json.dumps(arguments))
        if is_final:
            # `except Exception` does not catch this.
            raise SystemExit(0)
        return decode(result)

    call.__name__ = call.__qualname__ = name
    return call


def _report_last_value(value: object) -> None:
    text = json.dumps(_encode_or_text(value))
    if len(text) > _MAX_VALUE_LENGTH:
        text = json.dumps(str(value)[:100_000])
    vars(builtins)["_set_last_value"](text)


def _encode_or_text(value: object) -> Any:
    try:
        return encode(value)
    except (TypeError, RecursionError):
        return str(value)
