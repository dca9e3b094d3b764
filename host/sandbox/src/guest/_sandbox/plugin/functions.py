"""Finds the functions of a `.py` plugin that are tools, and calls them."""

import dataclasses
import inspect
import sys
import types
import typing
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

from folkmoot import ToolCall, _registry
from folkmoot import _schema as schema


@dataclasses.dataclass(frozen=True)
class CallInfo:
    caller: str
    idempotency_key: str
    settings: dict[str, Any]
    user: str | None
    session: str | None


class Supplied:
    """A parameter whose type is a subclass of this is supplied by the host, and hidden from the model."""

    parameter_name: ClassVar[str | None] = None
    """The name by which a parameter with no type hint asks for this."""

    def __init__(self, call: CallInfo) -> None: ...

    def finish(self) -> None:
        """Is called when the function has returned."""


class _SuppliedToolCall(ToolCall, Supplied):
    """What a parameter of the SDK's type `ToolCall` gets."""

    def __init__(self, call: CallInfo) -> None:
        ToolCall.__init__(self, call.caller, call.idempotency_key, call.user, call.session)


class Tool:
    """A function as a tool. Calling this calls the function, so a decorated one can still be used."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        description: str | None = None,
        is_decorated: bool = False,
    ) -> None:
        self.function = function
        self.name = name or function.__name__
        self.description = description
        self.is_decorated = is_decorated
        self.made_in = _running_module()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    @property
    def parameter_names(self) -> list[str]:
        return list(inspect.signature(self.function).parameters)

    @cached_property
    def _supplied_parameters(self) -> dict[str, type[Supplied]]:
        hints = schema.type_hints(self.function)
        by_name = {kind.parameter_name: kind for kind in _subclasses(Supplied)}
        supplied = {}
        for name in self.parameter_names:
            kind = _supplied_type(hints[name]) if name in hints else by_name.get(name)
            if kind:
                supplied[name] = kind
        return supplied

    def describe(self) -> dict[str, Any]:
        described = schema.describe(self.function, skip=self._supplied_parameters)
        if self.description is not None:
            described["description"] = self.description
        return {**described, "name": self.name}

    def bind(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return schema.bind(self.function, arguments, skip=self._supplied_parameters)

    def run(self, arguments: dict[str, Any], call: CallInfo) -> Any:
        supplied = {name: kind(call) for name, kind in self._supplied_parameters.items()}
        result = _registry.resolve(self.function(**self.bind(arguments), **supplied))
        for value in supplied.values():
            value.finish()
        return result

    def call(self, arguments: dict[str, Any], call: CallInfo) -> object:
        """Returns what the model is to get."""
        return self.run(arguments, call)


def _running_module() -> str | None:
    """Returns the name of the module whose top-level code is running."""
    frame: types.FrameType | None = sys._getframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame.f_globals.get("__name__") if frame else None


def _subclasses(kind: type[Supplied]) -> list[type[Supplied]]:
    return [found for child in kind.__subclasses__() for found in (child, *_subclasses(child))]


def _supplied_type(hint: Any) -> type[Supplied] | None:
    origin = typing.get_origin(hint) or hint
    if origin is ToolCall:
        return _SuppliedToolCall
    if origin in (typing.Union, types.UnionType, typing.Annotated):
        return next(filter(None, map(_supplied_type, typing.get_args(hint))), None)
    return origin if isinstance(origin, type) and issubclass(origin, Supplied) else None


registered: dict[str, Tool] = {}
"""The tools that the file has registered by name. If there are any, they are its only tools."""
_marked: list[Callable[..., Any]] = []
"""The functions that have the SDK's `@tool`."""


def mark(function: Callable[..., Any]) -> Callable[..., Any]:
    _marked.append(function)
    return function


def find_tools(module: types.ModuleType) -> dict[str, Tool]:
    if registered:
        return registered

    def is_public(name: str, made_in: str | None) -> bool:
        if hasattr(module, "__all__"):
            return name in module.__all__
        return not name.startswith("_") and made_in == module.__name__

    def is_function(value: Any) -> bool:
        # Unwrapping makes a cached or decorated function count. A class does not.
        return callable(value) and inspect.isfunction(inspect.unwrap(value))

    members = vars(module).items()
    wrapped = [value for name, value in members if isinstance(value, Tool) and is_public(name, value.made_in)]
    tools = {tool.name: tool for tool in wrapped}
    # In a file that has a role or a framework's decorator, the functions with no decorator are helpers.
    if _registry.roles or any(tool.is_decorated for tool in wrapped):
        return tools | {function.__name__: Tool(function) for function in _marked}
    for name, value in members:
        if (
            is_function(value)
            and is_public(name, getattr(value, "__module__", None))
            and all(tool.function is not value for tool in wrapped)
        ):
            tools[name] = Tool(value, name=name)
    return tools
