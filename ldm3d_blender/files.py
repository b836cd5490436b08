"""Writing files and folders so that a failure leaves nothing half-written."""

import os
import secrets
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import write_error


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a path, named like `target`, to create as a file or folder; on success it becomes `target`.

    An existing file is replaced. An existing folder with anything in it is not.
    """
    # Beside the target, because a rename is only atomic within one drive.
    scratch = target.parent / _staging_name(target, secrets.token_hex(3))
    try:
        scratch.mkdir(parents=True)
        yield scratch / target.name
        if target.is_dir():
            target.rmdir()
        (scratch / target.name).replace(target)
    except OSError as error:
        raise write_error(error, target) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def discard_staged(target: Path) -> None:
    """Delete what a process left if it was killed inside `staged(target)`."""
    for scratch in target.parent.glob(_staging_name(target, "*")):
        shutil.rmtree(scratch, ignore_errors=True)


def _staging_name(target: Path, token: str) -> str:
    return f".ldm3d-{zlib.crc32(os.fsencode(target.name)):08x}{token}.partial"


def delete_folder(folder: Path) -> None:
    try:
        if folder.exists():
            shutil.rmtree(folder)
    except OSError as error:
        raise write_error(error, folder) from error


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder for files on their way to or from a job."""
    try:
        with tempfile.TemporaryDirectory(prefix="ldm3d-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    except OSError as error:
        raise write_error(error, error.filename or "the temporary folder") from error


def check_writable(target: Path) -> None:
    """Refuse now a place or a name that `staged` would fail to write later. Leaves nothing behind."""
    try:
        parent = target.absolute().parent
        existing = next((folder for folder in (parent, *parent.parents) if folder.exists()), parent)
        # Not with tempfile, which on Windows retries for hours in a folder that it may not write to.
        trial = existing / _staging_name(target, secrets.token_hex(3))
        trial.mkdir()
        try:
            (trial / target.name).touch()
        finally:
            shutil.rmtree(trial, ignore_errors=True)
    except OSError as error:
        raise write_error(error, target) from error


@contextmanager
def locked(path: Path, while_waiting: Callable[[], None]) -> Iterator[None]:
    """Hold the lock file `path`, which the system frees if its holder dies. For workers only."""
    from filelock import FileLock, Timeout

    lock = FileLock(path, preserve_lock_file=True)
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.2)
        except Timeout:
            while_waiting()
    try:
        yield
    finally:
        lock.release()
