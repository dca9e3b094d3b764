"""Calls a file's selector, agent or hook. `plugin/roles.rs` is the other side."""

import json
from typing import Any

from folkmoot import (
    Chat,
    Image,
    Member,
    Message,
    Moment,
    Selection,
    ToolDefinition,
    ToolError,
    Turn,
    _registry,
)
from folkmoot._chat import LazyMessages
from folkmoot._roles import Request, encode_choice, encode_verdict

from . import host


def play(request: dict[str, Any]) -> object:
    chat = _chat(request)
    match request["role"]:
        case "selector":
            selection = Selection(chat, request["candidates"], _explain, _ask)
            return encode_choice(_registry.run_role("selector", selection))
        case "agent":
            tools = [ToolDefinition(*tool) for tool in request["tools"]]
            turn = Turn(chat, request["name"], request["instructions"], tools, _ask, _call_tool)
            message = _registry.run_role("agent", turn)
            return host.encode_content("" if message is None else message)
        case _:
            moment = Moment(request["point"], chat, request["member"], request["tool"], request["texts"])
            return encode_verdict(_registry.run_role("hook", moment))


def _chat(request: dict[str, Any]) -> Chat:
    return Chat(
        [Member(*member) for member in request["members"]],
        LazyMessages(host.call("message_count"), _message),
        lambda key: json.dumps(host.call("get_state", key=key)),
        lambda key, text: host.call("set_state", key=key, value=json.loads(text)),
        request.get("user"),
        request.get("session"),
    )


def _message(index: int) -> Message:
    source, text, turn, images = host.call("message", index=index)
    return Message(source, text, turn, tuple(Image(**image) for image in images))


def _explain(reason: str) -> None:
    host.call("explain", reason=reason)


def _ask(request: Request) -> str:
    prompt = {**vars(request), "messages": []}
    messages = [(role, host.encode_content(message)) for role, message in request.messages]
    return str(host.call("ask", prompt=prompt, messages=messages))


def _call_tool(name: str, arguments: str) -> str:
    return str(host.call("call_tool", error_type=ToolError, name=name, arguments=json.loads(arguments)))
