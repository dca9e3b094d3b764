"""Write Folkmoot tools, selectors and agents in Python.

A plugin has any number of `@tool`s, and at most one `@selector` and one `@agent`. Each stays a
plain function, so it can be tested natively; `folkmoot.testing` makes the arguments. Whatever goes
to the standard `logging` module goes to the run's log.
"""

from folkmoot._chat import Chat, Member, Message
from folkmoot._registry import agent, get_shared, selector, set_shared, settings, tool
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
