"""Run teams of agents in a Python program, and write their tools, selectors, agents and hooks.

A program builds a `Team` or calls `load`, and gives it plain functions. `Sandbox` runs code with no
team.

A plugin has any number of `@tool`s, and at most one `@selector`, `@agent` and `@hook`. Each stays a
plain function, so you can call it in a unit test, and `folkmoot.testing` provides the arguments.
In a plugin, records of the standard `logging` module go to the run's log.
"""

import sys
from typing import TYPE_CHECKING

from folkmoot._chat import Chat, Content, Image, Member, Message
from folkmoot._host import get_shared, set_shared, settings
from folkmoot._registry import agent, hook, selector, tool
from folkmoot._roles import (
    Answer,
    Block,
    Choice,
    End,
    Moment,
    Narrow,
    Point,
    Rewrite,
    Selection,
    ToolCall,
    ToolDefinition,
    ToolError,
    Turn,
    Verdict,
)

if TYPE_CHECKING:
    from folkmoot._app import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """Imports the part for programs when it is first used. It is slow to import, and no plugin has it."""
        if sys.platform != "wasi" and not name.startswith("_"):
            from importlib import import_module

            app = import_module("folkmoot._app")
            if name in app.__all__:
                return globals().setdefault(name, getattr(app, name))
            if name in ("autogen", "events", "stop"):
                return import_module(f"folkmoot.{name}")
        raise AttributeError(f"module 'folkmoot' has no attribute '{name}'")


__all__ = [
    "Answer",
    "Block",
    "Chat",
    "Choice",
    "Content",
    "End",
    "Image",
    "Member",
    "Message",
    "Moment",
    "Narrow",
    "Point",
    "Rewrite",
    "Selection",
    "ToolCall",
    "ToolDefinition",
    "ToolError",
    "Turn",
    "Verdict",
    "agent",
    "get_shared",
    "hook",
    "selector",
    "set_shared",
    "settings",
    "tool",
]
