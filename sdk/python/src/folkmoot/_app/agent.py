"""One member of a team that is built in code."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from folkmoot import _schema
from folkmoot._app import functions, values
from folkmoot._app.description import Description
from folkmoot._app.functions import AnyFunction, Tool
from folkmoot._app.parts import Model, ModelLike
from folkmoot._roles import Turn

if TYPE_CHECKING:
    from folkmoot._app.team import Team


class Agent:
    """A member of a team.

    Args:
        name: Any text except `user`.
        instructions: The system prompt.
        description: What the agent is for. This is shown to whoever picks the next speaker.
        model: The default is the team's.
        tools: Functions, other agents to call as tools, and the names of built-in tools such as
            `"run_code"` or of plugins' tools.
        approve: The tools whose calls a person must approve.
        handoffs: Whom it may hand the chat to: names, or tables as in a team file.
        output: The type of its answer: a pydantic model, a dataclass, a TypedDict or a JSON Schema.
        context: How much of the chat its model sees, such as `{"last": 20}`.
        function: Your own function of a `Turn`, which then takes the agent's turns.
        kind: `"executor"` runs the code blocks in the others' messages, and `"human"` asks a person.
        team: Another team, which then takes the agent's turns.
        settings: The other keys of a team file's `[[agents]]` table, such as `max_tool_rounds`.
    """

    def __init__(
        self,
        name: str,
        instructions: str | None = None,
        *,
        description: str | None = None,
        model: ModelLike | None = None,
        tools: Sequence["AnyFunction | Tool | Agent | str"] = (),
        approve: Sequence[AnyFunction | Tool | str] = (),
        handoffs: Sequence[str | Mapping[str, str]] = (),
        output: Any = None,
        context: Mapping[str, Any] | None = None,
        function: Callable[[Turn], object | Awaitable[object]] | None = None,
        kind: Literal["assistant", "executor", "human"] | None = None,
        team: "Team | None" = None,
        **settings: Any,
    ) -> None:
        self.name = name
        self._model = None if model is None else Model.of(model)
        self._tools = [
            tool if isinstance(tool, Agent | str) else functions.tool(tool)
            for tool in values.as_list("tools", tools)
        ]
        self._function = function and functions.agent(function)
        self._team = team
        self._convert_output: Callable[[Any], Any] = lambda value: value
        if output is not None and not isinstance(output, Mapping):
            output, self._convert_output = _schema.describe_type(output)
        known = {
            "name": name,
            "instructions": instructions,
            "description": description,
            "approve": tool_names("approve", approve) or None,
            "handoffs": values.as_list("handoffs", handoffs) or None,
            "output_schema": output,
            "context": context,
            "kind": kind,
        }
        self._table = values.table({**settings, **known})

    def _describe(self, description: Description, subagents: dict["Agent", Any]) -> dict[str, Any]:
        """Returns its table, and adds those of the agents that it calls to `subagents`."""
        table = dict(self._table)
        if self._model:
            table["model"] = description.add_model(self._model)
        if self._function:
            table["plugin"] = description.functions.add(self._function)
        if self._team:
            table["team"] = self._team._describe_as_inner(description)
        if "output_schema" in table:
            description.outputs[self.name] = self._convert_output
        for tool in self._tools:
            if isinstance(tool, Agent):
                if tool not in subagents:
                    subagents[tool] = tool._describe(description, subagents)
                reference = tool.name
            else:
                reference = tool if isinstance(tool, str) else description.functions.add(tool)
            table.setdefault("tools", []).append(reference)
        return table

    def __repr__(self) -> str:
        return f"Agent({self.name!r})"


def tool_names(argument: str, tools: Sequence[AnyFunction | Tool | str]) -> list[str]:
    def name(tool: AnyFunction | Tool | str) -> str:
        if isinstance(tool, str):
            return tool
        return tool.name if isinstance(tool, Tool | Agent) else functions.name_of(tool)

    return list(map(name, values.as_list(argument, tools)))
