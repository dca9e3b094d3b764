"""Calls teams with the official MCP SDK, at the server at argv[1], with a token and its folder of teams."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

URL, TOKEN, FOLDER = sys.argv[1:]
HEADERS = {"Authorization": f"Bearer {TOKEN}"}
TASK = {"task": "Begin."}


@asynccontextmanager
async def connect(mode: str, **options: Any) -> AsyncIterator[Client]:
    async with (
        httpx2.AsyncClient(headers=HEADERS, timeout=120) as http,
        Client(streamable_http_client(f"{URL}/mcp", http_client=http), mode=mode, **options) as client,
    ):
        yield client


async def stored(path: str) -> Any:
    async with httpx2.AsyncClient(headers=HEADERS) as http:
        return await http.get(f"{URL}/v1/runs{path}")


def text(result: Any) -> str:
    return str(result.content[0].text)


async def answers_and_progress(mode: str) -> None:
    progress = []

    async def on_progress(number: float, total: float | None, message: str | None) -> None:
        progress.append(message)

    async with connect(mode) as client:
        result = await client.call_tool("judge", TASK, progress_callback=on_progress)
        assert result.structured_content == {"score": 4}, result
        assert progress == ["Turn 1: ann"], progress
        assert (await client.call_tool("broken", TASK)).is_error


async def elicitation(mode: str) -> None:
    replies: list[ElicitResult] = []
    asked = []

    async def on_elicitation(context: object, request: Any) -> ElicitResult:
        asked.append(request.message)
        return replies.pop(0)

    async with connect(mode, elicitation_callback=on_elicitation) as client:
        replies += [ElicitResult(action="accept", content={"answer": "Oslo"})]
        result = await client.call_tool("asking", TASK)
        assert text(result) == "Done." and asked[0].startswith("ann: Where to?"), (result, asked)
        assert "Oslo" in (await stored(f"/{result.meta['folkmoot/run']}/events")).text

        for reply, kind in [
            (ElicitResult(action="accept", content={"approve": True}), "approve"),
            (ElicitResult(action="accept", content={"approve": False}), "deny"),
            (ElicitResult(action="decline"), "deny"),
        ]:
            replies += [reply]
            result = await client.call_tool("team", TASK)
            assert text(result) == "Booked.", result
            assert f'"kind":"{kind}"' in (await stored(f"/{result.meta['folkmoot/run']}/events")).text

        replies += [ElicitResult(action="accept"), ElicitResult(action="accept", content={"cups": 2})]
        result = await client.call_tool("forms", TASK)
        assert result.structured_content == {"action": "accept", "content": {"cups": 2}}, result

        # Neither a dismissed form nor an empty one approves anything.
        for reply in [ElicitResult(action="cancel"), ElicitResult(action="accept", content={})]:
            replies += [reply]
            result = await client.call_tool("team", TASK)
            assert result.is_error and "Only a person" in text(result), result


async def cancellation(mode: str) -> None:
    has_begun = asyncio.Event()

    async def on_progress(number: float, total: float | None, message: str | None) -> None:
        has_begun.set()

    async with connect(mode) as client:
        arguments = {**TASK, "session": mode}
        call = asyncio.create_task(client.call_tool("endless", arguments, progress_callback=on_progress))
        await has_begun.wait()
        call.cancel()
        while (await stored(f"?session={mode}")).json()["runs"][0]["status"] != "cancelled":
            await asyncio.sleep(0.05)


async def changes(mode: str) -> None:
    changed = asyncio.Event()
    file = Path(FOLDER, f"{mode}.toml")
    team = f"name = '{mode}'\nagents = [{{ name = 'me', kind = 'human' }}]"

    async def on_message(message: object) -> None:
        if getattr(message, "method", None) == "notifications/tools/list_changed":
            changed.set()

    async with connect(mode, message_handler=on_message) as client:
        if mode == "legacy":
            file.write_text(team)
            await changed.wait()
        else:
            async with client.listen(tools_list_changed=True) as notifications:
                file.write_text(team)
                await anext(aiter(notifications))
        assert mode in [tool.name for tool in (await client.list_tools()).tools]


async def main() -> None:
    for mode in ["legacy", "auto"]:
        for check in [answers_and_progress, elicitation, cancellation, changes]:
            print(mode, check.__name__, flush=True)
            await asyncio.wait_for(check(mode), 120)


asyncio.run(main())
