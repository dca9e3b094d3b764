"""Runs the host's script as `python script.py` would."""

import asyncio
import atexit
import builtins
import contextlib
import gc
import io
import os
import random
import re
import sys
import tempfile
import traceback
import types
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy.random

from . import (
    autogen,
    frameworks,
    functions,
    host_channel,
    neighbours,
    notebook,
    packages,
    tools,
    unsupported,
)
from .threads import scheduler


def main() -> NoReturn:
    inputs, source = host_channel.call("input")
    _reset()
    sys.argv = inputs["argv"]
    os.environ.update(inputs["env"])
    tools.install(inputs["tools"])

    # A plugin's file is imported rather than run, under a name that no library has.
    name = "__main__" if inputs["plugin_request"] is None else "__plugin__"
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = sys.argv[0]
    status = _run(source.decode(), module, inputs)
    _finish(module)
    os._exit(status)


def _reset() -> None:
    """Resets the state that every copy of the image would otherwise share."""
    random.seed()
    numpy.random.seed()
    tempfile._name_sequence = None  # type: ignore[attr-defined]
    # A file in the workspace takes priority over a module that the image happens to have imported.
    for name in os.listdir():
        if name.endswith(".py") and name[:-3] not in (*sys.builtin_module_names, "os", "io"):
            sys.modules.pop(name[:-3], None)
    packages.prefer_users_versions()


def _run(source: str, module: types.ModuleType, inputs: dict[str, Any]) -> int:
    module.__dict__["__builtins__"] = builtins
    is_plugin = inputs["plugin_request"] is not None
    try:
        if is_plugin:
            _run_plugin(source, module, inputs["plugin_request"], inputs["settings"])
        else:
            with _finishing_threads():
                _execute(source, module, is_cell=inputs["is_cell"])
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return (request.code or 0) & 0xFF
        print(request.code, file=sys.stderr)
    except BaseException as error:
        _print_traceback(error, is_plugin=is_plugin)
    else:
        return 0
    return 1


def _run_plugin(
    source: str, module: types.ModuleType, request: dict[str, Any], settings: dict[str, Any]
) -> None:
    functions.install(settings)
    autogen.install()
    neighbours.install()
    frameworks.install()
    with _finishing_threads():
        _execute(source, module, is_cell=False)
        result = functions.handle(module, source, request, settings)
    host_channel.call("result", result)


def _execute(source: str, module: types.ModuleType, *, is_cell: bool) -> None:
    """A cell is a block that a model wrote. It runs as in a notebook."""
    if is_cell and (saved_as := notebook.save_if_named(source)):
        module.__file__ = sys.argv[0] = saved_as
    name = sys.argv[0]
    neighbours.remember_source(name, source)
    code = (
        notebook.compile_cell(source, name) if is_cell else compile(source, name, "exec", dont_inherit=True)
    )
    result = eval(code, module.__dict__)
    if notebook.is_awaitable(code):
        asyncio.run(result)


@contextlib.contextmanager
def _finishing_threads() -> Iterator[None]:
    """Runs the threads that are left when a script ends by itself. After a failure, they might hide it."""
    try:
        yield
    except SystemExit:
        scheduler.finish()
        raise
    scheduler.finish()


def _print_traceback(error: BaseException, *, is_plugin: bool) -> None:
    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
    if sys.excepthook is not sys.__excepthook__:
        sys.excepthook(type(error), error, error.__traceback__)
        return
    if hint := unsupported.hint_for(error, is_plugin=is_plugin):
        error.add_note(hint)
    report = traceback.TracebackException.from_exception(error)
    own_folder = os.path.dirname(__file__)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(own_folder)]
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
    for value in gc.get_objects():
        if type(value) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with contextlib.suppress(OSError, ValueError):
                value.flush()
