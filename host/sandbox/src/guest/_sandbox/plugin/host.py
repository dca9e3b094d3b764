"""What only a plugin can ask of the host. `plugin/host_calls.rs` is the other side."""

from typing import Any

from folkmoot._roles import to_content

from .. import host_channel


def call(operation: str, body: bytes = b"", error_type: type[Exception] = RuntimeError, **fields: Any) -> Any:
    response, _ = host_channel.call("plugin", body, call={"operation": operation, **fields})
    if "error" in response:
        raise error_type(response["error"])
    return response["value"]


def encode_content(value: object) -> dict[str, object]:
    content = to_content(value)
    return {"text": content.text, "images": [image.data for image in content.images]}
