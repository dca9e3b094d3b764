"""A server whose one tool, `ask`, sends its arguments back as an elicitation, and returns the reply."""

import json
import sys
from typing import Any


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


for line in sys.stdin:
    match json.loads(line):
        case {"method": "initialize", "id": number}:
            hello = {"protocolVersion": "2025-11-25", "serverInfo": {"name": "forms", "version": "1"}}
            send(id=number, result={**hello, "capabilities": {"tools": {}}})
        case {"method": "tools/list", "id": number}:
            schema = {"type": "object", "additionalProperties": True}
            send(id=number, result={"tools": [{"name": "ask", "inputSchema": schema}]})
        case {"method": "tools/call", "id": number, "params": {"arguments": arguments}}:
            # The elicitation has the id of its call, so its reply says which call to answer.
            send(id=number, method="elicitation/create", params=arguments)
        case {"result": reply, "id": number}:
            send(id=number, result={"content": [{"type": "text", "text": json.dumps(reply)}]})
        case {"method": _, "id": number}:
            send(id=number, error={"code": -32601, "message": "there is no such method"})
