"""A fake host, so that you can test a plugin without building it."""

import json
import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from unittest import mock

from folkmoot import _host, _logs, _registry, _schema
from folkmoot._chat import Chat, Image, Member, Message
from folkmoot._roles import (
    Moment,
    Point,
    Request,
    Selection,
    ToolCall,
    ToolDefinition,
    ToolError,
    Turn,
    to_content,
)
from folkmoot._web.connection import HttpRequest
from folkmoot._web.fake import FakeHttp

__all__ = [
    "FakeChat",
    "FakeHttp",
    "HttpRequest",
    "Request",
    "call_tool",
    "capture_logs",
    "tools",
    "use_settings",
    "use_shared",
]


def tools() -> list[ToolDefinition]:
    """Returns the tools that have been imported, as a model would see them."""
    return [tool.definition for tool in _registry.tools.values()]


def call_tool(name: str, arguments: Mapping[str, object], call: ToolCall | None = None) -> Any:
    """Calls a tool as a model would, and returns its text, or a `Content` if it has images.

    Raises ToolError with the text that the model would receive.
    """
    try:
        content = _registry.run_tool(name, _schema.to_json(arguments), call or ToolCall())
    except Exception as error:
        raise ToolError(_registry.error_text(error)) from error
    return content if content.images else content.text


@contextmanager
def use_settings(table: Mapping[str, object]) -> Iterator[None]:
    """Makes `folkmoot.settings()` return this table inside a `with` block."""
    previous = _host.read_settings
    _host.read_settings = lambda: _schema.to_json(table)
    try:
        yield
    finally:
        _host.read_settings = previous


@contextmanager
def use_shared(table: Mapping[str, object]) -> Iterator[None]:
    """Starts the run's shared state afresh, with these values, inside a `with` block."""
    state = {key: _schema.to_json(value) for key, value in table.items()}
    with mock.patch.multiple(_host, read_shared=state.get, write_shared=state.__setitem__):
        yield


@contextmanager
def capture_logs() -> Iterator[list[tuple[str, str]]]:
    """Collects the level and the text of each record that is logged inside a `with` block."""
    lines: list[tuple[str, str]] = []
    handler = _logs.LogHandler(lambda level, text: lines.append((level, text)))
    previous_level = logging.root.level
    logging.root.addHandler(handler)
    logging.root.setLevel(logging.DEBUG)
    try:
        yield lines
    finally:
        logging.root.removeHandler(handler)
        logging.root.setLevel(previous_level)


class FakeChat:
    """A chat that your test fills with messages and scripted model replies.

    The plugin's state is kept from one turn to the next.
    """

    def __init__(
        self,
        members: Iterable[str],
        task: str,
        *,
        images: Sequence[Image] = (),
        user: str | None = None,
        session: str | None = None,
    ) -> None:
        self.requests: list[Request] = []
        """The requests that the agent or the selector has sent to its model."""
        self.reason: str | None = None
        """The reason that the selector last passed to `explain`."""
        self._messages = [Message("user", task, 0, tuple(images))]
        self._replies: deque[str] = deque()
        state: dict[str, str] = {}
        self._chat = Chat(
            [Member(name, "") for name in members],
            self._messages,
            state.get,
            state.__setitem__,
            user,
            session,
        )

    def say(self, source: str, text: str, images: Sequence[Image] = ()) -> None:
        """Adds a message to the chat."""
        self._messages.append(Message(source, text, len(self._messages), tuple(images)))

    def reply(self, text: str) -> None:
        """Adds a scripted reply for the model of the agent or the selector."""
        self._replies.append(text)

    def selection(self) -> Selection:
        """Returns the argument for a selector. Every member except the last speaker is a candidate."""
        names = [member.name for member in self._chat.members]
        candidates = [name for name in names if name != self._messages[-1].source] or names
        return Selection(self._chat, candidates, self._explain, self._ask)

    def turn(self, name: str, *, instructions: str = "", tools: Iterable[Callable[..., object]] = ()) -> Turn:
        """Returns the argument for the agent of this name. Its tools are plain functions."""
        functions = {function.__name__: function for function in tools}

        def call(tool: str, arguments: str) -> str:
            if tool not in functions:
                raise ToolError(f"There is no tool `{tool}`.")
            try:
                function = functions[tool]
                hidden = _registry.call_parameters_of(function)
                bound = _schema.bind(function, json.loads(arguments), skip=hidden)
                supplied = dict.fromkeys(hidden, ToolCall(name, "key", self._chat.user, self._chat.session))
                return to_content(_registry.resolve(function(**bound, **supplied))).text
            except Exception as error:
                raise ToolError(_registry.error_text(error)) from error

        definitions = [
            ToolDefinition(**_schema.describe(function, skip=_registry.call_parameters_of(function)))
            for function in functions.values()
        ]
        return Turn(self._chat, name, instructions, definitions, self._ask, call)

    def moment(
        self, point: Point, texts: Sequence[str] = (), *, member: str | None = None, tool: str | None = None
    ) -> Moment:
        """Returns the argument for a hook."""
        return Moment(point, self._chat, member, tool, list(texts))

    def _explain(self, reason: str) -> None:
        self.reason = reason

    def _ask(self, request: Request) -> str:
        self.requests.append(request)
        if not self._replies:
            raise RuntimeError("the model has no reply left\nhint: add one with FakeChat.reply")
        return self._replies.popleft()
