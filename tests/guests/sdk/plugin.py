"""Uses every role and every feature of the SDK. plugin.ts and plugin.c do the same."""

import logging

from folkmoot import (
    Choice,
    End,
    Narrow,
    Selection,
    ToolCall,
    ToolError,
    Turn,
    agent,
    get_shared,
    selector,
    set_shared,
    settings,
    tool,
)


@tool
def echo(text: str, call: ToolCall) -> dict[str, object]:
    """Says who called."""
    if not text:
        raise ToolError("no text")
    context = {"settings": settings(), "shared": get_shared("note")}
    run = {"user": call.user, "session": call.session}
    return {"text": text, "caller": call.caller, **run, "keyed": bool(call.idempotency_key), **context}


@selector
def choose(selection: Selection) -> Choice:
    last = selection.chat.messages[-1]
    selection.explain(f"after {last.source}")
    if last.turn == 0:
        return selection.candidates[-1:]
    if last.turn == 1:
        reply = selection.ask("Who is next?", instructions="Give a number.")
        return Narrow([selection.chat.members[int(reply)].name])
    return End()


@agent
def speak(turn: Turn) -> str:
    if turn.chat.get_state("spoke"):
        raise ValueError("once is enough")
    turn.chat.set_state("spoke", True)
    set_shared("note", [1])
    logging.info("%s/%s: %s has %s", turn.chat.user, turn.chat.session, turn.name, turn.tools[0].name)
    try:
        turn.call_tool("echo", {"text": ""})
    except ToolError as error:
        logging.warning(error)
    answer = turn.ask([("user", "a"), ("assistant", "b"), ("user", "c")], tools=True)
    return turn.call_tool("echo", {"text": answer})
