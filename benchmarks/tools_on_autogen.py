"""Runs the chat with a tool and a selector on AutoGen. The arguments are URL TURNS CHATS."""

import asyncio
import sys
from collections.abc import Sequence

import httpx2
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.messages import BaseChatMessage
from autogen_agentchat.teams import SelectorGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient

URL, TURNS, CHATS = sys.argv[1:]
NAMES = ("ann", "bob", "cy")


def stock(item: str) -> int:
    """Counts an item."""
    return len(item)


def choose(messages: Sequence[BaseChatMessage]) -> str:
    return {"ann": "bob", "bob": "cy"}.get(messages[-1].source, "ann")


async def main() -> None:
    http = httpx2.AsyncClient(limits=httpx2.Limits(), timeout=None)
    model = OpenAIChatCompletionClient(
        model="gpt-4o-2024-08-06", base_url=URL, api_key="none", http_client=http
    )

    def team() -> SelectorGroupChat:
        agents = [
            AssistantAgent(
                name, model, system_message=f"You are {name}.", tools=[stock], reflect_on_tool_use=True
            )
            for name in NAMES
        ]
        return SelectorGroupChat(agents, model, selector_func=choose, max_turns=int(TURNS))

    await asyncio.gather(*(team().run(task="Talk.") for _ in range(int(CHATS))))


asyncio.run(main())
