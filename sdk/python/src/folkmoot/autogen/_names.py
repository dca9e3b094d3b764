"""AutoGen lets an agent be called `user`. Here that name is the task's, so such an agent is `User`."""

USER = "user"
RENAMED_USER = "User"


def to_folkmoot(name: str) -> str:
    return RENAMED_USER if name == USER else name
