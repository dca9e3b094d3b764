"""Loads plugin.py natively and writes down its roles. The arguments are FILE and import paths."""

import importlib
import sys
import traceback
from pathlib import Path


def main() -> None:
    sys.path[:0] = sys.argv[2:]
    from folkmoot import _registry

    _registry.read_settings = _registry.too_early
    try:
        importlib.import_module("plugin")
    except Exception as error:
        # The frames of this file and of the import system tell the author nothing.
        trace = error.__traceback__
        while trace and trace.tb_frame.f_globals["__name__"] != "plugin":
            trace = trace.tb_next
        traceback.print_exception(error.with_traceback(trace))
        sys.exit(1)
    Path(sys.argv[1]).write_text(" ".join([*_registry.roles, "tool" if _registry.tools else ""]))


main()
