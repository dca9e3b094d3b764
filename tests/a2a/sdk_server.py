"""An agent on the official SDK, which answers in the way that each message names.

It prints its URL, and then a line as each slow task starts or any task is cancelled.
"""

import asyncio
import socket

import uvicorn
from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, AgentInterface, AgentSkill, Message, Part
from starlette.applications import Starlette


class Clerk(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        if context.current_task is None:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)

        def saying(text: str) -> Message:
            return task.new_agent_message([Part(text=text)])

        async def stream(artifact: str, chunks: list[Part]) -> None:
            for index, chunk in enumerate(chunks):
                await task.add_artifact([chunk], artifact_id=artifact, append=index > 0)

        match context.get_user_input().split()[-1]:
            case "chunks":
                await task.start_work(saying("Adding it up."))
                await stream("total", [Part(text=text) for text in ("The to", "tal is 1", "250.")])
                await stream("due", [Part(text="It is due "), Part(text="today.")])
                await task.complete()
            case "file":
                table = "city\nZürich".encode()
                await stream("table", [Part(raw=table[:7], filename="cities.csv"), Part(raw=table[7:])])
                await task.complete(saying("One city matches."))
            case "twice":
                await task.add_artifact([Part(text="Paid.")])
                await task.complete(saying("Paid."))
            case "status":
                await task.start_work(saying("It is late."))
                await task.start_work(saying("It costs 5 more."))
                await task.complete()
            case "draft":
                await task.add_artifact([Part(text="Dear Ann")])
                await task.requires_input(saying("Shall I send it?"))
            case "send":
                await task.complete(saying("Sent."))
            case "ask":
                await task.requires_input(saying("Which one?"))
            case "fail":
                await task.add_artifact([Part(text="Page 1")])
                await task.failed(saying("Page 2 is missing."))
            case "slow":
                await task.start_work()
                print("working", flush=True)
                await asyncio.Event().wait()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()
        print("cancelled", flush=True)


listener = socket.create_server(("127.0.0.1", 0))
url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
# The SDK leaves every empty field out of a card, such as this skill's tags.
card = AgentCard(
    name="clerk",
    skills=[AgentSkill(id="invoices", name="Invoices")],
    supported_interfaces=[AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version="1.0")],
)
handler = DefaultRequestHandler(Clerk(), InMemoryTaskStore(), card)
app = Starlette(routes=create_agent_card_routes(card) + create_jsonrpc_routes(handler, "/"))
print(f"url {url} ready", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
