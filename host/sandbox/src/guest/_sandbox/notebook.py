"""What models expect from a notebook: a last value that is shown, and charts that are shown."""

import ast
import functools
import inspect
import itertools
import os
import re
import weakref
from types import CodeType
from typing import Any

import matplotlib.figure
import matplotlib.pyplot as plt

from . import magics
from .patching import wrap_method

_FILE_NAME = re.compile(r"\s*#\s*filename:[ \t]*(\S.*)")

_saved_figures: weakref.WeakSet[Any] = weakref.WeakSet()
_last_shown: Any = None


def install() -> None:
    wrap_method(matplotlib.figure.Figure, "savefig", _noting_saved_figures)
    wrap_method(matplotlib.figure.Figure, "show", lambda _: _show_figure)
    # pyplot sets attributes of `show` when it loads a back end, so this must be a plain function.
    plt.show = _show_all
    plt.savefig = _falling_back_on_last_shown(plt.savefig)


def _noting_saved_figures(savefig: Any) -> Any:
    def save(figure: Any, fname: Any, *args: Any, **kwargs: Any) -> Any:
        result = savefig(figure, fname, *args, **kwargs)
        if isinstance(fname, str | os.PathLike):
            path = os.path.abspath(os.fspath(fname))
            if path.startswith("/work/") and path.lower().endswith((".png", ".jpg", ".jpeg", ".webp")):
                _saved_figures.add(figure)
                # Any later change to the figure sets this again.
                figure.stale = False
        return result

    return save


def _falling_back_on_last_shown(savefig: Any) -> Any:
    """`show` closes the figures, so a script that saves after it would otherwise get a blank picture."""

    @functools.wraps(savefig)
    def save(*args: Any, **kwargs: Any) -> Any:
        if _last_shown and not plt.get_fignums():
            return _last_shown.savefig(*args, **kwargs)
        return savefig(*args, **kwargs)

    return save


def _show_all(*args: Any, **kwargs: Any) -> None:
    global _last_shown
    if plt.get_fignums():
        _last_shown = plt.gcf()
    for number in plt.get_fignums():
        _show_figure(plt.figure(number))
    plt.close("all")


def close_figures() -> None:
    """Ends a block's charts, as a notebook does. The next block would otherwise draw on top of them."""
    global _last_shown
    _last_shown = None
    _saved_figures.clear()
    if plt.get_fignums():
        plt.close("all")


def _show_figure(figure: Any, *args: Any, **kwargs: Any) -> None:
    """Saves a figure in the workspace, from where it goes to the model, unless the script already has."""
    if figure not in _saved_figures or figure.stale:
        names = (f"/work/figure-{number}.png" for number in itertools.count(1))
        figure.savefig(next(name for name in names if not os.path.lexists(name)), bbox_inches="tight")


def save_if_named(source: str) -> str | None:
    """Saves a block whose first line is `# filename: NAME`, as AutoGen does, and returns that name."""
    match = _FILE_NAME.match(source)
    if not match:
        return None
    name = match[1].strip()
    if not os.path.abspath(name).startswith("/work/"):
        raise SystemExit(f"{name} is outside the working folder, so the block was neither saved nor run")
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    with open(name, "w", encoding="utf-8") as file:
        file.write(source)
    return name


def compile_cell(source: str, name: str) -> CodeType:
    """Compiles a block so that it prints its last expression, and may use `await` outside a function."""
    tree = magics.parse(source, name)
    last = tree.body[-1] if tree.body else None
    if isinstance(last, ast.Expr) and not _is_silenced(source, last):
        last.value = ast.copy_location(_showing(last.value), last.value)
        ast.fix_missing_locations(last)
    code: CodeType = compile(tree, name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    return code


def is_awaitable(code: CodeType) -> bool:
    return bool(code.co_flags & inspect.CO_COROUTINE)


def _is_silenced(source: str, statement: ast.stmt) -> bool:
    """In a notebook, a semicolon after the last expression keeps it from being shown."""
    line = re.split(r"\r\n?|\n", source)[(statement.end_lineno or 1) - 1]
    return line.encode()[statement.end_col_offset :].lstrip().startswith(b";")


def _showing(value: ast.expr) -> ast.expr:
    """Makes a call of `_show_value` that needs no name in the script."""
    module = ast.Call(
        ast.Name("__import__"), [ast.Constant(__name__)], [ast.keyword("fromlist", ast.Constant("*"))]
    )
    return ast.Call(ast.Attribute(module, "_show_value"), [value], [])


def _show_value(value: object) -> None:
    # A plotting call returns its artists, whose text says nothing. The chart is what was meant.
    first = value[0] if isinstance(value, list | tuple) and value else value
    is_from_chart_library = type(first).__module__.startswith(("matplotlib.", "seaborn."))
    if isinstance(first, plt.Artist) or (is_from_chart_library and plt.get_fignums()):
        # It may be from an earlier block, whose figures are closed.
        figure = first.get_figure(root=True) if isinstance(first, plt.Artist) else None
        if figure:
            _show_figure(figure)
        _show_all()
    elif value is not None:
        print(repr(value))
