"""The sandbox as the executor of a smolagents `CodeAgent`."""

import ast
import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any

from smolagents.local_python_executor import (  # type: ignore[import-untyped]
    CodeOutput,
    InterpreterError,
    PythonExecutor,
)

from folkmoot._app.errors import UsageError
from folkmoot._app.functions import Tool
from folkmoot._app.sandbox import Sandbox
from folkmoot._roles import ToolError
from folkmoot._smolagents import guest, values

__all__ = ["SandboxExecutor"]

_MAX_PARALLEL = 64
"""A script keeps its turn while it waits for a managed agent, whose scripts need turns too."""

_SETUP = """\
def _setup():
    import sys, types
    for name, source in {modules!r}:
        module = sys.modules[name] = types.ModuleType(name)
        exec(compile(source, name, "exec"), vars(module))
    module.install({variables!r}, {tool_names!r})
_setup()
del _setup
"""


class SandboxExecutor(PythonExecutor):  # type: ignore[misc]
    """Runs the code of one `CodeAgent(executor=...)`. Its tools and managed agents run in your program.

    Args:
        settings: The keyword arguments of `folkmoot.Sandbox`.
    """

    def __init__(self, **settings: Any) -> None:
        if settings.get("keep_variables") is False:
            raise UsageError("a CodeAgent needs its variables, so `keep_variables` cannot be false")
        self._settings = {"max_parallel": _MAX_PARALLEL, **settings}
        self._tools: dict[str, Callable[..., Any]] = {}
        self._unsent_variables: dict[str, Any] = {}
        self._needs_setup = True
        self.sandbox = Sandbox(**self._settings)
        """Where the code runs. `cleanup` replaces it."""
        self.state = {"_print_outputs": ""}
        """Where `CodeAgent` looks for the logs of code that has failed."""

    def send_tools(self, tools: Mapping[str, Callable[..., Any]]) -> None:
        self._tools = dict(tools)
        self._needs_setup = True

    def send_variables(self, variables: Mapping[str, Any]) -> None:
        """Raises `TypeError` for a value that cannot be copied into the sandbox."""
        for name, value in variables.items():
            try:
                self._unsent_variables[name] = values.encode(value)
            except TypeError as error:
                raise TypeError(f"cannot send the variable `{name}`: {error}") from None
            self._needs_setup = True

    def __call__(self, code_action: str) -> CodeOutput:
        """Raises `InterpreterError` if the code fails or reaches a limit."""
        self.state["_print_outputs"] = ""
        if self._needs_setup:
            self._set_up()
        step = _Step(self._tools)
        tools = [Tool(step.call_tool, name="_call_agent_tool"), Tool(step.set_value, name="_set_last_value")]
        execution = self.sandbox.run_sync(_reporting_last_value(code_action), tools=tools)
        if execution.exit_code != 0 and not step.is_final:
            self.state["_print_outputs"] = execution.stdout
            raise InterpreterError(execution.stderr or f"The code exited with {execution.exit_code}.")
        self.state["_print_outputs"] = execution.output
        return CodeOutput(output=step.output, logs=execution.output, is_final_answer=step.is_final)

    def cleanup(self) -> None:
        """Deletes the variables, and the workspace unless you named it. The agent can then run again."""
        self.sandbox.close()
        self.sandbox = Sandbox(**self._settings)
        self._unsent_variables = {}
        self._needs_setup = True

    def _set_up(self) -> None:
        """This is a script of its own, so that a step which is rolled back does not undo it."""
        script = _SETUP.format(
            modules=[(module.__name__, inspect.getsource(module)) for module in (values, guest)],
            variables=json.dumps({"dict": list(self._unsent_variables.items())}),
            tool_names=list(self._tools),
        )
        execution = self.sandbox.run_sync(script)
        if execution.exit_code != 0 or execution.stderr:
            raise InterpreterError(f"The tools and variables could not be sent: {execution.stderr[-1000:]}")
        self._unsent_variables = {}
        self._needs_setup = False


class _Step:
    """What one piece of code can ask of the program. The arguments come from untrusted code."""

    def __init__(self, tools: Mapping[str, Callable[..., Any]]) -> None:
        self._tools = tools
        self.output: Any = None
        self.is_final = False

    def call_tool(self, name: str, arguments: str) -> str:
        # A bare `except` lets code continue after its answer.
        if self.is_final:
            raise ToolError("The final answer has been given.")
        if name not in self._tools:
            raise ToolError(f"There is no tool `{name}`.")
        try:
            args, kwargs = values.decode(json.loads(arguments))
            result = self._tools[name](*args, **dict(kwargs))
            if name != "final_answer":
                return json.dumps(values.encode(result))
        except Exception as error:
            raise ToolError(f"{type(error).__name__}: {error}") from None
        self.output = result
        self.is_final = True
        return "null"

    def set_value(self, value: str) -> None:
        if not self.is_final:
            self.output = values.decode(json.loads(value))


def _reporting_last_value(code: str) -> str:
    """Makes code pass its last expression to the program, in place of printing it. No line is moved."""
    try:
        statements = ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # The sandbox reports the error, or knows the syntax, as with `!ls`.
        return code
    if not statements or not isinstance(last := statements[-1], ast.Expr):
        return code
    # Columns are counted in bytes.
    source = code.encode()
    start = sum(map(len, source.splitlines(keepends=True)[: last.lineno - 1])) + last.col_offset
    return f"{source[:start].decode()}_ = {source[start:].decode()}\n_report_last_value(_)"
