"""Write Folkmoot tools, selectors and agents in Python.

A plugin has any number of `@tool`s, and at most one `@selector` and one `@agent`. Each stays a
plain function, so you can call it in a unit test, and `folkmoot.testing` provides the arguments.
Records of the standard `logging` module go to the run's log.
"""

from folkmoot._chat import Chat, Member, Message
from folkmoot._host import get_shared, set_shared, settings
from folkmoot._registry import agent, selector, tool
from folkmoot._roles import Choice, End, Narrow, Selection, ToolCall, ToolDefinition, ToolError, Turn

__all__ = [
    "Chat",
    "Choice",
    "End",
    "Member",
    "Message",
    "Narrow",
    "Selection",
    "ToolCall",
    "ToolDefinition",
    "ToolError",
    "Turn",
    "agent",
    "get_shared",
    "selector",
    "set_shared",
    "settings",
    "tool",
]
