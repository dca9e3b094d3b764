"""Runs a live AutoGen team on Folkmoot, and gives AutoGen's own teams the sandbox."""

from typing import TYPE_CHECKING, Any

from folkmoot._app import Host, Team

if TYPE_CHECKING:
    from folkmoot.autogen._executor import SandboxExecutor

__all__ = ["SandboxExecutor", "convert"]


def convert(team: Any, *, name: str | None = None, host: Host | None = None) -> Team:
    """Makes a Folkmoot team of an AutoGen team. Nothing in AutoGen is changed.

    What Folkmoot has a counterpart for runs natively. Your own functions, tools, agents, conditions,
    memories and model clients stay the objects that they are, and are called in your program.

    Args:
        team: A team or an agent of AutoGen 0.4 to 0.7, or a `GroupChat` or `GroupChatManager` of 0.2.
        name: Sessions and memories belong to a team's name. The default is AutoGen's, or the agents'.
        host: The default is `folkmoot.default_host`.

    Raises:
        TeamError: If the team is of a kind that Folkmoot lacks, or is invalid here.
    """
    # The two generations are different packages, and a program may have only one of them.
    if any(kind.__module__.startswith("autogen.") for kind in type(team).__mro__):
        from folkmoot.autogen import _group_chat

        return _group_chat.convert(team, name, host)
    from folkmoot.autogen import _team

    return _team.convert(team, name, host)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name != "SandboxExecutor":
            raise AttributeError(f"module 'folkmoot.autogen' has no attribute '{name}'")
        from folkmoot.autogen._executor import SandboxExecutor

        return SandboxExecutor
