"""The ways a job ends early that are not bugs."""

import errno
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

# How `files` names its temporary and staging folders, which mean nothing to a user.
SCRATCH_PREFIX = "ldm3d-"
STAGING_PATTERN = ".ldm3d-*.partial"
FULL_DISK_BYTES = 2**20


class UserError(Exception):
    """Something the user can fix. Shown as one message, never as a traceback."""

    def __init__(self, message: str, remedy: str) -> None:
        super().__init__(message, remedy)
        self.message = message
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}"


class Occupied(UserError):
    """Someone else's file or folder is where a result should go."""


class Cancelled(Exception):
    """The user stopped the job."""


def write_error(error: OSError, target: Path | str) -> UserError:
    """Advice for a failure to write the file or folder `target`."""
    # numpy and some of Pillow's encoders report a short write with no error number.
    is_full = error.errno in (errno.ENOSPC, errno.EDQUOT) or (not error.errno and is_disk_full(Path(target)))
    if not is_full:
        return UserError(
            f"Cannot write {shown(target)}: {error.strerror or error}.",
            "Choose a folder that you can write to.",
        )
    if target == "the temporary folder" or _is_scratch(Path(target)):
        variable = "TEMP" if sys.platform == "win32" else "TMPDIR"
        return UserError(
            f"The disk holding the temporary folder {tempfile.tempdir} is full.",
            f"Free some space, or set {variable} to a folder on another drive.",
        )
    return UserError(f"The disk holding {shown(target)} is full.", "Free some space or choose another drive.")


def is_disk_full(path: Path) -> bool:
    for place in (path, *path.parents):
        with suppress(OSError):
            return shutil.disk_usage(place).free < FULL_DISK_BYTES
    return False


def shown(path: Path | str) -> Path:
    """Where `path` will be once it is no longer staged."""
    return Path(*(part for part in Path(path).parts if not Path(part).match(STAGING_PATTERN)))


def _is_scratch(path: Path) -> bool:
    return any(
        str(each.parent) == tempfile.tempdir and each.name.startswith(SCRATCH_PREFIX) for each in path.parents
    )
