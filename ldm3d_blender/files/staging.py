"""Writing a file or folder under a hidden name, and renaming it once it is whole."""

import contextlib
import os
import secrets
import shutil
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from ..errors import STAGING_PATTERN, Occupied, UserError, shown, write_error
from .locks import is_orphaned, sign
from .names import check_name

# Marks the staging folders of one process and its workers, apart from those of others with the same target.
OWNER_VARIABLE = "LDM3D_OWNER"
OWNER = os.environ.get(OWNER_VARIABLE) or secrets.token_hex(3)
LOCK_NAME = "ldm3d-staging.lock"
# Only age tells that another machine's staging folder, on a shared drive, is abandoned.
ABANDONED_SECONDS = 2 * 24 * 3600
# On Windows, virus scanners and indexers hold a new file open for a moment.
IN_USE_SECONDS = 2.0


@contextlib.contextmanager
def staged(
    target: Path, overwrite: bool = True, rescue: Callable[[Path], Path] | None = None
) -> Iterator[Path]:
    """Yield a path, named like `target`, to create as a file or folder; on success it becomes `target`.

    A file replaces a file, if `overwrite`. Anything else in the way, but an empty folder, raises Occupied.
    If the finished work cannot be put in place, `rescue` gets it and returns where it has kept it.
    """
    check_name(target)
    # Beside the target, because a rename is only atomic within one drive.
    staging = target.parent / _staging_name(target)
    partial = staging / target.name
    try:
        staging.mkdir(parents=True)
        with (staging / LOCK_NAME).open("xb", buffering=0) as lock:
            lock.write(sign(lock))
            yield partial
            try:
                _publish(partial, target, overwrite)
            except UserError as error:
                if rescue:
                    raise type(error)(error.message, f"The result is kept in {rescue(partial)}") from error
                raise
    except OSError as error:
        raise write_error(error, target) from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _publish(partial: Path, target: Path, overwrite: bool) -> None:
    is_folder = partial.is_dir()
    try:
        if is_folder and target.is_file():
            # Windows would replace it.
            raise FileExistsError
        if target.is_dir():
            target.rmdir()
        if overwrite or is_folder:
            _replace(partial, target)
            return
        # Exclusive creation is atomic on every drive, where hard links are not to be had on all.
        target.touch(exist_ok=False)
        try:
            _replace(partial, target)
        except (OSError, UserError):
            target.unlink()
            raise
    except OSError as error:
        if isinstance(error, FileExistsError) or (os.access(target, os.R_OK) and _holds_files(target)):
            raise Occupied(
                f"Cannot write {shown(target)}: it already exists.", "Choose another name."
            ) from error
        raise write_error(error, target) from error


def _holds_files(path: Path) -> bool:
    return path.is_dir() and any(path.iterdir())


def _replace(partial: Path, target: Path) -> None:
    deadline = time.monotonic() + IN_USE_SECONDS
    while True:
        try:
            partial.replace(target)
            return
        except PermissionError as error:
            if sys.platform != "win32":
                raise
            if time.monotonic() < deadline:
                time.sleep(0.1)
            elif target.is_file():
                raise UserError(
                    f"{target.name} is open in another program, or is read-only.",
                    "Close it there, or choose another name.",
                ) from error
            else:
                raise


def discard_staged(target: Path, owner: str = OWNER) -> None:
    """Delete what a worker left if it was killed inside `staged(target)`. An `owner` of * is anyone."""
    for staging in target.parent.glob(_staging_name(target, owner, "????")):
        shutil.rmtree(staging, ignore_errors=True)


def _staging_name(target: Path, owner: str = OWNER, token: str = "") -> str:
    mark = f"{zlib.crc32(os.fsencode(target.name)):08x}{owner}{token or secrets.token_hex(2)}"
    return STAGING_PATTERN.replace("*", mark)


def delete_folder(folder: Path) -> None:
    try:
        if folder.exists():
            shutil.rmtree(folder)
    except OSError as error:
        raise write_error(error, folder) from error


def check_writable(target: Path) -> None:
    """Refuse now a place or a name that `staged` would fail to write later.

    Leaves nothing behind, and clears away what killed processes staged there.
    """
    check_name(target)
    try:
        parent = target.absolute().parent
        existing = next((folder for folder in (parent, *parent.parents) if folder.exists()), parent)
        # Not with tempfile, which on Windows retries for hours in a folder that it may not write to.
        trial = existing / _staging_name(target)
        trial.mkdir()
        try:
            (trial / (target.name or "root")).touch()
            # The drive's own clock, which need not agree with this machine's.
            _sweep(existing, before=trial.stat().st_mtime - ABANDONED_SECONDS)
        finally:
            shutil.rmtree(trial, ignore_errors=True)
    except OSError as error:
        raise write_error(error, target) from error


def _sweep(folder: Path, before: float) -> None:
    for staging in folder.glob(STAGING_PATTERN):
        with contextlib.suppress(OSError):
            if is_orphaned(staging / LOCK_NAME) or staging.stat().st_mtime < before:
                shutil.rmtree(staging)
