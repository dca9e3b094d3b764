"""Runs the benchmark's chat on AutoGen. The arguments are URL TURNS CHATS [shared]."""

import asyncio
import sys

import httpx2
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient

URL, TURNS, CHATS, *IS_SHARED = sys.argv[1:]


def client(**settings: object) -> OpenAIChatCompletionClient:
    return OpenAIChatCompletionClient(model="gpt-4o-2024-08-06", base_url=URL, api_key="none", **settings)


async def main() -> None:
    # By default each agent has its own client, as it does in a team that is loaded from JSON.
    shared = None
    if IS_SHARED:
        shared = client(http_client=httpx2.AsyncClient(limits=httpx2.Limits(), timeout=None))

    def team() -> RoundRobinGroupChat:
        agents = [
            AssistantAgent(name, shared or client(), system_message=f"You are {name}.")
            for name in ("ann", "bob", "cy")
        ]
        return RoundRobinGroupChat(agents, max_turns=int(TURNS))

    await asyncio.gather(*(team().run(task="Talk.") for _ in range(int(CHATS))))


asyncio.run(main())
