"""What surrounds each call from the host: its functions, the log, and the report of an exception."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import NoReturn

from componentize_py_types import Err
from wit_world.imports import log, settings, shared

from folkmoot import _host, _logs, _registry
from folkmoot._component import randomness, sources, wasi_http
from folkmoot._roles import ToolError
from folkmoot._web import connection


@contextmanager
def plugin_call(*, has_state: bool = True) -> Iterator[None]:
    """Wraps one call from the host, and turns an exception into the WIT's error.

    The host's functions are connected only here, because there is no host during the build.
    """
    _host.read_settings = settings.get
    _host.read_shared = shared.get
    _host.write_shared = shared.set
    if not has_state:
        _host.read_shared = _host.write_shared = refuse_state
    connection.send = wasi_http.send
    _logs.install(lambda level, text: getattr(log, level)(text), sources.is_own)
    randomness.reseed()
    stdout = _LogStream(log.info)
    stderr = _LogStream(log.warn)
    try:
        with redirect_stdout(stdout), redirect_stderr(stderr):
            yield
    except (Exception, SystemExit) as error:
        if not isinstance(error, ToolError):
            log.error(_logs.encodable(sources.format_traceback(error)))
        raise Err(_logs.encodable(_registry.error_text(error))) from None
    finally:
        stdout.finish()
        stderr.finish()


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
