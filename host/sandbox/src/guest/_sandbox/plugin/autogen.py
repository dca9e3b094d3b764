"""`folkmoot.autogen`: calls a function as AutoGen's FunctionTool does, or a URL as its HttpTool does."""

import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any

from . import functions, http_tool


def install() -> None:
    this_module = sys.modules[__name__]
    sys.modules["folkmoot.autogen"] = this_module
    vars(sys.modules["folkmoot"])["autogen"] = this_module


def offer(function: Callable[..., Any], *, name: str, description: str) -> None:
    """Makes this function a tool. The file's other functions are then no longer tools."""
    functions.registered[name] = _FunctionTool(function, name=name, description=description)


def offer_http(**config: Any) -> None:
    """Makes a tool of a request to the `url` in the plugin's settings."""
    tool = http_tool.HttpTool(**config)
    functions.registered[tool.name] = tool


class CancellationToken(functions.Supplied):
    """The host stops a call from outside, so only the function itself can cancel this token."""

    parameter_name = "cancellation_token"

    def __init__(self, call: functions.CallInfo | None = None) -> None:
        self._is_cancelled = False
        self._callbacks: list[Callable[[], object]] = []

    def is_cancelled(self) -> bool:
        return self._is_cancelled

    def cancel(self) -> None:
        self._is_cancelled = True
        while self._callbacks:
            self._callbacks.pop(0)()

    def add_callback(self, callback: Callable[[], object]) -> None:
        self._callbacks.append(callback)
        if self._is_cancelled:
            self.cancel()

    def link_future(self, future: Any) -> Any:
        self.add_callback(future.cancel)
        return future


class _FunctionTool(functions.Tool):
    @cached_property
    def _supplied_parameters(self) -> dict[str, type[functions.Supplied]]:
        """AutoGen goes by the parameter's name alone, whatever its type hint."""
        name = CancellationToken.parameter_name
        return {name: CancellationToken} if name in self.parameter_names else {}

    def call(self, arguments: dict[str, Any], call: functions.CallInfo) -> str:
        try:
            return str(self.run(arguments, call))
        except Exception as error:
            # As in AutoGen, the model gets only the exception's message, with no traceback.
            raise SystemExit(str(error) or type(error).__name__) from None
