"""Makes a member of a `ConversableAgent` of AutoGen 0.2."""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import autogen

import folkmoot
from folkmoot import ToolError, Turn
from folkmoot._app import Agent, Model, ModelCall, ModelReply, ModelRequest, TeamError, Tool, threads
from folkmoot._app.calls import log
from folkmoot._chat import Message
from folkmoot.autogen import _names
from folkmoot.events import Usage

HAS_ENDED = "autogen:ended"
"""The key of the shared state that has the chat's length, once an agent has declined to reply."""

ShowChat: TypeAlias = Callable[[Sequence[Message], Any], list[dict[str, Any]]]

_STOCK_CLASSES = (autogen.ConversableAgent, autogen.AssistantAgent, autogen.UserProxyAgent)
_NATIVE_KEYS = {"model", "api_key", "base_url", "temperature", "max_tokens", "timeout"}
_IGNORED_KEYS = {"config_list", "tools", "functions", "cache_seed", "tags", "price", "stream", "api_type"}
_MAX_TOOL_ROUNDS = 10


def member(agent: Any, chat: Any, manager: Any, show_chat: ShowChat) -> Agent:
    name = _names.to_folkmoot(agent.name)
    description = str(agent.description or "")
    tools = _tools(agent, chat.agents)
    if _is_stock(agent) and agent.human_input_mode != "ALWAYS":
        if agent.llm_config and not agent._code_execution_config:
            return Agent(name, agent.system_message, description=description, model=model(agent), tools=tools)
        if agent._code_execution_config and not agent.llm_config:
            log.warning("`%s` runs its code in the sandbox, which has no network", agent.name)
            return Agent(name, description=description, kind="executor")

    async def generate_reply(turn: Turn) -> str:
        messages = show_chat(turn.chat.messages, agent)
        for _ in range(_MAX_TOOL_ROUNDS):
            reply = await _generate_reply(agent, messages, manager)
            if reply is None:
                folkmoot.set_shared(HAS_ENDED, len(turn.chat.messages) + 1)
                return ""
            if not isinstance(reply, Mapping) or not reply.get("tool_calls"):
                sent = agent._process_message_before_send(reply, manager, True)
                return sent if isinstance(sent, str) else str(sent.get("content") or "")
            results = [await _call_tool(turn, call) for call in reply["tool_calls"]]
            messages += [{**reply, "role": "assistant"}, *results]
        raise RuntimeError(f"it still called tools after {_MAX_TOOL_ROUNDS} rounds")

    return Agent(name, description=description, function=generate_reply, tools=tools)


def model(agent: Any) -> Model:
    """Returns a native model if the `llm_config` has only plain settings for OpenAI's API."""
    shared = agent.llm_config
    entries = [{**shared, **entry} for entry in shared.get("config_list") or [{}]]
    is_plain = all(
        entry.keys() <= _NATIVE_KEYS | _IGNORED_KEYS and entry.get("api_type", "openai") == "openai"
        for entry in entries
    )
    if not is_plain:
        return Model(_model_function(agent.client))
    first, *others = (
        _native_settings(entry, client._oai_client)
        for entry, client in zip(entries, agent.client._clients, strict=True)
    )
    return Model(**first, fallbacks=[Model(**settings) for settings in others])


def _native_settings(entry: Mapping[str, Any], client: Any) -> dict[str, Any]:
    url = str(client.base_url).rstrip("/")
    is_openais_own = client.base_url.host == "api.openai.com"
    return {
        "model": f"openai/{entry['model']}",
        "base_url": None if is_openais_own else url,
        "api_key": client.api_key,
        "temperature": entry.get("temperature"),
        "max_output_tokens": entry.get("max_tokens"),
        "legacy_max_tokens": None if is_openais_own else True,
        "timeout": entry.get("timeout"),
        "stream": entry.get("stream", False),
    }


def _model_function(client: Any) -> Callable[[ModelRequest], ModelReply]:
    def llm_config(request: ModelRequest) -> ModelReply:
        # The client already has the tools, from its agent's `llm_config`.
        response = client.create(messages=request.to_openai()["messages"], cache_seed=None)
        counts = getattr(response, "usage", None)
        usage = Usage(counts.prompt_tokens, counts.completion_tokens) if counts else None
        message = client.extract_text_or_completion_object(response)[0]
        if isinstance(message, str):
            return ModelReply(message, usage=usage)
        calls = [ModelCall(call.function.name, call.function.arguments) for call in message.tool_calls or ()]
        return ModelReply(message.content or "", calls, usage)

    return llm_config


def _is_stock(agent: Any) -> bool:
    return (
        type(agent) in _STOCK_CLASSES
        and not _own_reply_functions(agent)
        and not any(agent.hook_lists.values())
    )


def _own_reply_functions(agent: Any) -> list[Any]:
    functions = (entry["reply_func"] for entry in agent._reply_func_list)
    stock = vars(autogen.ConversableAgent).values()
    return [function for function in functions if function not in stock]


async def _generate_reply(agent: Any, messages: list[dict[str, Any]], manager: Any) -> Any:
    # The selector counts its replies, since it knows which run each was in.
    agent.reset_consecutive_auto_reply_counter(manager)
    is_async = any(map(inspect.iscoroutinefunction, _own_reply_functions(agent)))
    generate = agent.a_generate_reply if is_async else agent.generate_reply
    return await threads.call(generate, messages=list(messages), sender=manager)


async def _call_tool(turn: Turn, call: Mapping[str, Any]) -> dict[str, Any]:
    function = call["function"]
    try:
        result = await turn.call_tool_async(function["name"], json.loads(function["arguments"] or "{}"))
    except (ToolError, ValueError) as error:
        result = f"Error: {error}"
    return {"role": "tool", "tool_call_id": call["id"], "content": result}


def _tools(agent: Any, agents: Sequence[Any]) -> list[Tool]:
    """Joins each function that the agent may suggest to the agent that is registered to execute it."""
    config = agent.llm_config or {}
    schemas = [*(tool["function"] for tool in config.get("tools", ())), *config.get("functions", ())]
    tools = []
    for schema in schemas:
        name = schema["name"]
        executors = [it for it in [agent, *agents] if name in it.function_map]
        if not executors:
            raise TeamError(
                f"no agent of the chat is registered to execute `{name}`, which `{agent.name}` calls"
            )
        function = executors[0].function_map[name]
        description = schema.get("description", "")
        tools.append(
            Tool(function, name=name, description=description, parameters=schema.get("parameters", {}))
        )
    return tools
