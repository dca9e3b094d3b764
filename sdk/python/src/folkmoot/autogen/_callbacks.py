"""AutoGen's objects as functions that a team can call: tools, memories, selectors and agents."""

import asyncio
import contextlib
import inspect
import json
import uuid
import weakref
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any

from autogen_agentchat.base import ChatAgent
from autogen_agentchat.messages import HandoffMessage
from autogen_agentchat.state import BaseState
from autogen_core import CancellationToken
from autogen_core.memory import Memory
from autogen_core.model_context import UnboundedChatCompletionContext
from autogen_core.models import AssistantMessage, LLMMessage, UserMessage
from autogen_core.tools import BaseTool, ToolOverride

import folkmoot
from folkmoot import Moment, Narrow, Rewrite, Selection, ToolError, Turn
from folkmoot._app import Tool
from folkmoot._app.calls import log
from folkmoot._chat import Content
from folkmoot.autogen import _names
from folkmoot.autogen._messages import Messages, from_autogen

_STATE_LIMIT = 256 << 10
"""The largest state of an agent that is stored with each of its turns."""


@contextlib.contextmanager
def cancellation_token() -> Iterator[CancellationToken]:
    """Gives a token that is cancelled if the current task is."""
    token = CancellationToken()
    try:
        yield token
    except asyncio.CancelledError:
        token.cancel()
        raise


class LoopLock:
    """A lock for an object that may be used on one loop now, and on another later."""

    def __init__(self) -> None:
        self._locks: weakref.WeakKeyDictionary[object, asyncio.Lock] = weakref.WeakKeyDictionary()

    def __call__(self) -> asyncio.Lock:
        return self._locks.setdefault(asyncio.get_running_loop(), asyncio.Lock())


def tool(original: BaseTool[Any, Any], override: ToolOverride | None) -> Tool:
    async def call(**arguments: Any) -> str:
        try:
            with cancellation_token() as token:
                return original.return_value_as_string(await original.run_json(arguments, token))
        except Exception as error:
            log.exception("the tool `%s` failed", original.name)
            # As in AutoGen, the model gets only the exception's message.
            raise ToolError(str(error) or type(error).__name__) from None

    schema = original.schema
    parameters = dict(schema.get("parameters", {}))
    # AutoGen writes this even for a tool that ignores other arguments, and here it would refuse them.
    if parameters.get("additionalProperties") is False:
        del parameters["additionalProperties"]
    name = (override and override.name) or schema["name"]
    description = (override and override.description) or schema.get("description", "")
    return Tool(call, name=name, description=description, parameters=parameters)


def memory_hook(agent: str, memories: Sequence[Memory]) -> Callable[[Moment], Awaitable[Rewrite | None]]:
    """Returns a hook that adds to the agent's instructions what the memories would add to its context."""

    @folkmoot.hook("before_model")
    async def memory(moment: Moment) -> Rewrite | None:
        if moment.member != agent:
            return None
        chat: list[LLMMessage] = [
            (AssistantMessage if message.source == agent else UserMessage)(
                content=message.text, source=message.source
            )
            for message in moment.chat.messages
        ]
        context = UnboundedChatCompletionContext(chat)
        for each in memories:
            await each.update_context(context)
        added = [str(message.content).strip() for message in (await context.get_messages())[len(chat) :]]
        instructions, *rest = moment.texts
        return Rewrite(["\n\n".join([instructions, *added]).strip(), *rest]) if added else None

    return memory


def selector(team: Any, messages: Messages) -> Callable[[Selection], Awaitable[str | Narrow]]:
    """Returns a `SelectorGroupChat`'s functions as one selector, which leaves the rest to the model."""

    async def selector_func(selection: Selection) -> str | Narrow:
        chat = messages.all(selection.chat.messages)
        if team._selector_func and (speaker := await _call(team._selector_func, chat)) is not None:
            return _names.to_folkmoot(speaker)
        if team._candidate_func:
            return Narrow([_names.to_folkmoot(name) for name in await _call(team._candidate_func, chat)])
        # The rule against repeats binds only the model, so the team itself must allow them.
        last = None if team._allow_repeated_speaker else selection.chat.messages[-1].source
        return Narrow([name for name in selection.candidates if name != last] or selection.candidates)

    return selector_func


async def _call(function: Callable[..., Any], *arguments: object) -> Any:
    """As in AutoGen, even a plain function is called on the loop."""
    result = function(*arguments)
    return await result if inspect.isawaitable(result) else result


class AgentFunction:
    """Lets an AutoGen agent take its own turns.

    The agent is one object, and many runs may use it, or a new process may resume a run. So each turn
    stores its state, and notes which turn the object has seen last.
    """

    def __init__(self, agent: ChatAgent, messages: Messages, receivers: Sequence[str]) -> None:
        self._agent = agent
        self._messages = messages
        self._receivers = receivers
        self._lock = LoopLock()
        self._last_turn: str | None = None

    async def take_turn(self, turn: Turn) -> str | Content:
        agent = self._agent
        chat = turn.chat
        async with self._lock():
            with cancellation_token() as token:
                unseen = [it for it in chat.messages[chat.get_state("seen", 0) :] if it.source != turn.name]
                if chat.get_state("last_turn") != self._last_turn:
                    await agent.on_reset(token)
                    if state := chat.get_state("state"):
                        await agent.load_state(state)
                    else:
                        unseen = list(chat.messages)
                self._last_turn = uuid.uuid4().hex
                response = await agent.on_messages(list(map(self._messages.to_autogen, unseen)), token)
            chat.set_state("last_turn", self._last_turn)
            chat.set_state("seen", len(chat.messages))
            chat.set_state("state", await self._saved_state())

        message = response.chat_message
        if isinstance(message, HandoffMessage):
            receiver = message.target if message.target in self._receivers else _names.USER
            await turn.call_tool_async(handoff_tool(receiver))
        return from_autogen(agent, message)

    async def _saved_state(self) -> object:
        """Returns `None` for an agent that saves nothing, or too much. It is then given the whole chat."""
        state = await self._agent.save_state()
        text = json.dumps(dict(state), default=str)
        return None if state == BaseState().model_dump() or len(text) > _STATE_LIMIT else json.loads(text)


def handoff_tool(receiver: str) -> str:
    return f"hand_off_to_{receiver}"
