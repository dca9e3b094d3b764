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

_AT_START = ("__main__", "encodings", "io", "os")
"""Python has imported these before it looks in any folder of the user's."""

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
    """Puts a folder at the front of the path, where its modules hide the libraries' of the same name."""
    folder = os.path.abspath(folder)
    if folder not in sys.path:
        sys.path.insert(0, folder)
    forget_modules_hidden_by(folder)


def forget_modules_hidden_by(folder: str) -> None:
    """The image has many libraries imported, which a new interpreter would look for in the folder."""
    for entry in os.listdir(folder):
        name = entry.removesuffix(".py")
        if name not in sys.modules or name in _imported or name in (*sys.builtin_module_names, *_AT_START):
            continue
        if entry.endswith(".py") or os.path.isfile(os.path.join(folder, entry, "__init__.py")):
            for module in [module for module in sys.modules if module.partition(".")[0] == name]:
                del sys.modules[module]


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
