"""What a run has produced, and the answers that a waiting run takes."""

import datetime
import html
import json
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from folkmoot import events
from folkmoot._chat import Message
from folkmoot.events import Event, Image, Question, Stop, Usage


@dataclass(frozen=True)
class ChatMessage(Message):
    """A message as a program gets it. It has more than a plugin's does."""

    handoff: str | None = None
    """Whom its speaker handed the chat to."""
    within: Sequence[str] = ()
    """In a result, the agents that lead to the inner team in which it was said."""


@dataclass(frozen=True)
class Deny:
    """Refuses a tool call, and tells the model why."""

    reason: str = ""


Reply: TypeAlias = bool | str | Deny
"""An answer to a question: `True`, `False` or `Deny` for an approval, and otherwise text."""
OnQuestion: TypeAlias = Callable[[Question], Reply | Awaitable[Reply | None] | None]
"""With `None`, the run stops and waits to be resumed."""


@dataclass(frozen=True)
class RunSummary:
    """One line of a list of stored runs."""

    id: str
    team: str
    user: str | None
    task: str
    """The first 500 characters of the task."""
    started: datetime.datetime
    status: str
    """`running`, `interrupted`, `overtaken`, or the kind of the run's stop."""


@dataclass(frozen=True)
class Result:
    """A run that has stopped. In a notebook it shows its chat and its charts."""

    id: str
    answer: str | None
    """The last message that says more than a stop word."""
    stop: Stop
    usage: Usage
    turns: int
    messages: Sequence[ChatMessage] = field(repr=False)
    """The run's messages, starting with the task."""
    events: Sequence[Event] = field(repr=False)
    """All the run's events, except for fragments of text."""
    questions: Sequence[Question] = field(repr=False)
    """The questions that the run waits for a person to answer."""
    output: Any = field(default=None, repr=False)
    """The last message of an agent that has an `output` type, as that type."""

    @property
    def files(self) -> list[str]:
        """The paths that the run's code has written. `Host.read_file` reads one."""
        results = (event for event in self.events if event.type == "tool_result")
        return list(dict.fromkeys(path for result in results for path in result.files))

    @property
    def images(self) -> list[Image]:
        """The images in the results of tools, such as the charts that the run's code has drawn."""
        return [image for event in self.events if event.type == "tool_result" for image in event.images]

    def _repr_html_(self) -> str:
        ending = _escape(f"Stopped ({self.stop.kind}): {self.stop.detail} · run {self.id}")
        body = "".join(map(_event_html, self.events))
        # The classes keep MathJax from reading a model's dollar signs as formulas.
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}<p style="opacity: 0.7">{ending}</p></div>'


def decode_events(encoded: Iterable[Mapping[str, Any]]) -> list[Event]:
    return [event for event in map(events.from_dict, encoded) if event]


def decode_result(story: Sequence[Event], end: Mapping[str, Any]) -> Result:
    """`story` has all the run's events, and `end` is the host's response."""
    started = story[0]
    finished = story[-1]
    assert started.type == "run_started" and finished.type == "run_finished"
    messages = [
        ChatMessage(event.source, event.content, event.turn, event.images, event.handoff, event.within)
        for event in story
        if event.type == "message"
    ]
    questions = [decode_question(question) for question in end["questions"]]
    return Result(
        started.run, end["answer"], finished.stop, finished.usage, finished.turns, messages, story, questions
    )


def decode_question(fields: Mapping[str, Any]) -> Question:
    question = events.from_dict({**fields, "type": "question"})
    assert isinstance(question, Question)
    return question


def encode_reply(reply: object) -> dict[str, str]:
    match reply:
        case True:
            return {"kind": "approve"}
        case False:
            return {"kind": "deny", "content": ""}
        case Deny(reason):
            return {"kind": "deny", "content": reason}
        case str():
            return {"kind": "text", "content": reply}
        case _:
            raise TypeError(f"an answer is True, False, Deny() or a string, not a {type(reply).__name__}")


def images_html(images: Iterable[Image]) -> str:
    urls = (f"data:{image.media_type};base64,{image.data}" for image in images)
    return "".join(
        f'<img src="{_escape(url)}" alt="" style="display: block; max-width: 100%">' for url in urls
    )


def text_html(text: str) -> str:
    return f'<pre style="white-space: pre-wrap; margin: 0">{_escape(text)}</pre>'


def _event_html(event: Event) -> str:
    match event:
        case events.Message(source=source, content=text, images=images, within=within):
            speaker = _escape(" / ".join([*within, source]))
            body = f'<div style="white-space: pre-wrap">{_escape(text)}</div>{images_html(images)}'
            return f'<div style="margin: 0.8em 0"><b>{speaker}</b>{body}</div>'
        case events.ToolCall(source=source, name=name, arguments=arguments):
            is_code = isinstance(arguments, dict) and list(arguments) == ["code"]
            shown = str(arguments["code"]) if is_code else json.dumps(arguments, ensure_ascii=False, indent=2)
            return _details(f"{source} calls {name}", shown)
        case events.ToolResult(name=name, content=text, images=images, is_error=is_error):
            return _details(f"{name} {'failed' if is_error else 'returned'}", text) + images_html(images)
        case _:
            return ""


def _details(summary: str, text: str) -> str:
    return f'<details><summary style="opacity: 0.7">{_escape(summary)}</summary>{text_html(text)}</details>'


def _escape(text: str) -> str:
    return html.escape(text, quote=True)
