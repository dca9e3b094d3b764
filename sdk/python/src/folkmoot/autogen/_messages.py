"""Turns a chat's messages into AutoGen's, and an AutoGen agent's message into the chat's."""

import contextlib
import json
from collections.abc import Sequence
from typing import Any, cast

import autogen_core
from autogen_agentchat.base import ChatAgent
from autogen_agentchat.messages import (
    BaseChatMessage,
    HandoffMessage,
    MultiModalMessage,
    StructuredMessage,
    TextMessage,
)

import folkmoot
from folkmoot._app import ChatMessage
from folkmoot._chat import Content, LazyMessages, Message
from folkmoot.autogen import _names
from folkmoot.events import Image

_KEPT_LIMIT = 64 << 10
"""The largest message that is kept with its type. The run's whole shared state may be 1 MiB."""


class Messages:
    """Knows the agents of one converted team, and so the types of their messages."""

    def __init__(self) -> None:
        self._agents: dict[str, ChatAgent] = {}

    def add_agent(self, agent: ChatAgent) -> None:
        self._agents[_names.to_folkmoot(agent.name)] = agent

    def all(self, messages: Sequence[Message]) -> Sequence[BaseChatMessage]:
        """Each is converted only when it is read, so a long chat costs a selector no more."""
        fetch: Any = lambda index: self.to_autogen(messages[index])  # noqa: E731
        return cast(Sequence[BaseChatMessage], LazyMessages(len(messages), fetch))

    def to_autogen(self, message: Message) -> BaseChatMessage:
        assert isinstance(message, ChatMessage)
        agent = self._agents.get(message.source)
        source = agent.name if agent else message.source
        if agent and (typed := _with_own_type(agent, message)):
            return typed
        if message.handoff:
            receiver = self._agents.get(message.handoff)
            target = receiver.name if receiver else message.handoff
            return HandoffMessage(source=source, content=message.text, target=target)
        if message.images:
            return MultiModalMessage(
                source=source, content=[message.text, *images_to_autogen(message.images)]
            )
        return TextMessage(source=source, content=message.text)


def from_autogen(agent: ChatAgent, message: BaseChatMessage) -> str | Content:
    """Returns what the chat gets. A type that the text cannot show is kept in the run's shared state."""
    if isinstance(message, MultiModalMessage):
        text = "\n".join(part for part in message.content if isinstance(part, str))
        images = [
            Image("image/png", part.to_base64()) for part in message.content if not isinstance(part, str)
        ]
        return Content(text, images)
    text = message.to_model_text()
    kept = None
    if type(message) is not TextMessage or message.metadata:
        kept = {"text": text, "message": message.model_dump(mode="json", exclude={"context"})}
        if len(json.dumps(kept)) > _KEPT_LIMIT:
            kept = None
    if kept or folkmoot.get_shared(_key(agent)):
        folkmoot.set_shared(_key(agent), kept)
    return text


def images_to_autogen(images: Sequence[Image]) -> list[autogen_core.Image]:
    return [autogen_core.Image.from_base64(image.data) for image in images]


def _with_own_type(agent: ChatAgent, message: ChatMessage) -> BaseChatMessage | None:
    kept = folkmoot.get_shared(_key(agent))
    for kind in _message_types(agent):
        with contextlib.suppress(ValueError):
            if kept and kept["text"] == message.text and kind.__name__ == kept["message"]["type"]:
                return kind.load(kept["message"])
            if issubclass(kind, StructuredMessage) and kind is not StructuredMessage:
                return kind.load({"source": agent.name, "content": json.loads(message.text)})
    return None


def _message_types(agent: ChatAgent) -> list[type[BaseChatMessage]]:
    """An assistant lists `StructuredMessage` without the type of its content."""
    output_type = getattr(getattr(agent, "_wrapped_agent", agent), "_output_content_type", None)
    structured = [cast(Any, StructuredMessage)[output_type]] if output_type else []
    return [*structured, *agent.produced_message_types]


def _key(agent: ChatAgent) -> str:
    return f"autogen:{agent.name}"
