"""Finds the `folkmoot` command that was installed with this package."""

import os
from pathlib import Path

from folkmoot._app.errors import HostError

VERSION = "0.1.0"


def find() -> str:
    """The folder of scripts need not be on the PATH, and another `folkmoot` may be."""
    if chosen := os.environ.get("FOLKMOOT_BINARY"):
        return chosen
    packages = Path(__file__).parents[2]
    # Packages are in PREFIX/lib/python3.X/site-packages, or with `pip install --target`, in PREFIX itself.
    for prefix in (packages.parent.parent.parent, packages):
        if (command := prefix / "bin/folkmoot").is_file():
            return str(command)
    raise HostError(
        "the `folkmoot` command was not installed with this package\n"
        "hint: install Folkmoot's wheel, or set FOLKMOOT_BINARY to the command's path"
    )
