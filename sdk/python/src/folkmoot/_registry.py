"""The decorators, and what they have collected."""

import inspect
import json
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from folkmoot import _schema
from folkmoot._roles import Choice, Selection, ToolCall, ToolDefinition, ToolError, Turn

AnyFunction = TypeVar("AnyFunction", bound=Callable[..., Any])
Selector = TypeVar("Selector", bound=Callable[[Selection], Choice])
Agent = TypeVar("Agent", bound=Callable[[Turn], str])


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Any]
    definition: ToolDefinition
    supplied: list[str]
    """The parameters that take the `ToolCall`."""

    def run(self, arguments: str, call: ToolCall) -> str:
        try:
            bound = _schema.bind(self.function, json.loads(arguments), skip=self.supplied)
        except ValueError as error:
            raise ToolError(f"Invalid arguments: {error}") from None
        return _schema.to_text(self.function(**bound, **dict.fromkeys(self.supplied, call)))


tools: dict[str, Tool] = {}
roles: dict[str, Callable[[Any], Any]] = {}
read_settings: Callable[[], str] = lambda: "{}"  # noqa: E731 - the host or a test replaces it
_native_shared: dict[str, str] = {}
read_shared: Callable[[str], str | None] = _native_shared.get
write_shared: Callable[[str, str], None] = _native_shared.__setitem__


def too_early() -> str:
    raise RuntimeError("there are no settings while a plugin is built\nhint: read them inside a function")


def settings() -> dict[str, Any]:
    """This plugin's `settings` table in the team file, which is empty if there is none."""
    table: dict[str, Any] = json.loads(read_settings())
    return table


def get_shared(key: str, default: Any = None) -> Any:
    """A value of the state that the whole run shares."""
    value = json.loads(read_shared(key) or "null")
    return default if value is None else value


def set_shared(key: str, value: object) -> None:
    """Sets one; None removes it. The change is dropped if the call fails."""
    write_shared(key, _schema.to_json(value))


def tool(function: AnyFunction) -> AnyFunction:
    """Makes a function a tool.

    Its docstring and type hints are what the model reads. A `ToolCall` parameter is filled in by
    the host. A string result goes to the model as it is, anything else as JSON, and an exception
    as its text.
    """
    name = function.__name__
    _check(function, tools[name].function if name in tools else None, f"tools named `{name}`")
    hints = typing.get_type_hints(function)
    supplied = [key for key, hint in hints.items() if key != "return" and hint in (ToolCall, ToolCall | None)]
    tools[name] = Tool(function, ToolDefinition(**_schema.describe(function, skip=supplied)), supplied)
    return function


def selector(function: Selector) -> Selector:
    """Makes a function choose who speaks. After an exception, the next selector chooses."""
    _check(function, roles.get("selector"), "selectors")
    roles["selector"] = function
    return function


def agent(function: Agent) -> Agent:
    """Makes a function take a member's turns. An exception ends the turn, and the chat goes on."""
    _check(function, roles.get("agent"), "agents")
    roles["agent"] = function
    return function


def _check(function: Callable[..., Any], earlier: Callable[..., Any] | None, what: str) -> None:
    if inspect.iscoroutinefunction(function):
        raise TypeError(f"`{function.__name__}` is async, and a plugin has no event loop\nhint: use `def`")
    if earlier:
        first, second = (f"{each.__module__}.{each.__name__}" for each in (earlier, function))
        raise TypeError(f"a plugin cannot have two {what}: {first} and {second}\nhint: keep one")


def run_tool(name: str, arguments: str, call: ToolCall) -> str:
    if name not in tools:
        raise ToolError(f"There is no tool `{name}`.")
    return tools[name].run(arguments, call)


def explain(error: Exception) -> str:
    """What the host is told. A bare KeyError would say only the key."""
    return str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"
