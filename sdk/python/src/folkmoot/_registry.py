"""The decorators, and the functions that they have registered."""

import inspect
import json
import sys
import typing
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from folkmoot import _schema
from folkmoot._chat import Content
from folkmoot._roles import (
    Choice,
    Moment,
    Point,
    Selection,
    ToolCall,
    ToolDefinition,
    ToolError,
    Turn,
    Verdict,
    to_content,
)

AnyFunction = TypeVar("AnyFunction", bound=Callable[..., Any])
Selector = TypeVar("Selector", bound=Callable[[Selection], Choice | Awaitable[Choice]])
Agent = TypeVar("Agent", bound=Callable[[Turn], str | Content | Awaitable[str | Content]])
Hook = TypeVar("Hook", bound=Callable[[Moment], Verdict | Awaitable[Verdict]])


@dataclass(frozen=True)
class RegisteredTool:
    function: Callable[..., Any]
    definition: ToolDefinition
    call_parameters: list[str]
    """The names of the parameters that receive the `ToolCall`. The model does not see them."""
    bind: Callable[[dict[str, Any]], dict[str, Any]]
    """Converts the model's arguments to the parameters' types."""

    def run(self, arguments: str, call: ToolCall) -> Content:
        try:
            bound = self.bind(json.loads(arguments))
        except ValueError as error:
            raise ToolError(f"Invalid arguments: {error}") from None
        return to_content(resolve(self.function(**bound, **dict.fromkeys(self.call_parameters, call))))


tools: dict[str, RegisteredTool] = {}
roles: dict[str, Callable[[Any], Any]] = {}
"""The plugin's "selector", its "agent" and its "hook", if it has them."""
hook_points: list[Point] = []
is_plugin = sys.platform == "wasi"
"""A program may have any number of functions in each role, and a notebook defines them again."""

HOOK_POINTS = "__folkmoot_hook_points__"
"""The attribute in which a hook's function has its points."""


def tool(function: AnyFunction) -> AnyFunction:
    """Makes a function a tool.

    The model reads the function's docstring and type hints. The host fills in a `ToolCall`
    parameter. The model receives a string, an `Image` or a `Content` unchanged, any other result as
    JSON, and an exception as its text.
    """
    name = function.__name__
    _validate(function, tools[name].function if name in tools else None, f"tools named `{name}`")
    call_parameters = call_parameters_of(function)
    definition = ToolDefinition(**_schema.describe(function, skip=call_parameters))
    tools[name] = RegisteredTool(
        function, definition, call_parameters, _schema.binder(function, skip=call_parameters)
    )
    return function


def call_parameters_of(function: Callable[..., Any]) -> list[str]:
    """Returns the names of the parameters that receive the `ToolCall`."""
    hints = _schema.type_hints(function)
    return [name for name, hint in hints.items() if name != "return" and hint in (ToolCall, ToolCall | None)]


def selector(function: Selector) -> Selector:
    """Makes a function choose who speaks next. If it raises an exception, the next selector chooses."""
    _validate(function, roles.get("selector"), "selectors")
    roles["selector"] = function
    return function


def agent(function: Agent) -> Agent:
    """Makes a function take a member's turns. An exception ends the turn, and the chat continues."""
    _validate(function, roles.get("agent"), "agents")
    roles["agent"] = function
    return function


def hook(*points: Point) -> Callable[[Hook], Hook]:
    """Makes a function a hook that is called at these points. If it raises an exception, that blocks."""
    known = typing.get_args(Point)
    if not points or not all(point in known for point in points):
        raise TypeError(f'a hook names its points, as in @hook("before_tool")\nhint: use {", ".join(known)}')

    def register(function: Hook) -> Hook:
        _validate(function, roles.get("hook"), "hooks")
        roles["hook"] = function
        hook_points.extend(points)
        setattr(function, HOOK_POINTS, points)
        return function

    return register


def _validate(function: Callable[..., Any], existing: Callable[..., Any] | None, plural: str) -> None:
    """Refuses a function whose role or name `existing` already has."""
    if is_plugin and existing:
        first = f"{existing.__module__}.{existing.__name__}"
        second = f"{function.__module__}.{function.__name__}"
        raise TypeError(f"a plugin cannot have two {plural}: {first} and {second}\nhint: keep one")


def run_tool(name: str, arguments: str, call: ToolCall) -> Content:
    if name not in tools:
        raise ToolError(f"There is no tool `{name}`.")
    return tools[name].run(arguments, call)


def run_role(role: str, argument: object) -> Any:
    return resolve(roles[role](argument))


def resolve(result: object) -> Any:
    """Runs a coroutine to its end and returns its result. Any other value is returned as it is."""
    if not inspect.iscoroutine(result):
        return result
    # This is slow to import, and most tests never need it.
    import asyncio

    return asyncio.run(result)


def error_text(error: BaseException) -> str:
    """Words an exception for the host. Without its type, a KeyError would show only the key."""
    return str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"
