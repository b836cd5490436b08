"""The two ways a job ends early that are not bugs."""

import errno


class UserError(Exception):
    """Something the user can fix. Shown as one message, never as a traceback."""

    def __init__(self, message: str, remedy: str) -> None:
        super().__init__(message, remedy)
        self.message = message
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}"


class Cancelled(Exception):
    """The user stopped the job."""


def write_error(error: OSError, target: object) -> UserError:
    """Advice for a failure to write the file or folder `target`."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return UserError(f"The disk holding {target} is full.", "Free some space or choose another drive.")
    return UserError(
        f"Cannot write {target}: {error.strerror or error}.", "Choose a folder that you can write to."
    )
