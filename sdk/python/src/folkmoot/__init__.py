"""Write Folkmoot tools, selectors, agents and hooks in Python.

A plugin has any number of `@tool`s, and at most one `@selector`, `@agent` and `@hook`. Each stays a
plain function, so you can call it in a unit test, and `folkmoot.testing` provides the arguments.
Records of the standard `logging` module go to the run's log.
"""

from folkmoot._chat import Chat, Member, Message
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

__all__ = [
    "Answer",
    "Block",
    "Chat",
    "Choice",
    "End",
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
