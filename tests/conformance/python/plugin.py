"""The plugin that ../README.md specifies. It is run both built and as a `.py` file."""

import asyncio
import logging
import urllib.error
import urllib.request
from typing import Annotated

from folkmoot import (
    Answer,
    Block,
    Choice,
    Content,
    End,
    Image,
    Moment,
    Narrow,
    Rewrite,
    Selection,
    ToolCall,
    ToolError,
    Turn,
    Verdict,
    agent,
    get_shared,
    hook,
    selector,
    set_shared,
    settings,
    tool,
)


@tool
def echo(text: Annotated[str, "What to say back."], call: ToolCall) -> dict[str, object]:
    """Says who called."""
    if not text:
        raise ToolError("no text")
    run = {"user": call.user, "session": call.session}
    return {"text": text, "caller": call.caller, **run, "keyed": bool(call.idempotency_key)}


@tool
async def configured() -> dict[str, object]:
    """Returns the settings."""
    await asyncio.sleep(0.001)
    return settings()


@tool
def swap(key: str, value: int) -> dict[str, object]:
    """Sets a key of the shared state."""
    was = get_shared(key)
    set_shared(key, value)
    return {"was": was}


@tool
def report(text: str) -> str:
    """Logs at every level."""
    for level in (logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR):
        logging.log(level, text)
    return "logged"


@tool
def send(method: str, url: str, body: str) -> dict[str, object]:
    """Sends a request."""
    request = urllib.request.Request(url, body.encode() or None, {"x-question": "why"}, method=method)
    try:
        response = urllib.request.urlopen(request, timeout=20)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        answer = response.headers["x-answer"]
        return {"status": response.status, "answer": answer, "body": response.read().decode()}


@tool
def download(url: str) -> Content:
    """Fetches an image."""
    with urllib.request.urlopen(url) as response:
        return Content("downloaded", [Image.from_bytes(response.read(), response.headers["content-type"])])


@tool
def crash() -> str:
    """Fails as a bug would."""
    return explode([])


def explode(words: list[str]) -> str:
    return words[3]  # the line that fails


@selector
def choose(selection: Selection) -> Choice:
    chat = selection.chat
    calls = chat.get_state("calls", 0) + 1
    chat.set_state("calls", calls)
    last = chat.messages[-1]
    selection.explain(f"call {calls} after {last.source}")
    if last.turn == 0:
        return selection.candidates[-1]
    if last.turn == 1:
        question = Content("Who is next?", chat.messages[0].images)
        reply = selection.ask(question, instructions="Give a number.", transcript=False)
        return Narrow([chat.members[int(reply)].name])
    return End()


@agent
def speak(turn: Turn) -> Content:
    chat = turn.chat
    if chat.get_state("spoke"):
        raise ToolError("once is enough")
    chat.set_state("spoke", True)
    set_shared("note", [1])
    logging.info("%s/%s: %s has %s", chat.user, chat.session, turn.name, turn.tools[0].name)
    try:
        turn.call_tool("echo", {"text": ""})
    except ToolError as error:
        logging.warning(error)
    images = chat.messages[0].images
    reply = turn.ask([("user", "a"), ("assistant", "b"), ("user", Content("c", images))], tools=True)
    return Content(turn.call_tool("echo", {"text": reply}), images)


@hook("before_tool", "after_tool")
def guard(moment: Moment) -> Verdict:
    if moment.tool != "echo":
        return None
    text = moment.texts[0]
    if moment.point == "after_tool":
        return Rewrite([text.replace("secret", settings()["mask"])]) if "secret" in text else None
    if "please block" in text:
        return Block(f"blocked for {moment.member}")
    if "please answer" in text:
        return Answer(moment.chat.messages[0].text)
    if "please end" in text:
        return End("ended")
    if "please fail" in text:
        raise ToolError("the hook failed")
    return None
