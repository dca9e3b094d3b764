"""What each role is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from folkmoot._chat import Chat
from folkmoot._schema import to_json


@dataclass(frozen=True)
class ToolCall:
    """The circumstances of one call. A tool gets them by having a parameter of this type."""

    caller: str = ""
    """The member that calls."""
    idempotency_key: str = ""
    """Unique to this call of this run, and the same if the call is made again."""


@dataclass(frozen=True)
class ToolDefinition:
    """What a model is told about a tool."""

    name: str
    description: str
    parameters: dict[str, Any]
    """The JSON Schema of its arguments."""


class ToolError(Exception):
    """A tool's failure. Raise it to give the model this text and nothing else."""


@dataclass(frozen=True)
class Selection:
    """The question put to a selector."""

    chat: Chat
    candidates: Sequence[str]
    """The members who may speak now, in the team's order. There is at least one."""
    _explain: Callable[[str], None]

    def explain(self, reason: str) -> None:
        """Gives the reason for the coming choice, for the run's events."""
        self._explain(reason)


@dataclass(frozen=True)
class Narrow:
    """The team's selector model chooses among these. Without one, the next in order speaks."""

    names: Sequence[str]


@dataclass(frozen=True)
class End:
    """The chat is complete."""


Choice: TypeAlias = str | Sequence[str] | Narrow | End | None
"""Who speaks: one name, or several side by side. `None` is `Narrow` with all the candidates."""


@dataclass(frozen=True)
class Request:
    """What an agent asked its model."""

    instructions: str
    transcript: bool
    messages: Sequence[tuple[str, str]]
    tools: bool


@dataclass(frozen=True)
class Turn:
    """An agent's turn."""

    chat: Chat
    name: str
    """The agent's name in the team."""
    instructions: str
    """Its `instructions` in the team file."""
    tools: Sequence[ToolDefinition]
    """Its `tools` in the team file."""
    _ask: Callable[[Request], str]
    _call_tool: Callable[[str, str], str]

    def ask(
        self,
        prompt: str | Sequence[tuple[Literal["user", "assistant"], str]] = (),
        *,
        instructions: str | None = None,
        transcript: bool = True,
        tools: bool = False,
    ) -> str:
        """Asks its model, in private. If the model fails, the run ends, and this does not return.

        Args:
            prompt: A message to the model, or a conversation. It follows the transcript.
            instructions: The system prompt, if it is not to be the agent's own.
            transcript: Whether the model sees the chat so far.
            tools: Whether to offer the agent's tools, which the host runs until there are words.

        Raises:
            RuntimeError: If the agent has no model.
        """
        messages = [("user", prompt)] if isinstance(prompt, str) else [*prompt]
        for role, _ in messages:
            if role not in ("user", "assistant"):
                raise ValueError(f"a message is from 'user' or 'assistant', not {role!r}")
        instructions = self.instructions if instructions is None else instructions
        return self._ask(Request(instructions, transcript, messages, tools))

    def call_tool(self, name: str, arguments: Mapping[str, object] | None = None) -> str:
        """Calls one of its tools. Raises ToolError if the tool fails or the call is refused."""
        return self._call_tool(name, to_json(arguments or {}))
