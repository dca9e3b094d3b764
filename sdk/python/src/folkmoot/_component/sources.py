"""The author's own files, which are all that a traceback shows."""

import importlib.util
import linecache
import os
import sys
import traceback

_folder = ""
"""Where componentize-py has mounted the project, with a slash at the end."""


def find_project() -> None:
    global _folder
    spec = importlib.util.find_spec("plugin")
    assert spec and spec.origin, "a project has a plugin.py"
    _folder = os.path.dirname(spec.origin) + "/"


def is_own(path: str) -> bool:
    return path.startswith(_folder)


def keep_lines() -> None:
    """Reads the lines that a traceback quotes, since the files are gone after the build."""
    for module in list(sys.modules.values()):
        path = getattr(module, "__file__", None)
        if path and is_own(path):
            # An entry with no time of modification is never compared with its file.
            linecache.cache[path] = (0, None, linecache.getlines(path), path)


def format_traceback(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    _trim(report)
    return "".join(report.format()).replace(f'File "{_folder}', 'File "').rstrip()


def _trim(report: traceback.TracebackException) -> None:
    """Leaves out the frames of libraries, and the earlier exceptions that never left them."""
    report.stack[:] = [frame for frame in report.stack if is_own(frame.filename)]
    for member in report.exceptions or ():
        _trim(member)
    for link in ("__cause__", "__context__"):
        if earlier := getattr(report, link):
            _trim(earlier)
            if not earlier.stack:
                setattr(report, link, None)
