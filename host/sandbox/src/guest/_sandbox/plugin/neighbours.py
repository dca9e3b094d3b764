"""Imports the modules and packages that are beside a `.py` plugin. The host supplies their source."""

import importlib.abc
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from ..main_module import remember_source
from . import host

sources: dict[str, dict[str, Any]] = {}
"""What the host has said of each neighbour that was looked for, by the module's name."""
not_plain_folders: set[str] = set()
"""Names that a folder with no `__init__.py` cannot take, since a later importer has them."""


def install() -> None:
    # Neighbours come last, so that a plugin called `calendar.py` hides nothing.
    sys.meta_path.append(_Importer())


def find(name: str) -> dict[str, Any] | None:
    """Returns the neighbour's `file`, `source` and `is_package`, if there is one with this name."""
    if name not in sources:
        found = host.call("module", error_type=ImportError, name=name)
        if found is None or (name in not_plain_folders and not found["file"].endswith(".py")):
            return None
        sources[name] = found
    return sources[name]


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        parent = name.rpartition(".")[0]
        if parent and parent not in sources:
            return None
        found = find(name)
        if found is None:
            return None
        return ModuleSpec(name, self, origin=found["file"], is_package=found["is_package"])

    def exec_module(self, module: ModuleType) -> None:
        found = sources[module.__name__]
        module.__file__ = found["file"]
        remember_source(found["file"], found["source"])
        exec(compile(found["source"], found["file"], "exec", dont_inherit=True), vars(module))
