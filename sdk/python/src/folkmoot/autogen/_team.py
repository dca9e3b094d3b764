"""Describes a live team of AutoGen 0.4 to 0.7, with a stand-in for each object that must be called.

AutoGen's own export fails on those objects or drops them, so this reads the team's attributes.
"""

import json
import os
from collections.abc import Sequence
from typing import Any

from autogen_agentchat.base import ChatAgent
from autogen_agentchat.base import Team as AutoGenTeam
from autogen_agentchat.messages import HandoffMessage
from pydantic import BaseModel

from folkmoot._app import ChatMessage, Host, Team, TeamError, default_host, functions
from folkmoot._app.connection import result_of
from folkmoot._app.description import Description
from folkmoot._app.functions import Function
from folkmoot.autogen import _callbacks, _clients, _names, _termination
from folkmoot.autogen._components import Component, Unsupported, component, part, stock_class
from folkmoot.autogen._messages import Messages

_TEAMS = ("RoundRobinGroupChat", "SelectorGroupChat", "Swarm", "GraphFlow", "MagenticOneGroupChat")
_EXECUTORS = ("LocalCommandLineCodeExecutor", "DockerCommandLineCodeExecutor", "JupyterCodeExecutor")
_PERSON_TIMEOUT = 7 * 24 * 60 * 60
"""How long a `UserProxyAgent` may wait for its input."""


def convert(team: Any, name: str | None, timeout: float, host: Host | None) -> Team:
    converter = _Converter(Description(timeout), host or default_host)
    if isinstance(team, ChatAgent):
        hooks: list[Component] = []
        members = [converter.participant(team, [], hooks)]
        root = component("RoundRobinGroupChat", participants=members, hooks=hooks, max_turns=1)
    elif not isinstance(team, AutoGenTeam):
        raise TypeError(f"convert() takes one of AutoGen's teams or agents, not a {type(team).__name__}")
    else:
        try:
            root = converter.team(team)
        except Unsupported as error:
            raise TeamError(f"a {error} cannot be converted\nhint: use one of {', '.join(_TEAMS)}") from None
    if name:
        root["config"]["name"] = name
    default_name = ", ".join(member["config"]["name"] for member in root["config"]["participants"])
    converter.description.source = {
        "autogen": {"component": root, "name": default_name, "folder": os.getcwd()}
    }
    return Team._from_description(converter.description, host)


class _Converter:
    def __init__(self, description: Description, host: Host) -> None:
        self.description = description
        self._host = host
        self._messages = Messages()
        self._output_types: dict[str, type[BaseModel]] = {}
        self._models: dict[tuple[int, bool], Component] = {}

    def team(self, team: Any) -> Component:
        kind = stock_class(team)
        if kind not in _TEAMS:
            raise Unsupported(type(team).__name__)
        is_graph = kind == "GraphFlow"
        members = team._input_participants if is_graph else team._participants
        hooks: list[Component] = []
        names = [member.name for member in members]
        participants = [self.participant(member, names, hooks) for member in members]
        stop, called = _termination.split(
            team._input_termination_condition if is_graph else team._termination_condition
        )
        config = {
            "name": team.name,
            "description": team.description,
            "participants": participants,
            "hooks": hooks,
            "max_turns": team._max_turns,
            "termination_condition": stop,
        }
        if called:
            until = _termination.ConditionFunction(called, self._messages).termination_condition
            config["until"] = self._part(functions.chat_condition(until))
        if kind == "SelectorGroupChat":
            config |= self._selector_config(team)
        if kind == "MagenticOneGroupChat":
            config["model_client"] = self._model(team._model_client, streams=False)
            config["max_stalls"] = team._max_stalls
            config["final_answer_prompt"] = team._final_answer_prompt
        if is_graph:
            config["graph"] = self._graph(team._graph)
        return component(kind, **config)

    def participant(self, agent: Any, team: Sequence[str], hooks: list[Component]) -> Component:
        """`team` has the names of the team's members. What the agent needs is added to `hooks`."""
        if isinstance(agent, AutoGenTeam):
            return self.team(agent)
        self._messages.add_agent(agent)
        own_hooks: list[Component] = []
        try:
            native = self._native_agent(agent, agent.name, own_hooks)
        except Unsupported:
            return self._called_agent(agent, team)
        hooks += own_hooks
        return native

    def _native_agent(self, agent: Any, name: str, hooks: list[Component]) -> Component:
        """`name` is its name in the chat, which is that of a filter around it."""
        kind = stock_class(agent)
        config: dict[str, Any]
        if kind == "AssistantAgent":
            config = self._assistant_config(agent, _names.to_folkmoot(name), hooks)
        elif kind == "CodeExecutorAgent":
            config = self._code_executor_config(agent)
        elif kind == "SocietyOfMindAgent":
            config = {
                "team": self.team(agent._team),
                "model_client": self._model(agent._model_client, streams=False),
                "instruction": agent._instruction,
                "response_prompt": agent._response_prompt,
                "model_context": _context(agent._model_context),
            }
        elif kind == "MessageFilterAgent" and stock_class(agent._wrapped_agent) == "AssistantAgent":
            wrapped = self._native_agent(agent._wrapped_agent, name, hooks)
            return component(kind, name=name, wrapped_agent=wrapped, filter=agent._filter.model_dump())
        else:
            raise Unsupported
        return component(kind, name=agent.name, description=agent.description, **config)

    def _called_agent(self, agent: Any, team: Sequence[str]) -> Component:
        receivers = []
        if HandoffMessage in agent.produced_message_types:
            receivers = [name for name in dict.fromkeys([*team, _names.USER]) if name != agent.name]
        handoffs = [{"target": name, "name": _callbacks.handoff_tool(name)} for name in receivers]
        take_turn = _callbacks.AgentFunction(agent, self._messages, receivers).take_turn
        is_person = any(kind.__name__ == "UserProxyAgent" for kind in type(agent).__mro__)
        function = functions.agent(take_turn, name=agent.name, timeout=_PERSON_TIMEOUT if is_person else None)
        return self._part(function, name=agent.name, description=agent.description, handoffs=handoffs)

    def _assistant_config(self, agent: Any, name: str, hooks: list[Component]) -> dict[str, Any]:
        if agent._tool_call_summary_formatter or agent._output_content_type_format:
            raise Unsupported
        config = {
            "system_message": _system_message(agent),
            "model_context": _context(agent._model_context),
            "workbench": [self._workbench(workbench, hooks) for workbench in agent._workbench],
            "model_client": self._model(agent._model_client, agent._model_client_stream),
            "model_client_stream": agent._model_client_stream,
            "handoffs": [handoff.model_dump() for handoff in agent._handoffs.values()],
            "reflect_on_tool_use": agent._reflect_on_tool_use,
            "max_tool_iterations": agent._max_tool_iterations,
            "tool_call_summary_format": agent._tool_call_summary_format,
        }
        if output_type := agent._output_content_type:
            self._output_types[name] = output_type
            self.description.outputs[name] = lambda value: output_type.model_validate_json(json.dumps(value))
            schema = output_type.model_json_schema()
            config["structured_message_factory"] = component("StructuredMessageFactory", json_schema=schema)
        if agent._memory:
            hooks.append(self._part(functions.hook(_callbacks.memory_hook(name, agent._memory))))
        return config

    def _code_executor_config(self, agent: Any) -> dict[str, Any]:
        if agent._approval_func or agent._max_retries_on_error:
            raise Unsupported
        config = {
            "code_executor": _executor(agent._code_executor),
            "sources": agent._sources and list(agent._sources),
            "supported_languages": agent._supported_languages,
        }
        if agent._model_client:
            config["model_client"] = self._model(agent._model_client, agent._model_client_stream)
            config["model_client_stream"] = agent._model_client_stream
            config["system_message"] = _system_message(agent)
            config["model_context"] = _context(agent._model_context)
        return config

    def _workbench(self, workbench: Any, hooks: list[Component]) -> Component:
        kind = stock_class(workbench)
        if kind in ("StaticWorkbench", "StaticStreamWorkbench"):
            overrides = workbench._tool_overrides
            tools = [self._tool(tool, overrides.get(tool.name), hooks) for tool in workbench._tools]
            return component("StaticWorkbench", tools=tools)
        if kind == "McpWorkbench" and not (workbench._model_client or workbench._tool_overrides):
            native = component(kind, server_params=workbench.server_params.model_dump(mode="json"))
            if self._is_supported(model_client=part("model", model="model"), workbench=[native]):
                return native
        raise Unsupported

    def _tool(self, tool: Any, override: Any, hooks: list[Component]) -> Component:
        kind = None if override else stock_class(tool)
        try:
            if kind == "PythonCodeExecutionTool":
                return component(kind, executor=_executor(tool._executor))
            if kind == "AgentTool":
                config = {"agent": self.participant(tool._agent, [], hooks)}
            elif kind == "TeamTool":
                config = {"team": self.team(tool._team), "name": tool.name, "description": tool.description}
            else:
                raise Unsupported
        except Unsupported:
            return self._part(functions.tool(_callbacks.tool(tool, override)))
        return component(kind, return_value_as_last_message=tool._return_value_as_last_message, **config)

    def _model(self, client: Any, streams: bool) -> Component:
        if (id(client), streams) not in self._models:
            model = _clients.native_component(client)
            if not model or not self._is_supported(model_client=model):
                name = _clients.name_of(client)
                complete = _clients.ClientFunction(client, streams, self._output_types).complete
                model = self._part(functions.model(complete, name), model=name, model_info=client.model_info)
            self._models[id(client), streams] = model
        return self._models[id(client), streams]

    def _selector_config(self, team: Any) -> dict[str, Any]:
        config = {
            "model_client": self._model(team._model_client, team._model_client_streaming),
            "model_client_streaming": team._model_client_streaming,
            "model_context": team._model_context and _context(team._model_context),
            "selector_prompt": team._selector_prompt,
            "max_selector_attempts": team._max_selector_attempts,
            "allow_repeated_speaker": team._allow_repeated_speaker,
        }
        if team._selector_func or team._candidate_func:
            selector = functions.selector(_callbacks.selector(team, self._messages), may_end=False)
            config |= {"selector_func": self._part(selector), "allow_repeated_speaker": True}
        return config

    def _graph(self, graph: Any) -> dict[str, Any]:
        described: dict[str, Any] = graph.model_dump()
        for name, node in graph.nodes.items():
            for edge, table in zip(node.edges, described["nodes"][name]["edges"], strict=True):
                if edge.condition_function:
                    table["condition_function"] = self._edge_condition(edge)
        return described

    def _edge_condition(self, edge: Any) -> Component:
        async def condition(message: ChatMessage) -> bool:
            return bool(edge.condition_function(self._messages.to_autogen(message)))

        return self._part(functions.message_condition(condition))

    def _part(self, function: Function, /, **config: object) -> Component:
        return part(self.description.functions.add(function), **config)

    def _is_supported(self, **config: object) -> bool:
        """Asks the host whether an assistant with these settings would lose anything."""
        request = {
            "method": "supports",
            "params": {"agent": component("AssistantAgent", name="agent", **config)},
        }
        return bool(result_of(self._host._connection().request_sync(request)))


def _system_message(agent: Any) -> str | None:
    return "\n\n".join(message.content for message in agent._system_messages) or None


def _context(context: Any) -> Component:
    kind = stock_class(context)
    if kind == "TokenLimitedChatCompletionContext":
        # Its own export would export its client too.
        initial = [message.model_dump(mode="json") for message in context._initial_messages or ()]
        return component(kind, token_limit=context._token_limit, initial_messages=initial)
    if kind in (
        "UnboundedChatCompletionContext",
        "BufferedChatCompletionContext",
        "HeadAndTailChatCompletionContext",
    ):
        return component(kind, **context.dump_component().model_dump(mode="json")["config"])
    raise Unsupported


def _executor(executor: Any) -> Component:
    """Only an executor that gives its code no functions of the program's is replaced by the sandbox."""
    kind = stock_class(executor)
    if kind not in _EXECUTORS or getattr(executor, "_functions", None):
        raise Unsupported
    work_dir = getattr(executor, "_work_dir", None)
    return component(kind, timeout=executor._timeout, work_dir=work_dir and str(work_dir))
