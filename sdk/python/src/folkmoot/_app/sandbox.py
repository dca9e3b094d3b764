"""Runs code in the sandbox, with no team."""

import contextlib
import contextvars
import os
import pathlib
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from types import TracebackType
from typing import Any, Literal, TypeAlias

from folkmoot._app import functions, threads, values
from folkmoot._app.calls import Request
from folkmoot._app.errors import UsageError
from folkmoot._app.functions import AnyFunction, Functions, Tool
from folkmoot._app.host import Host, default_host
from folkmoot._app.results import images_html, text_html
from folkmoot._app.values import Duration, Path
from folkmoot.events import Image

Language: TypeAlias = Literal["python", "js", "sh"]

_TOOL_TIMEOUT = 365 * 24 * 60 * 60
"""A tool needs no limit of its own, since its time counts toward its script's."""

_locked_variables: contextvars.ContextVar[tuple[pathlib.Path, ...]] = contextvars.ContextVar(
    "folkmoot_locked_variables", default=()
)
"""In a tool, the private folders of the sandboxes whose Python is waiting for it."""


@dataclass(frozen=True)
class Execution:
    """How a script ended. In a notebook it shows its output and its charts."""

    exit_code: int
    """As from `python script.py`. It is 137 if a limit stopped the script."""
    stdout: str
    stderr: str
    limit: Literal["fuel", "memory", "time", "disk"] | None
    truncated: bool
    """Whether the middle of its output was left out."""
    files: Sequence[str]
    """The paths in the workspace that it made or changed."""
    images: Sequence[Image] = field(repr=False)
    """The first few of those files that are images."""
    fuel_used: int = field(repr=False)

    @property
    def output(self) -> str:
        """Its stdout, and then its stderr."""
        return self.stdout + self.stderr

    def _repr_html_(self) -> str:
        return text_html(self.output) + images_html(self.images)


class Sandbox:
    """Runs Python, JavaScript and shell scripts inside WebAssembly. Files and Python's variables last.

    Code reaches nothing but its workspace, unless you grant it more.

    Args:
        workspace: The folder that code works in. The default is a new one, which `close` deletes.
        tools: Your own functions, which the code can call by their names. They run in your program.
        packages: Pure-Python packages to add.
        install: The packages that code may `pip install`, or `"any"`.
        http: The hosts that code may fetch from.
        mounts: The folders that code may read, by the paths at which it sees them.
        env: Its environment variables.
        timeout: How long one script may take. A number is seconds. The default is 60.
        memory: How much memory it may use, in bytes or as text such as `"256MiB"`.
        host: The default is `folkmoot.default_host`.
        settings: The other keys of a team file's `[code]` table, such as `disk` or `keep_variables`.
    """

    def __init__(
        self,
        *,
        workspace: Path | None = None,
        tools: Sequence[AnyFunction | Tool] = (),
        packages: Sequence[str] | None = None,
        install: Sequence[str] | Literal["any"] | None = None,
        http: Sequence[str] | None = None,
        mounts: Mapping[str, Path] | None = None,
        env: Mapping[str, str] | None = None,
        timeout: Duration | None = None,
        memory: int | str | None = None,
        host: Host | None = None,
        **settings: Any,
    ) -> None:
        known = {"packages": packages, "install": install, "http": http, "mounts": mounts, "env": env}
        self._settings = values.table({**settings, **known, "timeout": timeout, "memory": memory})
        self._tools = list(map(functions.tool, values.as_list("tools", tools)))
        self._host = host or default_host
        self._folder = os.getcwd()
        scratch = pathlib.Path(tempfile.mkdtemp(prefix="folkmoot-"))
        self._delete_scratch = weakref.finalize(self, _delete, scratch, os.getpid())
        self._private_folder = scratch / "private"
        self.workspace = pathlib.Path(os.path.abspath(workspace or scratch / "work"))
        """The folder that code works in. Its files were written by that code, so do not trust them."""
        self.workspace.mkdir(parents=True, exist_ok=True)

    async def run(
        self,
        code: str,
        *,
        language: Language = "python",
        tools: Sequence[AnyFunction | Tool] = (),
        timeout: Duration | None = None,
    ) -> Execution:
        """Runs a script. Cancelling the task that awaits this stops it.

        A script that fails or reaches a limit raises nothing. Its `Execution` says what happened.

        Args:
            code: Its source. As in a notebook, the value of its last expression is printed.
            language: `"python"`, `"js"` for JavaScript, or `"sh"` for a bash script.
            tools: Functions for this script, besides the sandbox's own.
            timeout: A time limit for this script. It applies if it is shorter than the sandbox's.
        """
        if not self._delete_scratch.alive:
            raise UsageError("the sandbox is closed")
        locked = _locked_variables.get()
        if language == "python" and self._settings.get("keep_variables", True):
            if self._private_folder in locked:
                raise UsageError("a tool cannot run Python in the sandbox whose script is waiting for it")
            locked = (*locked, self._private_folder)
        callable_tools = Functions(_TOOL_TIMEOUT)
        for tool in [*self._tools, *map(functions.tool, values.as_list("tools", tools))]:
            callable_tools.add(tool)
        params = {
            "code": code,
            "language": language,
            "settings": self._settings,
            "timeout": None if timeout is None else values.duration_text(timeout),
            "folder": self._folder,
            "workspace": self.workspace,
            "private_folder": self._private_folder,
            "tools": callable_tools.definitions(),
        }
        # The tools run with a copy of the context in which the request is made.
        context = contextvars.copy_context()
        context.run(_locked_variables.set, locked)
        request = context.run(Request, self._host._connection(), "execute", params, callable_tools.call)
        result = await request.result()
        result["images"] = [Image(**image) for image in result["images"]]
        return Execution(**{it.name: result[it.name] for it in fields(Execution)})

    def run_sync(
        self,
        code: str,
        *,
        language: Language = "python",
        tools: Sequence[AnyFunction | Tool] = (),
        timeout: Duration | None = None,
    ) -> Execution:
        """Does what `run` does, without `await`."""
        return threads.run_sync(self.run(code, language=language, tools=tools, timeout=timeout))

    def reset(self) -> None:
        """Forgets the variables, and the packages that code has installed. Files stay."""
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(self._private_folder)

    def close(self) -> None:
        """Deletes the variables, and the workspace unless you named it. This also happens at exit."""
        self._delete_scratch()

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()


def _delete(folder: pathlib.Path, owner: int) -> None:
    # A forked child must leave its parent's files alone.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
