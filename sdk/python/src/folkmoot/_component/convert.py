"""Converts between the generated bindings and the SDK's own types."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from componentize_py_types import Err
from wit_world.imports import folkmoot_plugin_types as types
from wit_world.imports import host

from folkmoot._chat import Chat, Content, Image, LazyMessages, Member, Message
from folkmoot._component.call import refuse_state
from folkmoot._logs import encodable
from folkmoot._roles import (
    End,
    Moment,
    Narrow,
    Point,
    Request,
    Selection,
    ToolDefinition,
    ToolError,
    Turn,
    encode_verdict,
    speaker_names,
    to_content,
)

if TYPE_CHECKING:
    from wit_world.imports import moments


def selection(handle: host.Selection) -> Selection:
    def ask(request: Request) -> str:
        return _call_host(lambda: handle.ask(_model_request(request)), RuntimeError)

    return Selection(_chat(handle.get_chat()), handle.candidates(), handle.explain, ask)


def choice(result: object) -> types.Choice:
    match result:
        case None:
            return types.Choice_Defer()
        case End():
            return types.Choice_End()
        case Narrow(names):
            return types.Choice_Narrow(speaker_names(names))
        case _:
            return types.Choice_Speak(speaker_names(result))


def turn(handle: host.Turn) -> Turn:
    def ask(request: Request) -> str:
        return _call_host(lambda: handle.ask(_model_request(request)), RuntimeError)

    def call_tool(name: str, arguments: str) -> str:
        return _call_host(lambda: handle.call_tool(name, arguments), ToolError)

    tools = [
        ToolDefinition(tool.name, tool.description, json.loads(tool.parameters)) for tool in handle.tools()
    ]
    return Turn(_chat(handle.get_chat()), handle.name(), handle.instructions(), tools, ask, call_tool)


def moment(point: types.Point, handle: moments.Moment) -> Moment:
    chat = dataclasses.replace(_chat(handle.get_chat()), _read_state=refuse_state, _write_state=refuse_state)
    return Moment(cast(Point, point.name.lower()), chat, handle.member(), handle.tool(), handle.texts())


def verdict(result: object) -> types.Verdict:
    match encode_verdict(result):
        case {"rewrite": texts}:
            return types.Verdict_Rewrite([encodable(text) for text in texts])
        case {"block": reason}:
            return types.Verdict_Block(encodable(reason))
        case {"answer": text}:
            return types.Verdict_Answer(parts(Content(text)))
        case {"end": reason}:
            return types.Verdict_End(encodable(reason))
        case _:
            return types.Verdict_Proceed()


def parts(content: Content) -> list[types.Part]:
    media = (types.Part_Media(types.Media(image.media_type, image.to_bytes())) for image in content.images)
    return [types.Part_Text(encodable(content.text)), *media]


def _content(parts: list[types.Part]) -> Content:
    text = "".join(part.value for part in parts if isinstance(part, types.Part_Text))
    media = (part.value for part in parts if isinstance(part, types.Part_Media))
    return Content(text, tuple(Image.from_bytes(each.data, each.media_type) for each in media))


def _chat(handle: host.Chat) -> Chat:
    def fetch(index: int) -> Message:
        message = handle.get_message(index)
        assert message, "the index is below the count"
        content = _content(message.content)
        return Message(message.source, content.text, message.turn, content.images)

    members = [Member(member.name, member.description) for member in handle.members()]
    messages = LazyMessages(handle.message_count(), fetch)
    return Chat(members, messages, handle.get_state, handle.set_state, handle.user(), handle.session())


def _model_request(request: Request) -> host.ModelRequest:
    handle = host.ModelRequest()
    if request.instructions:
        handle.set_instructions(request.instructions)
    if request.transcript:
        handle.add_transcript()
    for role, message in request.messages:
        add = handle.add_user if role == "user" else handle.add_assistant
        add(parts(to_content(message)))
    if request.tools:
        handle.offer_tools()
    return handle


def _call_host(call: Callable[[], list[types.Part]], error_type: type[Exception]) -> str:
    """Returns the text that the host answers with, or raises the host's error as `error_type`."""
    try:
        return _content(call()).text
    except Err as error:
        raise error_type(error.value) from None
