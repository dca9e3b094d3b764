"""The one way to the host. A frame is a line of JSON, then any bytes."""

import json
from typing import Any

import _host


def ask(operation: str, body: bytes = b"", **fields: Any) -> tuple[dict[str, Any], bytes]:
    header = json.dumps({"operation": operation, **fields}, allow_nan=False, default=_plain)
    answer, _, rest = _host.call(header.encode() + b"\n" + body).partition(b"\n")
    return json.loads(answer), rest


def _plain(value: Any) -> Any:
    """Lets numpy's and pandas' values, dates and sets be arguments of tools."""
    for method in ("tolist", "isoformat"):
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, set | frozenset):
        return list(value)
    raise TypeError(f"a {type(value).__name__} has no JSON form")
