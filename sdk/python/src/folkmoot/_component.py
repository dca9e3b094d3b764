"""Implements the interfaces that a plugin exports.

This module can be imported only in a component, where componentize-py provides `wit_world`.
"""

import codecs
import importlib
import io
import json
import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout

from componentize_py_types import Err
from wit_world.imports import host, log, settings, shared, types

from folkmoot import _host, _randomness, _registry
from folkmoot._chat import Chat, LazyMessages, Member, Message
from folkmoot._roles import (
    End,
    Narrow,
    Request,
    Selection,
    ToolCall,
    ToolDefinition,
    ToolError,
    Turn,
    speaker_names,
)
from folkmoot._schema import to_json, to_text

# A component contains only the modules that were imported during its build. The standard library
# imports these lazily, so they must be loaded here.
importlib.import_module("_strptime")
for _codec in ("ascii", "cp1252", "idna", "latin-1", "punycode", "unicode-escape", "utf-8-sig", "utf-16"):
    codecs.lookup(_codec)


class Tools:
    def definitions(self) -> "list[types.ToolDefinition]":
        definitions = (tool.definition for tool in _registry.tools.values())
        return [
            types.ToolDefinition(definition.name, definition.description, to_json(definition.parameters), [])
            for definition in definitions
        ]

    def run(self, call: host.ToolCall) -> list[types.Part]:
        with _plugin_call():
            tool_call = ToolCall(call.caller(), call.idempotency_key(), call.user(), call.session())
            return _parts(_registry.run_tool(call.name(), call.arguments(), tool_call))


class Selector:
    def select(self, selection: host.Selection) -> "types.Choice":
        with _plugin_call():
            match _registry.roles["selector"](_selection(selection)):
                case None:
                    return types.Choice_Defer()
                case End():
                    return types.Choice_End()
                case Narrow(names):
                    return types.Choice_Narrow(speaker_names(names))
                case names:
                    return types.Choice_Speak(speaker_names(names))


class Agent:
    def take_turn(self, turn: host.Turn) -> list[types.Part]:
        with _plugin_call():
            message = _registry.roles["agent"](_turn(turn))
            return _parts("" if message is None else to_text(message))


class _LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = _encodable(self.format(record))
        if record.levelno >= logging.ERROR:
            log.error(text)
        elif record.levelno >= logging.WARNING:
            log.warn(text)
        elif record.levelno >= logging.INFO:
            log.info(text)
        else:
            log.debug(text)


class _LogStream(io.TextIOBase):
    """A standard stream whose lines go to the log."""

    def __init__(self, write_line: Callable[[str], None]) -> None:
        self._write_line = write_line
        self._partial_line = ""

    def write(self, text: str) -> int:
        *lines, self._partial_line = (self._partial_line + text).split("\n")
        for line in lines:
            self._write_line(_encodable(line))
        return len(text)

    def finish(self) -> None:
        if self._partial_line:
            self.write("\n")


@contextmanager
def _plugin_call() -> Iterator[None]:
    """Wraps one call from the host, and turns an exception into the WIT's error.

    The host's functions are connected only here, because there is no host during the build.
    """
    _host.read_settings = settings.get
    _host.read_shared = shared.get
    _host.write_shared = shared.set
    logging.root.addHandler(_LogHandler())
    logging.root.setLevel(logging.DEBUG)
    _randomness.reseed()
    stdout = _LogStream(log.info)
    stderr = _LogStream(log.warn)
    try:
        with redirect_stdout(stdout), redirect_stderr(stderr):
            yield
    except Exception as error:
        if not isinstance(error, ToolError):
            log.debug(_encodable(traceback.format_exc().rstrip()))
        raise Err(_encodable(_registry.error_text(error))) from None
    finally:
        stdout.finish()
        stderr.finish()


def _selection(selection: host.Selection) -> Selection:
    def ask(request: Request) -> str:
        return _call_host(lambda: selection.ask(_model_request(request)), RuntimeError)

    return Selection(_chat(selection.get_chat()), selection.candidates(), selection.explain, ask)


def _turn(turn: host.Turn) -> Turn:
    def ask(request: Request) -> str:
        return _call_host(lambda: turn.ask(_model_request(request)), RuntimeError)

    def call_tool(name: str, arguments: str) -> str:
        return _call_host(lambda: turn.call_tool(name, arguments), ToolError)

    tools = [
        ToolDefinition(tool.name, tool.description, json.loads(tool.parameters)) for tool in turn.tools()
    ]
    return Turn(_chat(turn.get_chat()), turn.name(), turn.instructions(), tools, ask, call_tool)


def _chat(chat: host.Chat) -> Chat:
    def fetch(index: int) -> Message:
        message = chat.get_message(index)
        assert message, "the index is below the count"
        return Message(message.source, _text(message.content), message.turn)

    members = [Member(member.name, member.description) for member in chat.members()]
    messages = LazyMessages(chat.message_count(), fetch)
    return Chat(members, messages, chat.get_state, chat.set_state, chat.user(), chat.session())


def _model_request(request: Request) -> host.ModelRequest:
    handle = host.ModelRequest()
    if request.instructions:
        handle.set_instructions(request.instructions)
    if request.transcript:
        handle.add_transcript()
    for role, text in request.messages:
        if role == "user":
            handle.add_user(_parts(text))
        else:
            handle.add_assistant(_parts(text))
    if request.tools:
        handle.offer_tools()
    return handle


def _call_host(call: Callable[[], list[types.Part]], error_type: type[Exception]) -> str:
    """Returns the text that the host answers with, or raises the host's error as `error_type`."""
    try:
        return _text(call())
    except Err as error:
        raise error_type(error.value) from None


def _parts(text: str) -> list[types.Part]:
    return [types.Part_Text(_encodable(text))]


def _text(parts: list[types.Part]) -> str:
    return "".join(part.value for part in parts if isinstance(part, types.Part_Text))


def _encodable(text: str) -> str:
    """Replaces lone surrogates, which would cause a trap when the text is passed to the host."""
    return text.encode(errors="replace").decode()


def _refuse_settings_during_build() -> str:
    raise RuntimeError("there are no settings while a plugin is built\nhint: read them inside a function")


_host.read_settings = _refuse_settings_during_build
_randomness.track_generators()
