"""Describes or calls a `.py` plugin. `plugin.rs` is the other side."""

import json
from types import ModuleType
from typing import Any

import folkmoot
from folkmoot import _host, _logs, _registry

from . import autogen, frameworks, functions, host, neighbours, roles, source_check


def install(settings: dict[str, Any]) -> None:
    """Connects the SDK to the host, and lets the file import its neighbours and the frameworks."""
    _host.read_settings = lambda: json.dumps(settings)
    _host.read_shared = lambda key: json.dumps(host.call("get_shared", key=key))
    _host.write_shared = lambda key, text: host.call("set_shared", key=key, value=json.loads(text))
    # Only the plugin and its neighbours have relative paths.
    _logs.install(lambda level, text: host.call("log", level=level, text=text), lambda path: path[0] != "/")
    vars(folkmoot).update(tool=functions.mark)
    autogen.install()
    neighbours.install()
    frameworks.install()


def handle(module: ModuleType, source: str, request: dict[str, Any], settings: dict[str, Any]) -> bytes:
    """Calls the function that the request is for, and returns the JSON of its result."""
    result: object
    try:
        match request.get("role"):
            case None:
                result = _describe(module, source)
            case "tool":
                call = functions.CallInfo(
                    request["caller"],
                    request["idempotency_key"],
                    settings,
                    request.get("user"),
                    request.get("session"),
                )
                tool = functions.find_tools(module)[request["name"]]
                result = host.encode_content(tool.call(request["arguments"], call))
            case _:
                result = roles.play(request)
    except folkmoot.ToolError as error:
        raise SystemExit(str(error)) from None
    return json.dumps(result).encode()


def _describe(module: ModuleType, source: str) -> dict[str, Any]:
    tools = []
    warnings = [
        f"its `{name}` does nothing here\nhint: set up agents and hooks in the team file"
        for name in dict.fromkeys(frameworks.ignored)
    ]
    for name, tool in functions.find_tools(module).items():
        try:
            tools.append(tool.describe())
        except Exception as error:
            warnings.append(f"the function `{name}` is skipped: {error}")
    return {
        "tools": tools,
        "has_selector": "selector" in _registry.roles,
        "has_agent": "agent" in _registry.roles,
        "hook_points": _registry.hook_points,
        "warnings": [*warnings, *source_check.problems(module, source)],
    }
