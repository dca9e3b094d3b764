"""The arguments and the results of tools, selectors, agents and hooks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from folkmoot import _host
from folkmoot._chat import Chat, Content, Image
from folkmoot._schema import to_json, to_text


@dataclass(frozen=True)
class ToolCall:
    """Information about the current call. A tool receives it by having a parameter of this type."""

    caller: str = ""
    """The name of the member that made the call."""
    idempotency_key: str = ""
    """A key that is unique to this call of this run. It stays the same if the call is repeated."""
    user: str | None = None
    """Whom the run is for. No model can change this."""
    session: str | None = None
    """The id of the run's conversation."""


@dataclass(frozen=True)
class ToolDefinition:
    """A tool as a model sees it."""

    name: str
    description: str
    parameters: dict[str, Any]
    """The JSON Schema of the tool's arguments."""


class ToolError(Exception):
    """A tool's failure. Raise it to send the model exactly this text, without the exception's type."""


Prompt: TypeAlias = str | Content | Sequence[tuple[Literal["user", "assistant"], str | Content]]
"""One user message, or several messages, each as its role and its content."""


@dataclass(frozen=True)
class Request:
    """A request that an agent or a selector sent to its model."""

    instructions: str
    transcript: bool
    messages: Sequence[tuple[str, str | Content]]
    tools: bool


@dataclass(frozen=True)
class Selection:
    """What a selector needs to choose the next speaker: the chat, the candidates and a model."""

    chat: Chat
    candidates: Sequence[str]
    """The members who may speak now, in the team's order. There is at least one."""
    _explain: Callable[[str], None]
    _ask: Callable[[Request], str]

    def explain(self, reason: str) -> None:
        """Sets the reason for this choice, which the `speaker_selected` event shows."""
        self._explain(reason)

    def ask(self, prompt: Prompt = (), *, instructions: str = "", transcript: bool = True) -> str:
        """Calls the selector's model and returns its reply, which is not added to the chat.

        That is the `model` under `[selector]` in the team file, or else `[models.default]`. If the
        model call fails, the run ends and this method does not return.

        Args:
            prompt: One user message, or a list of messages. It is sent after the transcript.
            instructions: The system prompt.
            transcript: Whether the model sees the chat so far.

        Raises:
            RuntimeError: If the selector has no model, or if the run has no turns left. In that
                case the selector is only being asked whether the chat is complete.
        """
        return self._ask(Request(instructions, transcript, _messages(prompt), tools=False))

    async def ask_async(self, prompt: Prompt = (), *, instructions: str = "", transcript: bool = True) -> str:
        """Does what `ask` does, in an `async def` selector."""
        return await _host.offload(lambda: self.ask(prompt, instructions=instructions, transcript=transcript))


@dataclass(frozen=True)
class Narrow:
    """The team's next selector chooses among these. If there is none, the next of them in order speaks."""

    names: Sequence[str]


@dataclass(frozen=True)
class End:
    """From a selector, the chat is complete. From a hook, this blocks and then ends the run."""

    reason: str = ""
    """A hook's reason."""


Choice: TypeAlias = str | Sequence[str] | Narrow | End | None
"""A selector's decision. Several names speak in parallel. `None` is `Narrow` with all the candidates."""


@dataclass(frozen=True)
class Turn:
    """One turn of an agent. It gives access to the chat, and to the agent's model and tools."""

    chat: Chat
    name: str
    """The agent's name in the team."""
    instructions: str
    """The agent's `instructions` in the team file."""
    tools: Sequence[ToolDefinition]
    """The agent's `tools` in the team file."""
    _ask: Callable[[Request], str]
    _call_tool: Callable[[str, str], str]

    def ask(
        self,
        prompt: Prompt = (),
        *,
        instructions: str | None = None,
        transcript: bool = True,
        tools: bool = False,
    ) -> str:
        """Calls the agent's model and returns its reply, which is not added to the chat.

        If the model call fails, the run ends and this method does not return.

        Args:
            prompt: One user message, or a list of messages. It is sent after the transcript.
            instructions: The system prompt. The default is the agent's own instructions.
            transcript: Whether the model sees the chat so far.
            tools: Whether to offer the agent's tools. The host then runs the model's tool calls
                until it replies with text.

        Raises:
            RuntimeError: If the agent has no model.
        """
        if instructions is None:
            instructions = self.instructions
        return self._ask(Request(instructions, transcript, _messages(prompt), tools))

    def call_tool(self, name: str, arguments: Mapping[str, object] | None = None) -> str:
        """Calls one of the agent's tools. Raises ToolError if the tool fails or the call is refused."""
        return self._call_tool(name, to_json(arguments or {}))

    async def ask_async(
        self,
        prompt: Prompt = (),
        *,
        instructions: str | None = None,
        transcript: bool = True,
        tools: bool = False,
    ) -> str:
        """Does what `ask` does, in an `async def` agent."""
        return await _host.offload(
            lambda: self.ask(prompt, instructions=instructions, transcript=transcript, tools=tools)
        )

    async def call_tool_async(self, name: str, arguments: Mapping[str, object] | None = None) -> str:
        """Does what `call_tool` does, in an `async def` agent."""
        return await _host.offload(lambda: self.call_tool(name, arguments))


Point: TypeAlias = Literal[
    "before_turn", "after_turn", "before_model", "after_model", "before_tool", "after_tool"
]
"""When a hook is called."""


@dataclass(frozen=True)
class Moment:
    """What a hook is asked about."""

    point: Point
    chat: Chat
    """The chat so far. A hook keeps no state."""
    member: str | None
    """Whose turn or call it is. This is `None` for a selector's model call."""
    tool: str | None
    """The tool's name, before and after a tool call."""
    texts: Sequence[str]
    """The texts that can be rewritten, with the changes of earlier hooks."""


@dataclass(frozen=True)
class Rewrite:
    """The next hook is asked about these texts instead. There must be as many as there were."""

    texts: Sequence[str]


@dataclass(frozen=True)
class Block:
    """A tool call fails with this reason, and a model call or a turn ends the turn with it."""

    reason: str


@dataclass(frozen=True)
class Answer:
    """This is the tool's result, the model's reply or the turn's message."""

    text: str


Verdict: TypeAlias = Rewrite | Block | Answer | End | None
"""A hook's decision. With `None`, nothing changes."""


def to_content(result: object) -> Content:
    """Returns what the host gets for the result of a tool or an agent."""
    if isinstance(result, Image):
        return Content("", [result])
    return result if isinstance(result, Content) else Content(to_text(result))


def encode_choice(choice: object) -> object:
    """Returns the JSON in which the host takes a selector's result."""
    match choice:
        case None:
            return "defer"
        case End():
            return "end"
        case Narrow(names):
            return {"narrow": speaker_names(names)}
        case _:
            return {"speak": speaker_names(choice)}


def encode_verdict(verdict: object) -> object:
    """Returns the JSON in which the host takes a hook's result."""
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


def speaker_names(choice: object) -> list[str]:
    names = [choice] if isinstance(choice, str) else choice
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"a selector returns a name, a list of names, Narrow(), End() or None: {choice!r}")
    return list(names)


def _messages(prompt: Prompt) -> list[tuple[str, str | Content]]:
    if isinstance(prompt, str | Content):
        return [("user", prompt)]
    messages: list[tuple[str, str | Content]] = list(prompt)
    for role, _ in messages:
        if role not in ("user", "assistant"):
            raise ValueError(f"a message is from 'user' or 'assistant', not {role!r}")
    return messages
