"""Stands in for the names that tools import from other agent frameworks.

The frameworks themselves need native code. A tool file uses only their decorators and context types,
so with these it runs unchanged.
"""

import functools
import importlib.abc
import json
import sys
import types
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from typing import Any, Generic, TypeVar

from folkmoot import _schema as schema
from folkmoot import get_shared, set_shared

from ..patching import Function
from . import neighbours
from .autogen import CancellationToken
from .functions import CallInfo, Supplied, Tool

Context = TypeVar("Context")


def function_tool(
    func: Function | None = None,
    *,
    name_override: str | None = None,
    description_override: str | None = None,
    needs_approval: object = False,
    is_enabled: object = True,
    **options: Any,
) -> Any:
    """The decorator of the OpenAI Agents SDK."""
    # Ignoring one of these would let a call through that its author meant to stop.
    if (
        needs_approval
        or is_enabled is not True
        or any(options.get(f"tool_{side}_guardrails") for side in ("input", "output"))
    ):
        raise TypeError(
            "`needs_approval`, `is_enabled` and guardrails are not supported in a tool's decorator\n"
            "hint: remove it, and use the agent's `approve` or a hook in the team file"
        )
    decorate = functools.partial(
        Tool, name=name_override, description=description_override, is_decorated=True
    )
    return decorate(func) if func else decorate


def agent_framework_tool(
    func: Function | None = None,
    *,
    name: str | None = None,
    description: str | None = None,
    approval_mode: str | None = None,
    **options: Any,
) -> Any:
    """The decorator of Microsoft's Agent Framework."""
    if approval_mode == "always_require" or options.get("max_invocations"):
        raise TypeError(
            "`approval_mode` and `max_invocations` are not supported in a tool's decorator\n"
            "hint: remove it, and use the agent's `approve` or a hook in the team file"
        )
    return function_tool(func, name_override=name, description_override=description)


def tool(
    name_or_callable: str | Function | None = None,
    *,
    description: str | None = None,
    args_schema: Any = None,
    response_format: str = "content",
    **options: Any,
) -> Any:
    """LangChain's decorator."""

    def decorate(function: Function) -> Tool:
        name = name_or_callable if isinstance(name_or_callable, str) else None
        made = _LangChainTool(function, name=name, description=description, is_decorated=True)
        made.args_schema = args_schema
        made.has_artifact = response_format == "content_and_artifact"
        return made

    return decorate(name_or_callable) if callable(name_or_callable) else decorate


class _LangChainTool(Tool):
    args_schema: Any = None
    """A pydantic model whose fields take the place of the function's parameters."""
    has_artifact = False
    """Whether the function returns a pair, of which only the first item is for the model."""

    def _is_pydantic_1(self) -> bool:
        """Older LangChain needed its models from `pydantic.v1`."""
        return not hasattr(self.args_schema, "model_validate") and hasattr(self.args_schema, "parse_obj")

    def _with_model(self) -> Function:
        def function(arguments: Any) -> None: ...

        function.__annotations__ = {"arguments": self.args_schema}
        return function

    def describe(self) -> dict[str, Any]:
        if self.args_schema is None:
            return super().describe()
        if self._is_pydantic_1():
            parameters = self.args_schema.schema()
        else:
            outer = schema.describe(self._with_model())["parameters"]
            definitions = {key: outer[key] for key in outer.keys() & {"$defs"}}
            parameters = outer["properties"]["arguments"] | definitions
        description = (
            self.description or schema.describe(self.function, skip=self.parameter_names)["description"]
        )
        return {"name": self.name, "description": description, "parameters": parameters}

    def bind(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if self.args_schema is None:
            return super().bind(arguments)
        if self._is_pydantic_1():
            return dict(self.args_schema.parse_obj(arguments))
        return dict(schema.bind(self._with_model(), {"arguments": arguments})["arguments"])

    def run(self, arguments: dict[str, Any], call: CallInfo) -> Any:
        result = super().run(arguments, call)
        return result[0] if self.has_artifact else result

    def invoke(self, arguments: dict[str, Any] | str, *_: Any) -> Any:
        """Lets one tool call another. A lone string is the first argument."""
        return (
            self.function(arguments) if isinstance(arguments, str) else self.function(**self.bind(arguments))
        )


class StructuredTool:
    @staticmethod
    def from_function(
        func: Function | None = None,
        coroutine: Function | None = None,
        name: str | None = None,
        description: str | None = None,
        **options: Any,
    ) -> Any:
        return tool(name, description=description, **options)(func or coroutine)


def wrap_function(
    func: Function, description: str | None = None, name: str | None = None, **options: Any
) -> Tool:
    """The `FunctionTool` of AutoGen and of ADK."""
    if options.get("require_confirmation"):
        raise TypeError(
            "`require_confirmation` is not supported\nhint: use the agent's `approve` in the team file"
        )
    return Tool(func, name=name, description=description)


class ToolException(Exception):
    """LangChain's error for the model."""


class _SharedState:
    """The run's shared state, as the mapping that ADK gives a tool. The host cannot list its keys."""

    def __init__(self) -> None:
        # The tool may change a value in place, as in `state["cart"].append(item)`, so each one that it
        # has seen is kept until the call ends.
        self._values: dict[str, Any] = {}
        self._json_as_read: dict[str, str] = {}

    def get(self, key: str, default: Any = None) -> Any:
        if key not in self._values:
            self._values[key] = get_shared(key)
            self._json_as_read[key] = schema.to_json(self._values[key])
        return default if self._values[key] is None else self._values[key]

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        return self._values[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._values[key] = value

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def setdefault(self, key: str, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self._values[key]

    def update(self, changes: dict[str, Any]) -> None:
        self._values.update(changes)

    def save(self) -> None:
        for key, value in self._values.items():
            text = schema.to_json(value)
            if text != self._json_as_read.get(key):
                set_shared(key, json.loads(text))


class _Context(Supplied):
    def finish(self) -> None:
        if state := vars(self).get("state"):
            state.save()

    def __getattr__(self, name: str) -> Any:
        has = ", ".join(vars(self))
        raise AttributeError(f"here a {type(self).__name__} has only {has}, and no {name}")


class ToolContext(_Context):
    """ADK's context."""

    parameter_name = "tool_context"

    def __init__(self, call: CallInfo) -> None:
        self.state = _SharedState()
        self.agent_name = call.caller
        self.user_id = call.user
        self.function_call_id = call.idempotency_key


class RunContextWrapper(_Context, Generic[Context]):
    """The context of the OpenAI Agents SDK. Its `context` has the plugin's settings as attributes."""

    def __init__(self, call: CallInfo) -> None:
        self.context = types.SimpleNamespace(**call.settings)
        self.tool_call_id = call.idempotency_key


class ToolRuntime(RunContextWrapper[Context]):
    """LangChain's context."""

    def __class_getitem__(cls, _: object) -> Any:
        return cls

    def __init__(self, call: CallInfo) -> None:
        super().__init__(call)
        self.state = _SharedState()


class RunnableConfig(Supplied, dict[str, Any]):
    """LangChain's configuration. Its `configurable` is the plugin's settings."""

    def __init__(self, call: CallInfo) -> None:
        dict.__init__(self, configurable=call.settings)


class _SingleInputTool(StructuredTool):
    """LangChain's `Tool`."""

    def __new__(cls, name: str, func: Function | None = None, description: str = "", **options: Any) -> Any:
        return cls.from_function(func, name=name, description=description, **options)


_LANGCHAIN_TOOLS = {
    "tool": tool,
    "StructuredTool": StructuredTool,
    "Tool": _SingleInputTool,
    "ToolException": ToolException,
}
_MODULES: dict[str, dict[str, Any]] = {
    "agent_framework": {"tool": agent_framework_tool, "ai_function": agent_framework_tool},
    "agents": {"function_tool": function_tool, "RunContextWrapper": RunContextWrapper},
    "agents.tool_context": {"ToolContext": RunContextWrapper},
    "autogen_core": {"CancellationToken": CancellationToken},
    # These only describe a function's imports, for an export.
    "autogen_core.code_executor": dict.fromkeys(("Alias", "ImportFromModule"), lambda *_, **__: None),
    "autogen_core.tools": {"FunctionTool": wrap_function},
    "google": {},
    "google.adk": {},
    "google.adk.agents": {},
    "google.adk.tools": {"FunctionTool": wrap_function, "ToolContext": ToolContext},
    "google.adk.tools.function_tool": {"FunctionTool": wrap_function},
    "google.adk.tools.tool_context": {"ToolContext": ToolContext},
    "langchain": {},
    "langchain.agents": {"tool": tool, "Tool": _SingleInputTool},
    "langchain.tools": {**_LANGCHAIN_TOOLS, "ToolRuntime": ToolRuntime},
    "langchain_core": {},
    "langchain_core.runnables": {"RunnableConfig": RunnableConfig},
    "langchain_core.tools": _LANGCHAIN_TOOLS,
}
# A file often sets up an agent beside its tools. These names let it be imported all the same.
_AGENT_NAMES = {
    "agents": """
        Agent GuardrailFunctionOutput ModelSettings RunConfig Runner handoff input_guardrail output_guardrail
    """,
    "google.adk": "Agent",
    "google.adk.agents": "Agent LlmAgent LoopAgent ParallelAgent SequentialAgent",
}

ignored: list[str] = []
"""The names for agents that the file has called."""


class _IgnoredType(type):
    """The type of such a name, which can be called or used as a decorator, and does nothing."""

    def __call__(cls, *_: Any, **__: Any) -> Any:
        ignored.append(cls.__name__)
        return cls

    def __getitem__(cls, _: object) -> Any:
        return cls

    def __getattr__(cls, name: str) -> Any:
        raise AttributeError(
            f"`{cls.__name__}.{name}` is not available: the team file sets up and runs agents"
        )


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _MODULES:
            return None
        # An ImportError shows the origin, as in "cannot import name 'trace' from 'agents' (...)".
        return ModuleSpec(
            name, self, origin="Folkmoot has only this framework's names for tools", is_package=True
        )

    def exec_module(self, module: types.ModuleType) -> None:
        vars(module).update(_MODULES[module.__name__], __file__=module.__spec__ and module.__spec__.origin)
        for name in _AGENT_NAMES.get(module.__name__, "").split():
            setattr(module, name, _IgnoredType(name, (), {}))


def install() -> None:
    # This comes last, so that a package or a neighbour with one of these names is used instead.
    sys.meta_path.append(_Importer())
    neighbours.not_plain_folders.update(_MODULES)
