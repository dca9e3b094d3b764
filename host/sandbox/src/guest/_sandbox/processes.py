"""`subprocess` and `os.system`, on the host's child processes. `process/spawn.rs` is the other side.

A child runs from its start to its end while its parent waits, so the two cannot hold a dialogue.
"""

import asyncio
import dataclasses
import errno
import io
import itertools
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import IO, Any, Literal, Self

from . import host_channel, packages

PYTHON = "/usr/bin/python3"
NODE_COMMANDS = ("node", "nodejs")
NO_DIALOGUE = "a child runs to its end when its output is first read, so it takes no more input after that"
_KILLED = -9
# WASI reports every file as owned by this user, and programs compare the two.
_USER_ID = 0
_UMASK = 0o022
_pids = itertools.count(2)
_unstarted: dict["Popen", None] = {}
"""The children that wait for their input, in order."""

Destination = Literal["inherit", "pipe", "stdout"]


@dataclasses.dataclass
class Ended:
    status: int | None
    """This is None if the child ran out of time."""
    stdout: bytes
    stderr: bytes


def spawn(
    program: Literal["python", "shell", "convert", "node"],
    argv: Sequence[str],
    *,
    stdin: bytes = b"",
    stdout: Destination = "inherit",
    stderr: Destination = "inherit",
    cwd: str = ".",
    env: Mapping[str, str] | None = None,
    seconds: float | None = None,
) -> Ended:
    header, body = host_channel.call(
        "spawn",
        stdin,
        program=program,
        argv=argv,
        env=dict(os.environ if env is None else env),
        cwd=os.path.abspath(cwd),
        stdout=stdout,
        stderr=stderr,
        seconds=seconds,
    )
    if "error" in header:
        raise OSError(header["error"])
    packages.notice_installs()
    return Ended(header["status"], body[: header["stdout_length"]], body[header["stdout_length"] :])


def run_shell(script: str, argv: Sequence[str] = ("sh",)) -> int:
    return spawn("shell", [script, *argv]).status or 0


def _has_command(name: str, cwd: str, env: Mapping[str, str] | None) -> bool:
    if os.path.dirname(name) in ("/bin", "/usr/bin"):
        name = os.path.basename(name)
    elif "/" in name:
        return os.path.isfile(os.path.join(cwd, name))
    if name in NODE_COMMANDS:
        return True
    found = spawn("shell", ['command -v "$1"', "sh", name], stdout="pipe", cwd=cwd, env=env)
    return found.status == 0 or packages.console_script(name) is not None


class _Output(io.RawIOBase):
    """One of a child's pipes. Reading from it runs the child."""

    def __init__(self, child: "Popen") -> None:
        self._child = child
        self.data = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._child.wait()
        return self.data.readinto(buffer)


class _Input(io.RawIOBase):
    """Collects a child's stdin until the child is run."""

    def __init__(self, child: "Popen") -> None:
        self._child = child
        self.data = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if self._child.returncode is not None:
            raise BrokenPipeError(errno.EPIPE, NO_DIALOGUE)
        self.data += data
        return len(data)


class Popen:
    """Runs its child at once, unless that has yet to be given its input through a pipe."""

    def __init__(
        self,
        args: Any,
        bufsize: int = -1,
        executable: Any = None,
        stdin: Any = None,
        stdout: Any = None,
        stderr: Any = None,
        *,
        shell: bool = False,
        cwd: Any = None,
        env: Mapping[str, str] | None = None,
        text: bool | None = None,
        universal_newlines: bool | None = None,
        encoding: str | None = None,
        errors: str | None = None,
        **ignored: Any,
    ) -> None:
        self.args = args
        self.pid = next(_pids)
        self.returncode: int | None = None
        self.text_mode = bool(text or universal_newlines or encoding or errors)
        self.encoding = encoding or "utf-8"
        self.errors = errors
        self._cwd = os.path.abspath(os.fsdecode(cwd or "."))
        self._env = {name: os.fsdecode(value) for name, value in (os.environ if env is None else env).items()}
        self._argv = self._shell_arguments(executable, shell)
        self._streams = (stdin, stdout, stderr)
        self._input = _Input(self)
        self._outputs = (_Output(self), _Output(self))
        self.stdin = self._wrap(self._input) if stdin == subprocess.PIPE else None
        self.stdout = self._wrap(io.BufferedReader(self._outputs[0])) if stdout == subprocess.PIPE else None
        self.stderr = self._wrap(io.BufferedReader(self._outputs[1])) if stderr == subprocess.PIPE else None
        if stdin not in (None, subprocess.PIPE, subprocess.DEVNULL):
            self._input.data += _read_all(stdin)

        _unstarted[self] = None
        # `subprocess.run` and the like wait at once, and may have a timeout to give.
        if stdin != subprocess.PIPE and sys._getframe(1).f_globals is not vars(subprocess):
            self.wait()

    def _shell_arguments(self, executable: Any, shell: bool) -> list[str]:
        is_one_word = isinstance(self.args, str | bytes | os.PathLike)
        words = [os.fsdecode(word) for word in ([self.args] if is_one_word else self.args)]
        if not os.path.isdir(self._cwd):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), self._cwd)
        if shell:
            return [words[0], *(words[1:] or ["sh"])]
        name = os.fsdecode(executable or words[0])
        if not _has_command(name, self._cwd, self._env):
            raise FileNotFoundError(errno.ENOENT, "The sandbox has no such program", name)
        return ['"$@"', "sh", name, *words[1:]]

    def _wrap(self, stream: Any) -> Any:
        if self.text_mode:
            return io.TextIOWrapper(stream, self.encoding, self.errors, write_through=True)
        return stream

    def wait(self, timeout: float | None = None) -> int:
        if self.returncode is not None:
            return self.returncode
        _unstarted.pop(self, None)
        self.returncode = _KILLED
        _, stdout, stderr = self._streams
        ended = spawn(
            "shell",
            self._argv,
            stdin=bytes(self._input.data),
            stdout="inherit" if stdout is None else "pipe",
            stderr="inherit" if stderr is None else "stdout" if stderr == subprocess.STDOUT else "pipe",
            cwd=self._cwd,
            env=self._env,
            seconds=None if timeout is None else max(timeout, 0),
        )
        _deliver(ended.stdout, stdout, self._outputs[0])
        _deliver(ended.stderr, stderr, self._outputs[1])
        if ended.status is None:
            raise subprocess.TimeoutExpired(
                self.args, timeout or 0, ended.stdout or None, ended.stderr or None
            )
        self.returncode = ended.status
        return ended.status

    def poll(self) -> int:
        return self.wait()

    def communicate(self, input: Any = None, timeout: float | None = None) -> tuple[Any, Any]:
        if input and self.stdin:
            self.stdin.write(input)
        self.wait(timeout)
        return self.stdout and self.stdout.read(), self.stderr and self.stderr.read()

    def send_signal(self, signal: int) -> None:
        if self.returncode is None:
            _unstarted.pop(self, None)
            self.returncode = -signal

    def terminate(self) -> None:
        self.send_signal(15)

    def kill(self) -> None:
        self.send_signal(9)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.wait()

    def __class_getitem__(cls, _: object) -> type[Self]:
        return cls


def _read_all(source: IO[Any] | int) -> bytes:
    if isinstance(source, int):
        return io.FileIO(source, closefd=False).read()
    data: bytes = getattr(source, "buffer", source).read()
    return data


def _deliver(data: bytes, destination: IO[Any] | int | None, pipe: _Output) -> None:
    if destination == subprocess.PIPE:
        pipe.data = io.BytesIO(data)
    elif data and destination is not None and destination != subprocess.DEVNULL:
        descriptor = destination if isinstance(destination, int) else destination.fileno()
        with open(descriptor, "wb", closefd=False) as file:
            file.write(data)


class _AsyncProcess:
    """What `asyncio.create_subprocess_exec` returns. The event loop stands still while the child runs."""

    def __init__(self, child: Popen) -> None:
        self._child = child
        self.stdin = child.stdin and _AsyncInput(child.stdin)
        self.stdout = child.stdout and _AsyncOutput(child.stdout)
        self.stderr = child.stderr and _AsyncOutput(child.stderr)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._child, name)

    async def wait(self) -> int:
        return self._child.wait()

    async def communicate(self, input: bytes | None = None) -> tuple[Any, Any]:
        return self._child.communicate(input)


class _AsyncInput:
    def __init__(self, stream: IO[bytes]) -> None:
        self.write = stream.write
        self.close = self.write_eof = stream.close

    async def drain(self) -> None:
        """The input is only collected, so there is nothing to wait for."""

    wait_closed = drain


class _AsyncOutput:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    async def read(self, size: int = -1) -> bytes:
        return self._stream.read(size)

    async def readline(self) -> bytes:
        return self._stream.readline()

    async def __aiter__(self) -> Any:
        for line in self._stream:
            yield line


async def _create_subprocess_exec(*words: Any, **options: Any) -> _AsyncProcess:
    return _AsyncProcess(Popen(words, **options))


async def _create_subprocess_shell(script: str, **options: Any) -> _AsyncProcess:
    return _AsyncProcess(Popen(script, shell=True, **options))


def _popen(script: str, mode: str = "r", buffering: int = -1) -> Any:
    stream = "stdout" if mode == "r" else "stdin"
    pipe: dict[str, Any] = {stream: subprocess.PIPE}
    child = Popen(script, shell=True, text=True, **pipe)
    return vars(os)["_wrap_close"](getattr(child, stream), child)


def finish() -> None:
    """Runs the children that nothing has waited for."""
    while _unstarted:
        next(iter(_unstarted)).wait()


def forget_unstarted() -> None:
    """Keeps the children of a block that has failed from running at the end of the next one."""
    _unstarted.clear()


def _which(name: str, mode: int = 0, path: str | None = None) -> str | None:
    name = os.fsdecode(name)
    return os.path.join("/usr/bin", name) if "/" not in name and _has_command(name, ".", None) else None


def install() -> None:
    sys.executable = PYTHON
    # Packages that look for their folders, such as platformdirs, expect there to be a user.
    vars(os).update(dict.fromkeys(("getuid", "geteuid", "getgid", "getegid"), lambda: _USER_ID))
    vars(os).update(umask=lambda mask: _UMASK)
    vars(shutil).update(which=_which)
    vars(subprocess).update(Popen=Popen)
    # As on Linux, the exit status is in the second byte.
    vars(os).update(system=lambda command: run_shell(command) << 8, popen=_popen)
    for module in (asyncio, asyncio.subprocess):
        vars(module).update(
            create_subprocess_exec=_create_subprocess_exec, create_subprocess_shell=_create_subprocess_shell
        )
