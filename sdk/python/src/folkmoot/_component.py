"""The WIT's exports. This loads only in a component, where componentize-py makes `wit_world`."""

import codecs
import importlib
import io
import json
import logging
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import overload

from componentize_py_types import Err
from wit_world.imports import host, log, settings, shared, types

from folkmoot import _randomness, _registry
from folkmoot._chat import Chat, Member, Message
from folkmoot._roles import End, Narrow, Request, Selection, ToolCall, ToolDefinition, ToolError, Turn
from folkmoot._schema import to_json, to_text

# A component has only the modules imported during its build, and the standard library waits to
# import these until they are used.
importlib.import_module("_strptime")
for _codec in ("ascii", "cp1252", "idna", "latin-1", "punycode", "unicode-escape", "utf-8-sig", "utf-16"):
    codecs.lookup(_codec)


class Tools:
    def definitions(self) -> "list[types.ToolDefinition]":
        definitions = (tool.definition for tool in _registry.tools.values())
        return [
            types.ToolDefinition(each.name, each.description, to_json(each.parameters), [])
            for each in definitions
        ]

    def run(self, call: host.ToolCall) -> list[types.Part]:
        with _serving():
            context = ToolCall(call.caller(), call.idempotency_key())
            return _parts(_registry.run_tool(call.name(), call.arguments(), context))


class Selector:
    def select(self, selection: host.Selection) -> "types.Choice":
        with _serving():
            question = Selection(_chat(selection.get_chat()), selection.candidates(), selection.explain)
            match _registry.roles["selector"](question):
                case None:
                    return types.Choice_Defer()
                case End():
                    return types.Choice_End()
                case Narrow(names):
                    return types.Choice_Narrow(_names(names))
                case names:
                    return types.Choice_Speak(_names(names))


class Agent:
    def take_turn(self, turn: host.Turn) -> list[types.Part]:
        def ask(request: Request) -> str:
            return _answer(RuntimeError, lambda: turn.ask(_request(request)))

        def call_tool(name: str, arguments: str) -> str:
            return _answer(ToolError, lambda: turn.call_tool(name, arguments))

        with _serving():
            tools = [
                ToolDefinition(it.name, it.description, json.loads(it.parameters)) for it in turn.tools()
            ]
            own = Turn(_chat(turn.get_chat()), turn.name(), turn.instructions(), tools, ask, call_tool)
            said = _registry.roles["agent"](own)
            return _parts("" if said is None else to_text(said))


class _Log(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        levels = [(logging.ERROR, log.error), (logging.WARNING, log.warn), (logging.INFO, log.info)]
        write = next((write for level, write in levels if record.levelno >= level), log.debug)
        write(_encodable(self.format(record)))


class _Printed(io.TextIOBase):
    """A standard stream whose lines go to the log."""

    def __init__(self, write_line: Callable[[str], None]) -> None:
        self._write_line = write_line
        self._unfinished = ""

    def write(self, text: str) -> int:
        *lines, self._unfinished = (self._unfinished + text).split("\n")
        for line in lines:
            self._write_line(_encodable(line))
        return len(text)

    def finish(self) -> None:
        if self._unfinished:
            self.write("\n")


@contextmanager
def _serving() -> Iterator[None]:
    """Connects the host, which is not there while the plugin is imported, and reports failures."""
    _registry.read_settings = settings.get
    _registry.read_shared, _registry.write_shared = shared.get, shared.set
    logging.root.addHandler(_Log())
    logging.root.setLevel(logging.DEBUG)
    _randomness.reseed()
    stdout = _Printed(log.info)
    stderr = _Printed(log.warn)
    try:
        with redirect_stdout(stdout), redirect_stderr(stderr):
            yield
    except Exception as error:
        if not isinstance(error, ToolError):
            log.debug(_encodable(traceback.format_exc().rstrip()))
        raise Err(_encodable(_registry.explain(error))) from None
    finally:
        stdout.finish()
        stderr.finish()


class _Messages(Sequence[Message]):
    def __init__(self, chat: host.Chat) -> None:
        self._chat = chat

    def __len__(self) -> int:
        return self._chat.message_count()

    @overload
    def __getitem__(self, index: int) -> Message: ...
    @overload
    def __getitem__(self, index: slice) -> list[Message]: ...
    def __getitem__(self, index: int | slice) -> Message | list[Message]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        message = self._chat.get_message(range(len(self))[index])
        assert message, "the index is below the count"
        return Message(message.source, _text(message.content), message.turn)


def _chat(chat: host.Chat) -> Chat:
    members = [Member(member.name, member.description) for member in chat.members()]
    return Chat(members, _Messages(chat), chat.get_state, chat.set_state)


def _request(request: Request) -> host.ModelRequest:
    built = host.ModelRequest()
    if request.instructions:
        built.set_instructions(request.instructions)
    if request.transcript:
        built.add_transcript()
    for role, text in request.messages:
        (built.add_user if role == "user" else built.add_assistant)(_parts(text))
    if request.tools:
        built.offer_tools()
    return built


def _answer(failure: type[Exception], ask_host: Callable[[], list[types.Part]]) -> str:
    try:
        return _text(ask_host())
    except Err as error:
        raise failure(error.value) from None


def _names(choice: object) -> list[str]:
    names = [choice] if isinstance(choice, str) else choice
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"a selector returns a name, a list of names, Narrow(), End() or None: {choice!r}")
    return list(names)


def _parts(text: str) -> list[types.Part]:
    return [types.Part_Text(_encodable(text))]


def _text(parts: list[types.Part]) -> str:
    return "".join(part.value for part in parts if isinstance(part, types.Part_Text))


def _encodable(text: str) -> str:
    """Half of a surrogate pair would trap on its way to the host."""
    return text.encode(errors="replace").decode()


_registry.read_settings = _registry.too_early
_randomness.watch()
