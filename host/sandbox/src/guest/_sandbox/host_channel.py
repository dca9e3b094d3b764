"""The only way for a script to call the host. `host_channel.rs` is the other side.

A request and a response have the same form: a line of JSON, followed by any bytes.
"""

import json
from typing import Any

import _host


def call(operation: str, body: bytes = b"", **fields: Any) -> tuple[dict[str, Any], bytes]:
    """Returns the header and the body of the host's response."""
    header = json.dumps({"operation": operation, **fields}, allow_nan=False, default=_to_json)
    response = _host.call(header.encode() + b"\n" + body)
    response_header, _, response_body = response.partition(b"\n")
    return json.loads(response_header), response_body


def _to_json(value: Any) -> Any:
    """Converts numpy and pandas values, dates and sets, so that they can be arguments of tools."""
    for method in ("tolist", "isoformat"):
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, set | frozenset):
        return list(value)
    raise TypeError(f"a {type(value).__name__} has no JSON form")
