"""The exceptions that a program can catch."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from folkmoot._app.results import Result


class FolkmootError(Exception):
    """The base of Folkmoot's exceptions."""

    __module__ = "folkmoot"


class TeamError(FolkmootError):
    """A team, or one of its files, is invalid."""

    __module__ = "folkmoot"


class UsageError(FolkmootError):
    """A call cannot be carried out as it was made, such as a resume with an answer that does not fit."""

    __module__ = "folkmoot"


class NotFoundError(FolkmootError):
    """There is no such run or file."""

    __module__ = "folkmoot"


class HostError(FolkmootError):
    """The host's process, its store or its server has failed."""

    __module__ = "folkmoot"

    run_id: str | None = None
    """The run that was going, if there was one. `Team.resume` continues it."""


class RunError(FolkmootError):
    """A run has ended because a model or the store failed, or because it differs from its record."""

    __module__ = "folkmoot"

    result: "Result"
    """The run up to its failure."""
    run_id: str
    """`Team.resume` continues the run."""
