"""Calls a file's selector, agent or hook. `plugin/roles.rs` is the other side."""

import asyncio
import dataclasses
import inspect
import json
from typing import Any

from folkmoot import (
    Answer,
    Block,
    Chat,
    End,
    Member,
    Message,
    Moment,
    Narrow,
    Rewrite,
    Selection,
    ToolDefinition,
    ToolError,
    Turn,
    _registry,
)
from folkmoot._chat import LazyMessages
from folkmoot._roles import Request, speaker_names
from folkmoot._schema import to_text

from . import host


def play(request: dict[str, Any]) -> object:
    chat = _chat(request["members"])
    match request["role"]:
        case "selector":
            return _choice(_call("selector", Selection(chat, request["candidates"], _explain, _ask)))
        case "agent":
            tools = [ToolDefinition(*tool) for tool in request["tools"]]
            turn = Turn(chat, request["name"], request["instructions"], tools, _ask, _call_tool)
            message = _call("agent", turn)
            return "" if message is None else to_text(message)
        case _:
            moment = Moment(request["point"], chat, request["member"], request["tool"], request["texts"])
            return _verdict(_call("hook", moment))


def _call(role: str, argument: object) -> Any:
    result = _registry.roles[role](argument)
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def _chat(members: list[list[str]]) -> Chat:
    return Chat(
        [Member(*member) for member in members],
        LazyMessages(host.call("message_count"), lambda index: Message(*host.call("message", index=index))),
        lambda key: json.dumps(host.call("get_state", key=key)),
        lambda key, text: host.call("set_state", key=key, value=json.loads(text)),
    )


def _explain(reason: str) -> None:
    host.call("explain", reason=reason)


def _ask(request: Request) -> str:
    return str(host.call("ask", **dataclasses.asdict(request)))


def _call_tool(name: str, arguments: str) -> str:
    return str(host.call("call_tool", error_type=ToolError, name=name, arguments=json.loads(arguments)))


def _choice(choice: object) -> object:
    match choice:
        case None:
            return "defer"
        case End():
            return "end"
        case Narrow(names):
            return {"narrow": speaker_names(names)}
        case _:
            return {"speak": speaker_names(choice)}


def _verdict(verdict: object) -> object:
    match verdict:
        case None:
            return "proceed"
        case Rewrite(list(texts) | tuple(texts)) if all(isinstance(text, str) for text in texts):
            return {"rewrite": texts}
        case Block(reason):
            return {"block": str(reason)}
        case Answer(text):
            return {"answer": to_text(text)}
        case End(reason):
            return {"end": str(reason)}
        case _:
            raise TypeError(f"a hook returns None, Rewrite([texts]), Block(), Answer() or End(): {verdict!r}")
