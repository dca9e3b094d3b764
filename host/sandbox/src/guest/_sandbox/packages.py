"""The packages that Folkmoot adds to the runtime, and how the user's own replace them."""

import functools
import importlib.metadata
import os
import sys
from types import ModuleType
from typing import Any

from . import host_channel
from .patching import after_import

_ADDED_FOLDER = "/usr/local/lib/site-packages/"
# The host has linked these into the interpreter. `NATIVE` in `wheels.rs` has the same list.
_LINKED_MODULES = ("jiter.jiter", "pydantic_core._pydantic_core", "rpds.rpds")

can_install = False
"""Whether the team lets scripts install anything."""
_installed_folders = ["/packages"]
"""The folder of the team's own packages, and then those that `pip` has added."""


def install() -> None:
    # This list was made when the interpreter was built, and the importer consults it.
    vars(sys)["builtin_module_names"] += _LINKED_MODULES
    # The monitor is a thread that only redraws bars that have stalled, and it never ends.
    after_import("tqdm.std", lambda module: setattr(module.tqdm, "monitor_interval", 0))
    after_import("dotenv.main", _search_workspace_for_dotenv)


def add_folders(folders: list[str]) -> None:
    """Puts folders that `pip` has installed on the path. As with pip, the latest version is used."""
    for folder in folders:
        if folder not in _installed_folders:
            sys.path.insert(_position_for_installs(), folder)
            _installed_folders.append(folder)
            prefer_versions_in(folder)


def _position_for_installs() -> int:
    """This is after the runtime's own library, whose versions are fixed."""
    later = (*_installed_folders, _ADDED_FOLDER.rstrip("/"))
    return next((index for index, folder in enumerate(sys.path) if folder in later), len(sys.path))


def notice_installs() -> None:
    """Makes what a child process has installed importable here."""
    if can_install:
        add_folders(host_channel.call("installed")[0]["folders"])


def console_script(name: str) -> importlib.metadata.EntryPoint | None:
    """Returns the command of this name that one of the user's packages provides, if any does."""
    for package in importlib.metadata.distributions(path=_installed_folders[::-1]):
        for entry_point in package.entry_points.select(group="console_scripts", name=name):
            return entry_point
    return None


def prefer_versions_in(folder: str) -> None:
    """If the folder has another version of a package that is already imported, starts all of them afresh."""
    names = (name.removesuffix(".py") for name in os.listdir(folder))
    if not any(_is_added(sys.modules.get(name)) for name in names):
        return
    linked_packages = {name.partition(".")[0] for name in _LINKED_MODULES}
    for name, module in list(sys.modules.items()):
        if _is_added(module) and name.partition(".")[0] not in linked_packages:
            del sys.modules[name]


def _is_added(module: ModuleType | None) -> bool:
    return str(getattr(module, "__file__", "")).startswith(_ADDED_FOLDER)


def _search_workspace_for_dotenv(module: ModuleType) -> None:
    """dotenv starts from the folder of the script's file, but a script need not be in a file."""
    find = module.find_dotenv

    @functools.wraps(find)
    def find_dotenv(
        filename: str = ".env", raise_error_if_not_found: bool = False, usecwd: bool = True
    ) -> Any:
        return find(filename, raise_error_if_not_found, usecwd=True)

    vars(module)["find_dotenv"] = find_dotenv
