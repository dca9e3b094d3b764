"""The chat, as an agent or a selector sees it."""

import base64
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

from folkmoot._schema import to_json


@dataclass(frozen=True)
class Image:
    """A PNG, JPEG, GIF or WebP image."""

    media_type: str
    data: str = field(repr=False)
    """The image in base64."""

    @classmethod
    def from_bytes(cls, data: bytes, media_type: str = "image/png") -> "Image":
        return cls(media_type, base64.b64encode(data).decode())

    def to_bytes(self) -> bytes:
        return base64.b64decode(self.data)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {self.media_type: self.data}


@dataclass(frozen=True)
class Content:
    """Text with images. A tool or an agent can return this, and a prompt can hold it."""

    text: str
    images: Sequence[Image] = ()

    def __post_init__(self) -> None:
        # Equality should not depend on whether a list or a tuple was given.
        object.__setattr__(self, "images", tuple(self.images))


@dataclass(frozen=True)
class Message:
    """The task, or what one member said in one turn."""

    source: str
    """The speaker's name, or `user` for the task."""
    text: str
    turn: int
    """The turn that produced the message, counted from 1. The task is turn 0."""
    images: Sequence[Image] = ()


class LazyMessages(Sequence[Message]):
    """A chat's messages, each fetched from the host when it is read."""

    def __init__(self, count: int, fetch: Callable[[int], Message]) -> None:
        self._count = count
        self._fetch = fetch

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> Message: ...
    @overload
    def __getitem__(self, index: slice) -> list[Message]: ...
    def __getitem__(self, index: int | slice) -> Message | list[Message]:
        if isinstance(index, slice):
            return [self._fetch(position) for position in range(self._count)[index]]
        return self._fetch(range(self._count)[index])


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
    user: str | None = None
    """Whom the run is for. No model can change this."""
    session: str | None = None
    """The id of the run's conversation."""

    def get_state(self, key: str, default: Any = None) -> Any:
        """Returns a value that this agent or selector stored earlier in the run, read back from JSON."""
        value = json.loads(self._read_state(key) or "null")
        return default if value is None else value

    def set_state(self, key: str, value: object) -> None:
        """Stores a value for later turns of this run. `None` removes the key."""
        self._write_state(key, to_json(value))
