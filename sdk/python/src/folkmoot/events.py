"""The events of a run, as `Team.stream` gives them.

Each class has the fields that `folkmoot run --json` prints. Tell events apart by `type`, or with
`isinstance` or `match`.
"""

import base64
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args

from folkmoot._chat import Image as Image


@dataclass(frozen=True)
class Pdf:
    """A PDF that was attached."""

    name: str
    data: str = field(repr=False)
    """The file in base64."""

    def to_bytes(self) -> bytes:
        return base64.b64decode(self.data)


@dataclass(frozen=True)
class Usage:
    """The tokens of one model call, or of a whole run."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    estimated: bool = False
    cost: float | None = None


@dataclass(frozen=True)
class Stop:
    """Why a run stopped."""

    kind: str
    """A word such as `text`, `turns`, `complete` or `waiting`."""
    detail: str


@dataclass(kw_only=True)
class _Event:
    def to_dict(self) -> dict[str, Any]:
        """Returns the event as values that `json.dumps` can write."""
        return dataclasses.asdict(self)


@dataclass(kw_only=True)
class RunStarted(_Event):
    """This is always the first event."""

    type: Literal["run_started"] = "run_started"
    run: str
    team: str
    models: Sequence[str]
    workspace: str | None = None


@dataclass(kw_only=True)
class SpeakerSelected(_Event):
    """A turn begins."""

    type: Literal["speaker_selected"] = "speaker_selected"
    turn: int
    speakers: Sequence[str]
    by: str
    reason: str | None = None
    fallback: bool
    within: Sequence[str] = ()


@dataclass(kw_only=True)
class TextDelta(_Event):
    """A fragment of a reply has arrived."""

    type: Literal["text_delta"] = "text_delta"
    source: str
    text: str
    offset: int = 0
    """How many bytes of the reply came before it, in UTF-8."""
    is_answer: bool = False
    """Whether the reply so far is known to be the start of the run's answer."""
    within: Sequence[str] = ()


@dataclass(kw_only=True)
class ModelRetry(_Event):
    """A model call has failed, and will be sent again. Discard its fragments."""

    type: Literal["model_retry"] = "model_retry"
    source: str | None = None
    attempt: int
    delay_ms: int
    reason: str
    within: Sequence[str] = ()


@dataclass(kw_only=True)
class ModelReply(_Event):
    """A model call has finished."""

    type: Literal["model_reply"] = "model_reply"
    source: str | None = None
    model: str
    remark: str | None = None
    usage: Usage
    duration_ms: int
    step: str
    within: Sequence[str] = ()


@dataclass(kw_only=True)
class ToolCall(_Event):
    """An agent calls a tool."""

    type: Literal["tool_call"] = "tool_call"
    source: str
    id: str
    name: str
    arguments: Any
    parent: str | None = None
    attempt: int
    refused: bool = False
    within: Sequence[str] = ()


@dataclass(kw_only=True)
class ToolResult(_Event):
    """The tool call with this `id` has ended."""

    type: Literal["tool_result"] = "tool_result"
    source: str
    id: str
    name: str
    content: str
    images: Sequence[Image] = ()
    is_error: bool
    files: Sequence[str] = ()
    duration_ms: int


@dataclass(kw_only=True)
class Question(_Event):
    """A person is asked for a message, the next speaker, an approval, or what a tool needs."""

    type: Literal["question"] = "question"
    id: str
    source: str | None = None
    kind: Literal["message", "speaker", "approval", "form", "link", "sign_in"]
    candidates: Sequence[str] = ()
    tool: str | None = None
    arguments: Any = None
    message: str | None = None
    schema: Any = None
    url: str | None = None
    server: str | None = None


@dataclass(kw_only=True)
class Answer(_Event):
    """The person has answered."""

    type: Literal["answer"] = "answer"
    id: str
    kind: Literal["text", "approve", "deny"]
    content: str | None = None


@dataclass(kw_only=True)
class Log(_Event):
    """A plugin has logged a line, or Folkmoot has a warning."""

    type: Literal["log"] = "log"
    source: str | None = None
    level: Literal["debug", "info", "warn", "error"]
    text: str


@dataclass(kw_only=True)
class Hook(_Event):
    """A hook has stepped in."""

    type: Literal["hook"] = "hook"
    source: str | None = None
    hook: str
    point: str
    action: Literal["rewrite", "answer", "block", "end"]
    reason: str | None = None


@dataclass(kw_only=True)
class Message(_Event):
    """The task, or the message that ends a speaker's turn."""

    type: Literal["message"] = "message"
    source: str
    content: str
    images: Sequence[Image] = ()
    pdfs: Sequence[Pdf] = ()
    turn: int
    handoff: str | None = None
    within: Sequence[str] = ()


@dataclass(kw_only=True)
class RunFinished(_Event):
    """This is always the last event."""

    type: Literal["run_finished"] = "run_finished"
    stop: Stop
    usage: Usage
    turns: int


Event: TypeAlias = (
    RunStarted
    | SpeakerSelected
    | TextDelta
    | ModelRetry
    | ModelReply
    | ToolCall
    | ToolResult
    | Question
    | Answer
    | Log
    | Hook
    | Message
    | RunFinished
)

_CLASSES: dict[str, Any] = {kind.type: kind for kind in get_args(Event)}


def from_dict(fields: Mapping[str, Any]) -> Event | None:
    """Reads an event's JSON. Returns `None` for a type that only a later release knows."""
    kind = _CLASSES.get(fields["type"])
    event: Event | None = _build(kind, fields) if kind else None
    return event


def _build(kind: Any, fields: Mapping[str, Any]) -> Any:
    names = kind.__dataclass_fields__
    known = {}
    for name, value in fields.items():
        if name in names:
            known[name] = _CONVERTERS[name](value) if name in _CONVERTERS and value is not None else value
    return kind(**known)


def _text(content: Any) -> Any:
    """With images, a remark or an answer is an object."""
    return content if isinstance(content, str) else content["text"]


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "content": _text,
    "images": lambda images: [_build(Image, image) for image in images],
    "pdfs": lambda pdfs: [_build(Pdf, pdf) for pdf in pdfs],
    "remark": _text,
    "stop": lambda stop: _build(Stop, stop),
    "usage": lambda usage: _build(Usage, usage),
}
