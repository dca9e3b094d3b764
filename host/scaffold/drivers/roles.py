"""Imports a plugin inside componentize-py's sandbox, and stops the build if it has other roles."""

import importlib
import sys
import traceback

from folkmoot import _registry


def load(expected: set[str]) -> None:
    try:
        importlib.import_module("plugin")
    except Exception as error:
        # The frames of this file and of the import system tell the author nothing.
        trace = error.__traceback__
        while trace and trace.tb_frame.f_globals["__name__"] != "plugin":
            trace = trace.tb_next
        text = "".join(traceback.format_exception(error.with_traceback(trace)))
        sys.exit(f"<folkmoot-error>{text}</folkmoot-error>")
    found = {*_registry.roles, *(["tool"] if _registry.tools else [])}
    if found != expected:
        sys.exit(f"<folkmoot-roles>{' '.join(found)}</folkmoot-roles>")
