"""Calls a file's selector, agent or hook. `plugin/roles.rs` is the other side."""

import asyncio
import dataclasses
import inspect
import json
from typing import Any

from folkmoot import (
    Chat,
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
from folkmoot._schema import to_text

from . import host


def play(request: dict[str, Any]) -> object:
    chat = _chat(request)
    match request["role"]:
        case "selector":
            return encode_choice(_call("selector", Selection(chat, request["candidates"], _explain, _ask)))
        case "agent":
            tools = [ToolDefinition(*tool) for tool in request["tools"]]
            turn = Turn(chat, request["name"], request["instructions"], tools, _ask, _call_tool)
            message = _call("agent", turn)
            return "" if message is None else to_text(message)
        case _:
            moment = Moment(request["point"], chat, request["member"], request["tool"], request["texts"])
            return encode_verdict(_call("hook", moment))


def _call(role: str, argument: object) -> Any:
    result = _registry.roles[role](argument)
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def _chat(request: dict[str, Any]) -> Chat:
    return Chat(
        [Member(*member) for member in request["members"]],
        LazyMessages(host.call("message_count"), lambda index: Message(*host.call("message", index=index))),
        lambda key: json.dumps(host.call("get_state", key=key)),
        lambda key, text: host.call("set_state", key=key, value=json.loads(text)),
        request.get("user"),
        request.get("session"),
    )


def _explain(reason: str) -> None:
    host.call("explain", reason=reason)


def _ask(request: Request) -> str:
    return str(host.call("ask", **dataclasses.asdict(request)))


def _call_tool(name: str, arguments: str) -> str:
    return str(host.call("call_tool", error_type=ToolError, name=name, arguments=json.loads(arguments)))
