"""Scripted models for the tests: as a function, and as a server of OpenAI's API on loopback."""

import json
import subprocess
import sys
import textwrap
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from folkmoot import ModelCall, ModelReply

ROOT = Path(__file__).parents[2]


class Scripted:
    """Gives each agent its replies in order, and then numbered ones. A selector's are under `selector`."""

    __name__ = "scripted"

    def __init__(self, **replies):
        self.replies = replies
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        agent = request.agent or "selector"
        count = len(self.requests_of(agent))
        replies = self.replies.get(agent, [])
        return replies[count - 1] if count <= len(replies) else f"{agent} {count}"

    def requests_of(self, agent):
        return [request for request in self.requests if (request.agent or "selector") == agent]


def calls(name, /, **arguments):
    return ModelReply(calls=[ModelCall(name, arguments)])


def said(result):
    return [(message.source, message.text) for message in result.messages[1:]]


def speakers(result):
    return [source for source, _ in said(result)]


def of_type(result, kind):
    return [event for event in result.events if event.type == kind]


class ScriptedServer(ThreadingHTTPServer):
    """`replies` has a list for each model's name. A reply is text, or a tool's name and its arguments."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.replies = {}
        self.choose_reply = lambda request: None
        self.requests = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def requests_of(self, model):
        return [request for request in self.requests if request["model"] == model]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({**request, "headers": {k.lower(): v for k, v in self.headers.items()}})
        model = request["model"]
        replies = self.server.replies.get(model)
        reply = replies.pop(0) if replies else self.server.choose_reply(request)
        reply = reply or f"{model} {len(self.server.requests_of(model))}"
        message = {"role": "assistant", "content": reply}
        if not isinstance(reply, str):
            function = {"name": reply[0], "arguments": json.dumps(reply[1])}
            message |= {
                "content": None,
                "tool_calls": [{"id": "c1", "type": "function", "function": function}],
            }
        finish = "stop" if isinstance(reply, str) else "tool_calls"
        body = {
            "id": "r",
            "object": "chat.completion",
            "created": 0,
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


def start_program(source, *arguments, **options):
    Path("program.py").write_text(textwrap.dedent(source))
    command = [sys.executable, "program.py", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def run_program(source, *arguments):
    program = start_program(source, *arguments)
    output, errors = program.communicate(timeout=600)
    assert program.returncode == 0, errors
    return output


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)
