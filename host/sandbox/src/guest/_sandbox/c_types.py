"""Makes C's `long`, `size_t` and pointers 64 bits wide where scripts see them in the standard library."""

import array
import csv
import functools
import struct
import sys
from types import FrameType
from typing import Any

from .patching import Function, is_script, override_for_scripts

_WIDE_CODES = str.maketrans("lLnNP", "qQqQQ")


def install() -> None:
    functions = ("calcsize", "iter_unpack", "pack", "pack_into", "unpack", "unpack_from")
    override_for_scripts(struct, {name: _with_wide_format(getattr(struct, name)) for name in functions})
    override_for_scripts(struct, {"Struct": Struct})
    override_for_scripts(array, {"array": _Array})
    # Scripts use `sys.maxsize` as a very large number, but packages need the real largest size.
    override_for_scripts(sys, {"maxsize": 2**63 - 1}, applies_to=_is_user_code)
    override_for_scripts(csv, {"field_size_limit": _field_size_limit})


def _is_user_code(frame: FrameType) -> bool:
    return is_script(frame) and not frame.f_code.co_filename.startswith("/packages/")


def _wide_format(format_string: Any) -> Any:
    text = format_string.decode("latin-1") if isinstance(format_string, bytes) else format_string
    # With one of these prefixes, a format has the same sizes on every platform.
    if not isinstance(text, str) or text.startswith(("<", ">", "=", "!")):
        return format_string
    return text.translate(_WIDE_CODES)


def _with_wide_format(original: Function) -> Function:
    @functools.wraps(original)
    def function(format_string: Any, /, *args: Any, **kwargs: Any) -> Any:
        return original(_wide_format(format_string), *args, **kwargs)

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

    def __new__(cls, code: Any, /, *args: Any, **_: Any) -> Any:
        wide = _wide_format(code) if code in ("l", "L") else code
        return array.ArrayType.__new__(array.ArrayType if cls is _Array else cls, wide, *args)


def _field_size_limit(new_limit: int | None = None) -> int:
    """Scripts lift the limit by setting it to `sys.maxsize`."""
    if new_limit is None:
        return csv.field_size_limit()
    return csv.field_size_limit(min(new_limit, sys.maxsize))
