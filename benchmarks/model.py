"""A scripted model behind the Chat Completions API, on loopback."""

import asyncio
import json
import re
from dataclasses import dataclass, field

REPLY_PREFIX = b"Reply #"


@dataclass
class Model:
    """Answers each request with a new text of `size` characters, once `chats` requests are waiting."""

    chats: int = 1
    size: int = 200
    calls_tool: bool = False
    """Whether it calls the tool `stock` before each text."""
    requests: int = 0
    bytes_received: int = 0
    most_replies_in_a_request: int = 0
    barrier: asyncio.Barrier = field(init=False)

    async def start(self) -> asyncio.Server:
        self.barrier = asyncio.Barrier(self.chats)
        return await asyncio.start_server(self.serve, "127.0.0.1", 0, backlog=4096)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while length := re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")):
                content_type, body = self.answer(await reader.readexactly(int(length[1])))
                await self.barrier.wait()
                head = (
                    f"HTTP/1.1 200 OK\r\ncontent-type: {content_type}\r\ncontent-length: {len(body)}\r\n\r\n"
                )
                writer.write((head + body).encode())
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    def answer(self, request: bytes) -> tuple[str, str]:
        """Returns the content type and the body of the response."""
        self.requests += 1
        self.bytes_received += len(request)
        self.most_replies_in_a_request = max(self.most_replies_in_a_request, request.count(REPLY_PREFIX))
        text = f"{REPLY_PREFIX.decode()}{self.requests} ".ljust(self.size, "x")
        message: dict[str, object] = {"role": "assistant", "content": text}
        finish_reason = "stop"
        if self.calls_tool and request.rfind(b'"tool_call_id"') <= request.rfind(REPLY_PREFIX):
            function = {"name": "stock", "arguments": '{"item": "tea"}'}
            call = {"id": f"call-{self.requests}", "type": "function", "function": function}
            message = {"role": "assistant", "content": None, "tool_calls": [call]}
            finish_reason = "tool_calls"
        is_stream = re.search(rb'"stream": ?true', request)
        reply = {
            "id": f"reply-{self.requests}",
            "object": "chat.completion.chunk" if is_stream else "chat.completion",
            "created": 0,
            "model": "gpt-4o-2024-08-06",
            "choices": [
                {"index": 0, "delta" if is_stream else "message": message, "finish_reason": finish_reason}
            ],
            "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
        }
        if is_stream:
            return "text/event-stream", f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n"
        return "application/json", json.dumps(reply)
