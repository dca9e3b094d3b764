"""Runs the host's script, or a command that another process has started, as `python` would."""

import asyncio
import atexit
import contextlib
import gc
import io
import itertools
import json
import os
import random
import re
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, NoReturn

import numpy.random

from . import (
    commands,
    host_channel,
    libraries,
    main_module,
    notebook,
    packages,
    plugin,
    processes,
    tools,
    unsupported,
)
from .threads import scheduler

_block_numbers = itertools.count(1)
_module: ModuleType | None = None
"""The script's variables. If the host keeps them, the next block finds them here."""


def main() -> NoReturn:
    inputs, code = host_channel.call("input")
    source = code.decode()
    is_plugin = inputs["plugin_request"] is not None
    sys.argv = inputs["argv"]
    # A traceback may pass through several blocks, so each has its own name.
    if (number := next(_block_numbers)) > 1:
        sys.argv[0] = f"script-{number}.py"
    # A plugin's file is imported rather than run, under a name that no library has.
    module = _start("__plugin__" if is_plugin else "__main__", inputs)
    os.environ.update(inputs["env"])

    run = _run_plugin if is_plugin else _run_shell if inputs["language"] == "shell" else _run_python
    status = _status_of(lambda: run(source, module, inputs), is_plugin=is_plugin)
    if not inputs["keeps_variables"]:
        _exit(module, status)
    notebook.close_figures()
    _flush_files()
    # Unlike `os._exit`, this returns to the host, which can then save the memory.
    raise SystemExit(status)


def child(start_json: str) -> NoReturn:
    """`process/spawn.rs` calls this, with what the parent has asked for."""
    start = json.loads(start_json)
    inputs, _ = host_channel.call("input")
    sys.argv = start["argv"]
    module = _start("__main__", inputs)
    os.environ.clear()
    os.environ.update(start["env"])
    # pytest would otherwise duplicate descriptors, which WASI cannot do.
    if "pytest" in start["argv"][:3]:
        os.environ["PYTEST_ADDOPTS"] = f"--capture=sys -p no:faulthandler {os.getenv('PYTEST_ADDOPTS', '')}"

    def run() -> None:
        os.chdir(start["cwd"])
        with _finishing():
            commands.run(start["argv"])

    _exit(module, _status_of(run, is_plugin=inputs["plugin_request"] is not None))


def _start(name: str, inputs: dict[str, Any]) -> ModuleType:
    global _module
    if _module is None:
        _module = main_module.new(name, sys.argv[0])
        # Every copy of the image would otherwise draw the same numbers.
        random.seed()
        numpy.random.seed()
        libraries.reseed()
        tempfile._name_sequence = None  # type: ignore[attr-defined]
        packages.prefer_versions_in("/packages")
    # An earlier block may have replaced or closed these. They are unbuffered, so that no output is lost
    # when a script is stopped.
    sys.stdout = sys.__stdout__ = _stream(1, "strict")  # type: ignore[misc]
    sys.stderr = sys.__stderr__ = _stream(2, "backslashreplace")  # type: ignore[misc]
    scheduler.forget_failures()
    processes.forget_unstarted()
    tools.install(inputs["tools"])
    packages.can_install = inputs["can_install"]
    packages.add_folders(inputs["installed"])
    return _module


def _stream(descriptor: int, errors: str) -> io.TextIOWrapper:
    raw = io.FileIO(descriptor, "w", closefd=False)
    return io.TextIOWrapper(raw, encoding="utf-8", errors=errors, write_through=True)


def _status_of(run: Callable[[], None], *, is_plugin: bool) -> int:
    try:
        run()
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return (request.code or 0) & 0xFF
        print(request.code, file=sys.stderr)
    except BaseException as error:
        _print_traceback(error, is_plugin=is_plugin)
    else:
        return 0
    return 1


def _run_plugin(source: str, module: ModuleType, inputs: dict[str, Any]) -> None:
    plugin.install(inputs["settings"])
    with _finishing():
        _execute(source, module, is_cell=False)
        result = plugin.handle(module, source, inputs["plugin_request"], inputs["settings"])
    plugin.host.call("result", result)


def _run_shell(source: str, module: ModuleType, inputs: dict[str, Any]) -> None:
    source = source.replace("\r\n", "\n")
    if inputs["is_cell"]:
        sys.argv[0] = notebook.save_if_named(source) or sys.argv[0]
    sys.exit(processes.run_shell(source, sys.argv))


def _run_python(source: str, module: ModuleType, inputs: dict[str, Any]) -> None:
    if inputs["is_cell"]:
        sys.argv[0] = notebook.save_if_named(source) or sys.argv[0]
    # Only a script imports from the workspace. In a plugin, a model's file would get the plugin's grants.
    main_module.forget_edited_modules()
    main_module.look_first_in("/work")
    if inputs["is_cell"] and "" not in sys.path:
        sys.path.insert(0, "")
    commands.pip.install_declared(source)
    with _finishing():
        _execute(source, module, is_cell=inputs["is_cell"])


def _execute(source: str, module: ModuleType, *, is_cell: bool) -> None:
    """A cell is a block that a model wrote. It runs as in a notebook."""
    name = module.__file__ = sys.argv[0]
    main_module.remember_source(name, source)
    code = (
        notebook.compile_cell(source, name) if is_cell else compile(source, name, "exec", dont_inherit=True)
    )
    result = eval(code, module.__dict__)
    if notebook.is_awaitable(code):
        asyncio.run(result)


@contextlib.contextmanager
def _finishing() -> Iterator[None]:
    """Runs the threads and children left when a script ends by itself. They might hide a failure."""
    try:
        yield
    except SystemExit:
        scheduler.finish()
        processes.finish()
        raise
    scheduler.finish()
    processes.finish()


def _print_traceback(error: BaseException, *, is_plugin: bool) -> None:
    own_folder = os.path.dirname(__file__)
    while error.__traceback__ and error.__traceback__.tb_frame.f_code.co_filename.startswith(own_folder):
        error.__traceback__ = error.__traceback__.tb_next
    if sys.excepthook is not sys.__excepthook__:
        sys.excepthook(type(error), error, error.__traceback__)
        return
    if hint := unsupported.hint_for(error, is_plugin=is_plugin):
        error.add_note(hint)
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(own_folder)]
    # Python's own advice on a missing module is about virtual environments, and would mislead.
    sys.stderr.writelines(
        re.sub(r"\. Site initialization is disabled.*", "", part) for part in report.format()
    )


def _exit(module: ModuleType, status: int) -> NoReturn:
    """Does the part of the interpreter's shutdown that a script can notice."""
    atexit._run_exitfuncs()
    _flush_files()
    module.__dict__.clear()
    gc.collect()
    _flush_files()
    os._exit(status)


def _flush_files() -> None:
    # A script may have wrapped its streams in buffers.
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()
    # The search touches every object, which would make each of them look changed to the host.
    if not host_channel.call("is_writing")[0]["is_writing"]:
        return
    # The image's objects are frozen, so these are the script's own.
    for value in gc.get_objects():
        if type(value) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with contextlib.suppress(OSError, ValueError):
                value.flush()
