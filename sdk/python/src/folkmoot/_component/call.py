"""What surrounds each call from the host: its functions, the log, and the report of an exception."""

import io
import sys
from collections.abc import Callable
from typing import NoReturn, TypeVar

from componentize_py_types import Err
from wit_world.imports import log, settings, shared

from folkmoot import _host, _logs, _registry
from folkmoot._component import randomness, sources, wasi_http
from folkmoot._roles import ToolError
from folkmoot._web import connection

Result = TypeVar("Result")


def connect() -> None:
    """Connects the SDK to the host. This ends the build, during which there is no host to call."""
    _host.read_settings = settings.get
    _host.read_shared = shared.get
    _host.write_shared = shared.set
    connection.send = wasi_http.send
    _logs.install(lambda level, text: getattr(log, level)(text), sources.is_own)
    sys.stdout = _stdout
    sys.stderr = _stderr


def call_plugin(function: Callable[[], Result]) -> Result:
    """Makes one call from the host, and turns an exception into the WIT's error."""
    randomness.reseed()
    try:
        return function()
    except (Exception, SystemExit) as error:
        if not isinstance(error, ToolError):
            log.error(_logs.encodable(sources.format_traceback(error)))
        raise Err(_logs.encodable(_registry.error_text(error))) from None
    finally:
        _stdout.finish()
        _stderr.finish()


def refuse_state(*_: str) -> NoReturn:
    raise RuntimeError("a hook has no state")


class _LogStream(io.TextIOBase):
    """A standard stream whose lines go to the log."""

    def __init__(self, write_line: Callable[[str], None]) -> None:
        self._write_line = write_line
        self._partial_line = ""

    def write(self, text: str) -> int:
        *lines, self._partial_line = (self._partial_line + text).split("\n")
        for line in lines:
            self._write_line(_logs.encodable(line))
        return len(text)

    def finish(self) -> None:
        if self._partial_line:
            self.write("\n")


_stdout = _LogStream(log.info)
_stderr = _LogStream(log.warn)
