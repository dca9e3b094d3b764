"""Imports a plugin inside componentize-py's sandbox.

If the plugin's roles are not the expected ones, this stops the build and reports them. See
src/language/snapshot.rs.
"""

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
    found = set(_registry.roles)
    if "hook" in found:
        text = "a hook in Python is not built\nhint: put its .py file in the team's plugins/ as it is"
        sys.exit(f"<folkmoot-error>{text}</folkmoot-error>")
    if _registry.tools:
        found.add("tool")
    if found != expected:
        sys.exit(f"<folkmoot-roles>{' '.join(found)}</folkmoot-roles>")
