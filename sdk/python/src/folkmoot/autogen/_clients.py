"""AutoGen's model clients: as the settings of a native model where nothing is lost, or as a function."""

import json
from collections.abc import AsyncIterator, Mapping
from typing import Any

from autogen_core import FunctionCall
from autogen_core.models import (
    AssistantMessage,
    ChatCompletionClient,
    CreateResult,
    FunctionExecutionResult,
    FunctionExecutionResultMessage,
    LLMMessage,
    SystemMessage,
    UserMessage,
)
from autogen_core.tools import ToolSchema
from pydantic import BaseModel, SecretStr

from folkmoot._app import ModelCall, ModelReply, ModelRequest
from folkmoot._app.models import arguments_text
from folkmoot.autogen._callbacks import cancellation_token
from folkmoot.autogen._components import Component, component, stock_class
from folkmoot.autogen._messages import images_to_autogen
from folkmoot.events import Usage

_NATIVE = {
    "OpenAIChatCompletionClient",
    "AzureOpenAIChatCompletionClient",
    "AnthropicChatCompletionClient",
    "OllamaChatCompletionClient",
}


def native_component(client: Any) -> Component | None:
    """Returns the client's settings with its real key, or `None` if some of them are objects."""
    kind = stock_class(client)
    if kind not in _NATIVE:
        return None
    config = {**client._raw_config, "model_info": client.model_info}
    # The provider's own library has read the environment, so it knows the server and the key for sure.
    library = client._client
    if kind == "OllamaChatCompletionClient":
        config["host"] = str(library._client.base_url)
    else:
        config["api_key"] = library.api_key
        if kind != "AnthropicChatCompletionClient":
            config["organization"] = library.organization
        if kind != "AzureOpenAIChatCompletionClient":
            config["base_url"] = str(library.base_url).rstrip("/")
    try:
        return component(kind, **json.loads(json.dumps(config, default=_reveal)))
    except TypeError:
        return None


def _reveal(value: object) -> str:
    if not isinstance(value, SecretStr):
        raise TypeError(type(value).__name__)
    return value.get_secret_value()


def name_of(client: ChatCompletionClient) -> str:
    model = getattr(client, "_raw_config", {}).get("model")
    return f"autogen/{model or type(client).__name__}"


class ClientFunction:
    def __init__(
        self, client: ChatCompletionClient, streams: bool, output_types: Mapping[str, type[BaseModel]]
    ) -> None:
        self._client = client
        self._streams = streams
        self._output_types = output_types

    async def complete(self, request: ModelRequest) -> AsyncIterator[str | ModelReply]:
        messages = _messages(request)
        tools: list[ToolSchema] = [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}  # type: ignore[typeddict-item]
            for tool in request.tools
            if not request.forbids_calls
        ]
        output_type = self._output_types.get(request.agent or "") if request.output_schema else None
        with cancellation_token() as token:
            options: dict[str, Any] = {
                "tools": tools,
                "json_output": output_type,
                "cancellation_token": token,
            }
            if not self._streams:
                yield _reply(await self._client.create(messages, **options))
                return
            async for part in self._client.create_stream(messages, **options):
                yield part if isinstance(part, str) else _reply(part)


def _messages(request: ModelRequest) -> list[LLMMessage]:
    messages: list[LLMMessage] = [SystemMessage(content=request.instructions)] if request.instructions else []
    for message in request.messages:
        if message.role == "user":
            parts = [message.text, *images_to_autogen(message.images)]
            content: Any = parts if message.images else message.text
            messages.append(UserMessage(content=content, source=message.speaker or "user"))
        elif message.role == "assistant":
            calls = [FunctionCall(call.id, arguments_text(call), call.name) for call in message.calls]
            thought = (message.text or None) if calls else None
            source = request.agent or "selector"
            messages.append(AssistantMessage(content=calls or message.text, thought=thought, source=source))
        else:
            call = message.calls[0]
            result = FunctionExecutionResult(
                content=message.text, name=call.name, call_id=call.id, is_error=message.is_error
            )
            if isinstance(messages[-1], FunctionExecutionResultMessage):
                messages[-1].content.append(result)
            else:
                messages.append(FunctionExecutionResultMessage(content=[result]))
    return messages


def _reply(result: CreateResult) -> ModelReply:
    usage = Usage(result.usage.prompt_tokens, result.usage.completion_tokens)
    cut_off = result.finish_reason == "length"
    if isinstance(result.content, str):
        return ModelReply(result.content, usage=usage, cut_off=cut_off)
    calls = [ModelCall(call.name, call.arguments) for call in result.content]
    return ModelReply(result.thought or "", calls, usage, cut_off)
