"""Stop conditions, for a team's `stop`. Join them with `|` and `&`.

    Team(agents, stop=stop.marker("APPROVED") | stop.tokens(60_000))

They are checked after each whole turn. Only `timeout` cuts a turn short.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from folkmoot._app.values import Duration, duration_text, names


@dataclass(frozen=True)
class Condition:
    """A stop condition."""

    table: dict[str, Any]
    """The condition as a team file writes it."""

    def __or__(self, other: "Condition") -> "Condition":
        """Holds when either holds."""
        return self._join("any", other)

    def __and__(self, other: "Condition") -> "Condition":
        """Holds when both have held, not necessarily in the same turn."""
        return self._join("all", other)

    def __bool__(self) -> bool:
        raise TypeError("join stop conditions with `|` and `&`, and not with `or` and `and`")

    def _join(self, key: str, other: "Condition") -> "Condition":
        return Condition({key: [*self.table.get(key, [self.table]), *other.table.get(key, [other.table])]})


def text(text: str, *, sources: str | Sequence[str] | None = None) -> Condition:
    """Holds when an agent's message contains the text. `sources` limits it to those agents."""
    return _from({"text": text}, sources)


def marker(text: str, *, sources: str | Sequence[str] | None = None) -> Condition:
    """Holds when the text is the whole last line of an agent's message."""
    return _from({"marker": text}, sources)


def messages(count: int) -> Condition:
    """Holds when the chat has this many messages, including the task."""
    return Condition({"messages": count})


def tokens(count: int) -> Condition:
    """Holds when model calls have used this many tokens."""
    return Condition({"tokens": count})


def input_tokens(count: int) -> Condition:
    """Holds when models have been sent this many tokens."""
    return Condition({"input_tokens": count})


def output_tokens(count: int) -> Condition:
    """Holds when models have written this many tokens."""
    return Condition({"output_tokens": count})


def cost(amount: float) -> Condition:
    """Holds when model calls have cost this much."""
    return Condition({"cost": amount})


def timeout(duration: Duration) -> Condition:
    """Holds when the run has lasted this long. A number is seconds."""
    return Condition({"timeout": duration_text(duration)})


def source(*agents: str) -> Condition:
    """Holds when one of these agents has spoken."""
    return Condition({"source": agents})


def reply(*agents: str) -> Condition:
    """Holds when one of these agents, or with no names any agent, has ended a turn with text."""
    return Condition({"reply": agents or True})


def handoff(receiver: str) -> Condition:
    """Holds when the chat has been handed to this receiver."""
    return Condition({"handoff": receiver})


def tool(name: str) -> Condition:
    """Holds when this tool has run without error."""
    return Condition({"tool": name})


def call(name: str) -> Condition:
    """Holds when this tool has been called, even if the call failed."""
    return Condition({"call": name})


def _from(table: dict[str, Any], sources: str | Sequence[str] | None) -> Condition:
    return Condition(table if sources is None else {**table, "from": names(sources)})
