"""A Chat Completions server whose replies the test writes word by word, so that nothing is timed."""

import contextlib
import json
import queue
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from server import PATIENCE_SECONDS


class Reply:
    """The reply to one request. It stays open until it is finished or broken off."""

    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request
        self._choices: queue.Queue[dict[str, object] | None] = queue.Queue()

    def say(self, text: str) -> None:
        self._choices.put({"delta": {"content": text}})

    def finish(self, text: str = "") -> None:
        self._choices.put({"delta": {"content": text}, "finish_reason": "stop"})
        self.break_off()

    def call(self, tool: str, **arguments: object) -> None:
        call = {"index": 0, "id": "call", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        self._choices.put({"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"})
        self.break_off()

    def break_off(self) -> None:
        self._choices.put(None)

    def frames(self) -> Iterator[bytes]:
        while choice := self._choices.get():
            yield f"data: {json.dumps({'choices': [{'index': 0} | choice]})}\n\n".encode()
            if "finish_reason" in choice:
                yield b"data: [DONE]\n\n"


class Model(ThreadingHTTPServer):
    """It knows one model, called `known`."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.replies: queue.Queue[Reply] = queue.Queue()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def table(self, name: str = "known") -> str:
        """Returns the line of a team file that names this server."""
        url = f"http://127.0.0.1:{self.server_port}/v1"
        keys = f"provider = 'openai', model = '{name}', base_url = '{url}', api_key = 'unused-key'"
        return f"models.default = {{ {keys} }}"

    def next_reply(self) -> Reply:
        return self.replies.get(timeout=PATIENCE_SECONDS)


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        is_known = request["model"] == "known"
        self.send_response(200 if is_known else 404)
        self.send_header("content-type", "text/event-stream" if is_known else "application/json")
        self.end_headers()
        if not is_known:
            self.wfile.write(b'{"error": {"message": "There is no such model."}}')
            return
        reply = Reply(request)
        self.server.replies.put(reply)
        # A run that is cancelled closes its connection.
        with contextlib.suppress(ConnectionError):
            for frame in reply.frames():
                self.wfile.write(frame)

    def log_message(self, format: str, *arguments: object) -> None:
        pass
