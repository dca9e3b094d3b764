"""A shop's support desk. Start it with `uvicorn app:app`, and open /docs.

A refund waits for a person's approval, however long that takes and however often the app restarts.
"""

import json
import os
from collections.abc import AsyncIterator
from pathlib import Path

import folkmoot
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, StreamingResponse
from folkmoot import Agent, Result, Team
from pydantic import BaseModel

# The default replies are scripted. For a real model, set MODEL to a name such as openai/gpt-6-luna.
MODEL = os.environ.get("MODEL", f"scripted/{Path(__file__).with_name('script.toml')}")
ORDERS = {"A-7": {"item": "teapot", "price": 30, "is_refunded": False}}


async def find_order(order: str) -> object:
    """Looks an order up by its number."""
    if order not in ORDERS:
        raise folkmoot.ToolError("There is no such order.")
    return ORDERS[order]


async def refund(order: str) -> str:
    """Pays an order's price back."""
    ORDERS[order]["is_refunded"] = True
    return "Refunded."


clerk = Agent("Clerk", "Help the customer with their order.", tools=[find_order, refund], approve=[refund])
team = Team([clerk], name="support", model=MODEL, max_turns=1)
app = FastAPI()


class Question(BaseModel):
    text: str
    conversation: str | None = None


class Decision(BaseModel):
    approve: bool


class Reply(BaseModel):
    run: str
    answer: str | None
    needs_approval: bool


def reply(result: Result) -> Reply:
    return Reply(run=result.id, answer=result.answer, needs_approval=bool(result.questions))


@app.post("/questions")
async def ask(question: Question) -> Reply:
    return reply(await team.run(question.text, session=question.conversation))


@app.post("/questions/stream")
async def ask_and_stream(question: Question) -> StreamingResponse:
    """Sends the run's events as they happen. If the caller goes away, the run is cancelled."""

    async def events() -> AsyncIterator[str]:
        async for event in team.stream(question.text, session=question.conversation):
            yield f"data: {json.dumps(event.to_dict())}\n\n"

    return StreamingResponse(events(), media_type="text/event-stream")


@app.post("/runs/{run}/decision")
async def decide(run: str, decision: Decision) -> Reply:
    return reply(await team.resume(run, answer=decision.approve))


@app.exception_handler(folkmoot.NotFoundError)
@app.exception_handler(folkmoot.UsageError)
async def refuse(request: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 404 if isinstance(error, folkmoot.NotFoundError) else 409)
