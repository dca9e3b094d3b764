"""Runs the benchmark's chat on Microsoft Agent Framework. The arguments are URL TURNS CHATS."""

import asyncio
import sys

import httpx2
from agent_framework import Agent
from agent_framework.openai import OpenAIChatCompletionClient
from agent_framework.orchestrations import GroupChatBuilder, GroupChatState
from openai import AsyncOpenAI

URL, TURNS, CHATS = sys.argv[1:]
NAMES = ("ann", "bob", "cy")


def round_robin(state: GroupChatState) -> str:
    return NAMES[int(state.current_round) % len(NAMES)]


async def chat(client: OpenAIChatCompletionClient) -> None:
    agents = [Agent(client, name=name, instructions=f"You are {name}.") for name in NAMES]
    team = GroupChatBuilder(participants=agents, selection_func=round_robin, max_rounds=int(TURNS)).build()
    # The builder has no setting for this, and the default ends a chat after 50 turns.
    team._runner._max_iterations = 10 * int(TURNS)
    await team.run("Talk.")


async def main() -> None:
    connections = httpx2.AsyncClient(limits=httpx2.Limits(), timeout=None)
    api = AsyncOpenAI(base_url=URL, api_key="none", http_client=connections)
    client = OpenAIChatCompletionClient(model="scripted", async_client=api)
    await asyncio.gather(*(chat(client) for _ in range(int(CHATS))))


asyncio.run(main())
