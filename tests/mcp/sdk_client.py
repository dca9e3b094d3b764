"""A client on the official SDK. Its arguments are the folkmoot binary and a handshake mode."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters


async def main(binary: str, mode: str) -> None:
    changed = asyncio.Event()

    async def on_message(message: object) -> None:
        if getattr(message, "method", None) == "notifications/tools/list_changed":
            changed.set()

    settings = {name: value for name, value in os.environ.items() if name.startswith("FOLKMOOT_")}
    server = StdioServerParameters(command=binary, args=["mcp", "--plugins", "plugins"], env=settings)
    async with Client(server, mode=mode, message_handler=on_message) as client:
        print(client.protocol_version)
        print("add" in [tool.name for tool in (await client.list_tools()).tools])
        print((await client.call_tool("add", {"a": 2, "b": 3})).content[0].text)
        print((await client.call_tool("obey", {"order": "fail"})).is_error)
        if mode == "legacy":
            os.remove("plugins/probe.wasm")
            await changed.wait()
        else:
            async with client.listen(tools_list_changed=True) as changes:
                os.remove("plugins/probe.wasm")
                await anext(aiter(changes))
        print((await client.list_tools()).tools)


asyncio.run(asyncio.wait_for(main(*sys.argv[1:]), 300))
