"""Runs the chat with a tool and a selector on Folkmoot. The arguments are URL TURNS CHATS."""

import asyncio
import sys

from folkmoot import Agent, Model, Selection, Team

URL, TURNS, CHATS = sys.argv[1:]
NAMES = ("ann", "bob", "cy")


def stock(item: str) -> int:
    """Counts an item."""
    return len(item)


def choose(selection: Selection) -> str:
    return {"ann": "bob", "bob": "cy"}.get(selection.chat.messages[-1].source, "ann")


async def main() -> None:
    model = Model("openai/scripted", base_url=URL, stream=False)
    agents = [Agent(name, f"You are {name}.", tools=[stock]) for name in NAMES]
    team = Team(agents, model=model, selector=choose, max_turns=int(TURNS))
    await asyncio.gather(*(team.run("Talk.") for _ in range(int(CHATS))))


asyncio.run(main())
