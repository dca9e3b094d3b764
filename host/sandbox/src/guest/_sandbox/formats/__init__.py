"""Teaches Pillow JPEG and pandas Parquet, whose native code the runtime lacks."""

from ..patching import after_import
from . import jpeg, parquet


def install() -> None:
    jpeg.install()
    after_import("pandas.io.parquet", lambda module: vars(module).update(get_engine=parquet.get_engine))
