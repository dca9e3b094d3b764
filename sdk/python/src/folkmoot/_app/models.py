"""What a program's own model function is asked, and what it answers."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from folkmoot._roles import ToolDefinition
from folkmoot.events import Image, Usage


@dataclass(frozen=True)
class ModelCall:
    """A model's call of a tool."""

    name: str
    arguments: Any
    """A dictionary, or its JSON."""
    id: str = ""
    """The run gives each call its id, so a reply need not."""


@dataclass(frozen=True)
class ModelMessage:
    """One message of a request."""

    role: Literal["user", "assistant", "tool"]
    text: str
    speaker: str | None = None
    """For `user`, the other agent who said it."""
    images: Sequence[Image] = ()
    calls: Sequence[ModelCall] = ()
    """For `assistant`, the calls that it made. For `tool`, the one call of which this is the result."""
    is_error: bool = False


@dataclass(frozen=True)
class ModelRequest:
    """A conversation for a model to continue."""

    agent: str | None
    """The agent that asks, or `None` for a selector."""
    instructions: str
    messages: Sequence[ModelMessage]
    tools: Sequence[ToolDefinition]
    forbids_calls: bool
    """Whether the model must answer in text, although it has tools."""
    output_schema: dict[str, Any] | None
    """The JSON Schema of the answer. The instructions have it too, and the run checks the answer."""

    def to_openai(self) -> dict[str, Any]:
        """Returns `messages` and `tools` for a client of OpenAI's Chat Completions API."""
        messages = [{"role": "system", "content": self.instructions}] if self.instructions else []
        arguments: dict[str, Any] = {"messages": [*messages, *map(_openai_message, self.messages)]}
        if self.tools:
            arguments["tools"] = [{"type": "function", "function": vars(tool)} for tool in self.tools]
            arguments["tool_choice"] = "none" if self.forbids_calls else "auto"
        return arguments


@dataclass(frozen=True)
class ModelReply:
    """A model's answer. A function that has only text may return a string instead."""

    text: str = ""
    calls: Sequence[ModelCall] = ()
    usage: Usage | None = None
    """If this is `None`, the run estimates the tokens."""
    cut_off: bool = False
    """Whether the model reached its output limit."""


_Part: TypeAlias = str | ModelReply
ModelFunction: TypeAlias = Callable[
    [ModelRequest], _Part | Awaitable[_Part] | Iterator[_Part] | AsyncIterator[_Part]
]
"""A generator streams: it yields fragments of text, and may end with the whole `ModelReply`."""


def decode_request(fields: Mapping[str, Any]) -> ModelRequest:
    messages = [
        ModelMessage(
            message["role"],
            message["text"],
            message.get("speaker"),
            [Image(**image) for image in message.get("images", ())],
            [ModelCall(call["name"], call["arguments"], call["id"]) for call in message.get("calls", ())],
            message.get("is_error", False),
        )
        for message in fields["messages"]
    ]
    tools = [ToolDefinition(*tool) for tool in fields["tools"]]
    return ModelRequest(**{**fields, "messages": messages, "tools": tools})


def encode_reply(reply: object) -> dict[str, Any]:
    if isinstance(reply, str):
        return {"text": reply}
    if not isinstance(reply, ModelReply):
        raise TypeError(f"a model returns a string or a ModelReply, not a {type(reply).__name__}")
    return {
        "text": reply.text or "",
        "calls": [{"name": call.name, "arguments": _parsed(call.arguments)} for call in reply.calls],
        "usage": vars(reply.usage) if reply.usage else None,
        "cut_off": reply.cut_off,
    }


def arguments_text(call: ModelCall) -> str:
    return call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)


def _parsed(arguments: object) -> object:
    """Text that is not JSON stays as it is, so that the run can tell the model what is wrong with it."""
    try:
        return json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
    except ValueError:
        return arguments


def _openai_message(message: ModelMessage) -> dict[str, Any]:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.calls[0].id, "content": message.text}
    text = f"{message.speaker}: {message.text}" if message.speaker else message.text
    result: dict[str, Any] = {"role": message.role, "content": text}
    if message.images:
        urls = [f"data:{image.media_type};base64,{image.data}" for image in message.images]
        images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        result["content"] = [{"type": "text", "text": text}, *images]
    if message.calls:
        result["tool_calls"] = [
            {
                "type": "function",
                "id": call.id,
                "function": {"name": call.name, "arguments": arguments_text(call)},
            }
            for call in message.calls
        ]
    return result
