"""Runs the host's job as `python script.py` would."""

import atexit
import builtins
import contextlib
import gc
import io
import linecache
import os
import random
import re
import sys
import tempfile
import traceback
import types
from typing import Any, NoReturn

import numpy.random

from . import autogen, door, functions, refusals, tools


def main() -> NoReturn:
    job, source = door.ask("job")
    _freshen()
    sys.argv = job["argv"]
    os.environ.update(job["env"])
    tools.install(job["tools"])

    # A plugin's file is imported rather than run, under a name that no library has.
    name = "__main__" if job["order"] is None else "__plugin__"
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = sys.argv[0]
    status = _run(source.decode(), module, job)
    _finish(module)
    os._exit(status)


def _freshen() -> None:
    """Undoes what every copy of the image has in common."""
    random.seed()
    numpy.random.seed()
    tempfile._name_sequence = None  # type: ignore[attr-defined]
    # A file in the workspace comes before a module that the image happens to have imported.
    for name in os.listdir():
        if name.endswith(".py") and name[:-3] not in (*sys.builtin_module_names, "os", "io"):
            sys.modules.pop(name[:-3], None)


def _run(source: str, module: types.ModuleType, job: dict[str, Any]) -> int:
    name = sys.argv[0]
    linecache.cache[name] = (len(source), None, io.StringIO(source).readlines(), name)
    module.__dict__["__builtins__"] = builtins
    try:
        if job["order"] is not None:
            functions.install(job["settings"])
            autogen.install()
        exec(compile(source, name, "exec", dont_inherit=True), module.__dict__)
        if job["order"] is not None:
            functions.serve(module, job["order"])
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return (request.code or 0) & 0xFF
        print(request.code, file=sys.stderr)
    except BaseException as error:
        _report(error)
    else:
        return 0
    return 1


def _report(error: BaseException) -> None:
    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
    if sys.excepthook is not sys.__excepthook__:
        sys.excepthook(type(error), error, error.__traceback__)
        return
    if hint := refusals.hint_for(error):
        error.add_note(hint)
    report = traceback.TracebackException.from_exception(error)
    ours = os.path.dirname(__file__)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    # Python's own advice on a missing module is about virtual environments, and would mislead.
    sys.stderr.writelines(
        re.sub(r"\. Site initialization is disabled.*", "", part) for part in report.format()
    )


def _finish(module: types.ModuleType) -> None:
    """Does the part of the interpreter's shutdown that a script can notice."""
    atexit._run_exitfuncs()
    _flush_files()
    module.__dict__.clear()
    gc.collect()
    _flush_files()


def _flush_files() -> None:
    # The image's objects are frozen, so these are the script's own.
    for thing in gc.get_objects():
        if type(thing) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with contextlib.suppress(OSError, ValueError):
                thing.flush()
