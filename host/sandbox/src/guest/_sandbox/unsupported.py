"""Makes the features that the sandbox lacks fail with an error that says what to do instead."""

import functools
import importlib.metadata
import locale
import multiprocessing
import os
import re
import socket
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from . import packages
from .patching import Function, after_import, is_script, override_for_scripts, wrap_method

NO_FORK = "a process cannot be forked or replaced. Use subprocess.run"
NO_WORKERS = "worker processes cannot be started. Use a plain loop, a ThreadPoolExecutor or asyncio"
NO_SOCKETS = "there are no sockets. Use requests or httpx, which reach the hosts that the team allows"
NO_SERVERS = "Nothing can be served from here. Write the app to a file, for the user to run."
NO_TRAPS = (
    "floating-point errors cannot be trapped here, since WebAssembly does not report them. "
    "Check results with np.isfinite instead"
)


def install() -> None:
    # Each raises the exception that libraries expect on a platform that lacks the feature.
    for name in ("fork", "execv", "execvp", "posix_spawn"):
        setattr(os, name, _raiser(OSError, NO_FORK))
    for owner, name, kind, reason in (
        (multiprocessing.Process, "start", OSError, NO_WORKERS),
        (multiprocessing, "Pool", OSError, NO_WORKERS),
        (socket.socket, "__init__", OSError, NO_SOCKETS),
        (socket, "getaddrinfo", OSError, NO_SOCKETS),
    ):
        setattr(owner, name, _raiser(kind, reason))
    after_import(
        "multiprocessing.pool", lambda pool: setattr(pool.Pool, "__init__", _raiser(OSError, NO_WORKERS))
    )
    override_for_scripts(np, {"seterr": _without_traps(np.seterr)})
    wrap_method(np.errstate, "__init__", _without_traps)
    locale._setlocale = _only_c_locale(locale._setlocale)  # type: ignore[attr-defined]


def _without_traps(configure: Function) -> Function:
    @functools.wraps(configure)
    def checked(*args: Any, **kwargs: Any) -> Any:
        modes = [mode for mode in (*args, *kwargs.values()) if isinstance(mode, str)]
        if {"raise", "call", "log", "print"}.intersection(modes) and is_script(sys._getframe(1)):
            raise NotImplementedError(NO_TRAPS)
        return configure(*args, **kwargs)

    return checked


def _only_c_locale(set_locale: Function) -> Function:
    """The C library here accepts any locale, and then formats as if it were C."""

    def checked(category: int, name: str | None = None) -> Any:
        # The name of a mixed locale lists those of its categories.
        if any(part.partition(".")[0] not in ("", "C", "POSIX") for part in (name or "").split(";")):
            raise locale.Error("unsupported locale setting")
        return set_locale(category, name)

    return checked


def _raiser(kind: type[Exception], reason: str) -> Callable[..., NoReturn]:
    def fail(*_: object, **__: object) -> NoReturn:
        raise kind(reason)

    return fail


def hint_for(error: BaseException, *, is_plugin: bool) -> str | None:
    """Returns advice to add to the traceback of a script that ended with this error."""
    if is_plugin and isinstance(error, ModuleNotFoundError):
        return f"hint: {plugin_hint(error.name or '')}"
    if isinstance(error, SyntaxError) and not is_plugin:
        line = (error.text or "").strip()
        if line.startswith("```"):
            return "Send the script alone, with no Markdown fence."
        if re.match(r"[!%]|(python3? -m )?(pip3?|uv|conda|apt(-get)?) +(pip|install|add)\b", line):
            return "This line is not Python. subprocess.run runs a shell's command."
    if isinstance(error, RecursionError) and "Stack overflow" in str(error):
        return "Recursion through functools.cache or other C code stops near 3,800 levels here. Use a loop."
    if isinstance(error, ValueError) and re.search("'same_value' u?longlong to long", str(error)):
        return "An index, a size or an int32 must be below 2**31 here."
    if isinstance(error, ImportError | NotImplementedError) and "multiprocessing" in str(error):
        return f"Here, {NO_WORKERS}."
    if isinstance(error, ModuleNotFoundError):
        if (error.name or "").partition(".")[0] in ("streamlit", "gradio", "dash", "flask"):
            return NO_SERVERS
        if (error.name or "").partition(".")[0] in sys.stdlib_module_names:
            return "WebAssembly lacks this part of the standard library, and there is no display."
        if packages.can_install:
            return f"`%pip install` may be able to add it, if it is pure Python. {_installed()}"
        return f"A script cannot install packages; the team file's `packages` names them. {_installed()}"
    return None


def plugin_hint(module: str) -> str:
    """Tells a plugin's author what to do about a module that is missing."""
    top_level = module.partition(".")[0]
    if top_level in sys.stdlib_module_names:
        return "WebAssembly lacks this part of the standard library. Move the tool into an MCP server"
    table = f"[plugins.{sys.argv[0].removesuffix('.py')}]"
    return (
        f"if its package is pure Python, name it in `packages` under {table}. "
        "If it has native code, move the tool into an MCP server"
    )


def _installed() -> str:
    names = {distribution.name.lower() for distribution in importlib.metadata.distributions()}
    return f"These are installed: {', '.join(sorted(names))}."
