"""The engine behind `pandas.read_parquet` and `DataFrame.to_parquet`, whichever engine they name."""

import ast
import json
import re
from typing import Any

import pandas as pd
from pandas.io.common import get_handle

from . import from_arrow, to_arrow
from .codecs import convert

_UNNAMED_LEVEL = re.compile(r"__index_level_\d+__")
_NULLABLE = re.compile(r"U?Int\d+|Float\d+|boolean|string")


def get_engine(engine: str) -> "_Engine":
    return _Engine()


class _Engine:
    def read(self, path: Any, columns: list[str] | None = None, **options: Any) -> Any:
        _refuse(options)
        columns = None if columns is None else list(columns)
        with get_handle(path, "rb", is_text=False) as source:
            table = convert("from_parquet", source.handle.read(), columns=columns)
        metadata, length, values = from_arrow.table(table)
        frame = pd.DataFrame(values, index=pd.RangeIndex(length), copy=False)
        pandas = json.loads(metadata.get("pandas", "null"))
        if pandas:
            frame = _restore(frame, pandas)
        if columns is not None:
            frame = frame[[name for name in columns if name in frame]]
        if pandas and pandas.get("column_indexes"):
            frame.columns = _restore_labels(frame.columns, pandas["column_indexes"])
        return frame

    def write(
        self, frame: Any, path: Any, compression: str | None, index: bool | None = None, **options: Any
    ) -> None:
        _refuse(options)
        if isinstance(frame.columns, pd.MultiIndex) or not frame.columns.is_unique:
            raise ValueError("each column needs one name of its own")
        columns = {str(name): frame[name] for name in frame}
        descriptions = [_describe(name, name, column) for name, column in columns.items()]
        index_columns: list[Any] = []
        if index is None and isinstance(frame.index, pd.RangeIndex):
            bounds = {key: getattr(frame.index, key) for key in ("name", "start", "stop", "step")}
            index_columns.append({"kind": "range", **bounds})
        elif index is not False:
            for level, name in enumerate(frame.index.names):
                field = f"__index_level_{level}__" if name is None or str(name) in columns else str(name)
                columns[field] = pd.Series(frame.index.get_level_values(level))
                descriptions.append(_describe(None if name is None else str(name), field, columns[field]))
                index_columns.append(field)
        metadata = {
            "index_columns": index_columns,
            "column_indexes": [_describe_labels(frame.columns)],
            "columns": descriptions,
        }
        table = to_arrow.table({"pandas": json.dumps(metadata)}, len(frame), columns)
        data = convert("to_parquet", table, compression=(compression or "none").lower())
        with get_handle(path, "wb", is_text=False) as target:
            target.handle.write(data)


def _refuse(options: dict[str, Any]) -> None:
    for name, value in options.items():
        if value is not None and value is not pd.api.extensions.no_default:
            raise NotImplementedError(f"Parquet has no `{name}` here. Use whole, single files")


def _describe(name: str | None, field: str, column: Any) -> dict[str, Any]:
    """Describes a column as pandas does in a file's metadata."""
    dtype = "object" if isinstance(column.dtype, pd.CategoricalDtype) else str(column.dtype)
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        dtype = f"datetime64[{column.dtype.unit}]"
    return {"name": name, "field_name": field, "pandas_type": dtype, "numpy_type": dtype, "metadata": None}


def _describe_labels(labels: Any) -> dict[str, Any]:
    is_numeric = labels.dtype.kind in "if"
    name = None if labels.name is None else str(labels.name)
    dtype = str(labels.dtype) if is_numeric else "str"
    pandas_type = dtype if is_numeric else "unicode"
    return {
        "name": name,
        "field_name": name,
        "pandas_type": pandas_type,
        "numpy_type": dtype,
        "metadata": None,
    }


def _restore_labels(labels: Any, levels: list[dict[str, Any]]) -> Any:
    """A file names its columns with text, even if they had numbers or tuples."""
    rows = [ast.literal_eval(label) if len(levels) > 1 else (label,) for label in labels]
    restored = []
    for position, level in enumerate(levels):
        values = pd.Index([row[position] for row in rows], name=level["name"])
        is_convertible = level["numpy_type"].startswith(("int", "float", "datetime64"))
        restored.append(values.astype(level["numpy_type"]) if is_convertible else values)
    return restored[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(restored)


def _restore(frame: Any, metadata: dict[str, Any]) -> Any:
    """Gives a frame the dtypes and the index that pandas has noted in its file."""
    names = {}
    for column in metadata["columns"]:
        field = column.get("field_name", column["name"])
        names[field] = None if _UNNAMED_LEVEL.fullmatch(str(column["name"])) else column["name"]
        if field in frame and _NULLABLE.fullmatch(column["numpy_type"]):
            frame[field] = frame[field].astype(column["numpy_type"])
        elif field in frame and column["numpy_type"].startswith("period["):
            ordinals = frame[field].astype("Int64").to_numpy("int64", na_value=pd.NaT.value)
            frame[field] = pd.arrays.PeriodArray(ordinals, dtype=column["numpy_type"])
    match metadata["index_columns"]:
        case [{"kind": "range", "start": start, "stop": stop, "step": step, "name": name}]:
            index = pd.RangeIndex(start, stop, step, name=name)
            # A tool that has filtered the rows may have kept this metadata as it was.
            return frame.set_axis(index) if len(index) == len(frame) else frame
        case [_, *_] as fields:
            return frame.set_index(fields).rename_axis([names[field] for field in fields])
    return frame
