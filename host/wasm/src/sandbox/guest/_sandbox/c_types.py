"""Gives C's `long`, `size_t` and pointers 64 bits where the standard library shows them to scripts."""

import array
import csv
import functools
import struct
import sys
from types import FrameType
from typing import Any

from .patching import Function, is_script, show_scripts

_WIDE_CODES = str.maketrans("lLnNP", "qQqQQ")


def install() -> None:
    functions = ("calcsize", "iter_unpack", "pack", "pack_into", "unpack", "unpack_from")
    show_scripts(struct, {name: _with_wide_format(getattr(struct, name)) for name in functions})
    show_scripts(struct, {"Struct": Struct})
    show_scripts(array, {"array": _Array})
    # Scripts take it for a number that is larger than any other. Packages mean the largest size.
    show_scripts(sys, {"maxsize": 2**63 - 1}, to=_is_users_own)
    show_scripts(csv, {"field_size_limit": _field_size_limit})


def _is_users_own(frame: FrameType) -> bool:
    return is_script(frame) and not frame.f_code.co_filename.startswith("/packages/")


def _wide_format(layout: Any) -> Any:
    text = layout.decode("latin-1") if isinstance(layout, bytes) else layout
    # With one of these in front, sizes are the same on every platform.
    if not isinstance(text, str) or text.startswith(("<", ">", "=", "!")):
        return layout
    return text.translate(_WIDE_CODES)


def _with_wide_format(original: Function) -> Function:
    @functools.wraps(original)
    def function(layout: Any, /, *ordered: Any, **named: Any) -> Any:
        return original(_wide_format(layout), *ordered, **named)

    return function


class Struct(struct.Struct):
    def __new__(cls, format: Any, *_: Any, **__: Any) -> Any:
        return super().__new__(cls, _wide_format(format))  # type: ignore[call-arg]

    def __init__(self, format: Any) -> None:
        super().__init__(_wide_format(format))


class _ArrayType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, array.ArrayType) if cls is _Array else super().__instancecheck__(instance)


class _Array(array.array, metaclass=_ArrayType):  # type: ignore[type-arg]
    """Makes plain arrays, which can be pickled, unless a script derives a class from it."""

    def __new__(cls, code: Any, /, *ordered: Any, **_: Any) -> Any:
        wide = _wide_format(code) if code in ("l", "L") else code
        return array.ArrayType.__new__(array.ArrayType if cls is _Array else cls, wide, *ordered)


def _field_size_limit(new_limit: int | None = None) -> int:
    """Scripts lift the limit by setting it to `sys.maxsize`."""
    if new_limit is None:
        return csv.field_size_limit()
    return csv.field_size_limit(min(new_limit, sys.maxsize))
