"""Teaches Pillow JPEG and PDF, and pandas Parquet, whose native code the runtime lacks."""

import os
from types import SimpleNamespace
from typing import Self

from ..patching import after_import
from . import jpeg, parquet


class _WholeFile(bytes):
    """Stands in for the `mmap` through which Pillow reads a PDF, even one that it has just made."""

    def __new__(cls, descriptor: int, length: int, access: None = None) -> Self:
        if (size := os.fstat(descriptor).st_size) == 0:
            raise ValueError("cannot mmap an empty file")
        return super().__new__(cls, os.pread(descriptor, size, 0))

    def close(self) -> None: ...


def install() -> None:
    mmap = SimpleNamespace(mmap=_WholeFile, ACCESS_READ=None)
    after_import("PIL.PdfParser", lambda module: vars(module).update(mmap=mmap))
    jpeg.install()
    after_import("pandas.io.parquet", lambda module: vars(module).update(get_engine=parquet.get_engine))
