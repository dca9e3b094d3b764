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
    """The turn that it ended, counted from 1. The task is turn 0."""


@dataclass(frozen=True)
class Member:
    """One of the team."""

    name: str
    description: str


@dataclass(frozen=True)
class Chat:
    """The chat so far, and what this plugin keeps between its turns."""

    members: Sequence[Member]
    """The team, in order."""
    messages: Sequence[Message]
    """The task first, so never empty. Each is fetched when it is reached."""
    _get: Callable[[str], str | None]
    _set: Callable[[str, str], None]

    def get_state(self, key: str, default: Any = None) -> Any:
        """A value that this agent or selector kept earlier in the run, as JSON gives it back."""
        value = json.loads(self._get(key) or "null")
        return default if value is None else value

    def set_state(self, key: str, value: object) -> None:
        """Keeps a value for later turns of this run. `None` forgets it."""
        self._set(key, to_json(value))
