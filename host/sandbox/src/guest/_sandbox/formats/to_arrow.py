"""Turns pandas columns into Arrow arrays. `programs/convert/src/arrays.rs` has the form."""

import datetime
import json
from typing import Any

import numpy as np
import pandas as pd

from .from_arrow import UNITS

_UNIT_NAMES = {unit: name for name, unit in UNITS.items()}
_NUMBER_NAMES = {"i": "Int", "u": "UInt", "f": "Float"}


def table(metadata: dict[str, str], length: int, columns: dict[str, Any]) -> bytes:
    fields = []
    children = []
    buffers = []
    for name, column in columns.items():
        validity = _bits(column.notna().to_numpy())
        data_type, own = _encode(name, column)
        fields.append(_field(name, data_type))
        children.append(_array(data_type, length, len(validity), [len(buffer) for buffer in own], []))
        buffers += [validity, *own]
    header = {"metadata": metadata, "columns": _array({"Struct": fields}, length, None, [], children)}
    return b"".join([json.dumps(header).encode(), b"\n", *buffers])


def _field(name: str, data_type: object) -> dict[str, Any]:
    dictionary = {"dict_id": 0, "dict_is_ordered": False}
    return {"name": name, "data_type": data_type, "nullable": True, "metadata": {}, **dictionary}


def _array(
    data_type: object, length: int, validity: int | None, buffers: list[int], children: list[Any]
) -> dict[str, Any]:
    return {
        "type": data_type,
        "length": length,
        "validity": validity,
        "buffers": buffers,
        "children": children,
    }


def _bits(flags: Any) -> bytes:
    return bytes(np.packbits(flags, bitorder="little").tobytes())


def _encode(name: str, column: Any) -> tuple[object, list[bytes]]:
    """Returns a column's Arrow type, and the buffers that follow its validity."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        # pandas would go through floats here, and round a large integer.
        categories = np.append(column.cat.categories.to_numpy(object), None)
        column = pd.Series(categories[column.cat.codes], dtype=object)
    if column.dtype == object and _inferred(column) == "integer":
        column = pd.Series(pd.array(column.to_numpy(object, na_value=None).tolist(), "Int64"))
    elif column.dtype == object:
        column = column.convert_dtypes(convert_string=False, convert_integer=False)
    dtype = getattr(column.dtype, "numpy_dtype", column.dtype)
    if dtype.kind in _NUMBER_NAMES:
        values = column.to_numpy(dtype.newbyteorder("<"), na_value=0)
        return f"{_NUMBER_NAMES[dtype.kind]}{8 * dtype.itemsize}", [values.tobytes()]
    if dtype.kind == "b":
        return "Boolean", [_bits(column.to_numpy(bool, na_value=False))]
    if dtype.kind == "m":
        return {"Duration": _UNIT_NAMES[column.dt.unit]}, [column.array.asi8.tobytes()]
    if dtype.kind == "M":
        # Parquet has no timestamps in seconds.
        column = column.dt.as_unit("ms") if column.dt.unit == "s" else column
        return {"Timestamp": [_UNIT_NAMES[column.dt.unit], _zone(column)]}, [column.array.asi8.tobytes()]

    match _inferred(column):
        case "string" | "empty":
            return "Utf8", _offsets_and_data([text.encode() for text in column.to_numpy(object, na_value="")])
        case "bytes":
            return "Binary", _offsets_and_data(list(column.to_numpy(object, na_value=b"")))
        case "date":
            days = column.to_numpy(object, na_value=None).astype("datetime64[D]")
            return "Date32", [days.astype("int32").tobytes()]
        case other:
            raise TypeError(f"the column {name!r} holds {other} values. Convert it to text or numbers first")


def _inferred(column: Any) -> str:
    return str(pd.api.types.infer_dtype(column.dropna()))


def _zone(column: Any) -> str | None:
    """Arrow has names and fixed offsets. Any other zone becomes UTC, which keeps the instants."""
    zone = column.dt.tz
    if zone is None:
        return None
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    offset = zone.utcoffset(None)
    return str(datetime.timezone(offset)).removeprefix("UTC") if offset else "UTC"


def _offsets_and_data(values: list[bytes]) -> list[bytes]:
    offsets = np.cumsum([0, *map(len, values)]).astype("int32")
    return [offsets.tobytes(), b"".join(values)]
