"""Reads and writes the files of a workspace without leaving it, whatever untrusted code has put there."""

import contextlib
import os
import pathlib
import stat
from collections.abc import Iterator


def read(workspace: pathlib.Path, name: str, max_bytes: int) -> bytes:
    """Raises `OSError` for a link, a name that leads out, or a file that is too large."""
    with _parent(workspace, name, create=False) as (folder, last):
        # Opening a named pipe would otherwise wait for a writer.
        descriptor = os.open(last, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise OSError("it is not a regular file")
        with open(descriptor, "rb", closefd=False) as file:
            content = file.read(max_bytes + 1)
    finally:
        os.close(descriptor)
    if len(content) > max_bytes:
        raise OSError("it is too large")
    return content


def write(workspace: pathlib.Path, name: str, content: bytes) -> None:
    """Replaces any file or link of this name. Raises `OSError` if the name or a link in it leads out."""
    with _parent(workspace, name, create=True) as (folder, last):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(last, dir_fd=folder)
        descriptor = os.open(last, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
    with open(descriptor, "wb") as file:
        file.write(content)


@contextlib.contextmanager
def _parent(workspace: pathlib.Path, name: str, *, create: bool) -> Iterator[tuple[int, str]]:
    """Opens each folder through the one before it, so that none can become a link after it is checked."""
    path = pathlib.PurePosixPath(name)
    if path.is_absolute() or not path.parts or ".." in path.parts or "\0" in name:
        raise OSError("its name is not a path inside the workspace")
    with contextlib.ExitStack() as opened:
        folder = os.open(workspace, os.O_RDONLY | os.O_DIRECTORY)
        opened.callback(os.close, folder)
        for part in path.parts[:-1]:
            if create:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(part, dir_fd=folder)
            folder = os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            opened.callback(os.close, folder)
        yield folder, path.name
