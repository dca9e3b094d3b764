"""Runs the official A2A client against the server at argv[1]."""

import asyncio
import sys
import uuid
from collections.abc import Awaitable
from typing import Any

import httpx
from a2a.client import Client, ClientConfig, create_client
from a2a.types import CancelTaskRequest, GetTaskRequest, Message, Part, Role, SendMessageRequest, TaskState
from a2a.utils.errors import TaskNotCancelableError, TaskNotFoundError


async def connect(team: str, streaming: bool) -> Client:
    http = httpx.AsyncClient(headers={"Authorization": f"Bearer {sys.argv[2]}"}, timeout=60)
    return await create_client(
        f"{sys.argv[1]}/a2a/{team}", ClientConfig(httpx_client=http, streaming=streaming)
    )


async def send(client: Client, text: str, **fields: Any) -> list[Any]:
    message = Message(message_id=uuid.uuid4().hex, role=Role.ROLE_USER, parts=[Part(text=text)], **fields)
    return [event async for event in client.send_message(SendMessageRequest(message=message))]


async def raises(error: type[Exception], call: Awaitable[object]) -> bool:
    try:
        await call
    except error:
        return True
    return False


async def main() -> None:
    echo = await connect("echo", streaming=True)
    events = await send(echo, "Hi.")
    assert events[-2].artifact_update.artifact.parts[0].text == "Hello."
    assert events[-1].status_update.status.state == TaskState.TASK_STATE_COMPLETED
    done = await echo.get_task(GetTaskRequest(id=events[0].task.id))
    assert [message.parts[0].text for message in done.history] == ["Hi.", "Hello."]
    assert await raises(TaskNotCancelableError, echo.cancel_task(CancelTaskRequest(id=done.id)))

    team = await connect("team", streaming=False)
    assert await raises(TaskNotFoundError, team.get_task(GetTaskRequest(id=done.id)))
    first, second = [(await send(team, "Book it."))[-1].task for _ in range(2)]
    assert first.status.state == TaskState.TASK_STATE_INPUT_REQUIRED
    answered = (await send(team, "approve", task_id=first.id, context_id=first.context_id))[-1].task
    assert answered.artifacts[0].parts[0].text == "Booked."
    cancelled = await team.cancel_task(CancelTaskRequest(id=second.id))
    assert cancelled.status.state == TaskState.TASK_STATE_CANCELED

    failed = (await send(await connect("broken", streaming=False), "Hi."))[-1].task
    assert failed.status.state == TaskState.TASK_STATE_FAILED


asyncio.run(main())
