"""Runs source code as the module `__main__`."""

import builtins
import io
import linecache
import os
import sys
from types import ModuleType

_FILE_CLOCK_LAG = 0.02
"""By how many seconds a file's time may be behind the clock."""
_imported_since: dict[str, tuple[str, float]] = {}
"""The file of each module from the workspace, and the start of the block that imported it."""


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
    folder = sys.path[0] = os.path.abspath(folder)
    for name in os.listdir(folder):
        module = name.removesuffix(".py")
        is_reserved = module in (*sys.builtin_module_names, "__main__", "os", "io")
        if name.endswith(".py") and not is_reserved and module not in _imported_since:
            sys.modules.pop(module, None)


def note_imports(since: float) -> None:
    """Notes the workspace's modules that a block has imported since this time."""
    for name, module in list(sys.modules.items()):
        origin = (
            getattr(vars(module).get("__spec__"), "origin", None) if isinstance(module, ModuleType) else None
        )
        if origin and origin.startswith("/work/") and not origin.startswith("/work/.host/"):
            _imported_since.setdefault(name, (origin, since))


def forget_edited_modules() -> None:
    """A model that has corrected a module expects its next `import` to get the new code."""
    for name, (path, since) in list(_imported_since.items()):
        if not os.path.exists(path) or os.path.getmtime(path) >= since - _FILE_CLOCK_LAG:
            del _imported_since[name]
            sys.modules.pop(name, None)


def remember_source(file: str, source: str) -> None:
    """Lets tracebacks and `inspect` show the lines of a file that is not on the disk."""
    linecache.cache[file] = (len(source), None, io.StringIO(source).readlines(), file)
