"""Turns Arrow arrays into what pyarrow would give pandas. `programs/convert/src/arrays.rs` has the form."""

import dataclasses
import datetime
import decimal
import itertools
import json
import struct
from typing import Any, Self

import numpy as np
import pandas as pd

UNITS = {"Second": "s", "Millisecond": "ms", "Microsecond": "us", "Nanosecond": "ns"}
_NUMBERS = ("Int", "UInt", "Float")
_LARGEST_EXACT_FLOAT = 2**53
_VIEW = struct.Struct("<i4xii")
_LONGEST_INLINE_VIEW = 12


@dataclasses.dataclass
class _Array:
    kind: str
    parameters: Any
    length: int
    nulls: Any
    """Whether each value is null. This is None if none is."""
    buffers: list[memoryview]
    children: list[Self]

    def numbers(self, dtype: str, extra: int = 0) -> Any:
        return np.frombuffer(self.buffers[0], dtype, self.length + extra)

    def slices(self, values: Any) -> list[Any]:
        offsets = self.numbers("int64" if self.kind.startswith("Large") else "int32", extra=1).tolist()
        return [values[start:end] for start, end in itertools.pairwise(offsets)]


class _Reader:
    def __init__(self, data: memoryview) -> None:
        self._data = data

    def array(self, description: dict[str, Any]) -> _Array:
        data_type = description["type"]
        kind, parameters = (data_type, None) if isinstance(data_type, str) else next(iter(data_type.items()))
        length = description["length"]
        nulls = None
        if description["validity"] is not None:
            nulls = ~_bits(self._take(description["validity"]), length)
        buffers = [self._take(size) for size in description["buffers"]]
        children = [self.array(child) for child in description["children"]]
        has_nulls = nulls is not None and nulls.any()
        return _Array(kind, parameters, length, nulls if has_nulls else None, buffers, children)

    def _take(self, size: int) -> memoryview:
        taken = self._data[:size]
        self._data = self._data[size:]
        return taken


def table(data: bytes) -> tuple[dict[str, str], int, dict[str, Any]]:
    """Returns a table's metadata, its number of rows, and its columns."""
    end = data.index(b"\n")
    header = json.loads(data[:end])
    columns = _Reader(memoryview(data)[end + 1 :]).array(header["columns"])
    fields = zip(columns.parameters, columns.children, strict=True)
    return (
        header["metadata"],
        columns.length,
        {field["name"]: _column(array, field) for field, array in fields},
    )


def _bits(bitmap: memoryview, length: int) -> Any:
    return np.unpackbits(np.frombuffer(bitmap, "uint8"), count=length, bitorder="little").astype(bool)


def _column(array: _Array, field: dict[str, Any]) -> Any:
    if array.kind.startswith(_NUMBERS):
        return _number_column(array)
    if array.kind == "Boolean" and array.nulls is None:
        return _bits(array.buffers[0], array.length)
    if array.kind in ("Timestamp", "Duration"):
        return _time_column(array)
    if array.kind == "Dictionary":
        categories = pd.Index(_objects(array.children[0])).dropna().unique()
        return pd.Categorical(_objects(array), categories, ordered=field.get("dict_is_ordered", False))
    return pd.Series(_objects(array), dtype="str" if "Utf8" in array.kind else object)


def _number_column(array: _Array) -> Any:
    values = array.numbers(array.kind.lower()).copy()
    if array.nulls is None:
        return values
    if values.dtype.kind != "f":
        # pyarrow would round such integers, which are usually identifiers.
        if np.abs(values[~array.nulls].astype("float64")).max(initial=0) >= _LARGEST_EXACT_FLOAT:
            return pd.arrays.IntegerArray(values, array.nulls)
        values = values.astype("float64")
    values[array.nulls] = np.nan
    return values


def _time_column(array: _Array) -> Any:
    unit, zone = array.parameters if array.kind == "Timestamp" else (array.parameters, None)
    dtype = "datetime64" if array.kind == "Timestamp" else "timedelta64"
    values = array.numbers(f"{dtype}[{UNITS[unit]}]").copy()
    if array.nulls is not None:
        values[array.nulls] = "NaT"
    column = pd.Series(values)
    return column.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else column


def _objects(array: _Array) -> list[Any]:
    values = _values(array)
    if array.nulls is not None:
        for index in array.nulls.nonzero()[0].tolist():
            values[index] = None
    return values


def _values(array: _Array) -> list[Any]:
    """Returns a Python object for each value. That of a null may be anything."""
    parameters = array.parameters
    match array.kind:
        case "Null":
            return [None] * array.length
        case "Boolean":
            return list(_bits(array.buffers[0], array.length).tolist())
        case kind if kind.startswith(_NUMBERS):
            return list(array.numbers(kind.lower()).tolist())
        case "Timestamp" | "Duration":
            return list(_time_column(array))
        case "Date32":
            return list(array.numbers("int32").astype("datetime64[D]").tolist())
        case "Date64":
            return list(array.numbers("datetime64[ms]").astype("datetime64[D]").tolist())
        case "Time32" | "Time64":
            times = array.numbers(f"int{array.kind[-2:]}").astype(f"timedelta64[{UNITS[parameters]}]")
            return [
                (datetime.datetime.min + time).time() for time in times.astype("timedelta64[us]").tolist()
            ]
        case kind if kind.startswith("Decimal"):
            items = _chunks(bytes(array.buffers[0]), int(kind.removeprefix("Decimal")) // 8, array.length)
            integers = (int.from_bytes(item, "little", signed=True) for item in items)
            return [decimal.Decimal(f"{integer}e{-parameters[1]}") for integer in integers]
        case "Binary" | "LargeBinary":
            return array.slices(bytes(array.buffers[1]))
        case "Utf8" | "LargeUtf8":
            return [item.decode() for item in array.slices(bytes(array.buffers[1]))]
        case "BinaryView":
            return _views(array)
        case "Utf8View":
            return [item.decode() for item in _views(array)]
        case "FixedSizeBinary":
            return _chunks(bytes(array.buffers[0]), parameters, array.length)
        case "List" | "LargeList":
            return array.slices(_items(array.children[0]))
        case "FixedSizeList":
            return _chunks(_items(array.children[0]), parameters[1], array.length)
        case "Map":
            return array.slices([tuple(entry.values()) for entry in _objects(array.children[0])])
        case "Struct":
            names = [field["name"] for field in parameters]
            rows = zip(*map(_objects, array.children), strict=True)
            return [dict(zip(names, row, strict=True)) for row in rows]
        case "Dictionary":
            choices = dict(enumerate(_objects(array.children[0])))
            return [choices.get(key) for key in array.numbers(parameters[0].lower()).tolist()]
    raise NotImplementedError(
        f"a column of the type {array.kind} cannot be read. Leave it out with `columns`"
    )


def _items(array: _Array) -> Any:
    """Returns the items of a column of lists, as one numpy array."""
    if array.kind.startswith(_NUMBERS):
        return np.asarray(_number_column(array))
    return np.fromiter(_objects(array), object, array.length)


def _chunks(values: Any, size: int, count: int) -> list[Any]:
    return [values[index * size : (index + 1) * size] for index in range(count)]


def _views(array: _Array) -> list[bytes]:
    """A short value is inside its view, and a longer one in one of the buffers after the views."""
    values = []
    for view in _chunks(array.buffers[0], _VIEW.size, array.length):
        length, buffer, offset = _VIEW.unpack(view)
        start = view[4:] if length <= _LONGEST_INLINE_VIEW else array.buffers[1 + buffer][offset:]
        values.append(bytes(start[:length]))
    return values
