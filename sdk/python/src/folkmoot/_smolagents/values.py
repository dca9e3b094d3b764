"""Carries values between the program and the sandbox as JSON. Both sides run this file.

Pickle would carry more kinds, but would let the sandbox run code in the program.
"""

import base64
import datetime
import decimal
import io
import sys
from collections.abc import Callable, Mapping
from typing import Any

from PIL import Image


def encode(value: Any) -> Any:
    """Returns a JSON value, in which each object is `{kind: content}`. Raises `TypeError` if it cannot."""
    # smolagents does not require numpy.
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.ndarray):
        return {"array": encode(value.tolist())}
    if numpy and isinstance(value, numpy.number | numpy.bool_):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return list(map(encode, value))
    if isinstance(value, Mapping):
        return {"dict": [[encode(key), encode(item)] for key, item in value.items()]}
    for container in (tuple, set, frozenset):
        if isinstance(value, container):
            return {container.__name__: list(map(encode, value))}
    for kind in (datetime.datetime, datetime.date, datetime.time):
        if type(value) is kind:
            return {kind.__name__: value.isoformat()}
    if isinstance(value, decimal.Decimal):
        return {"decimal": str(value)}
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, Image.Image):
        return {"image": encode(_to_png(value))}
    raise TypeError(f"a value of type {type(value).__name__} cannot pass between the program and the sandbox")


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(decode, value))
    if isinstance(value, dict):
        [(kind, content)] = value.items()
        return _DECODERS[kind](decode(content))
    return value


def _to_png(image: Image.Image) -> bytes:
    # smolagents' `AgentImage` is an empty image that holds the real one.
    if hasattr(image, "to_raw"):
        image = image.to_raw()
    if image.mode not in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16"):
        image = image.convert("RGB")
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def _to_array(items: Any) -> Any:
    try:
        import numpy
    except ImportError:
        return items
    # numpy pads each string to the longest, so a short message could otherwise take any amount of memory.
    array = numpy.array(items, dtype=object)
    return numpy.array(items) if all(isinstance(item, int | float) for item in array.flat) else array


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "array": _to_array,
    "dict": dict,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "decimal": decimal.Decimal,
    "bytes": base64.b64decode,
    "image": lambda png: Image.open(io.BytesIO(png), formats=["PNG"]),
}
