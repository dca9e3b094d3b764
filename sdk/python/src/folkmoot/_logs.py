"""Passes the records of the `logging` module to the run's log."""

import logging
from collections.abc import Callable
from typing import Literal, TypeAlias

Level: TypeAlias = Literal["debug", "info", "warn", "error"]


class LogHandler(logging.Handler):
    """Calls `write` with each record's level, as the host names it, and its text."""

    def __init__(self, write: Callable[[Level, str], object]) -> None:
        super().__init__()
        self._write = write

    def emit(self, record: logging.LogRecord) -> None:
        self._write(_level(record), encodable(self.format(record)))


def install(write: Callable[[Level, str], object], is_own_file: Callable[[str], bool]) -> None:
    """Logs every record from the plugin's own files. Libraries say much, so only their warnings count."""
    handler = LogHandler(write)
    handler.addFilter(lambda record: record.levelno >= logging.WARNING or is_own_file(record.pathname))
    logging.root.addHandler(handler)
    logging.root.setLevel(logging.DEBUG)


def encodable(text: str) -> str:
    """Replaces lone surrogates, which the host cannot take."""
    return text.encode(errors="replace").decode()


def _level(record: logging.LogRecord) -> Level:
    if record.levelno >= logging.ERROR:
        return "error"
    if record.levelno >= logging.WARNING:
        return "warn"
    return "info" if record.levelno >= logging.INFO else "debug"
