"""The chat, as an agent or a selector sees it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from folkmoot._schema import to_json


@dataclass(frozen=True)
class Message:
    """The task, or what one member said in one turn."""

    source: str
    """The speaker's name, or `user` for the task."""
    text: str
    turn: int
    """The turn that produced the message, counted from 1. The task is turn 0."""


@dataclass(frozen=True)
class Member:
    """A member of the team."""

    name: str
    description: str


@dataclass(frozen=True)
class Chat:
    """The chat so far, and the state that this plugin keeps between its turns."""

    members: Sequence[Member]
    """The members of the team, in order."""
    messages: Sequence[Message]
    """The messages, starting with the task. Each is fetched from the host only when you read it."""
    _read_state: Callable[[str], str | None]
    _write_state: Callable[[str, str], None]

    def get_state(self, key: str, default: Any = None) -> Any:
        """Returns a value that this agent or selector stored earlier in the run, read back from JSON."""
        value = json.loads(self._read_state(key) or "null")
        return default if value is None else value

    def set_state(self, key: str, value: object) -> None:
        """Stores a value for later turns of this run. `None` removes the key."""
        self._write_state(key, to_json(value))
