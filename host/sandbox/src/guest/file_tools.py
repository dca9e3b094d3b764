"""The tools for the workspace's files. The host loads this file as it would a plugin."""

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from folkmoot import ToolError

_LONGEST_LINE = 2000
_MOST_MATCHES = 200


def read_file(path: str, start_line: int = 1, max_lines: int = 400) -> str:
    """Reads a text file in the working folder.

    Args:
        path: The file's path.
        start_line: The first line to read, counted from 1.
        max_lines: The most lines to read.
    """
    if start_line < 1 or max_lines < 1:
        raise ToolError("start_line and max_lines must be at least 1.")
    if _is_binary(_existing(path)):
        raise ToolError(f"{path} is not UTF-8 text. Read it with code.")
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        lines = list(itertools.islice(file, start_line - 1, start_line + max_lines))
    text = "".join(map(_shorten, lines[:max_lines]))
    if len(lines) > max_lines:
        return f"{text}[There is more, from line {start_line + max_lines}.]"
    return text or f"[{path} has no line {start_line}.]"


def write_file(path: str, content: str) -> str:
    """Writes a text file in the working folder, in place of any file of that name.

    Args:
        path: The file's path. Its folders are made if they are missing.
        content: The whole text.
    """
    if not os.path.abspath(path).startswith("/work/"):
        raise ToolError(f"{path} is outside the working folder, where a file would not be kept.")
    data = content.encode()
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data)
    return f"Wrote {len(data)} bytes."


def edit_file(path: str, old_text: str, new_text: str, replace_all: bool = False) -> str:
    """Replaces some text in a file in the working folder.

    Args:
        path: The file's path.
        old_text: The exact text to replace. It must occur once, unless replace_all is true.
        new_text: The text to put in its place.
        replace_all: Whether to replace every occurrence.
    """
    file = _existing(path)
    if not old_text:
        raise ToolError("old_text is empty. Use write_file to write a whole file.")
    # Bytes keep the rest of the file exactly as it is, whatever its encoding.
    data = file.read_bytes()
    if not new_text.isascii() and data.decode(errors="ignore").encode() != data:
        raise ToolError(f"{path} is not in UTF-8, so only ASCII can be put in it. Edit it with code.")
    ending = b"\r\n" if b"\r\n" in data else b"\n"
    old = re.compile(rb"\r?\n".join(map(re.escape, re.split(rb"\r?\n", old_text.encode()))))
    new = ending.join(re.split(rb"\r?\n", new_text.encode()))
    edited, count = old.subn(lambda _: new, data)
    if count == 0:
        raise ToolError(f"old_text is not in {path}. Read the file, and copy the text exactly.")
    if count > 1 and not replace_all:
        raise ToolError(
            f"old_text occurs {count} times. Include more of the text around it, or set replace_all."
        )
    file.write_bytes(edited)
    return f"Replaced it in {count} {'place' if count == 1 else 'places'}."


def search_files(pattern: str = "", files: str = "*", path: str = ".") -> str:
    """Finds the lines that match a regular expression, or with no pattern, lists the files.

    Args:
        pattern: A Python regular expression.
        files: Which files to look at, such as *.csv. Hidden files are left out.
        path: The folder to search, with all the folders in it, or one file.
    """
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise ToolError(f"The pattern is not a regular expression: {error}.") from None
    paths = _files(Path(path), files)
    lines = _matches(expression, paths) if pattern else map(str, paths)
    found = list(itertools.islice(lines, _MOST_MATCHES + 1))
    if len(found) > _MOST_MATCHES:
        found[-1] = "[There are more. Narrow the search.]"
    return "\n".join(found) or "[Nothing was found.]"


def _existing(path: str) -> Path:
    if not Path(path).is_file():
        raise ToolError(f"There is no file {path}. search_files lists the files.")
    return Path(path)


def _is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        return b"\0" in file.read(8192)


def _shorten(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} [The line is cut short.]\n"


def _files(root: Path, glob: str) -> Iterator[Path]:
    if not root.is_dir():
        yield _existing(str(root))
    # A glob that does not say where it starts may match at any depth.
    globs = [os.path.abspath(it) if it.startswith(("/", "./")) else f"**/{it}" for it in _expand_braces(glob)]
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            absolute: Any = Path(os.path.abspath(path))
            if any(map(absolute.full_match, globs)) and path.is_file():
                yield path


def _expand_braces(glob: str) -> list[str]:
    braces = re.search(r"\{([^{}]*)\}", glob)
    if not braces:
        return [glob]
    choices = (glob[: braces.start()] + choice + glob[braces.end() :] for choice in braces[1].split(","))
    return [expanded for choice in choices for expanded in _expand_braces(choice)]


def _matches(expression: re.Pattern[str], paths: Iterator[Path]) -> Iterator[str]:
    for path in itertools.filterfalse(_is_binary, paths):
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(file, 1):
                if expression.search(line):
                    yield f"{path}:{number}: {_shorten(line).rstrip()}"
