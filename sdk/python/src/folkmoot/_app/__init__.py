"""The part of the package that runs teams in a program. `folkmoot` exports these names.

Each module imports only those before it here.

| Job | Modules |
|---|---|
| Plain values | `errors`, `values`, `workspace`, `models`, `results` |
| The host's process | `threads`, `binary`, `connection` |
| Calling the program's functions | `calls`, `functions` |
| Describing teams | `parts`, `description`, `agent` |
| Running teams and code | `host`, `loader`, `run`, `team`, `sandbox` |
"""

from folkmoot._app.agent import Agent
from folkmoot._app.errors import FolkmootError, HostError, NotFoundError, RunError, TeamError, UsageError
from folkmoot._app.functions import Tool
from folkmoot._app.host import Host, connect, default_host
from folkmoot._app.models import ModelCall, ModelMessage, ModelReply, ModelRequest
from folkmoot._app.parts import Edge, Model, Planner, Selector
from folkmoot._app.results import ChatMessage, Deny, Result, RunSummary
from folkmoot._app.run import Run
from folkmoot._app.sandbox import Execution, Sandbox
from folkmoot._app.team import Team, load

__all__ = [
    "Agent",
    "ChatMessage",
    "Deny",
    "Edge",
    "Execution",
    "FolkmootError",
    "Host",
    "HostError",
    "Model",
    "ModelCall",
    "ModelMessage",
    "ModelReply",
    "ModelRequest",
    "NotFoundError",
    "Planner",
    "Result",
    "Run",
    "RunError",
    "RunSummary",
    "Sandbox",
    "Selector",
    "Team",
    "TeamError",
    "Tool",
    "UsageError",
    "connect",
    "default_host",
    "load",
]
