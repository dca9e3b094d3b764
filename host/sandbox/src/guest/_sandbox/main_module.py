"""Runs source code as the module `__main__`, and keeps its imports from the workspace up to date."""

import builtins
import functools
import importlib
import io
import linecache
import os
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

from .patching import Function, wrap_method

_imported: dict[str, tuple[str, tuple[int, int] | None]] = {}
"""The file of each module from the workspace, and the version of it that was imported."""


def new(name: str, file: str) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(__file__=file, __builtins__=builtins)
    return module


def run(source: str, file: str, folder: str) -> None:
    """Runs it as `python FILE` would, in the module that the process has made for it."""
    look_first_in(folder)
    remember_source(file, source)
    namespace = vars(sys.modules["__main__"])
    namespace["__file__"] = file
    exec(compile(source, file, "exec", dont_inherit=True), namespace)


def look_first_in(folder: str) -> None:
    """Makes this folder's files take priority over the libraries' modules that are already imported."""
    folder = os.path.abspath(folder)
    if folder not in sys.path:
        sys.path.insert(0, folder)
    for name in os.listdir(folder):
        module = name.removesuffix(".py")
        is_reserved = module in (*sys.builtin_module_names, "__main__", "os", "io")
        if name.endswith(".py") and not is_reserved and module not in _imported:
            sys.modules.pop(module, None)


def forget_edited_modules() -> None:
    """A model that has corrected a module expects its next `import` to get the new code.

    All of the workspace's modules are forgotten then, since any may have taken names from that one.
    """
    if any(_version(path) != version for path, version in _imported.values()):
        for name in _imported:
            sys.modules.pop(name, None)
        _imported.clear()


def _version(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _noting_imports(path_stats: Function) -> Function:
    """The importer calls this method just before it reads a module's file."""

    def noting(loader: SourceFileLoader, path: str) -> Any:
        if path.startswith("/work/") and not path.startswith("/work/.host/"):
            _imported[loader.name] = (path, _version(path))
        return path_stats(loader, path)

    return noting


def _reloading_forgotten_modules(reload: Function) -> Function:
    @functools.wraps(reload)
    def reloading(module: ModuleType) -> Any:
        if isinstance(module, ModuleType):
            sys.modules.setdefault(module.__name__, module)
        return reload(module)

    return reloading


def install() -> None:
    wrap_method(SourceFileLoader, "path_stats", _noting_imports)
    importlib.reload = _reloading_forgotten_modules(importlib.reload)


def remember_source(file: str, source: str) -> None:
    """Lets tracebacks and `inspect` show the lines of a file that is not on the disk."""
    linecache.cache[file] = (len(source), None, io.StringIO(source).readlines(), file)
