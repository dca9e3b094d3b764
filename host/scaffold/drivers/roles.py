"""Imports a plugin inside componentize-py's sandbox.

If the plugin's roles are not the expected ones, this stops the build and reports them. See
src/language/snapshot.rs.
"""

import importlib
import sys

from folkmoot import _registry
from folkmoot._component import snapshot, sources


def load(expected: set[str]) -> None:
    snapshot.before_import()
    try:
        importlib.import_module("plugin")
        snapshot.after_import()
    except Exception as error:
        sys.exit(f"<folkmoot-error>{sources.format_traceback(error)}</folkmoot-error>")
    found = set(_registry.roles)
    if _registry.tools:
        found.add("tool")
    if found != expected:
        sys.exit(f"<folkmoot-roles>{' '.join(found)}</folkmoot-roles>")
    snapshot.finish()
