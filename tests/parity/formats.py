"""Writes and checks JPEG and Parquet files, in the sandbox and natively. `sandbox/formats.rs` runs it."""

import datetime
import decimal
import io
import pathlib

import dateutil.tz
import numpy as np
import pandas as pd
from PIL import Image

JPEGS = {
    "plain": ("RGB", {}),
    "progressive": ("RGB", {"progressive": True, "quality": 95, "subsampling": 0}),
    "optimized": ("RGB", {"optimize": True, "subsampling": 1}),
    "grey": ("L", {}),
    "cmyk": ("CMYK", {}),
}
COMPRESSIONS = ("snappy", "gzip", "zstd", "lz4", None)


def picture(mode):
    rows, columns = np.mgrid[:67, :101]
    return Image.fromarray(np.dstack([rows * 3, columns * 2, rows + columns]).astype("uint8")).convert(mode)


def frames():
    times = pd.to_datetime(["2024-03-31 01:00:00.000001", None, "1960-01-01 00:00:00.0"])
    table = pd.DataFrame(
        {
            "int": [1, -(2**62), 3],
            "small": np.array([0, 255, 7], "uint8"),
            "float": [1.5, np.nan, -np.inf],
            "nullable": pd.array([2**60 + 1, None, 3], "Int64"),
            "bool": [True, False, True],
            "maybe": pd.array([True, None, False], "boolean"),
            "文字": ["北京", None, ""],
            "bytes": [b"\0\xff", None, b""],
            "time": times,
            "zoned": times.tz_localize("Europe/Oslo"),
            "span": pd.to_timedelta([1, None, -3], unit="h"),
            "date": [datetime.date(1900, 1, 2), None, datetime.date(2999, 1, 1)],
        }
    )
    return {
        "types": table,
        "filtered": table.iloc[[2, 0]][["int"]].set_axis([7, 3]),
        "levels": table[["int", "small", "float"]].set_index(["small", "int"]),
        "years": pd.DataFrame([[1, 2]], columns=pd.Index([2020, 2021], name="year")),
        "empty": table[["int", "float"]].iloc[:0],
        "long": pd.DataFrame({"n": np.arange(50_000), "s": np.arange(50_000).astype(str)}),
    }


def write(folder):
    pathlib.Path(folder).mkdir()
    exif = Image.Exif()
    exif[274] = 6
    for name, (mode, options) in JPEGS.items():
        picture(mode).save(f"{folder}/{name}.jpg", dpi=(300, 150), exif=exif, comment="hi", **options)
    for name, frame in frames().items():
        for compression in COMPRESSIONS:
            frame.to_parquet(f"{folder}/{name}-{compression}.parquet", compression=compression)


def check(folder):
    for name, (mode, _) in JPEGS.items():
        with Image.open(f"{folder}/{name}.jpg") as image:
            assert (image.mode, image.info["dpi"], image.getexif()[274]) == (mode, (300, 150), 6), name
            assert image.info["comment"] == b"hi"
            error = np.abs(np.asarray(image, int) - np.asarray(picture(mode), int)).mean()
            assert error < 2, (name, error)
    with Image.open(f"{folder}/plain.jpg") as image:
        image.thumbnail((20, 20))
        assert image.size == (20, 13)
    for name, frame in frames().items():
        for compression in COMPRESSIONS:
            pd.testing.assert_frame_equal(pd.read_parquet(f"{folder}/{name}-{compression}.parquet"), frame)
    chosen = pd.read_parquet(f"{folder}/types-None.parquet", columns=["time", "int"])
    pd.testing.assert_frame_equal(chosen, frames()["types"][["time", "int"]])
    assert pd.read_parquet(f"{folder}/levels-None.parquet", columns=["float"]).index.names == ["small", "int"]


ARROW = {
    "list": [[1, 2], None, []],
    "struct": [{"a": 1, "b": "x"}, {"a": None, "b": "y"}, None],
    "map": [[("k", 1)], [], None],
    "decimal": [decimal.Decimal("-1234567890123456789012345678901.25"), None, decimal.Decimal("0.10")],
    "clock": [datetime.time(1, 2, 3, 4), None, datetime.time(23)],
    "view": ["longer than twelve bytes", None, "short"],
    "grade": ["low", None, "high"],
    "id": [2**60 + 1, None, 3],
}


def periods():
    months = pd.PeriodIndex(["2024-01", None], freq="M", name="month")
    return pd.DataFrame([[1, 2], [3, 4]], months, pd.MultiIndex.from_tuples([("v", 1), ("v", 2)]))


def write_arrow():
    """Writes types that only other programs write, in more than one row group."""
    import pyarrow as pa
    import pyarrow.parquet

    types = {"map": pa.map_(pa.string(), pa.int32()), "view": pa.string_view()}
    columns = {name: pa.array(values, types.get(name)) for name, values in ARROW.items()}
    columns["grade"] = pa.array(pd.Categorical(ARROW["grade"], ["low", "mid", "high"], ordered=True))
    periods().to_parquet("periods.parquet")
    pa.parquet.write_table(pa.table(columns), "arrow.parquet", row_group_size=2)


def check_arrow():
    frame = pd.read_parquet("arrow.parquet")
    for name, expected in ARROW.items():
        values = frame[name].astype(object).where(frame[name].notna(), None)
        assert [list(it) if isinstance(it, np.ndarray) else it for it in values] == expected, values
    pd.testing.assert_frame_equal(pd.read_parquet("periods.parquet"), periods())
    assert frame.grade.min() == "low", frame.grade


def check_odd_columns():
    large = [2**60 + 1, None]
    zoned = pd.to_datetime(["2024-01-01", "2024-07-01"]).tz_localize(dateutil.tz.gettz("UTC+3"))
    for column in [
        pd.Series(large, dtype=object),
        pd.Series(pd.Categorical.from_codes([0, -1], large[:1])),
        pd.Series(np.array([1, 2], ">i4")),
        pd.Series(zoned),
        pd.Series(zoned.tz_convert(dateutil.tz.tzutc())),
    ]:
        back = pd.read_parquet(io.BytesIO(column.to_frame("a").to_parquet())).a
        assert back[0] == column[0] and back.isna().equals(column.isna()), (column, back)


def check_pdf():
    picture("RGB").save("a.pdf")
    picture("L").save("a.pdf", append=True)
    assert pathlib.Path("a.pdf").read_bytes().count(b"DCTDecode") == 2


def check_bad_input():
    jpeg = pathlib.Path("native/plain.jpg").read_bytes()
    for error_type, action in [
        (OSError, lambda: Image.open(io.BytesIO(jpeg[: len(jpeg) * 3 // 4])).load()),
        (OSError, lambda: pd.read_parquet(io.BytesIO(b"a,b\n1,2\n" * 9))),
        (OSError, lambda: pd.read_parquet("arrow.parquet", columns=["absent"])),
        (NotImplementedError, lambda: pd.read_parquet("arrow.parquet", filters=[("id", "=", 3)])),
        (TypeError, lambda: pd.DataFrame({"mixed": [1, "a"]}).to_parquet()),
    ]:
        try:
            action()
        except error_type:
            continue
        raise AssertionError(f"line {action.__code__.co_firstlineno} did not fail")
