"""Stands in for the host, so that a plugin is tested natively."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

from folkmoot import _registry, _schema
from folkmoot._chat import Chat, Member, Message
from folkmoot._roles import Request, Selection, ToolCall, ToolDefinition, ToolError, Turn

__all__ = ["FakeChat", "Request", "call_tool", "tools", "use_settings"]


def tools() -> list[ToolDefinition]:
    """The tools that have been imported, as a model would be told of them."""
    return [tool.definition for tool in _registry.tools.values()]


def call_tool(name: str, arguments: Mapping[str, object], call: ToolCall | None = None) -> str:
    """Calls a tool as a model would. Raises ToolError with what it would be told of a failure."""
    try:
        return _registry.run_tool(name, _schema.to_json(arguments), call or ToolCall())
    except Exception as error:
        raise ToolError(_registry.explain(error)) from error


@contextmanager
def use_settings(table: Mapping[str, object]) -> Iterator[None]:
    """Makes `folkmoot.settings()` give this table."""
    earlier, _registry.read_settings = _registry.read_settings, lambda: _schema.to_json(table)
    try:
        yield
    finally:
        _registry.read_settings = earlier


class FakeChat:
    """A chat that a test writes, with scripted model replies. State lasts from turn to turn."""

    def __init__(self, members: Iterable[str], task: str) -> None:
        self.requests: list[Request] = []
        """What the agent has asked its model."""
        self.reason: str | None = None
        """The reason that the selector last gave."""
        self._messages = [Message("user", task, 0)]
        self._replies: deque[str] = deque()
        state: dict[str, str] = {}
        self._chat = Chat(
            [Member(name, "") for name in members], self._messages, state.get, state.__setitem__
        )

    def say(self, source: str, text: str) -> None:
        """Adds a message."""
        self._messages.append(Message(source, text, len(self._messages)))

    def reply(self, text: str) -> None:
        """Adds a scripted reply for the agent's model."""
        self._replies.append(text)

    def selection(self) -> Selection:
        """The question for a selector. All but the last speaker are candidates."""
        names = [member.name for member in self._chat.members]
        candidates = [name for name in names if name != self._messages[-1].source] or names
        return Selection(self._chat, candidates, lambda reason: setattr(self, "reason", reason))

    def turn(self, name: str, *, instructions: str = "", tools: Iterable[Callable[..., object]] = ()) -> Turn:
        """A turn for the agent of this name. Plain functions stand for its tools."""
        functions = {function.__name__: function for function in tools}

        def call(tool: str, arguments: str) -> str:
            if tool not in functions:
                raise ToolError(f"There is no tool `{tool}`.")
            try:
                function = functions[tool]
                return _schema.to_text(function(**_schema.bind(function, json.loads(arguments))))
            except Exception as error:
                raise ToolError(_registry.explain(error)) from error

        definitions = [ToolDefinition(**_schema.describe(function)) for function in functions.values()]
        return Turn(self._chat, name, instructions, definitions, self._ask, call)

    def _ask(self, request: Request) -> str:
        self.requests.append(request)
        if not self._replies:
            raise RuntimeError("the model has no reply left\nhint: add one with FakeChat.reply")
        return self._replies.popleft()
