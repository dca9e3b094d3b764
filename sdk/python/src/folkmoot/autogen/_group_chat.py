"""Builds a team from a `GroupChat` of AutoGen 0.2."""

import copy
from collections.abc import Sequence
from typing import Any

import autogen
from autogen.exception_utils import NoEligibleSpeaker

import folkmoot
from folkmoot import Chat, End, Narrow, Selection, stop
from folkmoot._app import Host, Selector, Team, TeamError
from folkmoot._chat import Message
from folkmoot.autogen import _conversable, _names


def convert(source: Any, name: str | None, initiator: Any, timeout: float, host: Host | None) -> Team:
    if isinstance(source, autogen.GroupChatManager):
        group = _Group(source._groupchat, source, initiator)
    elif isinstance(source, autogen.GroupChat):
        group = _Group(source, autogen.GroupChatManager(source, llm_config=False), initiator)
    else:
        raise TypeError(f"convert() takes a GroupChat or its manager, not a {type(source).__name__}")
    members = [
        _conversable.member(agent, group.chat, group.manager, group.messages) for agent in group.chat.agents
    ]
    team = Team(
        members,
        name=name,
        selector=group.selector(),
        until=group.is_termination_msg,
        stop=stop.messages(group.chat.max_round),
        timeout=timeout,
        host=host,
    )
    return team.check()


class _Group:
    def __init__(self, chat: Any, manager: Any, initiator: Any) -> None:
        self.chat = chat
        self.manager = manager
        self._agents = {_names.to_folkmoot(agent.name): agent for agent in chat.agents}
        proxies = (agent for agent in chat.agents if isinstance(agent, autogen.UserProxyAgent))
        self._initiator = initiator or next(proxies, chat.agents[0])

    def selector(self) -> Selector:
        method = self.chat.speaker_selection_method
        may_ask_model = callable(method) or method.lower() == "auto"
        if may_ask_model and self.manager.llm_config:
            texts = [
                self.chat.select_speaker_message_template,
                self.chat.select_speaker_prompt_template or "",
            ]
            before, after = (text.format(roles="{roles}", agentlist="{participants}") for text in texts)
            return Selector(
                self.speaker_selection_method,
                model=_conversable.model(self.manager),
                prompt=f"{before}\n\n{{history}}\n\n{after}",
                max_attempts=self.chat.max_retries_for_selecting_speaker + 1,
                allow_repeat=True,
            )
        if may_ask_model and not callable(method):
            raise TeamError(
                '"auto" needs a model\nhint: convert the GroupChatManager, which has the `llm_config`'
            )
        return Selector(self.speaker_selection_method, allow_repeat=True)

    def speaker_selection_method(self, selection: Selection) -> str | Narrow | End:
        """Lets AutoGen apply its own method and transitions, and leaves `"auto"` to the team's model."""
        messages = selection.chat.messages
        # A copy, since each run has its own messages.
        chat = copy.copy(self.chat)
        chat.messages = self.messages(messages, speaker=None)
        try:
            chosen, eligible, _ = chat._prepare_and_select_agents(self._sender(messages[-1]))
        except NoEligibleSpeaker:
            return End()
        agents = [chosen] if chosen else eligible or chat.agents
        names = [
            _names.to_folkmoot(agent.name) for agent in agents if self._has_replies_left(agent, messages)
        ]
        if not names:
            return End()
        return names[0] if chosen else Narrow(names)

    def is_termination_msg(self, chat: Chat) -> bool:
        if folkmoot.get_shared(_conversable.HAS_ENDED) == len(chat.messages):
            return True
        sender = self._sender(chat.messages[-1])
        [message] = self.messages(chat.messages[-1:], speaker=None)
        readers = [it for it in self.chat.agents if it is not sender and it.human_input_mode != "ALWAYS"]
        return any(agent._is_termination_msg(message) for agent in [self.manager, *readers])

    def messages(self, messages: Sequence[Message], speaker: Any) -> list[dict[str, Any]]:
        """Returns the chat as AutoGen would show it to this agent."""
        result = []
        for message in messages:
            sender = self._sender(message)
            role = "assistant" if sender is speaker else "user"
            result.append({"content": message.text, "role": role, "name": sender.name})
        return result

    def _sender(self, message: Message) -> Any:
        return self._agents.get(message.source, self._initiator)

    def _has_replies_left(self, agent: Any, messages: Sequence[Message]) -> bool:
        if agent.human_input_mode == "ALWAYS":
            return True
        name = _names.to_folkmoot(agent.name)
        replies = 0
        for message in messages:
            replies = 0 if message.turn == 0 else replies + (message.source == name)
        return bool(replies < agent.max_consecutive_auto_reply())
