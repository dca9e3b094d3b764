"""Gives matplotlib fonts for the glyphs that its own lack, whatever font or style a script sets."""

import os
import re
from typing import Any

import matplotlib.text
from matplotlib import font_manager

from .patching import Function, wrap_method

_CJK_FILE = "/usr/local/lib/site-packages/noto_cjk_sans_otc/NotoSansCJK-Regular.ttc"
_SIMPLIFIED_CHINESE = 2
"""The face of that file that is used. Each face has the letters of Japanese and Korean too."""
_CJK_LETTER = re.compile("[\u1100-\u11ff\u2e80-\ud7ff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef]")
# Scripts ask for the fonts of the machines that their authors had.
_CJK_NAMES = (
    *("Arial Unicode MS", "Heiti TC", "KaiTi", "Malgun Gothic", "Microsoft JhengHei", "Microsoft YaHei"),
    *("MS Gothic", "Noto Sans CJK JP", "Noto Sans CJK SC", "PingFang SC", "SimHei", "SimSun", "STHeiti"),
)

_fallbacks: list[Any] = []


def install() -> None:
    manager = font_manager.fontManager
    for name in sorted(os.listdir("/fonts")):
        path = f"/fonts/{name}"
        try:
            manager.addfont(path)
        except (OSError, RuntimeError) as error:
            raise SystemExit(f"the font {name} cannot be read: {error}") from None
        _fallbacks.append(path)
    taken = {font.name for font in manager.ttflist}
    manager.ttflist += (
        font_manager.FontEntry(_CJK_FILE, _SIMPLIFIED_CHINESE, name, weight=400, size="scalable")
        for name in _CJK_NAMES
        if name not in taken
    )
    find = manager._find_fonts_by_props
    manager._find_fonts_by_props = lambda *args, **kwargs: [*find(*args, **kwargs), *_fallbacks]
    wrap_method(matplotlib.text.Text, "set_text", _noticing_cjk)


def _noticing_cjk(set_text: Function) -> Function:
    """The font is large, so charts open it only once a script has written in one of its languages."""
    cjk_font = font_manager.FontPath(_CJK_FILE, _SIMPLIFIED_CHINESE)

    def noticing(self: Any, s: object) -> None:
        set_text(self, s)
        if _CJK_LETTER.search(self._text) and cjk_font not in _fallbacks:
            _fallbacks.append(cjk_font)

    return noticing
