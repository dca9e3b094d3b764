"""The command `sqlite3`, for SQL alone. Python's own would print each row as a tuple."""

import contextlib
import sqlite3
import sys
from collections.abc import Iterator


def main(arguments: list[str]) -> None:
    path, *scripts = arguments or [":memory:"]
    if path.startswith("-") or any(script.startswith((".", "-")) for script in scripts):
        sys.exit("sqlite3: only `sqlite3 FILE SQL` works here, with no options or dot commands")
    try:
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
            for statement in _statements(";".join(scripts) if scripts else sys.stdin.read()):
                for row in database.execute(statement):
                    print(*("" if value is None else value for value in row), sep="|")
    except sqlite3.Error as error:
        sys.exit(f"Error: {error}")


def _statements(script: str) -> Iterator[str]:
    """A semicolon may be inside a string or a trigger."""
    statement = ""
    for part in script.split(";"):
        statement += f"{part};"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
    yield statement.removesuffix(";")
