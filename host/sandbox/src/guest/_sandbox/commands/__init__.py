"""The shell's commands that are written in Python. `programs/shell/src/python.rs` is the other side."""

import os
import sys
from collections.abc import Callable

from .. import packages, processes
from . import download, pip, python, sqlite

_NO_SYSTEM_PACKAGES = "system packages cannot be installed here"
_HINTS = {
    **dict.fromkeys(("apt", "apt-get", "brew", "conda", "sudo", "yum"), _NO_SYSTEM_PACKAGES),
    **dict.fromkeys(("npm", "npx", "pnpm", "yarn"), "node has only its own modules here, and no packages"),
    "git": "fetch the files with curl instead",
}


def _uv(arguments: list[str]) -> None:
    match arguments:
        case ["pip", *rest]:
            pip.main(rest)
        case ["add", *rest]:
            pip.main(["install", *rest])
        case ["run", "python" | "python3", *rest]:
            python.main(rest)
        case ["run", script, *_]:
            with open(script, encoding="utf-8-sig") as file:
                pip.install_declared(file.read())
            python.main(arguments[1:])
        case _:
            sys.exit("uv: only `uv pip`, `uv add` and `uv run` work here")


_COMMANDS: dict[str, Callable[[list[str]], None]] = {
    "curl": download.curl,
    "pip": pip.main,
    "pip3": pip.main,
    "python": python.main,
    "python3": python.main,
    "sqlite3": sqlite.main,
    "uv": _uv,
    "wget": download.wget,
}


def run(argv: list[str]) -> None:
    name = os.path.basename(argv[0])
    if name in _COMMANDS:
        _COMMANDS[name](argv[1:])
    elif name in processes.NODE_COMMANDS:
        sys.exit(processes.spawn("node", argv, stdin=sys.stdin.buffer.read()).status)
    elif entry_point := packages.console_script(name):
        sys.exit(entry_point.load()())
    else:
        hint = f"; {_HINTS[name]}" if name in _HINTS else ""
        print(f"bash: {argv[0]}: command not found{hint}", file=sys.stderr)
        sys.exit(127)
