"""The lines of a notebook that are not Python, such as `!ls` and `%pip install`."""

import ast
import os
import re
import subprocess
import sys

from . import processes

# A line may assign the result, as in `files = !ls`. IPython takes `pip install` with no sign too.
_MAGIC = re.compile(r"(\s*)(?:(\w+)\s*=\s*(?=!))?([!%]\S.*?|![ \t]+\S.*?|pip3? +install +.*?)\s*")
# These set up a notebook's display, of which there is none, or time a block.
_IGNORED = re.compile(r"%(matplotlib|config|load_ext autoreload|autoreload|%time$|%capture)\b.*|%%time")
_COMMAND = re.compile(r"!(.*)|%?((?:pip3?|uv|ls|pwd|cat|mkdir|cp|mv|rm)\b.*)")
_CONTINUED = re.compile(r"\s*(![^=]|%pip ).*\\")
_WRITE_FILE = re.compile(r"\s*%%writefile +(-a +)?(\S.*?)\s*\n")


def parse(source: str, name: str) -> ast.Module:
    """Parses a block, and replaces each magic that Python stops at. One inside a string is left alone."""
    if match := _WRITE_FILE.match(source):
        return ast.parse(_call("write_file", match[2], source[match.end() :], "a" if match[1] else "w"))
    lines = re.split(r"\r\n?|\n", source)
    _join_continued_commands(lines)
    while True:
        try:
            return ast.parse("\n".join(lines), name)
        except SyntaxError as error:
            index = min((error.lineno or 1), len(lines)) - 1
            match = _MAGIC.fullmatch(lines[index])
            replacement = _replace(match[3], variable=match[2]) if match else None
            if not match or not replacement:
                raise
            lines[index] = match[1] + replacement


def _join_continued_commands(lines: list[str]) -> None:
    """Joins a command that ends in a backslash with its next line. The other lines keep their numbers."""
    for index in range(len(lines)):
        following = index + 1
        while _CONTINUED.fullmatch(lines[index]) and following < len(lines):
            lines[index] = lines[index][:-1] + lines[following]
            lines[following] = ""
            following += 1


def _replace(magic: str, variable: str | None) -> str | None:
    if _IGNORED.fullmatch(magic):
        return "pass"
    if match := _COMMAND.fullmatch(magic):
        command = match[1] or match[2]
        return f"{variable} = {_call('capture', command)}" if variable else _call("run", command)
    name, _, argument = magic.partition(" ")
    if name == "%time":
        return argument.strip()
    if name == "%cd":
        return _call("change_folder", argument.strip())
    return None


def _call(function: str, *arguments: str) -> str:
    """Returns a call of one of this module's functions, which needs no name in the script."""
    return f"__import__({__name__!r}, fromlist='*').{function}(*{arguments!r})"


def run(command: str) -> None:
    """The block goes on even if the command fails, as in a notebook."""
    processes.run_shell(_expand(command))


def capture(command: str) -> list[str]:
    return subprocess.getoutput(_expand(command)).splitlines()


def change_folder(folder: str) -> None:
    os.chdir(_expand(folder).strip("'\""))


def write_file(path: str, text: str, mode: str) -> None:
    with open(path, mode, encoding="utf-8") as file:
        file.write(text)


def _expand(command: str) -> str:
    """Fills in `{expression}` and `$name` from the script. What has no value there is left to the shell."""
    frame = sys._getframe(2)

    def value(match: re.Match[str]) -> str:
        if match[1] and match[1] not in frame.f_locals and match[1] not in frame.f_globals:
            return match[0]
        try:
            return str(eval(match[1] or match[2], frame.f_globals, frame.f_locals))
        except Exception:
            return match[0]

    # Only what starts like a variable counts, so that `{1..3}` and awk's `'{print}'` are left alone.
    pattern = r"\$([A-Za-z_]\w*)|(?<!\$)\{((?!print\b)[A-Za-z_][^{},]*(?:\([^{}]*\))?)\}"
    return re.sub(pattern, value, command)
