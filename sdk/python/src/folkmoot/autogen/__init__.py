"""Runs a live AutoGen team on Folkmoot, and gives AutoGen's own teams the sandbox."""

from typing import TYPE_CHECKING, Any

from folkmoot._app import Host, Team

if TYPE_CHECKING:
    from folkmoot.autogen._executor import SandboxExecutor

__all__ = ["SandboxExecutor", "convert"]


def convert(
    team: Any,
    *,
    name: str | None = None,
    initiator: Any = None,
    timeout: float = 600,
    host: Host | None = None,
) -> Team:
    """Makes a Folkmoot team of an AutoGen team. Nothing in AutoGen is changed.

    What Folkmoot has a counterpart for runs natively. Your own functions, tools, agents, conditions,
    memories and model clients stay the objects that they are, and are called in your program.

    Args:
        team: A team or an agent of AutoGen 0.4 to 0.7, or a `GroupChat` or `GroupChatManager` of 0.2.
        name: Sessions and memories belong to a team's name. The default is AutoGen's, or the agents'.
        initiator: For 0.2, the agent on which you would call `initiate_chat`. The task counts as its
            message. The default is the first `UserProxyAgent`, or else the first agent.
        timeout: How many seconds one call of one of your objects may take.
        host: The default is `folkmoot.default_host`.

    Raises:
        TeamError: If the team is of a kind that Folkmoot lacks, or is invalid here.
    """
    # The two generations are different packages, and a program may have only one of them.
    if any(kind.__module__.startswith("autogen.") for kind in type(team).__mro__):
        from folkmoot.autogen import _group_chat

        return _group_chat.convert(team, name, initiator, timeout, host)
    from folkmoot.autogen import _team

    return _team.convert(team, name, timeout, host)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name != "SandboxExecutor":
            raise AttributeError(f"module 'folkmoot.autogen' has no attribute '{name}'")
        from folkmoot.autogen._executor import SandboxExecutor

        return SandboxExecutor
