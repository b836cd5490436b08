"""The ways a job ends early that are not bugs."""

import errno
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

# What marks the temporary and staging folders of `files`, whose names mean nothing to a user.
SCRATCH_LOCK = "ldm3d-owner.lock"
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
    target = Path(target)
    if not _is_for_lack_of_space(error, target):
        return UserError(
            f"Cannot write {shown(target)}: {error.strerror or error}.",
            "Choose a folder that you can write to.",
        )
    if scratch := next((each for each in target.parents if os.access(each / SCRATCH_LOCK, os.F_OK)), None):
        return temporary_folder_error(error, scratch.parent)
    return UserError(f"The disk holding {shown(target)} is full.", "Free some space or choose another drive.")


def temporary_folder_error(error: OSError, folder: Path) -> UserError:
    remedy = f"set {'TEMP' if sys.platform == 'win32' else 'TMPDIR'} to a folder on another drive."
    if _is_for_lack_of_space(error, folder):
        return UserError(
            f"The disk holding the temporary folder {folder} is full.", f"Free some space, or {remedy}"
        )
    return UserError(f"Cannot write a temporary folder: {error.strerror}.", f"Make room for one, or {remedy}")


def _is_for_lack_of_space(error: OSError, target: Path) -> bool:
    # numpy and some of Pillow's encoders report a short write with no error number.
    return error.errno in (errno.ENOSPC, errno.EDQUOT) or (not error.errno and is_disk_full(target))


def is_disk_full(path: Path) -> bool:
    for place in (path, *path.parents):
        with suppress(OSError):
            return shutil.disk_usage(place).free < FULL_DISK_BYTES
    return False


def shown(path: Path | str) -> Path:
    """Where `path` will be once it is no longer staged."""
    return Path(*(part for part in Path(path).parts if not Path(part).match(STAGING_PATTERN)))
