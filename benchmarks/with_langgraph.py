"""Runs the benchmark's chat on LangGraph, with a checkpoint in SQLite after each turn.

The arguments are URL TURNS CHATS.
"""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from typing import Any

from langchain_core.messages import SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, MessagesState, StateGraph

URL, TURNS, CHATS = sys.argv[1:]
NAMES = ("ann", "bob", "cy")
MODEL = ChatOpenAI(model="gpt-4o-2024-08-06", base_url=URL, api_key="none")

State = dict[str, Any]


def agent(name: str) -> Callable[[State], Awaitable[State]]:
    async def speak(state: MessagesState) -> State:
        return {"messages": [await MODEL.ainvoke([SystemMessage(f"You are {name}."), *state["messages"]])]}

    return speak


def next_speaker(state: MessagesState) -> str:
    turns_taken = len(state["messages"]) - 1
    return str(END) if turns_taken == int(TURNS) else NAMES[turns_taken % len(NAMES)]


async def main() -> None:
    builder = StateGraph(MessagesState)
    builder.add_edge(START, NAMES[0])
    for name in NAMES:
        builder.add_node(name, agent(name))
        builder.add_conditional_edges(name, next_speaker)

    async with AsyncSqliteSaver.from_conn_string("runs.db") as checkpointer:
        graph = builder.compile(checkpointer=checkpointer)

        async def chat(number: int) -> None:
            config = {"configurable": {"thread_id": str(number)}, "recursion_limit": int(TURNS) + 2}
            # Folkmoot too stores each turn before it takes the next.
            await graph.ainvoke({"messages": [("user", "Talk.")]}, config, durability="sync")

        await asyncio.gather(*map(chat, range(int(CHATS))))


asyncio.run(main())
