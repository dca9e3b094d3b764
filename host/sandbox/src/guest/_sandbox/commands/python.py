"""The command `python`."""

import getopt
import os
import platform
import runpy
import sys
import tokenize
from pathlib import Path

from .. import main_module
from . import pip


def main(arguments: list[str]) -> None:
    options, rest = _parse(arguments)
    folders = [folder for folder in os.environ.get("PYTHONPATH", "").split(":") if folder]
    sys.path[:0] = folders
    for folder in filter(os.path.isdir, folders):
        main_module.forget_modules_hidden_by(folder)
    if "-V" in options or "--version" in options:
        print("Python", platform.python_version())
    elif "-m" in options:
        _run_module(options["-m"], rest)
    elif "-c" in options:
        sys.argv = ["-c", *rest]
        main_module.run(options["-c"], "<string>", folder=".")
    elif not rest or rest[0] == "-":
        sys.argv = rest or [""]
        main_module.run(sys.stdin.read(), "<stdin>", folder=".")
    else:
        sys.argv = rest
        main_module.run(_read(rest[0]), rest[0], folder=os.path.dirname(rest[0]))


def _parse(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    """The options that only tune the interpreter are accepted, and have no effect."""
    # Whatever follows the value of -c or -m is not the interpreter's.
    end = next((index + 2 for index, word in enumerate(arguments) if word in ("-c", "-m")), len(arguments))
    try:
        options, rest = getopt.getopt(arguments[:end], "c:m:W:X:BEIOPSVbqsu", ["version"])
    except getopt.GetoptError as error:
        sys.exit(f"python: {error}")
    return dict(options), [*rest, *arguments[end:]]


def _read(path: str) -> str:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except OSError as error:
        print(f"python: can't open file {path!r}: {error.strerror}", file=sys.stderr)
        sys.exit(2)


def _run_module(name: str, arguments: list[str]) -> None:
    if name == "pip":
        pip.main(arguments)
    elif name == "venv" and arguments:
        # The sandbox is already an environment of its own, so there is nothing to activate.
        scripts = Path(arguments[-1], "bin")
        scripts.mkdir(parents=True, exist_ok=True)
        (scripts / "activate").touch()
        for command in ("python", "python3", "pip", "pip3"):
            (scripts / command).write_text(f'#!/bin/bash\n/usr/bin/{command} "$@"\n')
    else:
        sys.argv = [name, *arguments]
        main_module.look_first_in(".")
        runpy.run_module(name, run_name="__main__", alter_sys=True)
