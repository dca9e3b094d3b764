"""Gives `time.strftime`, and so `datetime` and pandas, the directives and flags of GNU's C library.

The C library here knows fewer, and returns an empty string for a format with an unknown one.
"""

import calendar
import functools
import re
import time
from types import ModuleType
from typing import Any

from .patching import Function, after_import, wrap_method

_DIRECTIVE = re.compile(r"%([-_0^#]*)(\d*)([EO]?)(.?)", re.DOTALL)
# A format that both libraries write alike.
_PORTABLE = re.compile(r"(?:[^%]|%[aAbBcdDeFhHIjmMnprRStTuUVwWxXyYz%])*")
_COMPOSITES = {
    "c": "%a %b %e %H:%M:%S %Y",
    "D": "%m/%d/%y",
    "F": "%Y-%m-%d",
    "r": "%I:%M:%S %p",
    "R": "%H:%M",
    "T": "%H:%M:%S",
    "x": "%m/%d/%y",
    "X": "%H:%M:%S",
}
# Each number's width. Those of `e`, `k` and `l` are padded with spaces, and the rest with zeros.
_NUMBERS = {**dict.fromkeys("CdegHIklmMSUVWy", 2), **dict.fromkeys("GsuwY", 1), "j": 3}
_WORDS = "aAbBhnpPt%"
# The directives that may follow each modifier, which changes nothing in the C locale.
_MODIFIED = {"E": "cCnpPrRstTuxXyYzZ%", "O": "bBCdegGhHIjklmMnpPrRsStTuUVwWyzZ%"}

_original = time.strftime


def install() -> None:
    time.strftime = strftime
    after_import("pandas", _patch_periods)


@functools.wraps(_original)
def strftime(format_string: str, time_tuple: Any = None, /) -> str:
    if time_tuple is None:
        time_tuple = time.localtime()
    if _PORTABLE.fullmatch(format_string):
        return _original(format_string, time_tuple)
    return _DIRECTIVE.sub(lambda directive: _expand(directive, time_tuple), format_string)


def _expand(directive: re.Match[str], time_tuple: Any) -> str:
    flags, digits, modifier, code = directive.groups()
    width = int(digits or 0)
    padding = flags.replace("^", "").replace("#", "")[-1:]
    if not code or (modifier and code not in _MODIFIED[modifier]):
        text = directive[0]
    elif code in _NUMBERS:
        return _pad(_number(code, time_tuple), code, padding, width)
    elif code == "z":
        offset = _original("%z", time_tuple)
        return offset and offset[0].rjust(width) + _pad(int(offset[1:]), code, padding, width)
    elif code == "Z":
        is_zone_known = time_tuple[8] >= 0
        text = (getattr(time_tuple, "tm_zone", None) or "UTC") if is_zone_known else ""
    elif code in _COMPOSITES:
        text = strftime(_COMPOSITES[code], time_tuple)
    elif code in _WORDS:
        text = _original("%p" if code == "P" else f"%{code}", time_tuple)
    else:
        text = directive[0]

    if text != directive[0] and (code == "P" or ("#" in flags and code in "pZ")):
        text = text.lower()
    elif "^" in flags or ("#" in flags and code in ("a", "A", "b", "B", "h")):
        text = text.upper()
    return text.rjust(width, "0" if padding == "0" else " ")


def _number(code: str, time_tuple: Any) -> int:
    if code == "s":
        # The local time zone is UTC.
        return calendar.timegm(time_tuple)
    return int(_original("%" + {"k": "H", "l": "I"}.get(code, code), time_tuple))


def _pad(number: int, code: str, padding: str, width: int) -> str:
    if padding == "-":
        return f"{number:{width or ''}}"
    width = max(width, _NUMBERS.get(code, 4))
    has_spaces = padding == "_" or (code in "ekls" and padding != "0")
    return f"{number:{width}}" if has_spaces else f"{number:0{width}}"


def _patch_periods(pandas: ModuleType) -> None:
    """A period is written by the C library directly, after pandas has filled in its own directives."""

    def wrap(original: Function) -> Function:
        def method(self: Any, fmt: str | None) -> Any:
            if fmt is None or _PORTABLE.fullmatch(fmt):
                return original(self, fmt)
            fields = map(int, original(self, "%Y %m %d %H %M %S").split())
            time_tuple = time.gmtime(calendar.timegm(tuple(fields)))

            def expand(directive: re.Match[str]) -> str:
                is_pandas_directive = directive[0] in ("%f", "%F", "%l", "%n", "%q", "%u")
                return (
                    directive[0] if is_pandas_directive else _expand(directive, time_tuple).replace("%", "%%")
                )

            return original(self, _DIRECTIVE.sub(expand, fmt))

        return method

    def wrap_array(original: Function) -> Function:
        def method(self: Any, *, na_rep: Any = "NaT", date_format: str | None = None, **kwargs: Any) -> Any:
            texts = original(self, na_rep=na_rep, date_format=date_format, **kwargs)
            if date_format is not None and not _PORTABLE.fullmatch(date_format):
                present = ~self.isna()
                texts[present] = [period.strftime(date_format) for period in self[present]]
            return texts

        return method

    wrap_method(pandas.Period, "strftime", wrap)
    wrap_method(pandas.arrays.PeriodArray, "_format_native_types", wrap_array)
