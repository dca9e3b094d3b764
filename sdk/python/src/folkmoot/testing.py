"""A fake host, so that you can test a plugin without building it."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

from folkmoot import _host, _registry, _schema
from folkmoot._chat import Chat, Member, Message
from folkmoot._roles import Request, Selection, ToolCall, ToolDefinition, ToolError, Turn

__all__ = ["FakeChat", "Request", "call_tool", "tools", "use_settings"]


def tools() -> list[ToolDefinition]:
    """Returns the tools that have been imported, as a model would see them."""
    return [tool.definition for tool in _registry.tools.values()]


def call_tool(name: str, arguments: Mapping[str, object], call: ToolCall | None = None) -> str:
    """Calls a tool as a model would. Raises ToolError with the text that the model would receive."""
    try:
        return _registry.run_tool(name, _schema.to_json(arguments), call or ToolCall())
    except Exception as error:
        raise ToolError(_registry.error_text(error)) from error


@contextmanager
def use_settings(table: Mapping[str, object]) -> Iterator[None]:
    """Makes `folkmoot.settings()` return this table inside a `with` block."""
    previous = _host.read_settings
    _host.read_settings = lambda: _schema.to_json(table)
    try:
        yield
    finally:
        _host.read_settings = previous


class FakeChat:
    """A chat that your test fills with messages and scripted model replies.

    The plugin's state is kept from one turn to the next.
    """

    def __init__(
        self, members: Iterable[str], task: str, *, user: str | None = None, session: str | None = None
    ) -> None:
        self.requests: list[Request] = []
        """The requests that the agent or the selector has sent to its model."""
        self.reason: str | None = None
        """The reason that the selector last passed to `explain`."""
        self._messages = [Message("user", task, 0)]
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

    def say(self, source: str, text: str) -> None:
        """Adds a message to the chat."""
        self._messages.append(Message(source, text, len(self._messages)))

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
                return _schema.to_text(function(**_schema.bind(function, json.loads(arguments))))
            except Exception as error:
                raise ToolError(_registry.error_text(error)) from error

        definitions = [ToolDefinition(**_schema.describe(function)) for function in functions.values()]
        return Turn(self._chat, name, instructions, definitions, self._ask, call)

    def _explain(self, reason: str) -> None:
        self.reason = reason

    def _ask(self, request: Request) -> str:
        self.requests.append(request)
        if not self._replies:
            raise RuntimeError("the model has no reply left\nhint: add one with FakeChat.reply")
        return self._replies.popleft()
